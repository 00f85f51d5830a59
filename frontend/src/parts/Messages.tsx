/** What is going on, and what went wrong. */

import { Check, CircleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Job, post } from "../api";
import { attempt, failure, history, notice, saving, undo } from "../edits";
import { number, percent } from "../format";
import { dataset, encoded, files, job, offline, status } from "../store";
import { Bar, Prose } from "./States";

export const STEPS = { scan: "Checking the files", extract: "Encoding", train: "Training", table: "Scoring" };

export function jobError({ log }: Job): string {
  const start = log.findLastIndex((line) => line.startsWith("Error: "));
  return start < 0 ? (log.at(-1) ?? "It was ended from outside.") : log.slice(start).join(" ").replace("Error: ", "");
}

export function Activity() {
  if (!files.value) return null;
  const [total, running] = [dataset().ids.length, job.value?.state === "running" ? job.value : null];
  if (running?.step && (running.trains || encoded.value === total)) {
    return (
      <a class="activity" href="#finish">
        <span class="spinner" /> {STEPS[running.step as keyof typeof STEPS]}
        {running.share === null ? "…" : ` ${percent(running.share)}`}
      </a>
    );
  }
  if (status.value?.loading) return <span class="activity">Reading the features…</span>;
  if (encoded.value < total) {
    return (
      <span class="activity" role="status" title={running?.log.at(-1)}>
        Encoded {number(encoded.value)} of {number(total)}
        <Bar share={encoded.value / total} label="Encoding" />
        {!running && (
          <button type="button" class="link" onClick={() => attempt(() => post("job", { train: false }))}>
            Resume
          </button>
        )}
      </span>
    );
  }
  if (failure.value || !(saving.value || history.value.length)) return null;
  return (
    <span class="activity" title={dataset().labelsFile}>
      {!saving.value && <Check />} {saving.value ? "Saving…" : "Saved"}
    </span>
  );
}

export function Banners() {
  const [dismissed, setDismissed] = useState(0);
  const failed = failure.value;
  const stopped = job.value?.state === "failed" && !job.value.trains && job.value.number !== dismissed && job.value;
  const drop = () => {
    failure.value = null;
  };
  const retry = () => {
    drop();
    failed?.retry();
  };
  const problem = offline.value || status.value?.problem;
  return (
    <>
      {failed && (
        <Banner title="Not saved." text={failed.message}>
          <button type="button" onClick={retry}>
            Try again
          </button>
          <button type="button" onClick={drop}>
            Discard
          </button>
        </Banner>
      )}
      {problem && problem !== failed?.message && <Banner text={problem} />}
      {stopped && !problem && (
        <Banner title="Files cannot be encoded." text={jobError(stopped)}>
          <button type="button" onClick={() => setDismissed(stopped.number)}>
            Dismiss
          </button>
        </Banner>
      )}
    </>
  );
}

function Banner({ title, text, children }: { title?: string; text: string; children?: ComponentChildren }) {
  return (
    <div class="banner" role="alert">
      <CircleAlert />
      <p>
        <b>{title}</b> <Prose text={text} />
      </p>
      {children}
    </div>
  );
}

export function Notice() {
  const shown = notice.value;
  useEffect(() => {
    const timer = setTimeout(() => {
      if (notice.value === shown) notice.value = null;
    }, 4000);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="notices" role="status">
      {shown && (
        <div class="notice">
          <span>{shown.text}</span>
          {shown.canUndo && (
            <button type="button" class="link" onClick={undo}>
              Undo
            </button>
          )}
        </div>
      )}
    </div>
  );
}
