/** The bar below a grid: what can be done with the selected files, and the keys that do it. */

import { Eraser, Eye, EyeOff, ScanSearch, Tag } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { classes, keyOf, NO_TAG } from "../classes";
import { give, relabel } from "../edits";
import { number } from "../format";
import { useKeys } from "../hooks";
import { inspect } from "../route";
import type { Selection } from "../selection";
import { dataset, labelOf, state } from "../store";
import { Picker } from "./Picker";

interface Options {
  /** The tags that an unlabelled file is shown with. */
  base?: (row: number) => string;
  onUndo?: () => void;
}

/** With tags the selection stays, since more may follow. */
export function giveSelected(selection: Selection, name: string, { base, onUndo }: Options = {}): void {
  void give(selection.targets, name, base, onUndo);
  if (!dataset().hasTags || name === NO_TAG) selection.finish();
}

interface Props extends Options {
  selection: Selection;
  /** Shown while nothing is selected. */
  hint: ComponentChildren;
  children?: ComponentChildren;
}

export function Commands({ selection, hint, children, ...options }: Props) {
  const { targets } = selection;
  const { takesLabels, hasTags } = dataset();
  const [isPicking, setPicking] = useState(false);
  const areOut = targets.every((row) => labelOf(row) === null);
  const apply = (label: (row: number) => string | null, verb: string) => () => {
    void relabel(
      targets,
      (_, row) => label(row),
      (files) => `${verb} ${files}`,
      options.onUndo,
    );
    selection.finish();
  };
  const leaveOut = areOut ? apply((row) => state().leftOut[row] ?? "", "Took back") : apply(() => null, "Left out");
  const clear = targets.some(labelOf) && apply((row) => labelOf(row) && "", "Removed the label of");
  const choose = (name: string) => giveSelected(selection, name, options);
  const numbered = classes.value.slice(0, 10).map((name, place) => [keyOf(place), () => choose(name)]);
  useKeys(
    targets.length
      ? {
          ...Object.fromEntries(numbered),
          l: takesLabels && (() => setPicking(true)),
          n: hasTags && (() => choose(NO_TAG)),
          x: leaveOut,
          i: () => inspect(targets[0]),
          Delete: clear,
          Backspace: clear,
        }
      : {},
  );

  return (
    <footer class="commands">
      {targets.length ? (
        <div class="row grow">
          <b>{number(targets.length)} selected</b>
          {takesLabels && (
            <button type="button" onClick={() => setPicking(true)}>
              <Tag /> {hasTags ? "Tag…" : "Label…"} <kbd>L</kbd>
            </button>
          )}
          {hasTags && (
            <button type="button" onClick={() => choose(NO_TAG)}>
              No tags <kbd>N</kbd>
            </button>
          )}
          <button type="button" onClick={leaveOut}>
            {areOut ? <Eye /> : <EyeOff />} {areOut ? "Take back" : "Leave out"} <kbd>X</kbd>
          </button>
          {clear && (
            <button
              type="button"
              class="plain"
              aria-label="Remove the label"
              title="Remove the label (Del)"
              onClick={clear}
            >
              <Eraser />
            </button>
          )}
          <button
            type="button"
            class="plain"
            aria-label="Inspect"
            title="Inspect (I)"
            onClick={() => inspect(targets[0])}
          >
            <ScanSearch />
          </button>
        </div>
      ) : (
        <p class="muted grow">{hint}</p>
      )}
      {children}
      {isPicking && <Picker rows={targets} onPick={choose} onClose={() => setPicking(false)} />}
    </footer>
  );
}
