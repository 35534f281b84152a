import { useLayoutEffect, useState } from "preact/hooks";

const storageKey = "sweepq-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Storage may be switched off, and then the choice lasts as long as the page. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** The system's theme until the user picks the other. Returns that other, and a way to pick it. */
export function useTheme(): [string, () => void] {
  const [picked, setPicked] = useState(() => withStorage((storage) => storage.getItem(storageKey)));
  // Read only once: Chromium sends no event for a change that has been read before its next frame.
  const [isDark, setDark] = useState(() => systemIsDark.matches);
  const theme = picked ?? (isDark ? "dark" : "light");
  const other = theme === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    systemIsDark.onchange = () => setDark(systemIsDark.matches);
  }, [theme]);
  const pickOther = () => {
    setPicked(other);
    withStorage((storage) => storage.setItem(storageKey, other));
  };
  return [other, pickOther];
}
