/** One file as the backbone sees it. */

import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Guess, get, type Matches } from "../api";
import { give } from "../edits";
import { baseName, number, percent } from "../format";
import { type Loaded, useKeys, useLoad } from "../hooks";
import { Caption } from "../parts/Grid";
import { Picker } from "../parts/Picker";
import { Picture } from "../parts/Picture";
import { Loading, Pending, Prose } from "../parts/States";
import { Tabs } from "../parts/Tabs";
import { Chip } from "../parts/Tile";
import { go, inspected } from "../route";
import { dataset, encoded, labelOf, revision } from "../store";
import { clearFilters } from "./filters";
import { Stores } from "./Stores";

const NEIGHBOURS = 7;

interface Step {
  caption: string;
  picture: string | null;
  place: [number, number];
  cosine: number;
}

interface Tokens {
  rows: number;
  columns: number;
  block: number;
  stored: boolean;
  frame: number | null;
  colours: [number, number, number][];
}

const TABS = [
  { name: "file", title: "One file", Part: () => <File key={inspected.value} row={inspected.value} /> },
  { name: "stores", title: "Stores", Part: Stores },
];

export function Inspect() {
  return <Tabs tabs={TABS} />;
}

function File({ row }: { row: number }) {
  const { ids, splits, isVideo, takesLabels } = dataset();
  const id = ids[row];
  const [isPicking, setPicking] = useState(false);
  const guesses = useLoad(() => get<Guess[]>("guesses", { id }), revision.value);
  const similar = useLoad(() => get<Matches>("similar", { id }), encoded.value);
  const steps = useLoad(() => get<{ steps: Step[] }>("path", { id }));
  const tokens = useLoad(() => get<Tokens>("tokens", { id }));
  const turn = (by: number) => () => {
    inspected.value = (row + by + ids.length) % ids.length;
  };
  const browse = () => {
    clearFilters({ matches: similar.value && { ...similar.value, title: `Like ${baseName(id)}` } });
    go("browse");
  };
  useKeys({ ArrowLeft: turn(-1), ArrowRight: turn(1), l: takesLabels && (() => setPicking(true)) });

  return (
    <div class="split grow">
      <aside class="sidebar file">
        <Picture row={row} side={512} whole />
        <div class="between">
          <h2 title={id}>{baseName(id)}</h2>
          <button type="button" class="plain" aria-label="Previous file" title="Previous (←)" onClick={turn(-1)}>
            <ChevronLeft />
          </button>
          <button type="button" class="plain" aria-label="Next file" title="Next (→)" onClick={turn(1)}>
            <ChevronRight />
          </button>
        </div>
        <dl class="facts">
          <dt>Path</dt>
          <dd>{id}</dd>
          {takesLabels && (
            <>
              <dt>Split</dt>
              <dd>{splits[row]}</dd>
              <dt>Label</dt>
              <dd class="row end">
                <Chip label={labelOf(row)} />
                <button type="button" class="link" onClick={() => setPicking(true)}>
                  Change
                </button>
              </dd>
            </>
          )}
        </dl>
        {Boolean(guesses.value?.length) && (
          <section>
            <h3>Guesses{labelOf(row) ? ", without its own label" : ""}</h3>
            <Ranking guesses={guesses.value ?? []} />
          </section>
        )}
      </aside>
      <div class="scroll panels">
        <section class="card neighbours">
          <h3>
            Nearest files
            {similar.value && (
              <button type="button" class="link" onClick={browse}>
                Browse more
              </button>
            )}
          </h3>
          {similar.value ? (
            <Neighbours matches={similar.value} row={row} />
          ) : (
            <Pending of={similar}>Searching…</Pending>
          )}
        </section>
        <section class="card">
          <h3>{isVideo ? "Frames" : "Augmented steps"}, and their path in feature space</h3>
          {steps.value ? <Path steps={steps.value.steps} /> : <Awaited of={steps} />}
        </section>
        <section class="card">
          <h3>Patch tokens</h3>
          {tokens.value ? <Patches tokens={tokens.value} /> : <Awaited of={tokens} />}
        </section>
      </div>
      {isPicking && <Picker rows={[row]} onPick={(name) => give([row], name)} onClose={() => setPicking(false)} />}
    </div>
  );
}

