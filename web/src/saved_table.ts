// A report has no server to sort and filter its table, so this does, for simple conditions.

import type { Query, Row, Table } from "./api";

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

function testOf(table: Table, condition: string): (row: Row) => boolean {
  const [, name, relation, operand] =
    /^\s*([^\s<>=!]+)\s*(==?|!=|<=?|>=?)\s*['"]?([^<>='"]+?)['"]?\s*$/.exec(condition) ?? [];
  if (!name || !relation || !operand || (/[<>]/.test(relation) && !isNumber(operand))) {
    throw new Error("a report takes conditions such as `state=failed` or `lr < 0.1 and loss < 1`");
  }
  const cellOf = columnOf(table, name);
  return (row) => {
    const cell = cellOf(row);
    if (cell == null) {
      return false;
    }
    if (!/[<>]/.test(relation)) {
      const isEqual = operand.split(",").some((choice) => compare(cell, choice.trim()) === 0);
      return isEqual !== (relation === "!=");
    }
    const order = isNumber(cell) ? compare(cell, operand) : NaN;
    return order === 0 ? relation.endsWith("=") : relation.startsWith("<") ? order < 0 : order > 0;
  };
}

function select(table: Table, where: string, sort: string): Row[] {
  const tests = where ? where.split(/\s+and\s+/).map((part) => testOf(table, part)) : [];
  const rows = table.rows.filter((row) => tests.every((test) => test(row)));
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
    offset,
    rows: rows.slice(offset, offset + Number(query.limit)),
  };
}
