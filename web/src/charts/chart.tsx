import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Period, Points, Range } from "../api";
import * as format from "../format";
import { useSize } from "../parts";

export interface Series extends Points {
  key: string;
  label: string;
  colour: string | undefined;
  shape?: "dots" | "steps" | "marked";
}

interface Props {
  series: Series[];
  xLabel: string;
  yLabel: string;
  height: number;
  isLog?: boolean;
  /** The values to show. Lines leave the chart for others. */
  range?: Range | null;
  /** The key of the series to bring out. */
  focus?: string;
  /** Places on the x axis for dashed lines. */
  marks?: number[];
  zoom?: Period;
  onZoom?: (zoom: Period | undefined) => void;
  onPick?: (key: string) => void;
}

interface Hover {
  series: Series;
  x: number;
  y: number;
  left: number;
  top: number;
}

const rule = { stroke: "#8883", width: 1 };

/** With more digits if the usual few would not tell the ticks apart. */
function labelsOf(ticks: (number | null)[]): string[] {
  const label = (show: (value: number) => string) =>
    ticks.map((one) => (one === null || !Number.isFinite(one) ? "" : show(one)));
  const short = label(format.metric);
  const repeats = short.some((one, place) => one !== "" && one === short[place - 1]);
  return repeats ? label((one) => String(Number(one.toPrecision(13)))) : short;
}

/**
 * Between values and the numbers that uPlot gets. It finds no ticks for very large or small ones,
 * so those go in a unit of their own, or as their logarithms.
 */
function scalingOf({ series, isLog, range }: Props) {
  let [least, most] = [Infinity, 0];
  for (const values of range ? [[range.low, range.high]] : series.map(({ y }) => y)) {
    for (const size of values.filter((y) => y !== 0).map(Math.abs)) {
      [least, most] = [Math.min(least, size), Math.max(most, size)];
    }
  }
  if (isLog && (most > 1e15 || least < 1e-15)) {
    return { isLog: false, toPlot: Math.log10, fromPlot: (y: number) => 10 ** y };
  }
  const isExtreme = most > 1e15 || (most < 1e-9 && most > 1e-300);
  const unit = isExtreme ? Number(`1e${Math.floor(Math.log10(most))}`) : 1;
  // A canvas drops a line that ends too far outside it.
  const reach = range ? 1000 * (range.high - range.low) : Infinity;
  const [low, high] = [(range?.low ?? 0) - reach, (range?.high ?? 0) + reach];
  return {
    isLog,
    toPlot: (y: number) => Math.min(Math.max(y, low), high) / unit,
    fromPlot: (y: number) => y * unit,
  };
}

function axisOf(element: HTMLElement, more: uPlot.Axis): uPlot.Axis {
  return {
    stroke: () => getComputedStyle(element).color,
    font: "11px system-ui, sans-serif",
    labelFont: "11px system-ui, sans-serif",
    labelSize: 16,
    grid: rule,
    ticks: { show: false },
    values: (_, ticks: (number | null)[]) => labelsOf(ticks),
    ...more,
  };
}

function lineOf({ colour, shape, x }: Series): uPlot.Series {
  const hasDots = shape === "dots" || shape === "marked" || x.length === 1;
  return {
    stroke: colour,
    width: shape ? 2 : 1.5,
    spanGaps: true,
    points: { show: hasDots, size: 6, width: 0, fill: colour },
    ...(shape === "dots" && { paths: () => null }),
    ...(shape === "steps" && { paths: uPlot.paths.stepped?.({ align: 1 }) }),
  };
}

function dataOf(props: Props): uPlot.AlignedData {
  const { series, isLog } = props;
  const { toPlot } = scalingOf(props);
  const shown = (y: number) => (isLog && y <= 0 ? null : toPlot(y));
  return uPlot.join(series.map(({ x, y }) => [x, y.map(shown)]));
}

function drawMarks(plot: uPlot, marks: number[]) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.strokeStyle = "#888";
  ctx.setLineDash([4, 4]);
  ctx.beginPath();
  for (const x of marks.map((mark) => plot.valToPos(mark, "x", true))) {
    if (x >= bbox.left && x <= bbox.left + bbox.width) {
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
    }
  }
  ctx.stroke();
  ctx.restore();
}

