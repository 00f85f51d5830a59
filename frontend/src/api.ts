/** Requests to the server, and the shapes of the answers that several views share. */

export interface Job {
  number: number;
  trains: boolean;
  state: "running" | "done" | "failed" | "stopped";
  step: string;
  share: number | null;
  log: string[];
}

export interface Status {
  generation: number;
  revision: number;
  encoded: number;
  loading: boolean;
  problem: string;
  job: Job | null;
}

/** A file's place in `ids` is its row. */
export interface Files {
  generation: number;
  name: string;
  task: string;
  backbone: string;
  labelsFile: string;
  isVideo: boolean;
  takesLabels: boolean;
  hasTags: boolean;
  hasAlarms: boolean;
  hasText: boolean;
  hasMedia: boolean;
  uploadLimit: number;
  ids: string[];
  splits: string[];
}

/** By row. Labels and guesses are places in `names`, and the label -1 marks a file that is left out. */
export interface Labels {
  generation: number;
  revision: number;
  names: string[];
  labels: number[];
  guesses: number[];
  confidences: number[];
  /** The rows that are unlike every class so far. */
  unfamiliar: number[];
  /** By row, the label that a file had when it was left out. */
  leftOut: Record<number, string>;
  estimate: [right: number, count: number] | null;
  fair: number;
}

export interface Matches {
  rows: number[];
  similarity: number[];
}

export interface Guess {
  label: string;
  probability: number;
}

type Query = Record<string, string | number | undefined>;

const key = new URLSearchParams(location.search).get("key") ?? "";
const GONE = "The server does not answer. Start `framewake explore` again, and open the new address that it prints.";

export function address(route: string, query: Query = {}): string {
  const given = Object.entries({ ...query, key }).filter(([, value]) => value !== undefined);
  return `api/${route}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

export async function request(route: string, query?: Query, init?: RequestInit): Promise<Response> {
  const response = await fetch(address(route, query), init).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response;
  const detail = await response.json().then(
    (answer) => answer.detail,
    () => null,
  );
  throw new Error(typeof detail === "string" ? detail : "The server failed. Its terminal shows the cause.");
}

export function json(body: object): RequestInit {
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

export async function get<T>(route: string, query?: Query): Promise<T> {
  return (await request(route, query)).json();
}

export async function post<T>(route: string, body: object = {}): Promise<T> {
  return (await request(route, {}, json(body))).json();
}

export async function upload<T>(route: string, file: File, limit: number): Promise<T> {
  if (file.size > limit) throw new Error(`The file is over the limit of ${limit / 1e6} MB. Use the command line.`);
  return (await request(route, { name: file.name }, { method: "POST", body: file })).json();
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
