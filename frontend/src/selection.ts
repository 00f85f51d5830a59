/** Selecting files in a grid, by mouse and by keyboard. */

import { useMemo, useRef, useState } from "preact/hooks";
import { useKeys } from "./hooks";

export interface Selection {
  selected: Set<number>;
  /** The row under the keyboard's cursor, or -1. */
  cursor: number;
  /** What a command applies to: the selected rows that are shown, or else the cursor's. */
  targets: number[];
  click: (row: number, event: MouseEvent) => void;
  select: (rows: Iterable<number>) => void;
  /** After a command: drops the selection, or moves the cursor on. */
  finish: () => void;
}

export function useSelection(rows: number[], columns: number): Selection {
  const [selected, setSelected] = useState(new Set<number>());
  const [cursor, setCursor] = useState(-1);
  const anchor = useRef(-1);
  const visible = useMemo(() => (selected.size ? rows.filter((row) => selected.has(row)) : []), [rows, selected]);
  const place = cursor < 0 ? -1 : rows.indexOf(cursor);

  const toggle = (row: number) => {
    anchor.current = row;
    setSelected((before) => {
      const next = new Set(before);
      if (!next.delete(row)) next.add(row);
      return next;
    });
  };
  const extend = (row: number) => {
    const [from, to] = [rows.indexOf(anchor.current), rows.indexOf(row)];
    if (from < 0) return toggle(row);
    setSelected(new Set([...selected, ...rows.slice(Math.min(from, to), Math.max(from, to) + 1)]));
  };
  const move = (by: number) => (event: KeyboardEvent) => {
    const from = place < 0 ? rows.indexOf(anchor.current) : place;
    const next = from < 0 ? rows[0] : (rows[from + by] ?? rows[from]);
    if (next === undefined) return;
    setCursor(next);
    if (event.shiftKey) extend(next);
    else anchor.current = next;
  };
  const select = (some: Iterable<number>) => {
    setSelected(new Set(some));
    setCursor(-1);
  };
  useKeys({
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    ArrowUp: move(-columns),
    ArrowDown: move(columns),
    " ": place >= 0 && (() => toggle(cursor)),
    "Mod+a": () => select(rows),
    Escape: () => select([]),
  });
  return {
    selected,
    cursor,
    targets: visible.length || place < 0 ? visible : [cursor],
    select,
    click: (row, event) => {
      setCursor(-1);
      event.shiftKey ? extend(row) : toggle(row);
    },
    finish: () => {
      if (visible.length) return setSelected(new Set());
      anchor.current = rows[place + 1] ?? cursor;
      setCursor(anchor.current);
    },
  };
}
