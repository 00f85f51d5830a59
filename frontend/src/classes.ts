/** The classes or tags, in an order that keeps each one's number key and colour. */

import { computed, effect, signal } from "@preact/signals";
import { naturally } from "./format";
import { dataset, labels } from "./store";

export const NO_TAG = "(none)";
export const GREY = "#9aa1ad";
const COLOURS = "#4c78e8 #f08c24 #2fa866 #e5484d #9a62db #17a9bd #e25fb0 #c7a716 #a0714f #76a21e".split(" ");

export const classes = signal<string[]>([]);
export const places = computed(() => new Map(classes.value.map((name, place) => [name, place])));

export function classesIn(label: string | null): string[] {
  if (!label) return [];
  return dataset().hasTags ? label.split(";").filter((tag) => tag !== NO_TAG) : [label];
}

export const asLabel = (tags: string[]): string => [...new Set(tags)].sort().join(";") || NO_TAG;
export const tidied = (name: string): string => name.trim().normalize("NFC");

export function shown(label: string): string {
  return dataset().hasTags ? classesIn(label).join(", ") || "No tags" : label;
}

export const counts = computed(() => {
  const { names, labels: column } = labels.value ?? { names: [""], labels: [] };
  const byName = names.map(() => 0);
  const byClass = new Map<string, number>();
  let excluded = 0;
  for (const place of column) place < 0 ? excluded++ : byName[place]++;
  names.forEach((label, place) => {
    for (const name of byName[place] ? classesIn(label) : [])
      byClass.set(name, (byClass.get(name) ?? 0) + byName[place]);
  });
  return { byClass, excluded, unlabelled: byName[0], labelled: column.length - excluded - byName[0] };
});

export function addClasses(names: Iterable<string>): void {
  const fresh = [...names].filter((name) => !places.peek().has(name));
  if (fresh.length) classes.value = [...classes.peek(), ...fresh.sort(naturally)];
}

effect(() => addClasses(counts.value.byClass.keys()));

/** Of a class, or of a label's first tag. */
export function colourOf(label: string | null): string {
  const place = places.value.get(classesIn(label)[0]);
  return place === undefined ? GREY : nthColour(place);
}

export function nthColour(place: number): string {
  if (place < COLOURS.length) return COLOURS[place];
  const [hue, light] = [(place * 137.508) / 30, [0.46, 0.58, 0.66][place % 3]];
  const channel = (shift: number) => {
    const k = (shift + hue) % 12;
    const value = light - 0.6 * Math.min(light, 1 - light) * Math.max(-1, Math.min(k - 3, 9 - k, 1));
    return Math.round(255 * value)
      .toString(16)
      .padStart(2, "0");
  };
  return `#${[0, 8, 4].map(channel).join("")}`;
}

export const keyOf = (place: number): string | undefined => "1234567890"[place];
