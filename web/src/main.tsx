import "uplot/dist/uPlot.min.css";
import "./style/base.css";
import "./style/layout.css";
import "./style/tables.css";
import "./style/charts.css";

import { render } from "preact";
import { useEffect } from "preact/hooks";
import { type Address, linkTo, useAddress } from "./address";
import { useOverview } from "./answers";
import type { Experiment, Overview, Workspace } from "./api";
import * as format from "./format";
import { Notice, Progress } from "./parts";
import { isReport } from "./source";
import { useTheme } from "./theme";
import { ExperimentView } from "./views/experiment";
import { OverviewView } from "./views/overview";
import { SimulationView } from "./views/simulation";
import { TrialDrawer } from "./views/trial";

function Navigation({ experiments, chosen }: { experiments: Experiment[]; chosen?: string }) {
  return (
    <nav class="experiments" aria-label="Experiments">
      <a href={linkTo({})} aria-current={chosen === undefined}>
        Overview
      </a>
      {experiments.map(({ name, counts }) => (
        <a href={linkTo({ experiment: name })} aria-current={name === chosen} title={name}>
          <span class="line">
            <span class="name">{name}</span>
            <span class="note">{format.progress(counts)}</span>
          </span>
          <Progress counts={counts} />
        </a>
      ))}
    </nav>
  );
}

function WorkspaceView({
  overview,
  address,
}: {
  overview: Overview & Workspace;
  address: Address;
}) {
  const { experiments, trouble, has_controller } = overview;
  const experiment = experiments.find(({ name }) => name === address.experiment);
  const isStalled =
    !has_controller && experiments.some(({ counts }) => format.pendingOf(counts) > 0);
  return (
    <>
      {trouble && <Notice text={`Nothing new is launched for now: ${trouble}`} isError />}
      {isStalled && (
        <Notice text="No controller is running. `sweepq resume` goes on with the rest." />
      )}
      {experiment ? (
        <ExperimentView key={experiment.name} experiment={experiment} address={address} />
      ) : address.experiment === undefined ? (
        <OverviewView overview={overview} />
      ) : (
        <Notice text={`No experiment is called '${address.experiment}'.`} isError />
      )}
    </>
  );
}

function App() {
  const address = useAddress();
  const { data: overview, error } = useOverview();
  const [otherTheme, pickOtherTheme] = useTheme();
  const title = [address.experiment, overview?.name, "sweepq"].filter(Boolean).join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);

  const status = isReport ? (
    <span class="note">{overview && `Report of ${format.dateAndTime(overview.time)}`}</span>
  ) : (
    <span class={`state ${error ? "failed" : "succeeded"}`}>
      {error ? "not connected" : "connected"}
    </span>
  );
  return (
    <div class="app">
      <header class="top">
        <a class="brand" href={linkTo({})}>
          sweepq
        </a>
        <span class="name">{overview?.name}</span>
        {status}
        <button class="quiet" onClick={pickOtherTheme}>{`Use ${otherTheme} theme`}</button>
      </header>
      {overview?.kind === "workspace" && (
        <Navigation experiments={overview.experiments} chosen={address.experiment} />
      )}
      <main>
        {error && <Notice text={error} isError />}
        {overview?.kind === "workspace" && <WorkspaceView overview={overview} address={address} />}
        {overview?.kind === "simulation" && <SimulationView />}
      </main>
      {address.trial && <TrialDrawer trial={address.trial} metric={address.metric} />}
    </div>
  );
}

render(<App />, document.body.appendChild(document.createElement("div")));
