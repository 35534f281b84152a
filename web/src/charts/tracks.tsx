// The timeline's drawing: a track for each device, and a bar for each time that it was held.

import { useState } from "preact/hooks";
import { go } from "../address";
import type { Bar, Period, Timeline, Track } from "../api";
import * as format from "../format";
import { useSize } from "../parts";
import { colourAt } from "./colours";
import { useSweep } from "./drag";

const longestHost = 24;
const busyWidth = 56;
const axisHeight = 26;

const minute = 60;
const hour = 3600;
const day = 86400;
const tickSteps = [
  ...[0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((n) => n * minute),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 5, 10, 20, 50, 100, 500].map((n) => n * day),
];

function ticksOf({ start, end }: Period, most: number, isCalendar: boolean) {
  const step = tickSteps.find((one) => (end - start) / one <= most) ?? end - start;
  const zone = isCalendar ? minute * new Date(1000 * start).getTimezoneOffset() : 0;
  const clock = new Intl.DateTimeFormat(undefined, {
    ...(end - start > day / 2 && { month: "short", day: "numeric" }),
    ...(step < day && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    ...(step < minute && { second: "2-digit" }),
    ...(step < 1 && { fractionalSecondDigits: 1 }),
  });
  const first = Math.ceil((start - zone) / step) * step + zone;
  return Array.from({ length: Math.floor((end - first) / step) + 1 }, (_, place) => {
    const time = first + place * step;
    const label = isCalendar ? clock.format(Math.round(1000 * time)) : format.duration(time);
    return { time, label: time === 0 ? "0" : label };
  });
}

const ownerOf = (bar: Bar) => bar.trial ?? bar.job?.toString();

function describe(bar: Bar): string {
  const setbacks = Object.entries({
    restart: bar.restarts,
    move: bar.moves,
    failure: bar.failures,
  });
  const parts =
    bar.stays > 1
      ? [
          `${format.count(bar.stays)} short runs`,
          ...setbacks.map(([noun, number]) => number > 0 && format.countOf(number, noun)),
        ]
      : [
          bar.trial ? `trial ${format.shortId(bar.trial)}` : `job ${bar.job ?? ""}`,
          bar.experiment,
          bar.attempt && `attempt ${bar.attempt}`,
          bar.ending,
          bar.restarts > 0 && "restarted here",
          bar.moves > 0 && "moved here",
        ];
  return [...parts, format.duration(bar.end - bar.start)].filter(Boolean).join(" · ");
}

function heightOf(track: Track, trackCount: number) {
  const least = trackCount > 16 ? 18 : trackCount > 8 ? 24 : 32;
  return Math.min(Math.max(least, 12 * track.rows), 240);
}

interface Props {
  timeline: Timeline;
  shown: Period;
  /** Times are dates, and not a simulation's clock. */
  isCalendar: boolean;
  /** Other experiments' bars are faint. */
  experiment?: string;
  onZoom: (period: Period) => void;
}

export function Tracks({ timeline, shown, isCalendar, experiment, onZoom }: Props) {
  const [element, { width }] = useSize();
  const [hovered, setHovered] = useState<string>();
  const hostLength = Math.max(...timeline.tracks.map(({ host }) => host.length));
  const labelWidth = 80 + 8 * Math.min(hostLength, longestHost);
  const plotWidth = Math.max(width - labelWidth - busyWidth, 100);
  const scale = plotWidth / (shown.end - shown.start);
  const xOf = (time: number) =>
    labelWidth + Math.min(Math.max((time - shown.start) * scale, 0), plotWidth);
  const timeAt = (x: number) => shown.start + (x - labelWidth) / scale;
  const isShown = ({ start, end }: Period) => end >= shown.start && start <= shown.end;
  const sweep = useSweep("x", (range) => {
    if (range) {
      onZoom({ start: timeAt(range.start), end: timeAt(range.end) });
    }
  });

  const drawBar = (bar: Bar, rowHeight: number) => {
    const x = xOf(bar.start);
    const y = 2 + bar.row * rowHeight;
    const height = Math.max(rowHeight - 1, 0.5);
    const middle = y + height / 2;
    const length = Math.max(xOf(bar.end) - x, 1);
    const isFaint = hovered
      ? ownerOf(bar) !== hovered
      : experiment !== undefined && (bar.experiment ?? experiment) !== experiment;
    const ending = bar.ending ?? (2 * bar.failures > bar.stays ? "failed" : "several");
    const hasMark = bar.start >= shown.start && length > 7;
    return (
      <g
        class={`bar ${ending} ${isFaint ? "faint" : ""}`}
        style={{ "--state": bar.job === undefined ? undefined : colourAt(bar.job) }}
        onClick={() => bar.trial && go({ trial: bar.trial })}
        onPointerEnter={() => setHovered(ownerOf(bar))}
        onPointerLeave={() => setHovered(undefined)}
      >
        <title>{describe(bar)}</title>
        <rect
          x={x}
          y={y}
          width={length > 4 && bar.stays === 1 ? length - 1 : length}
          height={height}
          rx={length > 8 ? 2 : 0}
        />
        {hasMark && bar.moves > 0 && (
          <path class="move" d={`M${x + 1},${middle - 3.5}l6,3.5l-6,3.5z`} />
        )}
        {hasMark && !bar.moves && bar.restarts > 0 && (
          <circle class="restart" cx={x + 4} cy={middle} r={2.5} />
        )}
        {length > (bar.trial ? 72 : 36) && height > 11 && (
          <text x={x + 10} y={middle}>
            {bar.trial ? format.shortId(bar.trial) : bar.job}
          </text>
        )}
      </g>
    );
  };

  // A report has figures only for the whole.
  const isMeasured = timeline.from === shown.start;
  let bottom = axisHeight;
  const tracks = timeline.tracks.map((track, place) => {
    const isNewHost = track.host !== timeline.tracks[place - 1]?.host;
    const height = heightOf(track, timeline.tracks.length);
    const top = bottom + (isNewHost && place > 0 ? 8 : 0);
    bottom = top + height;
    return (
      <g class="track" transform={`translate(0 ${top})`}>
        <text class="host" y={height / 2}>
          <title>{track.host}</title>
          {isNewHost && track.host.slice(-longestHost)}
        </text>
        <text class="name" x={labelWidth - 10} y={height / 2}>
          <title>{track.model}</title>
          {track.name}
        </text>
        {track.is_gpu &&
          track.gaps.filter(isShown).map(({ start, end }) => (
            <rect
              class="gap"
              x={xOf(start)}
              width={xOf(end) - xOf(start)}
              y={2}
              height={height - 4}
            >
              <title>{`idle for ${format.duration(end - start)}`}</title>
            </rect>
          ))}
        {track.bars.filter(isShown).map((bar) => drawBar(bar, (height - 3) / track.rows))}
        <text class="busy" x={width} y={height / 2}>
          {isMeasured && format.percent(track.busy)}
        </text>
      </g>
    );
  });

  return (
    <div ref={element}>
      <svg class="tracks" width={width} height={bottom} onPointerDown={sweep.begin}>
        <pattern
          id="idle"
          width={6}
          height={6}
          patternUnits="userSpaceOnUse"
          patternTransform="rotate(45)"
        >
          <rect width={2} height={6} />
        </pattern>
        {ticksOf(shown, plotWidth / 100, isCalendar).map(({ time, label }) => (
          <g class="time" transform={`translate(${xOf(time)})`}>
            <text y={14}>{label}</text>
            <line y1={axisHeight - 5} y2={bottom} />
          </g>
        ))}
        <text class="busy" x={width} y={10}>
          busy
        </text>
        {tracks}
        {sweep.range && (
          <rect
            class="sweep"
            x={sweep.range.start}
            width={sweep.range.end - sweep.range.start}
            height={bottom}
          />
        )}
      </svg>
    </div>
  );
}
