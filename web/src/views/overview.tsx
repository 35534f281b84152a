import { linkTo } from "../address";
import { useAnswer } from "../answers";
import type { Experiment, Workspace } from "../api";
import * as format from "../format";
import { Empty, Panel, Progress, Tally, TrialLink } from "../parts";
import { Outlook, Spend } from "./outlook";
import { TimelineView } from "./timeline";

const mostRunningShown = 100;

/** Ranking more than this is left until the experiment is opened. */
const mostTrialsRanked = 10_000;

function BestTrial({ experiment }: { experiment: string }) {
  const step = useAnswer("steps", { experiment }, 30).data?.main;
  const table = useAnswer("trials", step ? { experiment, step, limit: 1 } : undefined, 3).data;
  if (!table?.objective || !table.best) {
    return null;
  }
  const { value, seeds, params } = table.best;
  return (
    <span class="name note">
      Best {table.objective.metric}
      {seeds > 1 ? ": mean " : " "}
      <b>{format.metric(value)}</b>
      {seeds > 1 && ` over ${seeds} seeds`}
      {params.length > 0 && ` with ${format.params(params)}`}
    </span>
  );
}

function Card({ experiment }: { experiment: Experiment }) {
  const { name, counts } = experiment;
  return (
    <a class="card" href={linkTo({ experiment: name })}>
      <span class="line">
        <h2>{name}</h2>
        <span class="note">{format.progress(counts)}</span>
      </span>
      <Progress counts={counts} />
      <Tally counts={counts} />
      {format.totalOf(counts) <= mostTrialsRanked && <BestTrial experiment={name} />}
      <Outlook experiment={experiment} />
    </a>
  );
}

function RunningTrials({ running, time }: Workspace & { time: number }) {
  const shown = running.slice(0, mostRunningShown);
  const part = shown.length < running.length ? `${shown.length} of ` : "";
  return (
    <Panel title="Running now" note={part + format.countOf(running.length, "trial")}>
      <div class="wide">
        <table class="plain">
          <tr>
            {["trial", "experiment", "on", "for", "parameters", "metrics"].map((heading) => (
              <th>{heading}</th>
            ))}
          </tr>
          {shown.map((one) => (
            <tr key={one.trial}>
              <td>
                <TrialLink trial={one.trial} />
              </td>
              <td>{one.step ? `${one.experiment}, ${one.step}` : one.experiment}</td>
              <td>{format.place(one)}</td>
              <td>{format.duration(time - one.started)}</td>
              <td class="param">{format.params(one.params)}</td>
              <td class="param">{format.metrics(one.metrics)}</td>
            </tr>
          ))}
        </table>
      </div>
    </Panel>
  );
}

export function OverviewView({ overview }: { overview: Workspace & { time: number } }) {
  return (
    <>
      <header class="heading">
        <h1>Experiments</h1>
      </header>
      {overview.experiments.length === 0 ? (
        <Empty text="There are no experiments here yet. Start one with `sweepq run`, and it will appear." />
      ) : (
        <>
          <div class="cards">
            {overview.experiments.map((experiment) => (
              <Card key={experiment.name} experiment={experiment} />
            ))}
          </div>
          {overview.clouds.length > 0 && <Spend clouds={overview.clouds} />}
          {overview.running.length > 0 && <RunningTrials {...overview} />}
          <TimelineView />
        </>
      )}
    </>
  );
}
