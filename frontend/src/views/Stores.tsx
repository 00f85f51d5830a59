/** What each of the dataset's stores holds. */

import { Database } from "lucide-preact";
import { Fragment } from "preact";
import { get } from "../api";
import { baseName, bytes, counted, number } from "../format";
import { useLoad, useMilestone } from "../hooks";
import { Empty, Pending, Prose } from "../parts/States";
import { dataset, encoded, training } from "../store";

interface Store {
  path: string;
  error?: string;
  kind: string;
  recipe: Record<string, unknown> & { backbone: Record<string, unknown> };
  arrays: Record<string, { shape: number[]; dimensions: string[]; dtype: string }>;
  bytes: number;
  shards_by_precision: Record<string, number>;
  items: number;
  items_expected: number;
  complete: boolean;
  current: boolean;
  outdated: boolean;
  faults: string[];
  skipped: Record<string, string>;
  used_by: string[];
}

const CONTENTS: Record<string, string> = {
  pooled: "One feature for each picture",
  frames: "One feature for each sampled frame",
  trajectories: "Features of augmented steps",
  patches: "Patch tokens",
  blocks: "Summaries of the last blocks",
  speeds: "How fast each patch moves",
  text: "Features of the class descriptions",
};

export function Stores() {
  const milestone = useMilestone(encoded.value, dataset().ids.length);
  const stores = useLoad(() => get<Store[]>("stores"), `${milestone} ${training.value}`);
  if (!stores.value) return <Pending of={stores}>Reading the stores…</Pending>;
  if (!stores.value.length) {
    return (
      <Empty icon={Database} title="No store yet">
        The first appears when encoding starts.
      </Empty>
    );
  }
  const total = stores.value.reduce((sum, store) => sum + (store.bytes ?? 0), 0);
  return (
    <div class="scroll">
      <p class="lead">
        <b>
          {counted(stores.value.length, "store")}, {bytes(total)}.
        </b>{" "}
        <span class="muted">A store is named by its recipe, so no file is encoded twice with the same settings.</span>
      </p>
      <div class="stores">
        {stores.value.map((store) => (
          <article key={store.path} class="card">
            {store.error ? <Prose text={store.error} /> : <About store={store} />}
          </article>
        ))}
      </div>
    </div>
  );
}

function stateOf(store: Store): [text: string, tone: string] {
  if (store.faults.length) return ["Damaged", "false"];
  if (store.outdated) return ["Outdated", "missed"];
  if (!store.current) return ["Not in use", "normal"];
  return store.complete ? ["Complete", "found"] : ["Incomplete", "missed"];
}

function About({ store }: { store: Store }) {
  const [state, tone] = stateOf(store);
  const { backbone, kind, algorithm, augment, ...settings } = store.recipe;
  const skipped = Object.entries(store.skipped);
  const facts = {
    Holds: `${number(store.items)} of ${number(store.items_expected)} items, ${bytes(store.bytes)}`,
    Backbone: `${backbone.name}, ${backbone.width ?? backbone.size} × ${backbone.size} px`,
    Precision: Object.keys(store.shards_by_precision).join(", "),
    Recipe: Object.entries(settings)
      .map(([key, value]) => `${key}: ${value}`)
      .join(", "),
    "Used by": counted(store.used_by.length, "run"),
  };
  return (
    <>
      <div class="between">
        <h2>{CONTENTS[store.kind] ?? store.kind}</h2>
        <span class={`verdict ${tone}`}>{state}</span>
      </div>
      <p class="muted" title={store.path}>
        <code>{baseName(store.path)}</code>
      </p>
      <dl class="facts">
        {Object.entries(facts).map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value || "–"}</dd>
          </Fragment>
        ))}
        {Object.entries(store.arrays).map(([name, { shape, dimensions, dtype }]) => (
          <Fragment key={name}>
            <dt>
              <code>{name}</code>
            </dt>
            <dd title={dimensions.join(" × ")}>
              {shape.map(number).join(" × ")} <span class="muted">{dtype}</span>
            </dd>
          </Fragment>
        ))}
      </dl>
      {store.faults.length > 0 && (
        <p class="warning">
          {store.faults[0]}. Use <code>framewake verify</code>, and then <code>framewake run</code>.
        </p>
      )}
      {skipped.length > 0 && (
        <details>
          <summary>{counted(skipped.length, "unreadable file")}</summary>
          <pre>{skipped.map(([id, reason]) => `${id}: ${reason}`).join("\n")}</pre>
        </details>
      )}
      <details>
        <summary>The whole recipe</summary>
        <pre>{JSON.stringify(store.recipe, (key, value) => (key === "token_shapes" ? undefined : value), 2)}</pre>
      </details>
    </>
  );
}
