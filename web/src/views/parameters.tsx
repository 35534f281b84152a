// How a metric depends on the parameters.

import { go } from "../address";
import { useAnswer } from "../answers";
import type { Best, Cost, Importance, Query, Table } from "../api";
import { Chart } from "../charts/chart";
import { colourAt } from "../charts/colours";
import { CoordinatesChart } from "../charts/coordinates";
import { FrontChart } from "../charts/front";
import * as format from "../format";
import { Choice, Empty, Loaded, Panel, TrialLink } from "../parts";
import { isReport } from "../source";

const restSeconds = 3;

const NoResults = ({ metric }: { metric: string }) => (
  <Empty text={`No trial has finished with a value of ${metric} yet.`} />
);

function BestSoFar({ data }: { data: Best | Cost }) {
  if (data.trial === null) {
    return data.points > 0 ? (
      <Empty text="No trial meets `require` yet." />
    ) : (
      <NoResults metric={data.metric} />
    );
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
        xLabel={"unit" in data ? data.unit : isMean ? "point" : "trial"}
        yLabel={data.metric}
        height={220}
      />
      {"unit" in data ? (
        <p class="caption">
          All attempts of all trials have used <b>{format.metric(data.spent)}</b> {data.unit}.
        </p>
      ) : (
        <p class="caption">
          The {data.maximize ? "highest" : "lowest"} is {isMean && "the mean "}
          <b>{format.metric(data.best.y.at(-1) ?? "")}</b>
          {isMean ? ` over ${data.seeds} seeds, one of which is ` : ", of "}
          <TrialLink trial={data.trial} />.
        </p>
      )}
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

function ParetoFront({ query, hasConditions }: { query: Query; hasConditions: boolean }) {
  const front = useAnswer("front", query, restSeconds);
  const hollow = hasConditions ? " · hollow points are infeasible" : "";
  return (
    <Panel title="Pareto front" note={`in blue${hollow} · click a point for its trial`}>
      <Loaded answer={front}>
        {(data) =>
          data.dots.length === 0 ? (
            <NoResults metric="each objective" />
          ) : (
            <FrontChart data={data} />
          )
        }
      </Loaded>
    </Panel>
  );
}

export function ParametersView(props: {
  query: Query;
  sample: Table;
  metric: string;
  goal?: string;
}) {
  const { sample, metric, goal } = props;
  const query = { ...props.query, metric, goal };
  const coordinates = useAnswer("coordinates", query, restSeconds);
  const best = useAnswer("best", query, restSeconds);
  const cost = useAnswer("cost", query, restSeconds);
  const importance = useAnswer("importance", query, restSeconds);

  const drawn = coordinates.data;
  const part = drawn && drawn.lines.length < drawn.points ? `${drawn.lines.length} of ` : "";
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
      {sample.objectives.length > 1 && (
        <ParetoFront query={props.query} hasConditions={sample.require.length > 0} />
      )}
      <Panel
        title="Parallel coordinates"
        note={
          drawn &&
          `${part}${format.countOf(drawn.points, "point")}, the better in blue · drag along an axis to pick some`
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
        <Panel title="Best for the cost">
          <Loaded answer={cost}>{(data) => <BestSoFar data={data} />}</Loaded>
        </Panel>
      </div>
      <Panel title="Parameter importance">
        <Loaded answer={importance}>{(data) => <Importances data={data} />}</Loaded>
      </Panel>
    </>
  );
}
