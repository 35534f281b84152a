// A pipeline's steps and what they need. Choosing a step shows its trials.

import { linkTo } from "../address";
import type { Step } from "../api";
import * as format from "../format";
import { Progress } from "../parts";

const node = { width: 168, height: 42 };
const pitch = { x: 224, y: 54 };

/** An arrow that passes a column goes through the lane below its start, and so misses the boxes. */
function arrowPath(from: Step, to: Step): string {
  const middleOf = (step: Step) => step.row * pitch.y + node.height / 2;
  const gap = pitch.x - node.width;
  const bend = (x: number, y1: number, y2: number) =>
    `C${x + gap / 2},${y1} ${x + gap / 2},${y2} ${x + gap - 8},${y2}`;
  const [start, lastGap] = [from.column, to.column - 1].map(
    (one) => one * pitch.x + node.width,
  ) as [number, number];
  const lane = start === lastGap ? middleOf(from) : middleOf(from) + pitch.y / 2;
  const detour = start === lastGap ? "" : `${bend(start, middleOf(from), lane)}H${lastGap}`;
  return `M${start},${middleOf(from)}${detour}${bend(lastGap, lane, middleOf(to))}h6m-5,-4l5,4l-5,4`;
}

export function Graph(props: { experiment: string; steps: Step[]; chosen: string; view?: string }) {
  const { experiment, steps, chosen, view } = props;
  const width = Math.max(...steps.map(({ column }) => column)) * pitch.x + node.width;
  const height = (Math.max(...steps.map(({ row }) => row)) + 1) * pitch.y;
  const needsOf = (step: Step) => steps.filter(({ name }) => step.needs.includes(name));
  return (
    <nav class="graph" aria-label="Pipeline">
      <svg width={width} height={height} aria-hidden="true">
        {steps.flatMap((step) =>
          needsOf(step).map((need) => (
            <path class={need.name === step.for_each ? "for-each" : ""} d={arrowPath(need, step)} />
          )),
        )}
      </svg>
      {steps.map((step) => (
        <a
          href={linkTo({ experiment, step: step.name, view })}
          aria-current={step.name === chosen}
          title={step.needs.length > 0 ? `${step.name} needs ${step.needs.join(", ")}` : step.name}
          style={{ ...node, left: step.column * pitch.x, top: step.row * pitch.y }}
        >
          <span class="line">
            <b>{step.name}</b>
            <span class="note">{format.progress(step.counts)}</span>
          </span>
          <Progress counts={step.counts} />
        </a>
      ))}
    </nav>
  );
}
