/** How far labelling has come, and the classes. */

import { Pencil, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { addClasses, classes, colourOf, counts, keyOf, places, tidied } from "../classes";
import { rename } from "../edits";
import { counted, interval, number, percent } from "../format";
import { Dialog } from "../parts/Dialog";
import { Bar } from "../parts/States";
import { Dot } from "../parts/Tile";
import { dataset, state } from "../store";
import { browseClass } from "./filters";

const FEWEST_TO_SCORE = 20;

/** With `onChoose`, a click gives the class to the selected files. Otherwise it shows the class's files. */
export function Sidebar({ onChoose }: { onChoose?: (name: string) => void }) {
  const [edited, setEdited] = useState<string | null>(null);
  const { byClass, labelled, unlabelled, excluded } = counts.value;
  const noun = dataset().hasTags ? "tag" : "class";
  const add = (event: SubmitEvent) => {
    event.preventDefault();
    const input = (event.currentTarget as HTMLFormElement).elements[0] as HTMLInputElement;
    const name = tidied(input.value);
    if (!name) return;
    input.value = "";
    addClasses([name]);
    onChoose?.(name);
    if (onChoose) input.blur();
  };
  return (
    <aside class="sidebar">
      <Estimate />
      <section>
        <p class="between">
          <span>
            <b>{number(labelled)}</b> <span class="muted">of {number(labelled + unlabelled)} labelled</span>
          </span>
          {excluded > 0 && <span class="muted">{number(excluded)} left out</span>}
        </p>
        <Bar share={labelled / Math.max(labelled + unlabelled, 1)} label="Labelled" />
      </section>
      <h3>
        {dataset().hasTags ? "Tags" : "Classes"} <span>{classes.value.length || ""}</span>
      </h3>
      <ul class="classes">
        {classes.value.map((name, place) => (
          <li key={name}>
            <button type="button" class="class" title={name} onClick={() => (onChoose ?? browseClass)(name)}>
              {keyOf(place) ? <kbd>{keyOf(place)}</kbd> : <span class="no-key" />}
              <Dot colour={colourOf(name)} />
              <span class="grow">{name}</span>
              <span class="muted">{number(byClass.get(name) ?? 0)}</span>
            </button>
            <button
              type="button"
              class="plain"
              aria-label={`Rename or merge ${name}`}
              title="Rename or merge"
              onClick={() => setEdited(name)}
            >
              <Pencil />
            </button>
          </li>
        ))}
        {!classes.value.length && <li class="muted none">None yet. The first ten get the number keys.</li>}
      </ul>
      <form class="field" onSubmit={add}>
        <Plus />
        <input
          aria-label={`Add a ${noun}`}
          placeholder={`Add a ${noun}`}
          maxLength={200}
          onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
        />
      </form>
      {edited !== null && <Rename name={edited} onClose={() => setEdited(null)} />}
    </aside>
  );
}

function Estimate() {
  const { estimate, fair } = state();
  const title = dataset().hasTags ? "Files with all tags right" : "Estimated accuracy";
  if (!estimate) {
    const lacking = FEWEST_TO_SCORE - fair;
    return (
      <section class="estimate">
        <h3>{title}</h3>
        <p class="figure muted">None yet</p>
        <p class="muted">
          {lacking > 0
            ? `It needs ${counted(lacking, "more random file")}. One suggestion in five is random.`
            : "It needs two classes whose files are encoded."}
        </p>
      </section>
    );
  }
  const [right, count] = estimate;
  const [low, high] = interval(right, count);
  return (
    <section class="estimate" title="Each file is guessed without its own label. Files that were picked do not count.">
      <h3>{title}</h3>
      <p>
        <span class="figure">{percent(right / count)}</span>{" "}
        <span class="muted">
          likely {Math.round(100 * low)} to {percent(high)}
        </span>
      </p>
      <div class="range">
        <span style={{ left: percent(low, 1), width: percent(high - low, 1) }} />
        <i style={{ left: percent(right / count, 1) }} />
      </div>
      <p class="muted">A quick model, tested on {counted(count, "file")}</p>
    </section>
  );
}

function Rename({ name, onClose }: { name: string; onClose: () => void }) {
  const [text, setText] = useState(name);
  const wanted = tidied(text);
  const merges = wanted !== name && places.value.has(wanted);
  const files = counted(counts.value.byClass.get(name) ?? 0, "file");
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    onClose();
    void rename(name, wanted);
  };
  return (
    <Dialog title={`Rename or merge ${name}`} onClose={onClose}>
      <form onSubmit={submit}>
        <input
          aria-label="New name"
          list="class-names"
          maxLength={200}
          value={text}
          onFocus={(event) => event.currentTarget.select()}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <datalist id="class-names">
          {classes.value.map((other) => other !== name && <option key={other} value={other} />)}
        </datalist>
        <p class="muted">
          {merges
            ? `Its ${files} will join ${wanted}.`
            : `This relabels ${files}. To merge, type a name that is in use.`}
        </p>
        <div class="row end">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class="primary" disabled={!wanted || wanted === name}>
            {merges ? "Merge" : "Rename"}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
