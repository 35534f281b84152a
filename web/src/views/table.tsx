// The trial table. Only the rows in sight exist; the server sorts, filters and pages.

import { useEffect, useMemo, useState } from "preact/hooks";
import { type Address, go } from "../address";
import { useAnswer } from "../answers";
import type { Query, Row, Table } from "../api";
import { Swatch } from "../charts/chart";
import type { Colours } from "../charts/colours";
import { verdictsOf } from "../filter/columns";
import * as format from "../format";
import { Empty, StateLabel, useSize } from "../parts";

const rowHeight = 28;
const pageRows = 100;
/** Browsers cannot scroll through much more. */
const tallest = 10_000_000;

interface Column {
  heading: string;
  /** What the server sorts by. Empty for the ranking. */
  name: string;
  kind: "own" | "verdict" | "param" | "metric" | "number";
  text: (row: Row) => string;
}

/** Whether it is a report's, which has left some rows out. */
export const isCut = ({ kept, total }: Table) => kept !== undefined && kept < total;

function columnsOf(table: Table): Column[] {
  const hasRun = (row: Row) =>
    row.seconds > 0 || (row.attempts > 0 && !format.isPending(row.state));
  const params = table.params.map<Column>((name, place) => ({
    heading: name,
    name,
    kind: "param",
    text: (row) => row.params[place] ?? "",
  }));
  const metrics = table.metrics.map<Column>((name, place) => ({
    heading: name,
    name,
    kind: "metric",
    text: (row) => {
      const [value, step] = [format.metric(row.metrics[place] ?? ""), row.reached_at[name]];
      return typeof step === "string" ? `${value} (${step})` : value;
    },
  }));
  const code: Column = { heading: "code", name: "", kind: "own", text: (row) => row.code };
  const verdicts = verdictsOf(table).map<Column>((name) => ({
    heading: name,
    name,
    kind: "verdict",
    text: (row) => row[name]?.toString() ?? "",
  }));
  // The first metrics are the objectives, which many parameters must not push out of sight.
  const leading = Math.max(table.objectives.length, 1);
  return [
    { heading: "#", name: "", kind: "number", text: (row) => String(row.rank) },
    { heading: "trial", name: "trial", kind: "own", text: (row) => format.shortId(row.trial) },
    { heading: "state", name: "state", kind: "own", text: (row) => row.state },
    ...(table.mixes_versions ? [code] : []),
    ...verdicts,
    ...metrics.slice(0, leading),
    ...params,
    ...metrics.slice(leading),
    {
      heading: "attempts",
      name: "attempts",
      kind: "number",
      text: (row) => (row.attempts > 0 ? String(row.attempts) : ""),
    },
    {
      heading: "time",
      name: "seconds",
      kind: "number",
      text: (row) => (hasRun(row) ? format.duration(row.seconds) : ""),
    },
  ];
}

/** In characters, from a sample of the rows, so that columns keep still as they scroll. */
function widthOf(column: Column, table: Table): number {
  if (column.heading === "#") {
    return String(table.total).length + 3;
  }
  const least = { own: 12, verdict: 6, param: 6, metric: 10, number: 7 }[column.kind];
  const longest = Math.max(...table.rows.map((row) => column.text(row).length));
  return Math.min(Math.max(least, column.heading.length + 2, longest), 36) + 3;
}

function Heading({ column, table, sort }: { column: Column; table: Table; sort?: string }) {
  const { name, kind } = column;
  const order =
    sort === `${name}:asc` ? "ascending" : sort === `${name}:desc` ? "descending" : undefined;
  const objective = table.objectives.find(({ metric }) => kind === "metric" && metric === name);
  const descends = order ? order === "ascending" : kind === "verdict" || objective?.maximize;
  return (
    <th class={`${kind} ${objective ? "objective" : ""}`} aria-sort={order}>
      <button
        title={name ? `Sort by ${column.heading}` : "Best first"}
        onClick={() => go({ sort: name && `${name}:${descends ? "desc" : "asc"}` })}
      >
        {column.heading}
      </button>
    </th>
  );
}

