import type { Experiment } from "../api";

export function Outlook({ experiment }: { experiment: Experiment }) {
  const { waiting_for } = experiment;
  return <span class="outlook">{waiting_for && `The next trial waits: ${waiting_for}`}</span>;
}
