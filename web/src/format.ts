import { type Counts, type MetricValue, type Named, type Place, type State, states } from "./api";

export const shortId = (trial: string) => trial.slice(0, 8);

export const count = (number: number) => number.toLocaleString("en-US");

export const countOf = (number: number, noun: string) =>
  `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (part: number) => `${(100 * part).toFixed(0)}%`;

export const dollars = (amount: number) =>
  amount.toLocaleString("en-US", { style: "currency", currency: "USD" });

export const gpuHours = (hours: number) =>
  `${hours.toLocaleString("en-US", { maximumSignificantDigits: 3 })} GPU-hours`;

/** Five significant digits at most. */
export function metric(value: MetricValue): string {
  if (typeof value === "string") {
    return value;
  }
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) {
    return Number(value.toPrecision(4)).toExponential();
  }
  return size >= 1e4 ? value.toFixed(0) : String(Number(value.toPrecision(5)));
}

/** The two largest units, as the command line has them. */
export function duration(seconds: number): string {
  if (seconds < 10) {
    return `${Math.max(seconds, 0).toFixed(1)}s`;
  }
  const whole = Math.round(seconds);
  const pair = (large: number, largeUnit: string, small: number, smallUnit: string) =>
    `${Math.floor(whole / large)}${largeUnit}` +
    `${String(Math.floor((whole % large) / small)).padStart(2, "0")}${smallUnit}`;
  if (whole < 60) {
    return `${whole}s`;
  } else if (whole < 3600) {
    return pair(60, "m", 1, "s");
  }
  return whole < 86400 ? pair(3600, "h", 60, "m") : pair(86400, "d", 3600, "h");
}

export const dateAndTime = (time: number) =>
  new Date(1000 * time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const params = (list: Named<string>[]) =>
  list.map(({ name, value }) => `${name}=${value}`).join(" ");

export const metrics = (list: Named<MetricValue>[]) =>
  list.map(({ name, value }) => `${name}=${metric(value)}`).join(" ");

export function place({ host, gpus, job }: Place): string {
  if (job && gpus.length === 0) {
    return `job ${job}`;
  }
  const device = gpus.length > 0 ? `GPU ${gpus.join(",")}` : "CPU";
  return host === "local" || host === "" ? device : `${host}, ${device}`;
}

export const isPending = (state: State) => ["waiting", "queued", "running"].includes(state);

export const totalOf = (counts: Counts) => states.reduce((sum, state) => sum + counts[state], 0);

export const pendingOf = (counts: Counts) => counts.waiting + counts.queued + counts.running;

export const progress = (counts: Counts) =>
  `${count(totalOf(counts) - pendingOf(counts))} / ${count(totalOf(counts))}`;
