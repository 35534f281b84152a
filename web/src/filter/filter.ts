// A report has no server, so this mirrors src/results/trial_filter.cpp. A test in test_ui_page.py
// holds the two together.

import type { Columns, Test } from "./columns";
import { outlineOf, readComparison, refuseBadComparison } from "./comparison";
import { readExpression } from "./expression";

const mostJoinersInAValue = 3;

function readParts(text: string, outline: string, joiner: string, columns: Columns): Test[] {
  const parts = [...outline.matchAll(new RegExp(`[^${joiner}]+`, "g"))];
  const ends = parts.map((part) => part.index + part[0].length);
  const textOf = (first: number, last: number) => text.slice(parts[first]?.index, ends[last]);
  const tests: Test[] = [];
  for (let first = 0; first < parts.length; first++) {
    let last = Math.min(first + mostJoinersInAValue, parts.length - 1);
    while (last > first && !readComparison(textOf(first, last).trim(), columns)) {
      last--;
    }
    tests.push(readFilter(textOf(first, last), columns));
    first = last;
  }
  return tests;
}

/** In backquotes, a column such as `max(accuracy)` is a name and not a call. */
function quoteAggregates(text: string, columns: Columns): string {
  const quotedOrCall = /`[^`]*`|'[^']*'|"[^"]*"|\b(max|min|mean)\(((?:[^()]|\([^()]*\))*)\)/g;
  return text.replace(quotedOrCall, (whole, kind?: string, inside?: string) => {
    const parts = inside?.split(",").map((part) => part.trim()) ?? [];
    const name = `${kind ?? ""}(${parts.join(", ")})`;
    return kind && columns.knows(name) ? `\`${name}\`` : whole;
  });
}

export function readFilter(condition: string, columns: Columns): Test {
  const text = quoteAggregates(condition.trim(), columns);
  const comparison = readComparison(text, columns);
  if (comparison) {
    return comparison;
  }
  const outline = outlineOf(text)
    .replace(/([\s)])or([\s(])/gi, "$1||$2")
    .replace(/([\s)])and([\s(])/gi, "$1&&&$2");
  if (!/\sif\s|^[&|]|[&|]$/.test(outline)) {
    if (outline.includes("|")) {
      const tests = readParts(text, outline, "|", columns);
      return (row) => tests.some((test) => test(row));
    }
    if (outline.includes("&")) {
      const tests = readParts(text, outline, "&", columns);
      return (row) => tests.every((test) => test(row));
    }
    const [, denied] = /^(?:not(?=[\s(])|!)(.*)$/is.exec(text) ?? [];
    if (denied !== undefined) {
      const test = readFilter(denied, columns);
      return (row) => !test(row);
    }
    if (/^\(_+\)$/.test(outline)) {
      return readFilter(text.slice(1, -1), columns);
    }
  }
  refuseBadComparison(text, columns);
  return readExpression(columns.knows(text) ? `\`${text}\`` : text, columns);
}
