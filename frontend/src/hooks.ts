import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./api";

type Keys = Record<string, ((event: KeyboardEvent) => unknown) | false | undefined>;

/** Shortcuts by `event.key`, with "Mod+" for Ctrl or ⌘. They rest while the user types, or a dialog is open. */
export function useKeys(keys: Keys): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const target = event.target as Element;
      const isNative = ["Enter", " "].includes(event.key) && target.matches("button, a, summary");
      if (isNative || event.altKey || target.matches("input, select") || document.querySelector("dialog[open]")) return;
      const action = latest.current[(event.ctrlKey || event.metaKey ? "Mod+" : "") + event.key];
      if (!action) return;
      event.preventDefault();
      // A key that is held down must not label files that nobody has seen.
      if (!event.repeat || event.key.startsWith("Arrow")) action(event);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}

export interface Loaded<T> {
  value?: T;
  error?: string;
  reload: () => void;
}

/** Loads again when `key` changes, and meanwhile keeps the last value. */
export function useLoad<T>(load: () => Promise<T>, key: unknown = null): Loaded<T> {
  const [result, setResult] = useState<{ value?: T; error?: string }>({});
  const [tries, setTries] = useState(0);
  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setResult({ value }),
      (error) => isWanted && setResult({ error: messageOf(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [key, tries]);
  const reload = () => {
    setResult({});
    setTries(tries + 1);
  };
  return { ...result, reload };
}

export function useSize(element: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      setSize({ width: contentRect.width, height: contentRect.height });
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** A number that follows a growing count in steps of a third, for work that is too slow to repeat for each file. */
export function useMilestone(count: number, total: number): number {
  const last = useRef(count);
  if (count > 1.33 * last.current || count === total) last.current = count;
  return last.current;
}
