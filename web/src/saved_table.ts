// A report has no server to sort and filter its table, so this does.

import type { Query, Row, Table } from "./api";
import { Columns, parseNumber } from "./filter/columns";
import { readFilter } from "./filter/filter";

/** Numbers by value, and then text. */
function compare(one: string, other: string): number {
  const [a, b] = [parseNumber(one), parseNumber(other)];
  if (a !== undefined && b !== undefined) {
    return a - b;
  }
  const kinds = Number(b !== undefined) - Number(a !== undefined);
  return kinds || Number(one > other) - Number(one < other);
}

function select(table: Table, where: string, sort: string): Row[] {
  const columns = new Columns(table);
  const rows = where ? table.rows.filter(readFilter(where, columns)) : [...table.rows];
  if (!sort) {
    return rows;
  }
  const name = sort.replace(/:(asc|desc)$/, "");
  columns.require(name);
  const objective = table.objectives.find(({ metric }) => metric === name);
  const descends = sort === name ? objective?.maximize === true : sort.endsWith(":desc");
  const isBestFirst = objective?.maximize === descends;
  return rows.sort((one, other) => {
    const [a, b] = [columns.value(one, name), columns.value(other, name)];
    if (isBestFirst && one.tier !== other.tier) {
      return one.tier - other.tier;
    }
    return a === undefined || b === undefined
      ? Number(a === undefined) - Number(b === undefined)
      : (descends ? -1 : 1) * compare(a, b);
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
