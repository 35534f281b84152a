// What is being looked at lives in the address, after the #, so that Back and reloading work.

import { useEffect, useState } from "preact/hooks";
import { encode } from "./source";

type Subject = "experiment" | "step" | "view" | "where" | "sort" | "metric" | "trial";
type Setting = "first" | "x" | "scale" | "outliers" | "goal";
export type Address = Partial<Record<Subject | Setting, string>>;

const current = (): Address => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (address: Address) => `#${encode(address)}`;

/** To the current address, with these changes. */
export const linkWith = (changes: Address) => linkTo({ ...current(), ...changes });

export function go(changes: Address) {
  location.hash = linkWith(changes);
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    const follow = () => setAddress(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return address;
}
