// The trials that a trial's model has come down from, and the values that each trained it with.

import { linkWith } from "../address";
import type { Stage } from "../api";
import { shortId } from "../format";
import { Panel } from "../parts";

export function Schedule({ stages, counter }: { stages: Stage[]; counter: string }) {
  const names = stages[0]?.params.map(({ name }) => name) ?? [];
  return (
    <Panel title="Schedule" note="each went on from a copy of the checkpoint above it">
      <table class="plain">
        <tr>
          <th>trial</th>
          <th class="number">from {counter}</th>
          {names.map((name) => (
            <th>{name}</th>
          ))}
        </tr>
        {stages.map(({ trial, first_step, params }) => (
          <tr>
            <td>
              <a class="id" href={linkWith({ trial })}>
                {shortId(trial)}
              </a>
            </td>
            <td class="number">{first_step}</td>
            {params.map(({ value }) => (
              <td class="param">{value}</td>
            ))}
          </tr>
        ))}
      </table>
    </Panel>
  );
}
