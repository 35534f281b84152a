// What the server's routes answer. docs/dashboard.md describes them. Times are seconds.

export const states = [
  "succeeded",
  "pruned",
  "paused",
  "failed",
  "stopped",
  "skipped",
  "running",
  "queued",
  "waiting",
] as const;
export type State = (typeof states)[number];
export type Counts = Record<State, number>;

/** Text if it is not finite. */
export type MetricValue = number | string;
export interface Named<Value> {
  name: string;
  value: Value;
}
export interface Objective {
  metric: string;
  maximize: boolean;
}
export interface Place {
  host: string;
  gpus: string[];
  job: string;
}
export interface Points {
  x: number[];
  y: number[];
}
export interface Range {
  low: number;
  high: number;
}
export interface Period {
  start: number;
  end: number;
}

/** Of what remains. */
export interface Forecast {
  seconds: number;
  low: number;
  high: number;
  gpu_hours: number;
  cost: number;
  is_partial: boolean;
}
export interface Bill {
  target: string;
  instances: number;
  hours: number;
  spent: number | null;
  dollars_per_hour: number;
  budget: number | null;
}
export interface Experiment {
  name: string;
  counts: Counts;
  waiting_for: string;
  forecast: Forecast | null;
  /** Only in a pipeline. */
  steps?: { name: string; counts: Counts }[];
}
export interface Running extends Place {
  trial: string;
  attempt: number;
  experiment: string;
  step: string;
  started: number;
  params: Named<string>[];
  metrics: Named<MetricValue>[];
}
export interface Workspace {
  kind: "workspace";
  has_controller: boolean;
  trouble: string;
  experiments: Experiment[];
  running: Running[];
  clouds: Bill[];
}
export type Overview = { name: string; revision: number; time: number } & (
  Workspace | { kind: "simulation" }
);

export interface Step {
  name: string;
  counts: Counts;
  objective: Objective | null;
  remark: string;
  needs: string[];
  for_each: string | null;
  column: number;
  row: number;
}

export interface Row {
  trial: string;
  rank: number;
  /** How far it and its other seeds got. 0 if all ran to their end. */
  tier: number;
  state: State;
  params: (string | null)[];
  metrics: (MetricValue | null)[];
  /** Such as "epoch 7", for each `max` and `min`. */
  reached_at: Record<string, string | undefined>;
  /** Which version of the code it ran with, if the table mixes them. */
  code: string;
  attempts: number;
  exit_code: number | null;
  seconds: number;
  /** Only with several objectives. */
  pareto?: boolean;
  /** Only with `require`, once it has a result. */
  feasible?: boolean;
}
export interface Table {
  mixes_versions: boolean;
  total: number;
  matching: number;
  is_whole: boolean;
  /** The first of `objectives`. */
  objective: Objective | null;
  objectives: Objective[];
  require: string[];
  params: string[];
  constants: Named<string>[];
  metrics: string[];
  has_seeds: boolean;
  /** That a parameter seems to have no effect. */
  warning: string | null;
  /** The value is the mean over `seeds` trials. */
  best: { trial: string; value: number; seeds: number; params: Named<string>[] } | null;
  offset: number;
  rows: Row[];
  /** Only in a report: how many of the trials it has rows for. */
  kept?: number;
}

export interface Curve extends Points {
  trial: string;
  state: State;
  params: Named<string>[];
  points: number;
  not_finite: number;
  restarts: number[];
}
export interface Curves {
  metric: string;
  x: string;
  /** The values but for far outliers, if there are any. */
  usual: Range | null;
  curves: Curve[];
}

interface Analysis extends Objective {
  points: number;
}
export interface Axis {
  name: string;
  scale: string;
  ticks: { at: number; label: string }[];
}
export interface Coordinates extends Analysis {
  has_seeds: boolean;
  axes: Axis[];
  lines: { trial: string; value: number; at: (number | null)[] }[];
}
export interface Best extends Analysis {
  trial: string | null;
  seeds: number;
  sample: Points;
  best: Points;
}
export interface Cost extends Best {
  unit: string;
  spent: number;
}
export interface Front {
  has_seeds: boolean;
  axes: (Axis & { maximize: boolean })[];
  /** With a value and a place for each axis. Those of the front come last. */
  dots: { trial: string; pareto: boolean; feasible: boolean; values: number[]; at: number[] }[];
}
export interface Importance extends Analysis {
  params: { name: string; importance: number }[];
  fit: number | null;
  left_out: string[];
}

export interface Attempt extends Place {
  attempt: number;
  started: number;
  seconds: number | null;
  cause: string | null;
  exit_code: number | null;
  ending: string | null;
  note: string;
}
export interface Stage {
  trial: string;
  first_step: number | null;
  params: Named<string>[];
}

export interface Trial {
  trial: string;
  state: State;
  reason: string;
  objective: Objective | null;
  experiments: string[];
  step: string;
  params: Named<string>[];
  metrics: Named<MetricValue>[];
  schedule: Stage[];
  counter: string;
  attempts: Attempt[];
  command: string | null;
  dir: string | null;
}

export interface Bar extends Period {
  row: number;
  stays: number;
  restarts: number;
  moves: number;
  failures: number;
  trial?: string;
  attempt?: number;
  experiment?: string;
  ending?: string;
  job?: number;
}
export interface Track {
  host: string;
  name: string;
  model: string;
  is_gpu: boolean;
  rows: number;
  busy: number;
  bars: Bar[];
  gaps: Period[];
}
export interface Timeline extends Period {
  latest: number;
  from: number;
  to: number;
  gpu_hours: number;
  tracks: Track[];
}

export type Figure =
  "average_jct" | "makespan" | "utilization" | "cost" | "slo_violations" | "preemptions";
export interface Policy extends Record<Figure, { mean: number; low: number; high: number } | null> {
  policy: string;
  runs: { run: number; seed: number | null; error: string | null; has_timeline: boolean }[];
}
export type NamedCurve = Points & { name: string };
export interface Policies {
  scenarios: { title: string; policies: Policy[] }[];
  by_load: { x: string; curves: NamedCurve[] } | null;
}

export interface Answers {
  overview: Overview;
  steps: { main: string; steps: Step[] };
  trials: Table;
  curves: Curves & { started: number };
  coordinates: Coordinates;
  best: Best;
  cost: Cost;
  front: Front;
  importance: Importance;
  trial: Trial;
  curve: Curves;
  log: { attempt: number; size: number; is_whole: boolean; text: string };
  timeline: Timeline;
  policies: Policies;
  jct: { curves: NamedCurve[] };
}
export type Route = keyof Answers;
export type Query = Record<string, string | number | undefined>;
