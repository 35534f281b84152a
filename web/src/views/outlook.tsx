// What is still to come, and what has been spent.

import type { Bill, Experiment, Forecast } from "../api";
import * as format from "../format";
import { Panel } from "../parts";

function Remainder({ seconds, low, high, gpu_hours, cost, is_partial }: Forecast) {
  const [soonest, latest] = [low, high].map(format.duration);
  const more = [gpu_hours >= 0.05 && format.gpuHours(gpu_hours), cost > 0 && format.dollars(cost)];
  return (
    <span>
      {is_partial ? "At least" : "About"} <b>{format.duration(seconds)}</b>
      {soonest !== latest && ` (${soonest ?? ""} to ${latest ?? ""})`}
      {more.map((part) => part && `, ${part}`)} to go
    </span>
  );
}

export function Outlook({ experiment }: { experiment: Experiment }) {
  const { counts, forecast, waiting_for } = experiment;
  return (
    <span class="outlook">
      {forecast && format.pendingOf(counts) > 0 && <Remainder {...forecast} />}
      {waiting_for && (!forecast || counts.running === 0) && (
        <span>The next trial waits: {waiting_for}</span>
      )}
    </span>
  );
}

export function Spend({ clouds }: { clouds: Bill[] }) {
  return (
    <Panel title="Spend" note="all that this workspace has rented">
      <table class="plain">
        <tr>
          <th colSpan={2}>target</th>
          {["spent", "instance-hours", "instances now", "each hour"].map((heading) => (
            <th class="number">{heading}</th>
          ))}
        </tr>
        {clouds.map(({ target, spent, budget, hours, instances, dollars_per_hour }) => (
          <tr>
            <th scope="row">{target}</th>
            <td class="bar-cell">
              {spent !== null && budget !== null && (
                <progress aria-label="Budget used" value={spent} max={budget} />
              )}
            </td>
            <td class="number">
              {spent === null ? "no price" : format.dollars(spent)}
              {budget !== null && ` of ${format.dollars(budget)}`}
            </td>
            <td class="number">{hours.toFixed(1)}</td>
            <td class="number">{instances}</td>
            <td class="number">{spent !== null && format.dollars(dollars_per_hour)}</td>
          </tr>
        ))}
      </table>
    </Panel>
  );
}
