// Compares the policies in a simulation's output.

import { useState } from "preact/hooks";
import { useAnswer } from "../answers";
import type { Figure, NamedCurve, Period, Policies, Policy } from "../api";
import { Chart, Legend, type Series, Swatch } from "../charts/chart";
import { Colours } from "../charts/colours";
import * as format from "../format";
import { Choice, Empty, Loaded, Notice, Panel } from "../parts";
import { isReport } from "../source";
import { TimelineView } from "./timeline";

const hour = 3600;

const figures: { name: Figure; heading: string; show: (value: number) => string }[] = [
  { name: "average_jct", heading: "average JCT", show: format.duration },
  { name: "makespan", heading: "makespan", show: format.duration },
  { name: "utilization", heading: "utilization", show: (part) => `${(100 * part).toFixed(1)}%` },
  { name: "cost", heading: "cost", show: format.dollars },
  { name: "slo_violations", heading: "SLO violations", show: format.metric },
  { name: "preemptions", heading: "preemptions", show: (mean) => format.count(Math.round(mean)) },
];

function Comparison({ policies, colours }: { policies: Policy[]; colours: Colours }) {
  const shown = figures.filter(({ name }) => policies.some((policy) => policy[name]?.mean));
  const times = policies.map(({ average_jct }) => average_jct?.mean ?? 0);
  const drawRow = (policy: Policy, place: number) => {
    const time = times[place] ?? 0;
    const errors = policy.runs.flatMap(({ error }) => error ?? []);
    const colour = colours.of(policy.policy);
    return (
      <tr>
        <th scope="row">
          <Swatch colour={colour} />
          {policy.policy}
        </th>
        <td class="bar-cell">
          <div
            class="meter"
            style={{ width: format.percent(time && time / Math.max(...times)), background: colour }}
          />
        </td>
        <td class="number note">{time > 0 && `${(time / (times[0] ?? time)).toFixed(2)}×`}</td>
        {shown.map(({ name, show }) => {
          const spread = policy[name];
          return (
            <td class="number">
              {spread && show(spread.mean)}
              {spread && spread.low < spread.high && (
                <small>{`${show(spread.low)} – ${show(spread.high)}`}</small>
              )}
            </td>
          );
        })}
        <td class="number">
          {policy.runs.length}
          {errors.length > 0 && (
            <small class="problem">{`${errors.length} failed: ${errors[0] ?? ""}`}</small>
          )}
        </td>
      </tr>
    );
  };
  return (
    <div class="wide">
      <table class="plain policies">
        <tr>
          <th colSpan={3}>policy</th>
          {[...shown.map(({ heading }) => heading), "runs"].map((heading) => (
            <th class="number">{heading}</th>
          ))}
        </tr>
        {policies.map(drawRow)}
      </table>
    </div>
  );
}

function Lines(props: { series: Series[]; xLabel: string; yLabel: string }) {
  return (
    <>
      <Chart {...props} height={230} />
      <Legend series={props.series} />
    </>
  );
}

/** Two runs at once, over the same period. */
function Timelines({ policies }: { policies: Policy[] }) {
  const runs = policies.flatMap(({ policy, runs }) =>
    (isReport ? runs.slice(0, 1) : runs)
      .filter(({ has_timeline }) => has_timeline)
      .map(({ run, seed }, place) => ({
        run,
        isFirst: place === 0,
        name: runs.length > 1 ? `${policy}, seed ${seed ?? ""}` : policy,
      })),
  );
  const firsts = runs.filter(({ isFirst }) => isFirst).map(({ run }) => run);
  const [chosen, setChosen] = useState(
    firsts.filter((_, place) => place === 0 || place === firsts.length - 1),
  );
  const [zoom, setZoom] = useState<Period>();
  const ends = [0, 1].map((place) => {
    const run = chosen[place];
    return useAnswer("timeline", run === undefined ? undefined : { run }).data?.end ?? 0;
  });
  const whole = Math.max(...ends) > 0 ? { start: 0, end: Math.max(...ends) } : undefined;
  if (runs.length === 0) {
    return (
      <Empty text="To see each GPU over time, simulate with `--timeline` and open that too." />
    );
  }
  return (
    <>
      {chosen.map((run, place) => (
        <TimelineView
          title={place === 0 ? "Timeline" : "Timeline to compare"}
          run={run}
          zoom={zoom ?? whole}
          onZoom={setZoom}
          tools={
            <Choice
              label="Run"
              value={String(run)}
              options={runs.map((one) => [String(one.run), one.name])}
              onChange={(value) => setChosen(chosen.with(place, Number(value)))}
            />
          }
        />
      ))}
    </>
  );
}

function Study({ scenarios, by_load }: Policies) {
  const [scenario, setScenario] = useState(scenarios.length - 1);
  const [colours] = useState(() => new Colours());
  const jct = useAnswer("jct", { scenario });
  const policies = scenarios[scenario]?.policies ?? [];
  const names = scenarios.flatMap((one) => one.policies.map(({ policy }) => policy));
  colours.assign([...new Set([...names, ...(by_load?.curves ?? []).map(({ name }) => name)])]);

  const lineOf = (curve: NamedCurve) => ({
    ...curve,
    key: curve.name,
    label: curve.name,
    colour: colours.of(curve.name),
  });
  const inHours = (seconds: number[]) => seconds.map((one) => one / hour);
  const choice = scenarios.length > 1 && (
    <Choice
      label="Scenario"
      value={String(scenario)}
      options={scenarios.map(({ title }, place) => [String(place), title || "other files"])}
      onChange={(value) => setScenario(Number(value))}
    />
  );
  return (
    <>
      {policies.every(
        ({ average_jct, runs }) => !average_jct && !runs.some(({ error }) => error),
      ) && (
        <Notice text="These files hold no figures. To rank the policies, simulate with `--csv` and open that too." />
      )}
      <Panel
        title="Policies"
        note="by average job completion time (JCT); the mean and range over seeds"
        tools={choice}
      >
        <Comparison policies={policies} colours={colours} />
      </Panel>
      <div class="side-by-side">
        {by_load && (
          <Panel title="Under load">
            <Lines
              series={by_load.curves.map((one) => ({
                ...lineOf(one),
                y: inHours(one.y),
                shape: "marked",
              }))}
              xLabel={by_load.x.replaceAll("_", " ")}
              yLabel="average JCT (hours)"
            />
          </Panel>
        )}
        <Panel title="Completion times">
          <Loaded answer={jct}>
            {({ curves }) =>
              curves.length === 0 ? (
                <Empty text="To see their spread, simulate with `--per-job` and open that too." />
              ) : (
                <Lines
                  series={curves.map((one) => ({
                    ...lineOf(one),
                    x: inHours(one.x),
                    shape: "steps",
                  }))}
                  xLabel="JCT (hours)"
                  yLabel="part of the jobs"
                />
              )
            }
          </Loaded>
        </Panel>
      </div>
      <Timelines key={scenario} policies={policies} />
    </>
  );
}

export function SimulationView() {
  const answer = useAnswer("policies", {});
  return (
    <>
      <header class="heading">
        <h1>Simulation</h1>
      </header>
      <Loaded answer={answer}>{(data) => <Study {...data} />}</Loaded>
    </>
  );
}
