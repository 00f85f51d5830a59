/** Labels against guesses, each made without the file's own label. A cell opens its files. */

import { Grid3x3, MousePointerClick } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { classes, classesIn } from "../classes";
import { counted, number } from "../format";
import { Commands } from "../parts/Commands";
import { Grid } from "../parts/Grid";
import { Empty } from "../parts/States";
import { useSelection } from "../selection";
import { dataset, guessOf, labelOf, state } from "../store";

const FEW = 12;
const MOST = 150;
const OUTCOMES = ["Found", "Missed", "Wrongly given"];
const NO_ROWS: number[] = [];

type Cells = Map<string, Map<string, number[]>>;

/** For tags, a line is a tag and a column is an outcome. */
function tabulated(): Cells {
  const cells: Cells = new Map();
  const add = (line: string, column: string, row: number) => {
    const columns = cells.get(line) ?? cells.set(line, new Map()).get(line);
    if (!columns?.get(column)?.push(row)) columns?.set(column, [row]);
  };
  for (const row of dataset().ids.keys()) {
    const [label, guess] = [labelOf(row), guessOf(row)];
    if (!label || !guess) continue;
    if (!dataset().hasTags) {
      add(label, guess, row);
      continue;
    }
    const [has, given] = [classesIn(label), classesIn(guess)];
    for (const tag of new Set([...has, ...given]))
      add(tag, OUTCOMES[has.includes(tag) ? Number(!given.includes(tag)) : 2], row);
  }
  return cells;
}

export function Confusion() {
  const { hasTags } = dataset();
  const cells = useMemo(tabulated, [state()]);
  const [picked, setPicked] = useState<[string, string] | null>(null);
  const [showsAll, setShowsAll] = useState(false);
  const [gridColumns, setGridColumns] = useState(1);
  const isRight = (line: string, column: string) => column === (hasTags ? OUTCOMES[0] : line);
  const mistakes = [...cells]
    .flatMap(([line, columns]) => [...columns].map(([column, rows]) => ({ line, column, count: rows.length })))
    .filter(({ line, column }) => !isRight(line, column))
    .sort((one, other) => other.count - one.count);
  const worst = mistakes[0];
  const [line, column] = picked ?? [worst?.line, worst?.column];
  const rows = cells.get(line)?.get(column) ?? NO_ROWS;
  const selection = useSelection(rows, gridColumns);
  if (!cells.size) {
    return (
      <Empty icon={Grid3x3} title="Nothing to compare yet">
        The matrix sets labels against guesses, which begin once two classes have a label.
      </Empty>
    );
  }

  const used = classes.value.filter((name) => cells.has(name));
  const isLarge = used.length > FEW + 3 && !hasTags;
  const confused = [...new Set([...mistakes.flatMap((each) => [each.line, each.column]), ...used])];
  const lines = !isLarge ? used : showsAll && used.length <= MOST ? used : confused.slice(0, showsAll ? MOST : FEW);
  const columns = hasTags ? OUTCOMES : lines;
  const isSlanted = !hasTags && columns.some((name) => name.length > 4);
  return (
    <>
      <div class="split grow">
        <div class="scroll matrix-pane">
          <p class="lead">
            <b>
              {counted(
                mistakes.reduce((sum, { count }) => sum + count, 0),
                "mistake",
              )}
            </b>{" "}
            <span class="muted">of the quick model. {hasTags ? "" : "Lines are labels, and columns are guesses."}</span>{" "}
            {isLarge && (
              <button type="button" class="link" onClick={() => setShowsAll(!showsAll)}>
                {showsAll
                  ? `Show the ${FEW} most confused`
                  : `Show ${used.length <= MOST ? "all " : ""}${Math.min(used.length, MOST)} classes`}
              </button>
            )}
          </p>
          <table
            class={`matrix${isSlanted ? " slanted" : ""}${hasTags ? " outcomes" : ""}`}
            style={{ "--count": lines.length }}
          >
            <thead>
              <tr>
                <td />
                {columns.map((name) => (
                  <th key={name} scope="col" title={name} class={name === column ? "on" : undefined}>
                    <span>{name}</span>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {lines.map((label) => {
                const found = cells.get(label);
                const total = [...(found?.values() ?? [])].reduce((sum, some) => sum + some.length, 0);
                return (
                  <tr key={label}>
                    <th scope="row" title={label} class={label === line ? "on" : undefined}>
                      {label}
                    </th>
                    {columns.map((guess) => {
                      const count = found?.get(guess)?.length ?? 0;
                      return (
                        <td key={guess}>
                          {count > 0 && (
                            <button
                              type="button"
                              class={isRight(label, guess) ? "right" : "wrong"}
                              style={{ "--share": Math.sqrt(count / total) }}
                              aria-label={`${label}, ${guess}: ${counted(count, "file")}`}
                              aria-pressed={label === line && guess === column}
                              onClick={() => setPicked([label, guess])}
                            >
                              {count < 1000 ? count : `${Math.round(count / 1000)}k`}
                            </button>
                          )}
                        </td>
                      );
                    })}
                  </tr>
                );
              })}
            </tbody>
          </table>
        </div>
        <div class="column cell-files">
          {rows.length ? (
            <>
              <p class="lead">
                <b>{number(rows.length)}</b> {hasTags ? "with" : "labelled"} <b>{line}</b>
                {hasTags ? ` ${column.toLowerCase()}` : " and guessed as "}
                {!hasTags && <b>{column}</b>}
              </p>
              <Grid rows={rows} selection={selection} onColumns={setGridColumns} query={picked} />
            </>
          ) : (
            <Empty icon={MousePointerClick} title="Pick a cell">
              Its files appear here.
            </Empty>
          )}
        </div>
      </div>
      <Commands selection={selection} hint="If a file's label is the mistake, click it and give it the right one." />
    </>
  );
}
