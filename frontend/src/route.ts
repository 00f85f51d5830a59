/** The open view. It lives in the address, so that reloading and going back work. */

import { effect, signal } from "@preact/signals";
import { listing } from "./store";

const read = () => location.hash.slice(1).split("/");

export const route = signal(read());
export const inspected = signal(0);

addEventListener("hashchange", () => {
  route.value = read();
});
effect(() => {
  if (listing.value) inspected.value = 0;
});

export function go(place: string): void {
  location.hash = place;
}

export function inspect(row: number): void {
  inspected.value = row;
  go("inspect");
}
