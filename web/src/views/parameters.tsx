// How a metric depends on the parameters.

import { go } from "../address";
import { useAnswer } from "../answers";
import type { Best, Importance, Query } from "../api";
import { Chart } from "../charts/chart";
import { colourAt } from "../charts/colours";
import { CoordinatesChart } from "../charts/coordinates";
import * as format from "../format";
import { Choice, Empty, Loaded, Panel, TrialLink } from "../parts";
import { isReport } from "../source";

const restSeconds = 3;

const NoResults = ({ metric }: { metric: string }) => (
  <Empty text={`No trial has finished with a value of ${metric} yet.`} />
);

function BestSoFar({ data }: { data: Best }) {
  if (data.trial === null) {
    return <NoResults metric={data.metric} />;
  }
  const isMean = data.seeds > 1;
  return (
    <>
      <Chart
        series={[
          {
            ...data.sample,
            key: "sample",
            label: isMean ? "a mean" : "a trial",
            colour: "#7c8aa599",
            shape: "dots",
          },
          {
            ...data.best,
            key: "best",
            label: "the best so far",
            colour: colourAt(0),
            shape: "steps",
          },
        ]}
        xLabel={isMean ? "point" : "trial"}
        yLabel={data.metric}
        height={220}
      />
      <p class="caption">
        The {data.maximize ? "highest" : "lowest"} is {isMean && "the mean "}
        <b>{format.metric(data.best.y.at(-1) ?? "")}</b>
        {isMean ? ` over ${data.seeds} seeds, one of which is ` : ", of "}
        <TrialLink trial={data.trial} />.
      </p>
    </>
  );
}

function Importances({ data }: { data: Importance }) {
  if (data.fit === null) {
    return (
      <Empty
        text={`This takes six finished trials that differ in their values and in ${data.metric}.`}
      />
    );
  }
  return (
    <>
      <table class="importance">
        {data.params.map(({ name, importance }) => (
          <tr>
            <th scope="row">{name}</th>
            <td>
              <div class="meter" style={{ width: format.percent(importance) }} />
            </td>
            <td class="number">{format.percent(importance)}</td>
          </tr>
        ))}
      </table>
      <p class="caption">
        The part of the variance of {data.metric} that each has a hand in. The model behind this
        predicts {format.percent(Math.max(data.fit, 0))} of it in unseen trials
        {data.fit < 0.4 ? <b>, so these figures are weak evidence.</b> : "."}
        {data.left_out.length > 0 &&
          ` Too few trials share a value of ${data.left_out.join(", ")}.`}
      </p>
    </>
  );
}

export function ParametersView(props: { query: Query; metric: string; goal?: string }) {
  const { metric, goal } = props;
  const query = { ...props.query, metric, goal };
  const coordinates = useAnswer("coordinates", query, restSeconds);
  const best = useAnswer("best", query, restSeconds);
  const importance = useAnswer("importance", query, restSeconds);

  const drawn = coordinates.data;
  const sample = drawn && drawn.lines.length < drawn.points ? `${drawn.lines.length} of ` : "";
  const goals = (
    <Choice
      label="Best is"
      value={drawn?.maximize ? "maximize" : "minimize"}
      options={[
        ["maximize", "highest"],
        ["minimize", "lowest"],
      ]}
      onChange={(value) => go({ goal: value })}
    />
  );
  return (
    <>
      <Panel
        title="Parallel coordinates"
        note={
          drawn &&
          `${sample}${format.countOf(drawn.points, "point")}, the better in blue · drag along an axis to pick some`
        }
        tools={!isReport && goals}
      >
        <Loaded answer={coordinates}>
          {(data) =>
            data.lines.length === 0 ? (
              <NoResults metric={metric} />
            ) : data.axes.length === 1 ? (
              <Empty text="No parameter varies." />
            ) : (
              <CoordinatesChart data={data} />
            )
          }
        </Loaded>
      </Panel>
      <div class="side-by-side">
        <Panel title="Best so far">
          <Loaded answer={best}>{(data) => <BestSoFar data={data} />}</Loaded>
        </Panel>
        <Panel title="Parameter importance">
          <Loaded answer={importance}>{(data) => <Importances data={data} />}</Loaded>
        </Panel>
      </div>
    </>
  );
}
