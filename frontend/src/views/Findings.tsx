/** The audit's findings, each to accept or reject. */

import { ArrowDown, CircleCheck } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, post } from "../api";
import { counts, shown } from "../classes";
import { attempt, relabel, remember } from "../edits";
import { baseName, counted, percent } from "../format";
import { useKeys, useLoad, useMilestone } from "../hooks";
import { Picture } from "../parts/Picture";
import { Empty, Pending } from "../parts/States";
import { Chip } from "../parts/Tile";
import { inspect } from "../route";
import { dataset, encoded, labelOf } from "../store";

const PAGE = 48;

interface Doubt {
  key: string;
  row: number;
  label: string;
  suggested: string;
  score: number;
}

interface Pair {
  key: string;
  rows: [number, number];
}

export function Doubts() {
  const found = useLoad(() => get<Doubt[]>("doubts"), useMilestone(encoded.value, dataset().ids.length));
  if (!found.value) return <Pending of={found}>Checking each label against all the others…</Pending>;
  const empty = counts.value.labelled
    ? "No label looks wrong. The check grows sharper with more labels in each class."
    : "There are no labels to check yet. Give some under Label.";
  return (
    <Findings
      findings={found.value.filter(({ row, label }) => labelOf(row) === label)}
      noun="doubtful label"
      about="The other files speak for another label."
      empty={empty}
      verbs={["Change", "Keep"]}
      rowOf={({ row }) => row}
      accept={({ row, suggested }) =>
        relabel(
          [row],
          () => suggested,
          () => `Changed a label to ${shown(suggested)}`,
        )
      }
      show={({ row, label, suggested, score }) => (
        <>
          <button type="button" class="frame" tabIndex={-1} title={dataset().ids[row]} onClick={() => inspect(row)}>
            <Picture row={row} whole />
            <span class="badge">{percent(Math.min(score, 0.99))} likely wrong</span>
          </button>
          <div class="change">
            <Chip label={label} isGuess />
            <ArrowDown aria-label="should be" />
            <Chip label={suggested} />
          </div>
        </>
      )}
    />
  );
}

export function Duplicates() {
  const { ids, splits, takesLabels } = dataset();
  const found = useLoad(() => get<Pair[]>("duplicates"), useMilestone(encoded.value, ids.length));
  const [chosen, setChosen] = useState<Record<string, number>>({});
  if (!found.value) return <Pending of={found}>Looking for copies…</Pending>;
  // The first is in the earlier split, so a test file is kept.
  const copyOf = ({ key, rows }: Pair) => chosen[key] ?? rows.find((row) => !labelOf(row)) ?? rows[0];
  return (
    <Findings
      wide
      findings={found.value.filter(({ rows }) => rows.every((row) => labelOf(row) !== null))}
      noun="pair"
      about="Click the one to leave out. No file is deleted."
      empty="No two files look like copies of each other."
      verbs={["Leave out one", "Keep both"]}
      rowOf={copyOf}
      accept={(pair) =>
        relabel(
          [copyOf(pair)],
          () => null,
          () => `Left out ${baseName(ids[copyOf(pair)])}`,
        )
      }
      show={(pair) => (
        <div class="pair">
          {pair.rows.map((row) => (
            <div key={row}>
              <button
                type="button"
                class="frame"
                title={ids[row]}
                aria-pressed={row === copyOf(pair)}
                onClick={() => setChosen({ ...chosen, [pair.key]: row })}
              >
                <Picture row={row} whole />
                {row === copyOf(pair) && <span class="badge">To leave out</span>}
              </button>
              {takesLabels && <Chip label={labelOf(row)} />}
              <p class="muted cut">
                {[takesLabels && splits[row] !== "unlabelled" && splits[row], baseName(ids[row])]
                  .filter(Boolean)
                  .join(" · ")}
              </p>
            </div>
          ))}
        </div>
      )}
    />
  );
}

interface Props<T> {
  findings: T[];
  noun: string;
  about: string;
  empty: string;
  verbs: [accept: string, reject: string];
  wide?: boolean;
  rowOf: (finding: T) => number;
  accept: (finding: T) => unknown;
  show: (finding: T) => ComponentChildren;
}

function Findings<T extends { key: string }>({ findings, verbs, accept, ...props }: Props<T>) {
  const [rejected, setRejected] = useState<string[]>([]);
  const [wanted, setWanted] = useState(0);
  const [length, setLength] = useState(PAGE);
  const list = useRef<HTMLDivElement>(null);
  const open = findings.filter(({ key }) => !rejected.includes(key));
  const place = Math.min(wanted, open.length - 1);
  const reject = ({ key }: T) =>
    attempt(async () => {
      await post("dismiss", { key, undo: false });
      setRejected((keys) => [...keys, key]);
      remember("Rejected a finding", async () => {
        await post("dismiss", { key, undo: true });
        setRejected((keys) => keys.filter((other) => other !== key));
      });
    });
  const move = (by: number) => setWanted(open[place + by] ? place + by : place);
  const columns = () => getComputedStyle(list.current as Element).gridTemplateColumns.split(" ").length;
  useKeys(
    open.length
      ? {
          a: () => accept(open[place]),
          r: () => reject(open[place]),
          i: () => inspect(props.rowOf(open[place])),
          ArrowLeft: () => move(-1),
          ArrowRight: () => move(1),
          ArrowUp: () => move(-columns()),
          ArrowDown: () => move(columns()),
        }
      : {},
  );
  useEffect(() => {
    list.current?.children[place]?.scrollIntoView({ block: "nearest" });
  }, [place]);

  if (!open.length) {
    return (
      <Empty icon={CircleCheck} title="Nothing to review">
        {props.empty}
      </Empty>
    );
  }
  const visible = open.slice(0, Math.max(length, place + 1));
  return (
    <div class="scroll">
      <p class="lead">
        <b>{counted(open.length, props.noun)}.</b> <span class="muted">{props.about}</span>
      </p>
      <div ref={list} class={props.wide ? "findings wide" : "findings"}>
        {visible.map((finding, n) => (
          <article key={finding.key} class={n === place ? "card current" : "card"} onPointerDown={() => setWanted(n)}>
            {props.show(finding)}
            <div class="row even">
              <button type="button" onClick={() => accept(finding)}>
                {verbs[0]} {n === place && <kbd>A</kbd>}
              </button>
              <button type="button" onClick={() => reject(finding)}>
                {verbs[1]} {n === place && <kbd>R</kbd>}
              </button>
            </div>
          </article>
        ))}
      </div>
      {visible.length < open.length && (
        <button type="button" class="more" onClick={() => setLength(visible.length + PAGE)}>
          Show more
        </button>
      )}
    </div>
  );
}
