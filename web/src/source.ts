// Where answers come from: the server, or in a report, the file itself.

import type { Answers, Query, Route, Table } from "./api";
import { pageOf } from "./saved_table";

interface Saved {
  route: Route;
  query: Record<string, string | undefined>;
  answer: unknown;
}

const savedText = document.getElementById("saved")?.textContent;
const saved = savedText ? (JSON.parse(savedText) as Saved[]) : undefined;
const token = new URLSearchParams(location.search).get("token") ?? "";

export const isReport = saved !== undefined;

export function encode(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/** A report has one answer for each subject, whatever the filter, the order or the zoom. */
function lookUp(answers: Saved[], route: Route, query: Query): unknown {
  const subject = ["experiment", "step", "metric", "trial", "attempt", "scenario", "run"];
  const [found, ...more] = answers.filter(
    (one) =>
      one.route === route && subject.every((name) => one.query[name] === query[name]?.toString()),
  );
  if (!found) {
    throw new Error("This report leaves this out. `sweepq ui` shows it.");
  }
  if (route !== "trials") {
    return found.answer;
  }
  // The best rows, and then failed ones that may or may not be among them.
  const rows = [found, ...more].flatMap(({ answer }) => (answer as Table).rows);
  const distinct = new Map(rows.map((row) => [row.trial, row]));
  return pageOf({ ...(found.answer as Table), rows: [...distinct.values()] }, query);
}

async function request(method: string, route: string, query: Query): Promise<unknown> {
  const response = await fetch(`/api/${route}?${encode(query)}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
  }).catch(() => {
    throw new Error("The server does not answer. Is `sweepq ui` still running?");
  });
  const answer: unknown = await response.json();
  if (!response.ok) {
    throw new Error((answer as { error: string }).error);
  }
  return answer;
}

export async function get<R extends Route>(route: R, query: Query): Promise<Answers[R]> {
  return (saved ? lookUp(saved, route, query) : await request("GET", route, query)) as Answers[R];
}

/** Returns the number of trials that it acted on. */
export async function post(route: "stop" | "retry", query: Query): Promise<number> {
  const answer = (await request("POST", route, query)) as { stopped?: number; retried?: number };
  return answer.stopped ?? answer.retried ?? 0;
}
