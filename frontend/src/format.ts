/** Numbers and names for people. */

export const number = (value: number): string => value.toLocaleString("en");
export const percent = (share: number, digits = 0): string => `${(100 * share).toFixed(digits)}%`;
export const figure = (value: number): string => String(Number(value.toPrecision(3)));
export const baseName = (id: string): string => id.slice(id.lastIndexOf("/") + 1);
export const naturally = new Intl.Collator("en", { numeric: true }).compare;

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 4);
  return `${figure(count / 1000 ** power)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

/** Wilson's 95% interval of a share. */
export function interval(right: number, count: number): [number, number] {
  const z = 1.96;
  const centre = (right + (z * z) / 2) / (count + z * z);
  const half = (z * Math.sqrt((right * (count - right)) / count + (z * z) / 4)) / (count + z * z);
  return [centre - half, centre + half];
}