export function TrialTable(props: {
  query: Query;
  /** For the same query, with the columns and some rows. */
  sample: Table;
  address: Address;
  colours: Colours;
  onHover: (trial: string | undefined) => void;
}) {
  const { query, sample, address, colours } = props;
  const [scroller, { height }] = useSize();
  const [scrolled, setScrolled] = useState(0);
  const [cursor, setCursor] = useState(0);

  const visible = Math.max(Math.floor(height / rowHeight) - 1, 1);
  const lastFirst = Math.max(sample.matching - visible, 0);
  const pitch = Math.min(rowHeight, tallest / Math.max(lastFirst, 1));
  const first = Math.min(Math.round(scrolled / pitch), lastFirst);
  const offset = Math.max(Math.floor(first / pageRows) - 1, 0) * pageRows;
  const table = useAnswer("trials", { ...query, offset, limit: 3 * pageRows }).data ?? sample;
  const rowAt = (place: number) => table.rows[place - table.offset];

  const columns = columnsOf(table);
  const widths = useMemo(
    () => columnsOf(table).map((column) => widthOf(column, table)),
    [JSON.stringify([table.params, table.metrics, table.total])],
  );
  useEffect(() => {
    scroller.current?.scrollTo({ top: 0 });
    setCursor(0);
  }, [query.where, query.sort]);

  const onKey = (event: KeyboardEvent) => {
    const steps: Record<string, number | undefined> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: visible,
      PageUp: -visible,
      End: Infinity,
      Home: -Infinity,
    };
    const step = steps[event.key];
    if (event.target !== event.currentTarget) {
      return;
    } else if (event.key === "Enter") {
      go({ trial: rowAt(cursor)?.trial });
    } else if (step !== undefined) {
      event.preventDefault();
      const next = Math.max(Math.min(cursor + step, table.matching - 1), 0);
      setCursor(next);
      props.onHover(rowAt(next)?.trial);
      scroller.current?.scrollTo({
        top: Math.min(Math.max(first, next - visible + 1), next) * pitch,
      });
    }
  };

  const drawRow = (place: number) => {
    const row = rowAt(place);
    const choose = () => {
      setCursor(place);
      go({ trial: row?.trial });
    };
    return (
      <tr
        id={`row-${place}`}
        class={place === cursor ? "cursor" : ""}
        aria-rowindex={place + 2}
        aria-selected={row !== undefined && row.trial === address.trial}
        onClick={choose}
        onMouseEnter={() => props.onHover(row?.trial)}
      >
        {columns.map(({ kind, name, text }) => (
          <td
            class={row && kind === "verdict" ? `${name}-${text(row)}` : kind}
            title={row && kind === "param" ? text(row) : undefined}
          >
            {row && kind === "own" && name === "trial" && <Swatch colour={colours.of(row.trial)} />}
            {row &&
              (kind === "own" && name === "state" ? <StateLabel state={row.state} /> : text(row))}
          </td>
        ))}
      </tr>
    );
  };

  return (
    <div
      ref={scroller}
      class="trials"
      role="grid"
      tabIndex={0}
      aria-label="Trials"
      aria-rowcount={table.matching + 1}
      aria-activedescendant={`row-${cursor}`}
      onScroll={(event) => setScrolled(event.currentTarget.scrollTop)}
      onKeyDown={onKey}
      onMouseLeave={() => props.onHover(undefined)}
    >
      <div class="in-sight">
        <table role="rowgroup" style={{ minWidth: `${widths.reduce((sum, one) => sum + one)}ch` }}>
          <colgroup>
            {widths.map((width) => (
              <col style={{ width: `${width}ch` }} />
            ))}
          </colgroup>
          <thead>
            <tr>
              {columns.map((column) => (
                <Heading column={column} table={table} sort={address.sort} />
              ))}
            </tr>
          </thead>
          <tbody>
            {Array.from({ length: Math.min(visible + 1, table.matching - first) }, (_, row) =>
              drawRow(first + row),
            )}
          </tbody>
        </table>
        {table.matching === 0 && (
          <Empty
            text={
              table.total > 0
                ? `No trial ${isCut(table) ? "in this report " : ""}matches the filter.`
                : "There are no trials yet."
            }
          />
        )}
      </div>
      <div style={{ height: lastFirst * pitch }} />
    </div>
  );
}
