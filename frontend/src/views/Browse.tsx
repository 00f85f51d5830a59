/** Every file, in a grid and on a map. */

import { ImageUp, Search, SearchX, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { get, type Matches, messageOf, upload } from "../api";
import { classes } from "../classes";
import { counted, naturally, number } from "../format";
import { useKeys } from "../hooks";
import { Commands } from "../parts/Commands";
import { Grid } from "../parts/Grid";
import { Empty, Failed, Loading } from "../parts/States";
import { useSelection } from "../selection";
import { dataset } from "../store";
import { FeatureMap, hovered } from "./FeatureMap";
import { clearFilters, filters, isFiltered, passes, setFilters, shownRows } from "./filters";

export function Browse() {
  const { ids, splits, hasText, takesLabels, uploadLimit } = dataset();
  const { matches, lasso, name } = filters.value;
  const rows = shownRows.value;
  const [columns, setColumns] = useState(1);
  const [search, setSearch] = useState<{ error?: string } | null>(null);
  const selection = useSelection(rows, columns);
  const [box, chooser] = [useRef<HTMLInputElement>(null), useRef<HTMLInputElement>(null)];
  const splitNames = useMemo(() => [...new Set(splits)].sort(), [splits]);
  const similarity = useMemo(() => new Map(matches?.rows.map((row, n) => [row, matches.similarity[n]])), [matches]);

  const find = async (title: string, found: Promise<Matches>) => {
    setSearch({});
    try {
      setFilters({ matches: { ...(await found), title }, name: "", order: "", lasso: null });
      setSearch(null);
    } catch (error) {
      setSearch({ error: messageOf(error) });
    }
  };
  const findFile = (file?: File) => file && find(`Like ${file.name}`, upload("similar", file, uploadLimit));
  const findSelected = () => find("Like the selected file", get("similar", { id: ids[selection.targets[0]] }));
  const findWords = (event: SubmitEvent) => {
    event.preventDefault();
    box.current?.blur();
    if (hasText && name.trim()) void find(`Like “${name}”`, get("words", { text: name }));
  };
  const onLasso = (caught: number[]) => {
    setFilters({ lasso: caught.length ? new Set(caught) : null });
    selection.select(caught.filter(passes(filters.value)));
  };
  const clear = () => {
    clearFilters();
    setSearch(null);
    selection.select([]);
  };
  useKeys({ "/": () => box.current?.focus(), f: selection.targets.length === 1 && findSelected });

  const classOptions = [...classes.value].sort(naturally).map((each): Option => [`=${each}`, each]);
  return (
    <section class="column grow" aria-label="Browse" onDrop={(event) => findFile(event.dataTransfer?.files[0])}>
      <div class="toolbar">
        <form class="field" role="search" onSubmit={findWords}>
          <Search />
          <input
            ref={box}
            aria-label="Search"
            placeholder={hasText ? "A file name, or words and Enter" : "A file name"}
            value={name}
            onInput={(event) => setFilters({ name: event.currentTarget.value })}
            onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
          />
        </form>
        <button
          type="button"
          title="Find files like one of yours. You can also drop it here."
          onClick={() => chooser.current?.click()}
        >
          <ImageUp /> By file
        </button>
        <input
          ref={chooser}
          type="file"
          hidden
          onChange={({ currentTarget }) => {
            findFile(currentTarget.files?.[0]);
            currentTarget.value = "";
          }}
        />
        <span class="grow" />
        <Choice name="label" any="Any label" options={[...LABEL_OPTIONS, ...classOptions]} />
        {takesLabels && (
          <>
            <Choice name="guess" any="Any guess" options={[["differs", "Not its label"], ...classOptions]} />
            <Choice name="confidence" any="Any confidence" options={CONFIDENCES} />
            <Choice name="split" any="Any split" options={splitNames.map((split) => [split, split])} />
            <Choice name="order" any={matches ? "Likest first" : "By name"} options={ORDERS} />
          </>
        )}
      </div>
      <div class="split grow">
        <div class="column grow">
          <div class="results">
            <b>{isFiltered.value ? `${number(rows.length)} of ${number(ids.length)}` : counted(ids.length, "file")}</b>
            {matches && <Applied onRemove={() => setFilters({ matches: null })}>{matches.title}</Applied>}
            {lasso && <Applied onRemove={() => onLasso([])}>In the lasso</Applied>}
            {isFiltered.value && (
              <button type="button" class="link" onClick={clear}>
                Show all
              </button>
            )}
          </div>
          {search?.error ? (
            <Failed title="The search failed" message={search.error} retry={() => setSearch(null)} />
          ) : search ? (
            <Loading>Searching. The first time, the backbone has to load…</Loading>
          ) : rows.length ? (
            <Grid
              rows={rows}
              selection={selection}
              onColumns={setColumns}
              query={filters.value}
              detail={(row) => similarity.get(row)?.toFixed(2)}
              onHover={(row) => {
                hovered.value = row;
              }}
            />
          ) : (
            <Empty icon={SearchX} title="No file matches">
              {name && hasText ? "Press Enter to search by what the pictures show." : "Loosen a filter, or show all."}
            </Empty>
          )}
        </div>
        <FeatureMap onLasso={onLasso} />
      </div>
      <Commands
        selection={selection}
        hint="Click files, or draw around them on the map, to label them or leave them out."
      >
        {selection.targets.length === 1 && (
          <button type="button" onClick={findSelected}>
            <Search /> Find similar <kbd>F</kbd>
          </button>
        )}
        <button
          type="button"
          disabled={!rows.length}
          onClick={() => selection.select(selection.targets.length ? [] : rows)}
        >
          {selection.targets.length ? "Select none" : "Select all"}
        </button>
      </Commands>
    </section>
  );
}

type Option = [value: string, text: string];

const LABEL_OPTIONS: Option[] = [
  ["labelled", "Labelled"],
  ["unlabelled", "Unlabelled"],
  ["excluded", "Left out"],
];
const CONFIDENCES: Option[] = [
  ["0-50", "Under 50%"],
  ["0-80", "Under 80%"],
  ["80-101", "80% or more"],
  ["95-101", "95% or more"],
];
const ORDERS: Option[] = [
  ["1", "Least sure first"],
  ["-1", "Surest first"],
];

function Choice(props: { name: "label" | "guess" | "split" | "confidence" | "order"; any: string; options: Option[] }) {
  const value = filters.value[props.name];
  return (
    <select
      aria-label={props.name}
      class={value ? "active" : undefined}
      value={value}
      onChange={({ currentTarget }) => setFilters({ [props.name]: currentTarget.value })}
    >
      {[["", props.any], ...props.options].map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

function Applied({ onRemove, children }: { onRemove: () => void; children: ComponentChildren }) {
  return (
    <button type="button" class="applied" title="Remove this filter" onClick={onRemove}>
      <span>{children}</span> <X />
    </button>
  );
}
