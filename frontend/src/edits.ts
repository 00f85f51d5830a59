/** Changing labels, and taking changes back. The page shows a label only once the server has it on disk. */

import { signal } from "@preact/signals";
import { messageOf, post } from "./api";
import { asLabel, classes, classesIn, NO_TAG, shown } from "./classes";
import { counted } from "./format";
import { dataset, inTurn, labelOf, labels, refresh, state } from "./store";

type Label = string | null;
type Change = [id: string, was: Label, now: Label];
/** A file's next label, or undefined to leave it. */
type Relabel = (was: Label, row: number) => Label | undefined;

export const saving = signal(0);
export const failure = signal<{ message: string; retry: () => unknown } | null>(null);
export const notice = signal<{ text: string; canUndo?: boolean } | null>(null);
export const history = signal<{ what: string; takeBack: () => Promise<unknown> }[]>([]);

/** Says whether the work succeeded. A failure stays on the screen until it is retried or dismissed. */
export async function attempt(work: () => Promise<unknown>): Promise<boolean> {
  saving.value++;
  try {
    await inTurn(work);
    return true;
  } catch (error) {
    failure.value = { message: messageOf(error), retry: () => attempt(work) };
    return false;
  } finally {
    saving.value--;
    void refresh();
  }
}

export function remember(what: string, takeBack: () => Promise<unknown>): void {
  history.value = [...history.value.slice(-199), { what, takeBack }];
  notice.value = { text: what, canUndo: true };
}

export function undo(): Promise<boolean> {
  return attempt(async () => {
    const last = history.value.at(-1);
    notice.value = null;
    await last?.takeBack();
    history.value = history.value.slice(0, -1);
    notice.value ??= { text: last ? `Undone: ${last.what}` : "There is nothing to undo" };
  });
}

/** `what` describes the change, given words for its files. */
export function relabel(rows: number[], next: Relabel, what: (files: string) => string, onUndo?: () => void) {
  const { ids } = dataset();
  return attempt(async () => {
    if (ids !== dataset().ids && rows.some((row) => ids[row] !== dataset().ids[row])) {
      throw new Error("The dataset's files have just changed. Select them again.");
    }
    const changes = rows.flatMap((row): Change[] => {
      const now = next(labelOf(row), row);
      return now === undefined || now === labelOf(row) ? [] : [[ids[row], labelOf(row), now]];
    });
    const saved = changes.length ? await send(changes) : [];
    if (!saved.length) return;
    const warning = saved.length < changes.length && notice.value;
    remember(what(counted(saved.length, "file")), async () => {
      await send(saved.map(([id, was, now]) => [id, now, was]));
      onUndo?.();
    });
    if (warning) notice.value = warning;
  });
}

async function send(changes: Change[]): Promise<Change[]> {
  const refused = new Set((await post<{ refused: string[] }>("labels", { changes })).refused);
  const saved = changes.filter(([id]) => !refused.has(id));
  const places = new Map(state().names.map((name, place) => [name, place]));
  const wanted = new Map(saved.map(([id, , now]) => [id, now]));
  for (const label of wanted.values()) if (label !== null && !places.has(label)) places.set(label, places.size);
  const column = dataset().ids.map((id, row) => {
    const label = wanted.get(id);
    return label === undefined ? state().labels[row] : label === null ? -1 : (places.get(label) as number);
  });
  labels.value = { ...state(), names: [...places.keys()], labels: column };
  if (refused.size) notice.value = { text: `${counted(refused.size, "file")} kept a newer label from elsewhere` };
  return saved;
}

/** Gives files a class. A tag is added to them, or taken off if all have it. `base` gives an unlabelled file's tags. */
export function give(rows: number[], name: string, base: (row: number) => string = () => "", onUndo?: () => void) {
  if (!dataset().hasTags || name === NO_TAG) {
    return relabel(
      rows,
      () => name,
      (files) => `Labelled ${files} as ${shown(name)}`,
      onUndo,
    );
  }
  const tagsOf = (row: number) => classesIn(labelOf(row) || base(row));
  let allHave: boolean | undefined;
  const next: Relabel = (_, row) => {
    allHave ??= rows.every((each) => tagsOf(each).includes(name));
    return asLabel(allHave ? tagsOf(row).filter((tag) => tag !== name) : [...tagsOf(row), name]);
  };
  return relabel(
    rows,
    next,
    (files) => (allHave ? `Took ${name} off ${files}` : `Tagged ${files} with ${name}`),
    onUndo,
  );
}

/** To a name that is in use, this merges two classes. */
export async function rename(from: string, to: string): Promise<void> {
  const before = classes.value;
  const merges = before.includes(to);
  const next: Relabel = (was) => {
    if (!classesIn(was).includes(from)) return undefined;
    return dataset().hasTags ? asLabel(classesIn(was).map((tag) => (tag === from ? to : tag))) : to;
  };
  const what = () => (merges ? `Merged ${from} into ${to}` : `Renamed ${from} to ${to}`);
  const restore = () => {
    classes.value = [...new Set([...before, ...classes.value.filter((name) => name !== to)])];
  };
  if (await relabel([...dataset().ids.keys()], next, what, restore)) {
    classes.value = merges ? before.filter((name) => name !== from) : before.map((name) => (name === from ? to : name));
  }
}

addEventListener("beforeunload", (event) => {
  if (saving.value || failure.value) event.preventDefault();
});
