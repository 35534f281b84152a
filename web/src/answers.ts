// Keeps what the page shows up to date. One request a second asks whether anything has changed.

import { useEffect, useState } from "preact/hooks";
import type { Answers, Overview, Query, Route } from "./api";
import { encode, get, isReport } from "./source";

/** The last data stays while new data is on its way, and after an error. */
export interface Answer<Data> {
  data?: Data;
  /** What `data` is the answer to. */
  query?: Query;
  error?: string;
}

const sleep = (milliseconds: number) => new Promise((wake) => setTimeout(wake, milliseconds));

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : "failed");

let announceChange: () => void;
let nextChange: Promise<void>;
function expectChange() {
  nextChange = new Promise((resolve) => (announceChange = resolve));
}
expectChange();

/** Loads now, and again each time that `pause` ends, for as long as `key` stays. */
function useRepeated<Data>(
  key: string | undefined,
  load: () => Promise<Answer<Data>>,
  pause: (hasFailed: boolean, change: Promise<void>) => Promise<unknown>,
): Answer<Data> {
  const [answer, setAnswer] = useState<Answer<Data>>({});
  useEffect(() => {
    const left = new AbortController();
    const isWanted = () => key !== undefined && !left.signal.aborted;
    const repeat = async () => {
      while (isWanted()) {
        const change = nextChange;
        const outcome = await load().catch((error: unknown) => ({ error: messageOf(error) }));
        if (isWanted()) {
          setAnswer(({ data, query }) => ({ data, query, ...outcome }));
        }
        if (isReport) {
          return;
        }
        await pause(outcome.error !== undefined, change);
      }
    };
    void repeat();
    return () => left.abort();
  }, [key]);
  return answer;
}

/** Asks again after each change, but no sooner than `restSeconds`. With no query, it asks nothing. */
export function useAnswer<R extends Route>(
  route: R,
  query: Query | undefined,
  restSeconds = 0,
): Answer<Answers[R]> {
  return useRepeated(
    query && `${route}?${encode(query)}`,
    async () => ({ data: await get(route, query ?? {}), query }),
    (hasFailed, change) =>
      hasFailed
        ? Promise.race([change, sleep(3000)])
        : Promise.all([change, sleep(1000 * restSeconds)]),
  );
}

let revision: number | undefined;

export function useOverview(): Answer<Overview> {
  const load = async () => {
    const overview = await get("overview", {});
    if (revision !== undefined && revision !== overview.revision) {
      announceChange();
      expectChange();
    }
    revision = overview.revision;
    return { data: overview };
  };
  // A hidden tab draws no frames, and so asks nothing.
  return useRepeated("overview", load, () =>
    sleep(1000).then(() => new Promise(requestAnimationFrame)),
  );
}
