// A report has no server to sort and filter its table, so this does, for simple conditions.

import { type Query, type Row, states, type Table } from "./api";

type Cell = string | number | null | undefined;

function columnOf(table: Table, name: string): (row: Row) => Cell {
  const metric = table.metrics.indexOf(name);
  const param = table.params.indexOf(name);
  const constant = table.constants.find((one) => one.name === name);
  const own = (["trial", "state", "attempts", "exit_code", "seconds"] as const).find(
    (one) => one === name,
  );
  if (metric >= 0) {
    return (row) => (typeof row.metrics[metric] === "number" ? row.metrics[metric] : null);
  } else if (param >= 0) {
    return (row) => row.params[param];
  } else if (constant) {
    return () => constant.value;
  } else if (own) {
    return (row) => row[own];
  }
  throw new Error(`no metric or parameter is called '${name}'`);
}

const isNumber = (cell: string | number) => cell !== "" && Number.isFinite(Number(cell));

/** Numbers by value, and then text. */
function compare(one: string | number, other: string | number): number {
  if (isNumber(one) && isNumber(other)) {
    return Number(one) - Number(other);
  }
  const kinds = Number(isNumber(other)) - Number(isNumber(one));
  return kinds || Number(String(one) > String(other)) - Number(String(one) < String(other));
}

const isOurs = (table: Table, name: string) =>
  ![...table.metrics, ...table.params, ...table.constants.map((one) => one.name)].includes(name);

/** `1m30s` as `90`. */
function inSeconds(time: string): string {
  const units: Record<string, number | undefined> = { s: 1, m: 60, h: 3600, d: 86400 };
  const parts = /^([\d.]+[smhd])+$/.test(time) ? [...time.matchAll(/([\d.]+)(\w)/g)] : [];
  const seconds = parts.map(([, amount, unit = ""]) => Number(amount) * (units[unit] ?? NaN));
  return parts.length > 0 ? String(seconds.reduce((sum, one) => sum + one)) : time;
}

function testOf(table: Table, condition: string): (row: Row) => boolean {
  const [, word = "", relation, given = ""] =
    /^\s*([^\s<>=!(]+)\s*(==?|!=|<=?|>=?)\s*['"]?([^<>='"]+?)['"]?\s*$/.exec(condition) ?? [];
  const [name, operand] =
    word === "time" && isOurs(table, word) ? ["seconds", inSeconds(given)] : [word, given];
  if (!relation || (/[<>]/.test(relation) && !isNumber(operand))) {
    throw new Error("a report takes conditions such as `state=failed` or `lr < 0.1 and loss < 1`");
  }
  const choices = operand.split(",").map((choice) => choice.trim());
  const unknown = choices.find((choice) => !states.some((state) => state === choice));
  if (name === "state" && isOurs(table, name) && unknown) {
    throw new Error(`no state is called '${unknown}'; use one of: ${states.join(", ")}`);
  }
  const takesPrefix = name === "trial" && isOurs(table, name);
  const cellOf = columnOf(table, name);
  return (row) => {
    const cell = cellOf(row);
    if (cell == null) {
      return false;
    }
    if (!/[<>]/.test(relation)) {
      const isEqual = choices.some((choice) =>
        takesPrefix
          ? choice !== "" && String(cell).startsWith(choice)
          : compare(cell, choice) === 0,
      );
      return isEqual !== (relation === "!=");
    }
    const order = isNumber(cell) ? compare(cell, operand) : NaN;
    return order === 0 ? relation.endsWith("=") : relation.startsWith("<") ? order < 0 : order > 0;
  };
}

function select(table: Table, where: string, sort: string): Row[] {
  // Only before another comparison, so that `name=salt and pepper` stays whole.
  const alternatives = (where ? where.split(/\s+or\s+(?=[^\s<>=!]+\s*[<>=!])/) : []).map((one) =>
    one.split(/\s+and\s+(?=[^\s<>=!]+\s*[<>=!])/).map((part) => testOf(table, part)),
  );
  const rows = table.rows.filter(
    (row) => !where || alternatives.some((tests) => tests.every((test) => test(row))),
  );
  if (!sort) {
    return rows;
  }
  const cellOf = columnOf(table, sort.replace(/:(asc|desc)$/, ""));
  const sign = sort.endsWith(":desc") ? -1 : 1;
  return rows.sort((one, other) => {
    const [a, b] = [cellOf(one), cellOf(other)];
    return a == null || b == null ? Number(a == null) - Number(b == null) : sign * compare(a, b);
  });
}

export function pageOf(table: Table, query: Query): Table {
  const rows = select(table, String(query.where ?? ""), String(query.sort ?? ""));
  const offset = Number(query.offset ?? 0);
  return {
    ...table,
    matching: rows.length,
    kept: table.rows.length,
    offset,
    rows: rows.slice(offset, offset + Number(query.limit)),
  };
}
