// Parallel coordinates: an axis for each parameter and one for the metric, and a line for each trial.

import { useState } from "preact/hooks";
import { go } from "../address";
import type { Coordinates, Period } from "../api";
import * as format from "../format";
import { useSize } from "../parts";
import { useSweep } from "./drag";

const top = 40;
const length = 240;
const side = 80;

/** A trial that lacks the parameter passes below its axis. */
const yOf = (at: number | null | undefined) => top + length * (1 - (at ?? -0.07));

const clipped = (text: string) => (text.length > 18 ? `${text.slice(0, 17)}…` : text);

function Axis(props: {
  axis: Coordinates["axes"][number];
  x: number;
  brush: Period | undefined;
  onBrush: (brush: Period | undefined) => void;
}) {
  const { axis, x } = props;
  const sweep = useSweep("y", props.onBrush);
  const brush = sweep.range ?? props.brush;
  return (
    <g class="axis" transform={`translate(${x})`}>
      <text class="name" y={top - 20}>
        <title>{axis.name}</title>
        {clipped(axis.name)}
        {axis.scale === "log" && <tspan class="faint"> log</tspan>}
      </text>
      <line y1={top} y2={top + length} />
      {brush && (
        <rect class="sweep" x={-8} width={16} y={brush.start} height={brush.end - brush.start} />
      )}
      {axis.ticks.map(({ at, label }) => (
        <>
          <line x1={-3} x2={3} y1={yOf(at)} y2={yOf(at)} />
          <text class="tick" x={-7} y={yOf(at)}>
            {clipped(label)}
          </text>
        </>
      ))}
      <rect
        class="grip"
        x={-12}
        width={24}
        height={top + length + 24}
        onPointerDown={sweep.begin}
      />
    </g>
  );
}

export function CoordinatesChart({ data }: { data: Coordinates }) {
  const [element, size] = useSize();
  const [brushes, setBrushes] = useState(new Map<string, Period | undefined>());
  const { axes, lines } = data;
  const width = Math.max(size.width, 110 * axes.length + side);
  const xOf = (place: number) => side + (place * (width - 1.7 * side)) / (axes.length - 1);

  const pathOf = (at: (number | null)[]) =>
    at
      .map((one, place) => {
        const middle = xOf(place - 0.5);
        const end = `${xOf(place)},${yOf(one)}`;
        return place === 0
          ? `M${end}`
          : `C${middle},${yOf(at[place - 1])} ${middle},${yOf(one)} ${end}`;
      })
      .join("");
  const isBrushed = (at: (number | null)[]) =>
    axes.every(({ name }, place) => {
      const brush = brushes.get(name);
      return !brush || (yOf(at[place]) >= brush.start && yOf(at[place]) <= brush.end);
    });

  return (
    <div ref={element} class="wide">
      <svg
        class={lines.length > 100 ? "coordinates crowded" : "coordinates"}
        width={width}
        height={top + length + 28}
        role="img"
        aria-label={`${format.countOf(lines.length, "trial")} across ${axes.map(({ name }) => name).join(", ")}`}
      >
        {lines
          .map(({ trial, value, at }, rank) => (
            <path
              key={trial}
              class={isBrushed(at) ? "" : "unbrushed"}
              d={pathOf(at)}
              style={{ "--merit": (1 - rank / lines.length) ** 2 }}
              onClick={() => go({ trial })}
            >
              <title>{`${format.shortId(trial)}: ${data.has_seeds ? "its point's mean " : ""}${data.metric} ${format.metric(value)}`}</title>
            </path>
          ))
          .reverse()}
        {axes.map((axis, place) => (
          <Axis
            axis={axis}
            x={xOf(place)}
            brush={brushes.get(axis.name)}
            onBrush={(brush) => setBrushes((old) => new Map(old).set(axis.name, brush))}
          />
        ))}
      </svg>
      {[...brushes.values()].some(Boolean) && (
        <p class="caption" role="status">
          {`${lines.filter(({ at }) => isBrushed(at)).length} of ${format.countOf(lines.length, "line")} picked. Click a line for its trial, or an axis to let go.`}
        </p>
      )}
    </div>
  );
}
