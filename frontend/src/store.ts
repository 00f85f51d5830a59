/** What the server last said. One queue orders saves and refreshes, so that a late answer hides no new label. */

import { batch, computed, signal } from "@preact/signals";
import { type Files, get, type Labels, messageOf, type Status } from "./api";

const POLL_MS = 1000;

export const status = signal<Status | null>(null);
export const files = signal<Files | null>(null);
export const labels = signal<Labels | null>(null);
export const offline = signal("");
/** It rises when rows come to mean other files. */
export const listing = signal(0);
export const encoded = computed(() => status.value?.encoded ?? 0);
export const revision = computed(() => labels.value?.revision);
export const job = computed(() => status.value?.job ?? null);
/** It changes when a training run starts or ends. */
export const training = computed(() => (job.value?.trains ? `${job.value.number} ${job.value.state}` : ""));

/** The views are drawn only once both have arrived. */
export const dataset = (): Files => files.value as Files;
export const state = (): Labels => labels.value as Labels;

/** "" for an unlabelled file, and null for one that is left out. */
export const labelOf = (row: number): string | null => state().names[state().labels[row]] ?? null;
export const guessOf = (row: number): string => state().names[state().guesses[row]];

const unfamiliar = computed(() => new Set(state().unfamiliar));
/** None for a file that is probably of a new class, so that no key accepts it as another. */
export const offeredFor = (row: number): string => (unfamiliar.value.has(row) ? "" : guessOf(row));

let queue: Promise<unknown> = Promise.resolve();

export function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

export function refresh(): Promise<void> {
  return inTurn(async () => {
    try {
      await fetchChanges();
      offline.value = "";
    } catch (error) {
      offline.value = messageOf(error);
    }
  });
}

async function fetchChanges(): Promise<void> {
  const now = await get<Status>("status");
  const known = files.value;
  const isNew = now.generation !== (known?.generation ?? 0);
  if (now.generation && (isNew || now.revision !== labels.value?.revision)) {
    const [listed, labelled] = await Promise.all([isNew ? get<Files>("files") : known, get<Labels>("labels")]);
    if (listed?.generation === labelled.generation) {
      batch(() => {
        if (known && isNew && known.ids.join("\0") !== listed.ids.join("\0")) listing.value++;
        files.value = listed;
        labels.value = labelled;
      });
    }
  }
  if (JSON.stringify(now) !== JSON.stringify(status.value)) status.value = now;
}

export async function keepCurrent(): Promise<never> {
  for (;;) {
    if (!document.hidden) await refresh();
    await new Promise((wake) => setTimeout(wake, files.value ? POLL_MS : POLL_MS / 5));
  }
}
