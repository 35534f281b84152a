// An experiment's first view: learning curves above the table, which is also their legend.

import { useState } from "preact/hooks";
import { type Address, go } from "../address";
import { useAnswer } from "../answers";
import type { Curves, Period, Query, Table } from "../api";
import { Chart, type Series } from "../charts/chart";
import { Colours } from "../charts/colours";
import * as format from "../format";
import { Choice, Empty, Loaded, Notice, Panel } from "../parts";
import { isReport } from "../source";
import { isCut, TrialTable } from "./table";

function seriesOf({ curves }: Curves, varying: string[], colours: Colours): Series[] {
  return curves
    .filter(({ x }) => x.length > 0)
    .map(({ trial, params, x, y }) => {
      const values = format.params(params.filter(({ name }) => varying.includes(name)));
      const label = `${format.shortId(trial)} ${values}`;
      return { key: trial, label, colour: colours.of(trial), x, y };
    });
}

export function TrialsView(props: {
  query: Query;
  sample: Table;
  metric?: string;
  address: Address;
}) {
  const { query, sample, metric, address } = props;
  const [colours] = useState(() => new Colours());
  const [hovered, setHovered] = useState<string>();
  const { first: limit = "12", x, scale = "linear" } = address;
  // Only of an objective is it known that an outlier is no triumph.
  const isObjective = sample.objectives.some((one) => one.metric === metric);
  const outliers = address.outliers ?? (isObjective ? "clipped" : "shown");
  const [zoom, setZoom] = useState<Period>();
  const curves = useAnswer(
    "curves",
    metric === undefined
      ? undefined
      : { ...query, metric, limit, x, from: zoom?.start, to: zoom?.end },
  );
  colours.assign(curves.data?.curves.map(({ trial }) => trial) ?? []);

  const drawCurves = (data: Curves) => {
    const series = seriesOf(data, sample.params, colours);
    return series.length === 0 ? (
      <Empty text={`None of these trials has reported ${data.metric} as it ran.`} />
    ) : (
      <Chart
        {...{ series, zoom }}
        xLabel={data.x}
        yLabel={data.metric}
        height={Math.min(Math.max(innerHeight - 560, 140), 230)}
        isLog={scale === "log"}
        range={outliers === "clipped" ? data.usual : null}
        focus={hovered ?? address.trial}
        onZoom={setZoom}
        onPick={(trial) => go({ trial })}
      />
    );
  };
  const drawn = curves.data;
  const counters = new Set([...sample.metrics, drawn?.x ?? "report", x ?? "report", "report"]);
  counters.delete(metric ?? "");
  const chooseCounter = (name: string) => {
    setZoom(undefined);
    go({ x: name });
  };
  const tools = (
    <>
      {zoom && <button onClick={() => setZoom(undefined)}>Zoom out</button>}
      {drawn?.usual && (
        <Choice
          label="Outliers"
          value={outliers}
          options={["clipped", "shown"]}
          onChange={(value) => go({ outliers: value })}
        />
      )}
      {!isReport && (
        <>
          <Choice
            label="Against"
            value={x ?? ""}
            options={[["", "auto"], ...counters]}
            onChange={chooseCounter}
          />
          <Choice
            label="First"
            value={limit}
            options={["5", "12", "25", "50"]}
            onChange={(first) => go({ first })}
          />
        </>
      )}
      <Choice
        label="Scale"
        value={scale}
        options={["linear", "log"]}
        onChange={(value) => go({ scale: value })}
      />
    </>
  );
  const shown =
    sample.matching === sample.total
      ? format.count(sample.total)
      : `${format.count(sample.matching)} of ${format.count(sample.total)}`;
  const notes = [
    sample.is_whole ? shown : `${shown} so far; reading the rest…`,
    sample.objectives.length > 1 && "the Pareto front first",
    sample.require.length > 0 && `feasible if ${sample.require.join("; ")}`,
    sample.has_seeds &&
      sample.objective &&
      `ranked by the mean ${sample.objective.metric} over seeds`,
    sample.constants.length > 0 && `all with ${format.params(sample.constants)}`,
  ];
  return (
    <>
      {metric !== undefined && (
        <Panel
          title="Learning curves"
          note={drawn && `${drawn.curves.length} of ${format.countOf(drawn.started, "trial")}`}
          tools={tools}
        >
          <Loaded answer={curves}>{drawCurves}</Loaded>
        </Panel>
      )}
      {sample.warning && <Notice text={sample.warning} />}
      {isCut(sample) && (
        <Notice
          text={`This report holds only ${format.count(sample.kept ?? 0)} of the ${format.count(sample.total)} trials: the best, and the first that failed. \`sweepq ui\` shows all.`}
        />
      )}
      <Panel title="Trials" note={notes.filter(Boolean).join(" · ")} class="filling">
        <TrialTable {...{ query, sample, address, colours }} onHover={setHovered} />
      </Panel>
    </>
  );
}
