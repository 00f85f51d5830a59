/** Finds a class by its name, or adds one. For a single file, the model's guesses come first. */

import { Plus } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { type Guess, get } from "../api";
import { classes, colourOf, places, tidied } from "../classes";
import { counted, percent } from "../format";
import { useLoad } from "../hooks";
import { dataset } from "../store";
import { Dialog } from "./Dialog";
import { Dot } from "./Tile";

const MOST_SHOWN = 200;

export function Picker({
  rows,
  onPick,
  onClose,
}: {
  rows: number[];
  onPick: (name: string) => void;
  onClose: () => void;
}) {
  const { ids, hasTags } = dataset();
  const [text, setText] = useState("");
  const [place, setPlace] = useState(0);
  const isSingle = rows.length === 1 && !hasTags;
  const guesses = useLoad(async () => (isSingle ? get<Guess[]>("guesses", { id: ids[rows[0]] }) : []));
  const likely = new Map(guesses.value?.map(({ label, probability }) => [label, probability]));

  const typed = tidied(text);
  const words = typed.toLowerCase().split(/\s+/);
  const rank = (name: string) => -Number(name === typed) - Number(name.toLowerCase().startsWith(typed.toLowerCase()));
  const options = [...new Set([...likely.keys(), ...classes.value])]
    .filter((name) => words.every((word) => name.toLowerCase().includes(word)))
    .sort((one, other) => rank(one) - rank(other))
    .slice(0, MOST_SHOWN);
  if (typed && !places.value.has(typed)) options.push(typed);

  const pick = (name: string) => {
    onClose();
    onPick(name);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
    if (step !== undefined) setPlace((place + step) % Math.max(options.length, 1));
    else if (event.key === "Enter" && !event.isComposing && options[place]) pick(options[place]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  useEffect(() => {
    document.getElementById(`option-${place}`)?.scrollIntoView({ block: "nearest" });
  }, [place]);

  return (
    <Dialog title={`${hasTags ? "Tag" : "Label"} ${counted(rows.length, "file")}`} class="picker" onClose={onClose}>
      <input
        role="combobox"
        aria-expanded
        aria-controls="options"
        aria-activedescendant={`option-${place}`}
        aria-label={hasTags ? "Tag" : "Class"}
        placeholder={`${classes.value.length ? "Find or add a" : "Name the first"} ${hasTags ? "tag" : "class"}`}
        value={text}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setPlace(0);
        }}
      />
      <div id="options" role="listbox" aria-label="Classes">
        {options.map((name, n) => (
          <div key={name} id={`option-${n}`} role="option" aria-selected={n === place} onClick={() => pick(name)}>
            {places.value.has(name) ? <Dot colour={colourOf(name)} /> : <Plus />}
            <span class="grow">{places.value.has(name) ? name : `Add “${name}”`}</span>
            {likely.has(name) && <span class="muted">{percent(likely.get(name) ?? 0)}</span>}
          </div>
        ))}
      </div>
    </Dialog>
  );
}
