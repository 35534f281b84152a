import type { Row, Table } from "../api";

export type Test = (row: Row) => boolean;

const own = ["trial", "state", "attempts", "exit_code", "seconds"] as const;

/** Our columns that only some tables have. */
export const verdictsOf = ({ objectives, require }: Table) => [
  ...(objectives.length > 1 ? ["pareto" as const] : []),
  ...(require.length > 0 ? ["feasible" as const] : []),
];

export function parseNumber(text: string): number | undefined {
  const isDecimal = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return isDecimal && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
export const truthIn = (text: string) =>
  /^(true|false)$/i.test(text) ? Number(/^t/i.test(text)) : undefined;
export const numberIn = (text: string) => parseNumber(text) ?? truthIn(text);

/** A saved table's values by name, as text. */
export class Columns {
  private readonly own;

  constructor(private readonly table: Table) {
    this.own = [...own, ...verdictsOf(table)];
  }

  isOurs(name: string): boolean {
    const { metrics, params, constants } = this.table;
    return ![...metrics, ...params, ...constants.map((one) => one.name)].includes(name);
  }

  knows(name: string): boolean {
    return !this.isOurs(name) || this.own.some((one) => one === name);
  }

  require(name: string) {
    if (!this.knows(name)) {
      throw new Error(`no metric or parameter is called '${name}'`);
    }
  }

  cell(row: Row, name: string): string | undefined {
    const { metrics, params, constants } = this.table;
    const metric = row.metrics[metrics.indexOf(name)];
    const field = this.own.find((one) => one === name);
    const value =
      (metric === "-nan" ? "nan" : metric) ??
      row.params[params.indexOf(name)] ??
      constants.find((one) => one.name === name)?.value ??
      (field && row[field]);
    return value?.toString();
  }

  /** The same, but a metric that is not finite has none. */
  value(row: Row, name: string): string | undefined {
    const isFinite = typeof row.metrics[this.table.metrics.indexOf(name)] !== "string";
    return isFinite ? this.cell(row, name) : undefined;
  }

  cells(name: string): string[] {
    return this.table.rows.flatMap((row) => this.cell(row, name) ?? []);
  }
}