function Awaited({ of }: { of: Loaded<unknown> }) {
  if (!of.error) return <Loading>Reading the store, or asking the backbone…</Loading>;
  return (
    <p class="state muted">
      <span>
        <Prose text={of.error} />
      </span>
    </p>
  );
}

export function Ranking({ guesses }: { guesses: Guess[] }) {
  return (
    <ul class="ranking">
      {guesses.map(({ label, probability }) => (
        <li key={label} style={{ "--share": percent(probability) }}>
          <Chip label={label} />
          <span>{percent(probability)}</span>
        </li>
      ))}
    </ul>
  );
}

function Neighbours({ matches, row }: { matches: Matches; row: number }) {
  const others = matches.rows.map((other, n) => [other, matches.similarity[n]]).filter(([other]) => other !== row);
  return (
    <div class="strip">
      {others.slice(0, NEIGHBOURS).map(([other, similarity]) => (
        <button
          key={other}
          type="button"
          class="frame"
          title={dataset().ids[other]}
          onClick={() => {
            inspected.value = other;
          }}
        >
          <Picture row={other} />
          <Caption row={other} detail={similarity.toFixed(2)} />
        </button>
      ))}
    </div>
  );
}

function Path({ steps }: { steps: Step[] }) {
  const [current, setCurrent] = useState(0);
  const [xs, ys] = [0, 1].map((axis) => steps.map(({ place }) => place[axis]));
  const spread = (values: number[]) => Math.max(...values) - Math.min(...values);
  const middle = (values: number[]) => (Math.max(...values) + Math.min(...values)) / 2;
  const scale = 82 / (Math.max(spread(xs), spread(ys)) || 1);
  const points = steps.map((_, n) => [50 + scale * (xs[n] - middle(xs)), 50 - scale * (ys[n] - middle(ys))]);
  return (
    <div class="path">
      <div class={steps.length > 6 ? "steps many" : "steps"}>
        {steps.map(({ caption, picture, cosine }, n) => (
          <figure key={caption + n} class={n === current ? "on" : undefined} onPointerEnter={() => setCurrent(n)}>
            <div class="picture">{picture && <img src={picture} alt={caption} />}</div>
            <span class="badge">{n}</span>
            <figcaption class="between">
              <span class="cut">{caption}</span>
              <span class="muted" title="Cosine to the first">
                {cosine.toFixed(2)}
              </span>
            </figcaption>
          </figure>
        ))}
      </div>
      <svg viewBox="0 0 100 100" role="img" aria-label="The path on its first two principal axes">
        <polyline points={points.join(" ")} />
        {points.map(([x, y], n) => (
          <g key={steps[n].caption + n} class={n === current ? "on" : undefined} onPointerEnter={() => setCurrent(n)}>
            <circle cx={x} cy={y} r={4.6} />
            <text x={x} y={y}>
              {n}
            </text>
          </g>
        ))}
      </svg>
    </div>
  );
}

function Patches({ tokens }: { tokens: Tokens }) {
  const { rows, columns, block, stored, frame, colours } = tokens;
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const pixels = Uint8ClampedArray.from(colours.flatMap((colour) => [...colour, 255]));
    canvas.current?.getContext("2d")?.putImageData(new ImageData(pixels, columns, rows), 0, 0);
  }, [tokens]);
  return (
    <div class="patches">
      <canvas ref={canvas} width={columns} height={rows} aria-label="The patch tokens as colours" />
      <p class="muted">
        Similar patches have similar colours. {rows}&nbsp;×&nbsp;{columns} after block {block}
        {frame === null ? "" : `, in frame ${number(frame + 1)}`}, {stored ? "from the store" : "encoded just now"}.
      </p>
    </div>
  );
}