/** `latest` gives the props of the moment, since the plot outlives a render. */
function makePlot(element: HTMLElement, latest: () => Props, onHover: (hover?: Hover) => void) {
  const props = latest();
  let nearest: number | null = null;
  const hover = (plot: uPlot) => {
    const series = latest().series[(nearest ?? 0) - 1];
    const point = plot.cursor.idxs?.[nearest ?? 0] ?? -1;
    const x = plot.data[0][point];
    const y = series?.y[series.x.indexOf(x ?? NaN)];
    const left = plot.over.offsetLeft + (plot.cursor.left ?? 0);
    const top = plot.over.offsetTop + (plot.cursor.top ?? 0);
    onHover(series && x != null && y != null ? { series, x, y, left, top } : undefined);
  };
  // A line that ended further left is not near, however close its last value.
  const distance: uPlot.Cursor.Focus["dist"] = (plot, index, _, valueTop, cursorTop) => {
    const end = plot.valToPos(latest().series[index - 1]?.x.at(-1) ?? 0, "x");
    return Math.abs(valueTop - cursorTop) + Math.max((plot.cursor.left ?? 0) - end, 0);
  };
  const zoom = (plot: uPlot) => {
    const { left, width } = plot.select;
    if (width > 4) {
      latest().onZoom?.({ start: plot.posToVal(left, "x"), end: plot.posToVal(left + width, "x") });
    }
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  const xRange: uPlot.Range.Function = (_, low, high) => {
    const { zoom } = latest();
    const margin = props.series.some((one) => one.shape) ? (high - low) / 50 : 0;
    return zoom
      ? [zoom.start, zoom.end]
      : low === high
        ? [low - 1, high + 1]
        : [low - margin, high + margin];
  };
  const yRange: uPlot.Range.Function = (_, least, most) => {
    const { range } = latest();
    const { isLog, toPlot } = scalingOf(latest());
    const low = range && !(latest().isLog && range.low <= 0) ? toPlot(range.low) : least;
    const high = range && !(latest().isLog && range.high <= 0) ? toPlot(range.high) : most;
    if (!Number.isFinite(low) || !Number.isFinite(high)) {
      return [null, null];
    }
    return isLog ? uPlot.rangeLog(low, high, 10, false) : uPlot.rangeNum(low, high, 0.1, true);
  };
  const yAxis: uPlot.Axis = {
    label: props.yLabel,
    values: (_, ticks: (number | null)[]) => {
      const { fromPlot } = scalingOf(latest());
      return labelsOf(ticks.map((one) => (one === null ? null : fromPlot(one))));
    },
    size: (_, labels: string[] | null) =>
      Math.max(54, ...(labels ?? []).map((one) => 12 + 7 * one.length)),
  };
  const options: uPlot.Options = {
    width: element.clientWidth,
    height: props.height,
    padding: [10, 16, 0, 0],
    legend: { show: false },
    focus: { alpha: 0.2 },
    cursor: {
      y: false,
      focus: { prox: 24, dist: distance },
      points: { one: true },
      drag: { x: props.onZoom !== undefined, setScale: false },
    },
    scales: {
      x: { time: false, range: xRange },
      // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- its enum is only a type.
      y: { distr: scalingOf(props).isLog ? 3 : 1, range: yRange },
    },
    axes: [axisOf(element, { label: props.xLabel, size: 24, space: 70 }), axisOf(element, yAxis)],
    series: [{}, ...props.series.map(lineOf)],
    hooks: {
      setSeries: [(_, index) => (nearest = index), hover],
      setCursor: [hover],
      setSelect: [zoom],
      draw: [(plot) => drawMarks(plot, latest().marks ?? [])],
    },
  };
  return new uPlot(options, dataOf(props), element);
}

/** Drag across it to zoom, and double-click to go back. */
export function Chart(props: Props) {
  const [element, { width }] = useSize();
  const [hover, setHover] = useState<Hover>();
  const plot = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;

  const { series, xLabel, yLabel, height, focus } = props;
  const isLog = useMemo(() => scalingOf(props).isLog, [props]);
  const looks = series.map(({ key, colour, x }) => [key, colour, x.length === 1]);
  const layout = JSON.stringify([looks, xLabel, yLabel, isLog, width, height]);
  useEffect(() => {
    if (!element.current || width === 0) {
      return;
    }
    const made = (plot.current = makePlot(element.current, () => latest.current, setHover));
    return () => made.destroy();
  }, [layout]);
  // After each render from above, so that a change of theme is drawn too.
  useEffect(() => {
    const place = series.findIndex(({ key }) => key === focus);
    plot.current?.batch(() => plot.current?.setData(dataOf(props)));
    if (!hover) {
      plot.current?.setSeries(place < 0 ? null : place + 1, { focus: true }, false);
    }
  }, [props, layout, !hover]);

  return (
    <div
      class={hover && props.onPick ? "chart pickable" : "chart"}
      style={{ height }}
      role="img"
      aria-label={`${yLabel} against ${xLabel}, ${format.countOf(series.length, "line")}`}
      onClick={() => hover && props.onPick?.(hover.series.key)}
      onDblClick={() => props.onZoom?.(undefined)}
      onMouseLeave={() => setHover(undefined)}
    >
      <div ref={element} />
      {hover && (
        <div
          class={hover.left > width / 2 ? "tip leftwards" : "tip"}
          style={{ left: hover.left, top: hover.top }}
        >
          <b>{format.metric(hover.y)}</b> at {xLabel} {format.metric(hover.x)}
          <div>
            <Swatch colour={hover.series.colour} />
            {hover.series.label}
          </div>
        </div>
      )}
    </div>
  );
}

export const Swatch = ({ colour }: { colour: string | undefined }) => (
  <span class="swatch" style={{ background: colour }} />
);

export function Legend({ series }: { series: Series[] }) {
  return (
    <p class="legend">
      {series.map(({ colour, label }) => (
        <span>
          <Swatch colour={colour} />
          {label}
        </span>
      ))}
    </p>
  );
}
