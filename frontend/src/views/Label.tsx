/** A screenful of suggestions, grouped by the model's guess. */

import { effect, signal } from "@preact/signals";
import { Check, CircleCheck, CornerDownLeft, Tag, ZoomIn, ZoomOut } from "lucide-preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { messageOf, post } from "../api";
import { classes, colourOf, counts, shown } from "../classes";
import { relabel, saving } from "../edits";
import { counted, number } from "../format";
import { useKeys, useSize } from "../hooks";
import { Commands, giveSelected } from "../parts/Commands";
import { Empty, Failed, Loading } from "../parts/States";
import { Chip, Tile } from "../parts/Tile";
import { type Selection, useSelection } from "../selection";
import { dataset, guessOf, labelOf, listing, offeredFor, refresh, revision, state } from "../store";
import { Sidebar } from "./Sidebar";

const GAP = 10;
const SIZES = [96, 128, 176, 240];

/** Its guess stays as it was first shown, so that Enter accepts what the user has checked. */
interface Suggestion {
  row: number;
  guess: string;
  confidence: number;
}

const screen = signal<Suggestion[] | null>(null);
const fetching = signal(false);
const error = signal("");
const zoom = signal(1);
let skipped: string[] = [];
let guessedWith = "";
let askedFor = 0;

effect(() => {
  if (listing.value) screen.value = null;
});

const knownClasses = () => [...counts.value.byClass.keys()].sort().join("\0");

/** The largest group first, and its surest files first. Files with no guess come last. */
function grouped(rows: number[]): Suggestion[] {
  const groups = new Map<string, Suggestion[]>();
  for (const row of rows) {
    const guess = labelOf(row) || offeredFor(row);
    const confidence = labelOf(row) ? 100 : state().confidences[row];
    groups.set(guess, [...(groups.get(guess) ?? []), { row, guess, confidence }]);
  }
  guessedWith = knownClasses();
  if (!rows.some(guessOf)) return rows.map((row) => ({ row, guess: "", confidence: 0 }));
  const size = (group: Suggestion[]) => (group[0].guess ? group.length : 0);
  return [...groups.values()]
    .sort((one, other) => size(other) - size(one))
    .flatMap((group) => group.sort((one, other) => other.confidence - one.confidence));
}

async function nextScreen(count: number): Promise<void> {
  if (fetching.value) return;
  const before = screen.value;
  fetching.value = true;
  try {
    if (counts.value.unlabelled - skipped.length < count) skipped = [];
    const [rows] = await Promise.all([post<number[]>("suggestions", { count, skipped }), refresh()]);
    if (screen.value === before) screen.value = grouped(rows); // else an undo has brought one back
    [askedFor, error.value] = [count, ""];
  } catch (caught) {
    error.value = messageOf(caught);
  } finally {
    fetching.value = false;
  }
}

export function Label() {
  const { takesLabels, name } = dataset();
  if (takesLabels) return <Labelling />;
  return (
    <Empty icon={Tag} title="This dataset takes no labels">
      Its task is <code>none</code>. To label it, set the <code>task</code> of <code>{name}</code> in params.yaml to
      images, videos or tags, and start the page again. Its features are kept.
    </Empty>
  );
}

