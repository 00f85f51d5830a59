import { Check, EyeOff } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { colourOf, shown } from "../classes";
import { inspect } from "../route";
import type { Selection } from "../selection";
import { dataset, labelOf } from "../store";
import { Picture } from "./Picture";

interface Props {
  row: number;
  selection: Selection;
  /** The grid is rushing by, so the picture is not worth asking for. */
  blank?: boolean;
  children?: ComponentChildren;
}

export function Tile({ row, selection, blank, children }: Props) {
  const id = dataset().ids[row];
  return (
    <div
      id={`file-${row}`}
      role="option"
      aria-selected={selection.selected.has(row)}
      class={`tile${selection.cursor === row ? " cursor" : ""}${labelOf(row) === null ? " excluded" : ""}`}
      title={id}
      onClick={(event) => selection.click(row, event)}
      onDblClick={() => inspect(row)}
    >
      {blank ? <div class="picture" /> : <Picture row={row} />}
      <span class="tick">
        <Check />
      </span>
      {children}
    </div>
  );
}

/** A guess has a hollow dot. */
export function Chip({ label, isGuess }: { label: string | null; isGuess?: boolean }) {
  return (
    <span class={isGuess || !label ? "chip muted" : "chip"} title={label ? shown(label) : undefined}>
      {label === null ? <EyeOff /> : label && <Dot colour={colourOf(label)} hollow={isGuess} />}
      <span>{label === null ? "Left out" : label ? shown(label) : "No label"}</span>
    </span>
  );
}

export function Dot({ colour, hollow }: { colour: string; hollow?: boolean }) {
  return <i class={hollow ? "dot hollow" : "dot"} style={{ color: colour }} />;
}
