/** Which files Browse shows. */

import { computed, effect, signal } from "@preact/signals";
import type { Matches } from "../api";
import { classesIn } from "../classes";
import { go } from "../route";
import { dataset, listing, state } from "../store";

/** `label` and `guess` are a keyword, or a class after "=". */
const NONE = {
  label: "",
  guess: "",
  split: "",
  confidence: "",
  order: "",
  name: "",
  matches: null as (Matches & { title: string }) | null,
  lasso: null as Set<number> | null,
};
export type Filters = typeof NONE;

export const filters = signal(NONE);
export const isFiltered = computed(() =>
  Object.entries(filters.value).some(([key, value]) => value && key !== "order"),
);

export function setFilters(changes: Partial<Filters>): void {
  filters.value = { ...filters.value, ...changes };
}

export function clearFilters(kept: Partial<Filters> = {}): void {
  filters.value = { ...NONE, ...kept };
}

export function browseClass(name: string): void {
  clearFilters({ label: `=${name}` });
  go("browse");
}

effect(() => {
  if (listing.value) clearFilters();
});

export function passes({ label, guess, split, confidence, name, lasso }: Filters): (row: number) => boolean {
  const { names, labels, guesses, confidences } = state();
  const { ids, splits } = dataset();
  const having = (choice: string) => names.map((each) => classesIn(each).includes(choice.slice(1)));
  const tests: ((row: number) => boolean)[] = [];
  const [byLabel, byGuess] = [having(label), having(guess)];
  const keywords: Record<string, (row: number) => boolean> = {
    labelled: (row) => labels[row] > 0,
    unlabelled: (row) => labels[row] === 0,
    excluded: (row) => labels[row] < 0,
    differs: (row) => labels[row] > 0 && guesses[row] > 0 && guesses[row] !== labels[row],
  };
  if (label) tests.push(keywords[label] ?? ((row) => byLabel[labels[row]]));
  if (guess) tests.push(keywords[guess] ?? ((row) => byGuess[guesses[row]]));
  if (split) tests.push((row) => splits[row] === split);
  if (confidence) {
    const [low, high] = confidence.split("-").map(Number);
    tests.push((row) => guesses[row] > 0 && confidences[row] >= low && confidences[row] < high);
  }
  if (name) tests.push((row) => ids[row].toLowerCase().includes(name.toLowerCase()));
  if (lasso) tests.push((row) => lasso.has(row));
  return (row) => tests.every((test) => test(row));
}

export const shownRows = computed(() => {
  const { matches, order } = filters.value;
  const { confidences } = state();
  const rows = (matches?.rows ?? [...dataset().ids.keys()]).filter(passes(filters.value));
  return order ? rows.sort((one, other) => Number(order) * (confidences[one] - confidences[other])) : rows;
});
