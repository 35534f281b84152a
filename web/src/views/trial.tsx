// One trial, beside whatever else is shown: why it is as it is, its attempts, its curve and its log.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { go } from "../address";
import { useAnswer } from "../answers";
import type { Attempt, MetricValue, Named, Period, Trial } from "../api";
import { Chart } from "../charts/chart";
import { colourAt } from "../charts/colours";
import * as format from "../format";
import { Actions, Choice, Empty, Loaded, Panel, Prose, StateLabel } from "../parts";
import { isReport } from "../source";
import { Schedule } from "./schedule";

const mostLogBytes = 4 << 20;

function Values({ values }: { values: Named<MetricValue | null>[] }) {
  return (
    <dl class="values">
      {values.map(
        ({ name, value }) =>
          value !== null && (
            <div>
              <dt>{name}</dt>
              <dd>{format.metric(value)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Attempts({ attempts }: { attempts: Attempt[] }) {
  return (
    <table class="plain attempts">
      {attempts.map((one) => (
        <tr>
          <td class="note">{one.attempt}</td>
          <td>{format.dateAndTime(one.started)}</td>
          <td>{format.place(one)}</td>
          <td>{one.seconds !== null && format.duration(one.seconds)}</td>
          <td>{[one.ending ?? "under way", one.note].filter(Boolean).join("; ")}</td>
        </tr>
      ))}
    </table>
  );
}

function TrialCurve({ trial, preferred }: { trial: Trial; preferred?: string }) {
  const [chosen, setChosen] = useState(preferred ?? trial.objective?.metric);
  const [zoom, setZoom] = useState<Period>();
  const names = trial.metrics.map(({ name }) => name);
  const metric = names.find((name) => name === chosen) ?? names[0] ?? "";
  const answer = useAnswer("curve", {
    trial: trial.trial,
    metric,
    from: zoom?.start,
    to: zoom?.end,
  });
  const curve = answer.data?.curves[0];
  const unseen = curve?.not_finite ? `, and ${format.count(curve.not_finite)} not finite` : "";
  return (
    <Panel
      title="Curve"
      note={curve && format.countOf(curve.points, "point") + unseen}
      tools={<Choice label="Metric" value={metric} options={names} onChange={setChosen} />}
    >
      <Loaded answer={answer}>
        {(data) =>
          curve?.points ? (
            <Chart
              series={[{ ...curve, key: trial.trial, label: data.metric, colour: colourAt(0) }]}
              xLabel={data.x}
              yLabel={data.metric}
              height={170}
              marks={curve.restarts}
              zoom={zoom}
              onZoom={setZoom}
            />
          ) : (
            <Empty text={`It did not report ${data.metric} as it ran.`} />
          )
        }
      </Loaded>
    </Panel>
  );
}

/** Follows the end, unless the reader has scrolled up. */
function LogText({ text }: { text: string }) {
  const element = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) {
      element.current?.scrollTo({ top: element.current.scrollHeight });
    }
  }, [text]);
  const onScroll = ({ currentTarget: log }: { currentTarget: HTMLElement }) => {
    follows.current = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
  };
  return (
    <pre ref={element} class="log" tabIndex={0} aria-label="Output" onScroll={onScroll}>
      {text}
    </pre>
  );
}

function Log({ trial }: { trial: Trial }) {
  const [attempt, setAttempt] = useState("");
  const [bytes, setBytes] = useState(1 << 16);
  const answer = useAnswer("log", { trial: trial.trial, attempt: attempt || undefined, bytes });
  const isCut = answer.data?.is_whole === false;
  const numbers = trial.attempts.map((one) => String(one.attempt));
  const tools = (
    <>
      {isCut && bytes < mostLogBytes && (
        <button onClick={() => setBytes(4 * bytes)}>Show more</button>
      )}
      {numbers.length > 1 && (
        <Choice
          label="Attempt"
          value={attempt}
          options={[["", "latest"], ...numbers]}
          onChange={setAttempt}
        />
      )}
    </>
  );
  return (
    <Panel title="Log" note={isCut ? "only its end" : ""} tools={!isReport && tools}>
      {isReport && answer.error ? (
        <Empty text="A report has logs only with `--logs`." />
      ) : (
        <Loaded answer={answer}>
          {({ text }) =>
            text ? <LogText text={text} /> : <Empty text="It has printed nothing." />
          }
        </Loaded>
      )}
    </Panel>
  );
}

function Details({ trial, metric }: { trial: Trial; metric?: string }) {
  const hasStarted = trial.attempts.length > 0;
  return (
    <>
      <div class="line">
        <p class="why">
          <StateLabel state={trial.state} /> <Prose text={trial.reason} />
        </p>
        <Actions
          name={trial.trial}
          counts={{ [trial.state]: 1 }}
          isPruned={trial.state === "pruned" || trial.state === "paused"}
        />
      </div>
      <Values values={[...trial.params, ...trial.metrics]} />
      {trial.schedule.length > 0 && <Schedule stages={trial.schedule} counter={trial.counter} />}
      {hasStarted && trial.metrics.length > 0 && <TrialCurve trial={trial} preferred={metric} />}
      {hasStarted && (
        <>
          <Panel title="Attempts">
            <Attempts attempts={trial.attempts} />
          </Panel>
          <Log trial={trial} />
        </>
      )}
      <Values
        values={[
          { name: "experiment", value: trial.experiments.join(", ") || null },
          { name: "step", value: trial.step || null },
          { name: "command", value: trial.command },
          { name: "folder", value: trial.dir },
        ]}
      />
    </>
  );
}

/** It takes the focus, and gives it back when Escape closes it. */
export function TrialDrawer({ trial, metric }: { trial: string; metric?: string }) {
  const answer = useAnswer("trial", { trial });
  const drawer = useRef<HTMLElement>(null);
  const close = () => go({ trial: undefined });
  useEffect(() => {
    const opener = document.activeElement;
    const onKey = (event: KeyboardEvent) => {
      if (event.key === "Escape") {
        close();
      }
    };
    drawer.current?.focus();
    addEventListener("keydown", onKey);
    return () => {
      removeEventListener("keydown", onKey);
      if (opener instanceof HTMLElement) {
        opener.focus();
      }
    };
  }, []);
  return (
    <aside ref={drawer} class="drawer" tabIndex={-1} aria-label="Trial">
      <header class="line">
        <h1>
          Trial <span class="id">{trial}</span>
        </h1>
        <button class="quiet" aria-label="Close" title="Close (Esc)" onClick={close}>
          ×
        </button>
      </header>
      <Loaded answer={answer}>
        {(data) => <Details key={data.trial} trial={data} metric={metric} />}
      </Loaded>
    </aside>
  );
}
