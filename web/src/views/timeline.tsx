import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../answers";
import type { Period } from "../api";
import { Tracks } from "../charts/tracks";
import * as format from "../format";
import { Empty, Loaded, Panel } from "../parts";
import { isReport } from "../source";

/** Each moves the start and the end by these parts of the period's length. */
const moves = [
  { label: "Earlier", sign: "←", key: "ArrowLeft", start: -0.25, end: -0.25 },
  { label: "Later", sign: "→", key: "ArrowRight", start: 0.25, end: 0.25 },
  { label: "Zoom in", sign: "+", key: "+", start: 0.25, end: -0.25 },
  { label: "Zoom out", sign: "−", key: "-", start: -0.5, end: 0.5 },
];

function Key({ hasEndings }: { hasEndings: boolean }) {
  const endings = ["succeeded", "running", "failed", "preempted", "pruned", "stopped"];
  return (
    <p class="legend">
      {hasEndings && endings.map((ending) => <span class={`state ${ending}`}>{ending}</span>)}
      <span>
        <span class="swatch idle" />
        idle
      </span>
      <span>● restart</span>
      <span>▶ move</span>
      <span class="note">Drag to zoom</span>
    </p>
  );
}

/** Of the workspace, or of a simulated `run`. Give `zoom` and `onZoom` to keep several in step. */
export function TimelineView(props: {
  title?: string;
  experiment?: string;
  run?: number;
  tools?: ComponentChildren;
  zoom?: Period;
  onZoom?: (zoom: Period | undefined) => void;
}) {
  const { experiment, run } = props;
  const [ownZoom, setOwnZoom] = useState<Period>();
  const zoom = props.onZoom ? props.zoom : ownZoom;
  const setZoom = props.onZoom ?? setOwnZoom;
  const isCalendar = run === undefined;
  const [showsAll, setShowsAll] = useState(isReport || !isCalendar);
  const from = zoom?.start ?? (showsAll ? undefined : "latest");
  const answer = useAnswer("timeline", { experiment, run, from, to: zoom?.end }, 2);
  const { start = 0, latest = 0, end = 0, gpu_hours = 0 } = answer.data ?? {};
  const shown = zoom ?? { start: showsAll ? start : latest, end };

  const reset = (toAll: boolean) => {
    setZoom(undefined);
    setShowsAll(toAll);
  };
  const zoomTo = (period: Period) => {
    if (period.end - period.start >= 0.01) {
      setZoom(period);
    }
  };
  const move = (by: Period) => {
    const length = shown.end - shown.start;
    zoomTo({ start: shown.start + by.start * length, end: shown.end + by.end * length });
  };
  const onKey = (event: KeyboardEvent) => {
    const by = moves.find(({ key }) => key === event.key);
    if (by) {
      event.preventDefault();
      move(by);
    }
  };
  const tools = (
    <>
      {props.tools}
      <span class="buttons">
        {moves.map((by) => (
          <button aria-label={by.label} title={by.label} onClick={() => move(by)}>
            {by.sign}
          </button>
        ))}
        {latest > start && <button onClick={() => reset(false)}>Latest</button>}
        <button onClick={() => reset(true)}>All</button>
      </span>
    </>
  );
  const since = isCalendar ? ` from ${format.dateAndTime(shown.start)}` : "";
  const used = gpu_hours >= 0.01 ? ` · ${format.gpuHours(gpu_hours)} in all` : "";
  const hasRun = end > start;
  return (
    <Panel
      title={props.title ?? "Timeline"}
      note={hasRun ? format.duration(shown.end - shown.start) + since + used : ""}
      tools={hasRun && tools}
    >
      <Loaded answer={answer}>
        {(timeline) =>
          hasRun ? (
            <div
              class="timeline"
              tabIndex={0}
              role="group"
              aria-label="Devices over time"
              onKeyDown={onKey}
            >
              <Tracks {...{ timeline, shown, isCalendar, experiment }} onZoom={zoomTo} />
              <Key hasEndings={isCalendar} />
            </div>
          ) : (
            <Empty text="Nothing has run yet." />
          )
        }
      </Loaded>
    </Panel>
  );
}
