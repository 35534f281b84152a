// The points in the space of the objectives: a scatter plot for each pair, with the front in colour.

import { go } from "../address";
import type { Front } from "../api";
import * as format from "../format";
import { useSize } from "../parts";

const height = 280;
const margin = { left: 76, right: 20, top: 8, bottom: 44 };
const mostPairs = 6;

type Dot = Front["dots"][number];

const kindOf = (dot: Dot) => (dot.pareto ? "on-front" : dot.feasible ? "dominated" : "infeasible");

const titleOf = ({ name, scale, maximize }: Front["axes"][number]) =>
  `${name} (${maximize ? "higher" : "lower"} is better${scale === "log" ? ", log" : ""})`;

function Scatter({ data, across, up }: { data: Front; across: number; up: number }) {
  const [element, { width }] = useSize();
  const [xAxis, yAxis] = [data.axes[across], data.axes[up]];
  const [right, bottom] = [width - margin.right, height - margin.bottom];
  const inset = (at = 0) => 0.03 + 0.94 * at;
  const xOf = (at?: number) => margin.left + inset(at) * (right - margin.left);
  const yOf = (at?: number) => bottom - inset(at) * (bottom - margin.top);
  const describe = ({ trial, values }: Dot) =>
    `${format.shortId(trial)}: ${data.has_seeds ? "its point's means " : ""}${format.metrics(
      data.axes.map(({ name }, place) => ({ name, value: values[place] ?? "" })),
    )}`;
  return (
    <div ref={element}>
      {xAxis && yAxis && width > 0 && (
        <svg
          class="front"
          {...{ width, height }}
          role="img"
          aria-label={`${yAxis.name} against ${xAxis.name}, ${format.countOf(data.dots.length, "point")}`}
        >
          {xAxis.ticks.map(({ at, label }) => (
            <>
              <line x1={xOf(at)} x2={xOf(at)} y1={margin.top} y2={bottom} />
              <text x={xOf(at)} y={bottom + 12}>
                {label}
              </text>
            </>
          ))}
          {yAxis.ticks.map(({ at, label }) => (
            <>
              <line x1={margin.left} x2={right} y1={yOf(at)} y2={yOf(at)} />
              <text class="beside" x={margin.left - 6} y={yOf(at)}>
                {label}
              </text>
            </>
          ))}
          <text x={xOf(0.5)} y={height - 10}>
            {titleOf(xAxis)}
          </text>
          <text transform={`translate(8 ${yOf(0.5)}) rotate(-90)`}>{titleOf(yAxis)}</text>
          {data.dots.map((dot) => (
            <circle
              key={dot.trial}
              class={kindOf(dot)}
              cx={xOf(dot.at[across])}
              cy={yOf(dot.at[up])}
              r={dot.pareto ? 4.5 : 3.5}
              onClick={() => go({ trial: dot.trial })}
            >
              <title>{describe(dot)}</title>
            </circle>
          ))}
        </svg>
      )}
    </div>
  );
}

export function FrontChart({ data }: { data: Front }) {
  const places = [...data.axes.keys()];
  const pairs = places.flatMap((up) => places.slice(up + 1).map((across) => ({ across, up })));
  return (
    <div class="fronts">
      {pairs.slice(0, mostPairs).map((pair) => (
        <Scatter data={data} {...pair} />
      ))}
    </div>
  );
}
