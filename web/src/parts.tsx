// Small pieces that several views share.

import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { linkWith } from "./address";
import { type Answer, messageOf } from "./answers";
import { type Counts, type Query, type State, states } from "./api";
import * as format from "./format";
import { isReport, post } from "./source";

/** Shows what stands between backticks as code. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  return <>{parts.map((part, place) => (place % 2 === 1 ? <code>{part}</code> : part))}</>;
}

export function Empty({ text }: { text: string }) {
  return (
    <p class="empty">
      <Prose text={text} />
    </p>
  );
}

export function Notice({ text, isError }: { text: string; isError?: boolean }) {
  return (
    <p class={isError ? "notice error" : "notice"} role={isError ? "alert" : "status"}>
      <Prose text={text} />
    </p>
  );
}

/** The error, or the data, or a sign that it is loading. */
export function Loaded<Data>(props: {
  answer: Answer<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { data, error } = props.answer;
  if (error !== undefined) {
    return isReport ? <Empty text={error} /> : <Notice text={error} isError />;
  }
  return data === undefined ? <p class="empty loading">Loading…</p> : <>{props.children(data)}</>;
}

export function Panel(props: {
  title: string;
  note?: string;
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}) {
  return (
    <section class={`panel ${props.class ?? ""}`} aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <span class="note">{props.note}</span>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export function Choice(props: {
  label: string;
  value: string;
  /** Each is a value, or a value and its name. */
  options: (string | [string, string])[];
  onChange: (value: string) => void;
}) {
  return (
    <label class="choice">
      {props.label}
      <select value={props.value} onChange={(event) => props.onChange(event.currentTarget.value)}>
        {props.options.map((option) => {
          const [value, name] = typeof option === "string" ? [option, option] : option;
          return <option value={value}>{name}</option>;
        })}
      </select>
    </label>
  );
}

export const StateLabel = ({ state }: { state: State }) => (
  <span class={`state ${state}`}>{state}</span>
);

export const TrialLink = ({ trial }: { trial: string }) => (
  <a class="id" href={linkWith({ trial })}>
    {format.shortId(trial)}
  </a>
);

export function Progress({ counts }: { counts: Counts }) {
  return (
    <div class="progress" role="img" aria-label={`${format.progress(counts)} trials have ended`}>
      {states.map(
        (state) => counts[state] > 0 && <span class={state} style={{ flexGrow: counts[state] }} />,
      )}
    </div>
  );
}

export function Tally({ counts }: { counts: Counts }) {
  return (
    <span class="tally">
      {states.map(
        (state) =>
          counts[state] > 0 && (
            <span class={`state ${state}`}>{`${format.count(counts[state])} ${state}`}</span>
          ),
      )}
    </span>
  );
}

/** Stop and Retry, for an experiment or a trial. Stopping asks first. */
export function Actions(props: { name: string; counts: Partial<Counts>; isPruned?: boolean }) {
  const [isAsking, setAsking] = useState(false);
  const [message, setMessage] = useState<{ text: string; isError?: boolean }>();
  const { waiting = 0, queued = 0, running = 0, failed = 0, stopped = 0 } = props.counts;
  const pending = waiting + queued + running;

  const act = (route: "stop" | "retry", verb: string, more: Query = {}) => {
    setAsking(false);
    post(route, { name: props.name, ...more }).then(
      (trials) => {
        setMessage({ text: `${verb} ${format.countOf(trials, "trial")}` });
        setTimeout(() => setMessage(undefined), 5000);
      },
      (error: unknown) => setMessage({ text: messageOf(error), isError: true }),
    );
  };
  // The question takes the button's place, so a double click or a held key must not answer it.
  const onStop = (event: MouseEvent) => {
    if (!isAsking) {
      setAsking(true);
    } else if (event.detail <= 1) {
      act("stop", "Stopping");
    }
  };
  if (isReport) {
    return null;
  }
  return (
    <div class="actions">
      <span class={message?.isError ? "problem" : "note"} role="status">
        {message?.text}
      </span>
      {failed > 0 && <button onClick={() => act("retry", "Retrying")}>Retry failed</button>}
      {props.isPruned && <button onClick={() => act("retry", "Retrying")}>Retry</button>}
      {stopped > 0 && (
        <button onClick={() => act("retry", "Retrying", { stopped: 1 })}>
          {failed > 0 ? "Retry failed and stopped" : "Retry stopped"}
        </button>
      )}
      {pending > 0 && (
        <button
          class={isAsking ? "danger" : ""}
          onClick={onStop}
          onKeyDown={(event) => event.repeat && event.key !== "Tab" && event.preventDefault()}
          onBlur={() => setAsking(false)}
        >
          {isAsking ? `Stop ${format.countOf(pending, "trial")}?` : "Stop"}
        </button>
      )}
    </div>
  );
}

/** Give the reference to an element, and get its inner size. */
export function useSize(): [RefObject<HTMLDivElement>, { width: number; height: number }] {
  const element = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const measured = element.current;
    if (!measured) {
      return;
    }
    const measure = () => setSize({ width: measured.clientWidth, height: measured.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(measured);
    measure();
    return () => observer.disconnect();
  }, []);
  return [element, size];
}
