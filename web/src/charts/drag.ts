import { useState } from "preact/hooks";
import type { Period } from "../api";

/**
 * Lets the pointer sweep out a range, in pixels from the element's corner. Give `begin` to the
 * element's `onPointerDown`. A click ends with no range.
 */
export function useSweep(along: "x" | "y", onEnd: (range: Period | undefined) => void) {
  const [range, setRange] = useState<Period>();
  const begin = (down: PointerEvent & { currentTarget: Element }) => {
    const corner = down.currentTarget.getBoundingClientRect()[along];
    const rangeTo = (event: PointerEvent) => {
      const ends = [down[along] - corner, event[along] - corner];
      const swept = { start: Math.min(...ends), end: Math.max(...ends) };
      return swept.end - swept.start > 4 ? swept : undefined;
    };
    const over = new AbortController();
    const finish = (event: PointerEvent) => {
      over.abort();
      setRange(undefined);
      onEnd(rangeTo(event));
    };
    addEventListener("pointermove", (event) => setRange(rangeTo(event)), { signal: over.signal });
    addEventListener("pointerup", finish, { signal: over.signal });
  };
  return { range, begin };
}