function Labelling() {
  const area = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(area);
  const { hasTags } = dataset();
  const heading = classes.value.some((name) => name.length > 17) || hasTags ? 36 : 24;
  const columns = Math.max(Math.floor((width + GAP) / (SIZES[zoom.value] + GAP)), 1);
  const lines = Math.max(Math.round((height + GAP) / ((0.85 * width) / columns + heading + GAP)), 1);
  const count = Math.min(columns * lines, 500);

  const now = screen.value;
  const suggestions = now ?? [];
  const rows = useMemo(() => suggestions.map(({ row }) => row), [now]);
  const selection = useSelection(rows, columns);
  const open = suggestions.filter(({ row }) => labelOf(row) === "");
  const acceptable = open.filter(({ row, guess }) => guess && !selection.selected.has(row));
  const guesses = new Map(suggestions.map(({ row, guess }) => [row, guess]));
  const options = {
    base: (row: number) => guesses.get(row) ?? "",
    onUndo: () => {
      screen.value = now;
    },
  };

  const isFinished = !open.length && !(hasTags && selection.targets.length) && !saving.value;
  const isResized = askedFor !== count && open.length === suggestions.length && !selection.targets.length;
  const wantsNext = width > 0 && counts.value.unlabelled > 0 && (isFinished || isResized) && !error.value;
  useEffect(() => {
    if (wantsNext && !fetching.value) void nextScreen(count).then(() => selection.select([]));
  }, [wantsNext, count, fetching.value]);
  useEffect(() => {
    // Guesses change on the screen only where there were none, or where they could not know a class.
    const isOutdated = guessedWith !== knownClasses() || open.some(({ row, guess }) => !guess && offeredFor(row));
    if (open.length && isOutdated) screen.value = grouped(rows);
  }, [revision.value]);

  const accept = () => {
    const next = (was: string | null, row: number) => (was === "" ? guesses.get(row) : undefined);
    const accepted = acceptable.map(({ row }) => row);
    void relabel(accepted, next, (files) => `Accepted ${files}`, options.onUndo);
    if (!open.some(({ row }) => selection.selected.has(row))) selection.select([]);
  };
  const skip = () => {
    skipped = [...new Set([...skipped, ...open.map(({ row }) => dataset().ids[row])])];
    selection.select([]);
    void nextScreen(count);
  };
  const resize = (by: number) => () => {
    zoom.value = Math.min(Math.max(zoom.value + by, 0), SIZES.length - 1);
  };
  useKeys({ Enter: !fetching.value && accept, s: skip, "+": resize(1), "=": resize(1), "-": resize(-1) });

  const isAllDone = !counts.value.unlabelled && isFinished;
  const hasGuesses = suggestions.some(({ guess }) => guess);
  const lineCount = Math.max(lines, Math.ceil(suggestions.length / columns));
  return (
    <>
      <Sidebar onChoose={selection.targets.length ? (name) => giveSelected(selection, name, options) : undefined} />
      <div class="column grow">
        <div ref={area} class="stage" aria-busy={fetching.value}>
          {error.value ? (
            <Failed title="No suggestions" message={error.value} retry={() => nextScreen(count)} />
          ) : isAllDone ? (
            <AllDone />
          ) : !now ? (
            <Loading>Choosing the files that are most worth a label…</Loading>
          ) : (
            <div
              class="screenful"
              role="listbox"
              aria-label="Suggestions"
              aria-multiselectable
              aria-activedescendant={selection.cursor < 0 ? undefined : `file-${selection.cursor}`}
              tabIndex={0}
              style={{ "--columns": columns, "--lines": lineCount, "--heading": `${hasGuesses ? heading : 0}px` }}
            >
              {stretches(suggestions, columns).map((some) => (
                <Stretch key={some[0].row} some={some} all={suggestions} selection={selection} hasTitle={hasGuesses} />
              ))}
            </div>
          )}
        </div>
        {!isAllDone && (
          <Commands selection={selection} hint={<Hint hasGuesses={hasGuesses} />} {...options}>
            <button
              type="button"
              class="plain spare"
              aria-label="Smaller pictures"
              title="Smaller (−)"
              onClick={resize(-1)}
            >
              <ZoomOut />
            </button>
            <button
              type="button"
              class="plain spare"
              aria-label="Larger pictures"
              title="Larger (+)"
              onClick={resize(1)}
            >
              <ZoomIn />
            </button>
            <button type="button" onClick={skip}>
              Skip <kbd>S</kbd>
            </button>
            <button type="button" class="primary" disabled={!acceptable.length || fetching.value} onClick={accept}>
              {acceptable.length < open.length && acceptable.length
                ? `Accept the other ${number(acceptable.length)}`
                : `Accept ${acceptable.length ? counted(acceptable.length, "guess") : "guesses"}`}
              <kbd>
                <CornerDownLeft />
              </kbd>
            </button>
          </Commands>
        )}
      </div>
    </>
  );
}

/** The runs of one guess within each line of the grid. */
function stretches(suggestions: Suggestion[], columns: number): Suggestion[][] {
  const found: Suggestion[][] = [];
  suggestions.forEach((each, n) => {
    if (n % columns && suggestions[n - 1].guess === each.guess) found.at(-1)?.push(each);
    else found.push([each]);
  });
  return found;
}

function Stretch(props: { some: Suggestion[]; all: Suggestion[]; selection: Selection; hasTitle: boolean }) {
  const { some, selection } = props;
  const { guess } = some[0];
  const group = props.all.filter((each) => each.guess === guess).map(({ row }) => row);
  const title = guess ? shown(guess) : group.some(guessOf) ? "A new class?" : "No guess yet";
  return (
    <div class="stretch" role="group" aria-label={title} style={{ "--span": some.length, "--colour": colourOf(guess) }}>
      {props.hasTitle && (
        <button
          type="button"
          class="heading"
          tabIndex={-1}
          title={`Select: ${title}`}
          onClick={() => selection.select(group)}
        >
          <span>{title}</span>
          {group.length > 1 && some.length > 1 && <small>{group.length}</small>}
        </button>
      )}
      {some.map(({ row, confidence }) => (
        <Tile key={row} row={row} selection={selection}>
          {labelOf(row) === "" ? (
            guess && <span class="badge">{confidence}%</span>
          ) : (
            <div class="given">
              <Chip label={labelOf(row)} />
              {labelOf(row) && <Check />}
            </div>
          )}
        </Tile>
      ))}
    </div>
  );
}

function Hint({ hasGuesses }: { hasGuesses: boolean }) {
  const { hasTags } = dataset();
  if (hasGuesses) return <>Click the wrong guesses, accept the others, and then correct them.</>;
  return (
    <>
      <b>Start here:</b> click pictures of one kind, and press <kbd>L</kbd> to {hasTags ? "tag" : "name"} them. Guesses
      begin with {hasTags ? "two different photos" : "two classes"}.
    </>
  );
}

function AllDone() {
  const action = (
    <>
      <a class="button" href="#review">
        Review the labels
      </a>
      <a class="button primary" href="#finish">
        Train the model
      </a>
    </>
  );
  return (
    <Empty icon={CircleCheck} title="Every file has a label" action={action}>
      To label more, add files to the dataset's folder and start the page again. Browse changes any label.
    </Empty>
  );
}
