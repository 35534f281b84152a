import { useEffect, useRef } from "preact/hooks";
import { type Address, go, linkWith } from "../address";
import { useAnswer } from "../answers";
import type { Experiment, Step, Table } from "../api";
import { Actions, Choice, Empty, Loaded, Notice, Progress, Tally } from "../parts";
import { isReport } from "../source";
import { Graph } from "./graph";
import { Outlook } from "./outlook";
import { ParametersView } from "./parameters";
import { TimelineView } from "./timeline";
import { TrialsView } from "./trials";

const views = { trials: "Trials", parameters: "Parameters", timeline: "Timeline" };

/** `/` puts the focus here. */
function Filter({ where = "", isWrong }: { where?: string; isWrong: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key === "/" && event.target !== input.current) {
        event.preventDefault();
        input.current?.select();
      }
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  // Not a controlled value, which each refresh would put back while the user types.
  useEffect(() => {
    if (input.current) {
      input.current.value = where;
    }
  }, [where]);
  return (
    <input
      ref={input}
      class="filter"
      type="search"
      aria-label="Filter"
      aria-invalid={isWrong}
      placeholder="Filter, such as state=failed or time > 5m"
      spellcheck={false}
      onChange={(event) => go({ where: event.currentTarget.value.trim() })}
      onInput={(event) => event.currentTarget.value || go({ where: "" })}
    />
  );
}

/** The table's first rows come first, since they tell the columns and whether the filter is sound. */
function StepView(props: { experiment: string; step: Step; address: Address }) {
  const { experiment, step, address } = props;
  const { view = "trials", where, sort } = address;
  const answer = useAnswer("trials", { experiment, step: step.name, where, sort, limit: 50 });
  const query = { experiment, step: step.name, where: answer.query?.where };
  const metrics = answer.data?.metrics ?? [];
  const metric = metrics.find((name) => name === address.metric) ?? metrics[0];
  const hasFilter = view === "trials" || (view === "parameters" && !isReport);

  const drawView = (sample: Table) => {
    if (view !== "parameters") {
      return (
        <TrialsView
          {...{ sample, metric, address }}
          query={{ ...query, sort: answer.query?.sort }}
        />
      );
    }
    return metric === undefined ? (
      <Empty text="These trials have no metrics. Name some under `metrics`, or with `--metric`." />
    ) : (
      <ParametersView key={metric} {...{ query, metric, sample }} goal={address.goal} />
    );
  };
  return (
    <>
      <div class="toolbar">
        <nav class="tabs" aria-label="Views">
          {Object.entries(views).map(([name, label]) => (
            <a href={linkWith({ view: name })} aria-current={name === view}>
              {label}
            </a>
          ))}
        </nav>
        {hasFilter && <Filter where={where} isWrong={answer.error !== undefined} />}
        {view !== "timeline" && metric !== undefined && (
          <Choice
            label="Metric"
            value={metric}
            options={metrics}
            onChange={(name) =>
              go({ metric: name, goal: undefined, x: undefined, outliers: undefined })
            }
          />
        )}
      </div>
      {step.remark && <Notice text={step.remark} />}
      {answer.data && answer.error && <Notice text={answer.error} isError />}
      {view === "timeline" ? (
        <TimelineView experiment={experiment} />
      ) : (
        <Loaded answer={answer.data ? { data: answer.data } : answer}>{drawView}</Loaded>
      )}
    </>
  );
}

export function ExperimentView({
  experiment,
  address,
}: {
  experiment: Experiment;
  address: Address;
}) {
  const { name, counts } = experiment;
  const graph = useAnswer("steps", { experiment: name });
  return (
    <>
      <header class="heading">
        <div class="line">
          <h1>{name}</h1>
          <Actions name={name} counts={counts} />
        </div>
        <Progress counts={counts} />
        <div class="line">
          <Tally counts={counts} />
          <Outlook experiment={experiment} />
        </div>
      </header>
      <Loaded answer={graph}>
        {({ steps, main }) => {
          const chosen = address.step ?? main;
          const step = steps.find((one) => one.name === chosen);
          return (
            <>
              {steps.length > 1 && (
                <Graph {...{ steps, chosen }} experiment={name} view={address.view} />
              )}
              {step ? (
                <StepView key={chosen} experiment={name} {...{ step, address }} />
              ) : (
                <Notice text={`No step is called '${chosen}'.`} isError />
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}
