/** Any number of files. Only the lines in sight are drawn. */

import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "../hooks";
import type { Selection } from "../selection";
import { guessOf, labelOf, state } from "../store";
import { Chip, Tile } from "./Tile";

const TILE = 116;
const GAP = 10;
const CAPTION = 22;
const RUSHING = 6; // pixels a millisecond

interface Props {
  rows: number[];
  selection: Selection;
  onColumns: (columns: number) => void;
  /** When it changes, the grid returns to its top. */
  query: unknown;
  detail?: (row: number) => ComponentChildren;
  onHover?: (row: number) => void;
}

export function Grid({ rows, selection, onColumns, query, detail, onHover }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const { width } = useSize(element);
  const columns = Math.max(Math.floor((width + GAP) / (TILE + GAP)), 1);
  const height = Math.round((0.82 * (width + GAP)) / columns) + CAPTION + GAP;
  const lines = useLines(element, width ? Math.ceil(rows.length / columns) : 0, height);
  const isRushing = useRush(lines.scrollOffset ?? 0) && lines.isScrolling;
  const drawn = useRef(new Set<number>());
  const visible = lines.getVirtualItems();
  drawn.current = new Set(visible.map(({ index }) => index).filter((line) => !isRushing || drawn.current.has(line)));

  useEffect(() => onColumns(columns), [columns]);
  useEffect(() => element.current?.scrollTo(0, 0), [query]);
  useEffect(() => {
    if (selection.cursor >= 0) lines.scrollToIndex(Math.floor(rows.indexOf(selection.cursor) / columns));
  }, [selection.cursor]);

  return (
    <div
      ref={element}
      class="grid"
      role="listbox"
      aria-label="Files"
      aria-multiselectable
      aria-activedescendant={selection.cursor < 0 ? undefined : `file-${selection.cursor}`}
      tabIndex={0}
      onPointerOver={(event) => onHover?.(Number((event.target as Element).closest(".tile")?.id.slice(5) ?? -1))}
      onPointerLeave={() => onHover?.(-1)}
    >
      <div style={{ height: `${lines.getTotalSize()}px`, "--columns": columns }}>
        {visible.map(({ index, start }) => (
          <div key={index} class="line" style={{ top: `${start}px`, height: `${height - GAP}px` }}>
            {rows.slice(index * columns, (index + 1) * columns).map((row) => (
              <Tile key={row} row={row} selection={selection} blank={!drawn.current.has(index)}>
                <Caption row={row} detail={detail?.(row)} />
              </Tile>
            ))}
          </div>
        ))}
      </div>
    </div>
  );
}

export function Caption({ row, detail }: { row: number; detail?: ComponentChildren }) {
  const isGuess = labelOf(row) === "" && guessOf(row) !== "";
  return (
    <div class="caption">
      <Chip label={isGuess ? guessOf(row) : labelOf(row)} isGuess={isGuess} />
      <span class="muted">{detail ?? (isGuess && `${state().confidences[row]}%`)}</span>
    </div>
  );
}

function useLines(element: { current: HTMLDivElement | null }, count: number, height: number) {
  const [, redraw] = useState({});
  const options = {
    count,
    overscan: 2,
    estimateSize: () => height,
    getScrollElement: () => element.current,
    onChange: () => redraw({}),
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
  };
  const [lines] = useState(() => new Virtualizer<HTMLDivElement, Element>(options));
  lines.setOptions(options);
  useLayoutEffect(() => lines._didMount(), []);
  useLayoutEffect(() => lines._willUpdate());
  useLayoutEffect(() => lines.measure(), [height]);
  return lines;
}

function useRush(offset: number): boolean {
  const last = useRef({ offset, time: 0, isFast: false });
  if (offset !== last.current.offset) {
    const time = performance.now();
    last.current = {
      offset,
      time,
      isFast: Math.abs(offset - last.current.offset) > RUSHING * (time - last.current.time),
    };
  }
  return last.current.isFast;
}
