/** Train the full model, try it, and take it home. */

import { Check, Download, FileArchive, FileBox, Flag, Upload } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, type Job, json, messageOf, post, request, upload } from "../api";
import { counts } from "../classes";
import { attempt } from "../edits";
import { counted, figure } from "../format";
import { useLoad } from "../hooks";
import { jobError, STEPS } from "../parts/Messages";
import { Bar, Empty, Pending, Prose } from "../parts/States";
import { dataset, job, state, training } from "../store";
import { Ranking } from "./Inspect";

interface Score {
  method: string;
  backbone: string;
  metric: string;
  value: number | null;
  ci95: number | null;
  tested: number;
  note: string;
}

/** The first score is that of the chosen model. */
type Model =
  | { ready: false; reason: string }
  | { ready: true; method: string; backbone: string; scores: Score[]; caveats: string[] };

interface Answer {
  rows: Record<string, string | number | null>[];
  heat: string | null;
}

export function Finish() {
  const isRunning = training.value.endsWith("running");
  const labelled = state().labels.reduce((sum, label, row) => (sum * 31 + label + row) % 1e9, 0);
  const model = useLoad(async () => (isRunning ? null : get<Model>("model")), `${training.value} ${labelled}`);
  const ready = !isRunning && model.value?.ready ? model.value : null;
  if (!dataset().takesLabels) {
    return (
      <Empty icon={Flag} title="There is nothing to train">
        This dataset's task is <code>none</code>. <code>framewake export {dataset().name} features.h5</code> writes its
        features.
      </Empty>
    );
  }
  return (
    <div class="scroll finish">
      <Stage number={1} title="Train" isDone={Boolean(ready)}>
        {isRunning && job.value ? (
          <Progress job={job.value} />
        ) : !model.value ? (
          <Pending of={model}>Looking for a trained model…</Pending>
        ) : model.value.ready ? (
          <Scores {...model.value} />
        ) : (
          <Start reason={model.value.reason} />
        )}
        {job.value?.trains && job.value.log.length > 0 && (
          <details>
            <summary>What the run said</summary>
            <pre>{job.value.log.join("\n")}</pre>
          </details>
        )}
      </Stage>
      <Stage number={2} title="Try it" isOff={!ready}>
        <Trial key={training.value} isOff={!ready} />
      </Stage>
      <Stage number={3} title="Download" isOff={!ready}>
        <Downloads isOff={!ready} />
      </Stage>
    </div>
  );
}

function Stage(props: {
  number: number;
  title: string;
  isDone?: boolean;
  isOff?: boolean;
  children: ComponentChildren;
}) {
  return (
    <section class={props.isOff ? "card off" : "card"} aria-label={props.title}>
      <h2>
        <span class={props.isDone ? "step done" : "step"}>{props.isDone ? <Check /> : props.number}</span> {props.title}
      </h2>
      {props.children}
    </section>
  );
}

function Start({ reason }: { reason: string }) {
  const { byClass, labelled } = counts.value;
  const { hasAlarms, hasTags } = dataset();
  const isEnough = hasAlarms || hasTags ? labelled > 1 : [...byClass.values()].filter((count) => count > 1).length > 1;
  const failed = job.value?.trains && job.value.state === "failed" && jobError(job.value);
  return (
    <>
      <p>
        The guesses so far come from a quick model. The full training tries several methods on your{" "}
        <b>{counted(labelled, "label")}</b> in <b>{counted(byClass.size, hasTags ? "tag" : "class")}</b>, and keeps the
        best.
      </p>
      {failed ? (
        <p class="warning bad" role="alert">
          <b>The training failed.</b> <Prose text={failed} />
        </p>
      ) : (
        reason && (
          <p class="warning">
            <Prose text={reason} />
          </p>
        )
      )}
      {!isEnough && (
        <p class="warning">
          First <a href="#label">label</a> at least two files in each of two classes.
        </p>
      )}
      <div class="row">
        <button
          type="button"
          class="primary large"
          disabled={!isEnough}
          onClick={() => attempt(() => post("job", { train: true }))}
        >
          {reason || failed ? "Train again" : "Train the model"}
        </button>
      </div>
    </>
  );
}

function Progress({ job }: { job: Job }) {
  const steps = Object.keys(STEPS);
  const current = Math.max(steps.indexOf(job.step), 0);
  return (
    <>
      <ol class="progress">
        {Object.values(STEPS).map((title, n) => (
          <li key={title} class={n > current ? "muted" : undefined} aria-current={n === current ? "step" : undefined}>
            {n < current ? <Check /> : <span class={n === current ? "spinner" : "waiting"} />} {title}
          </li>
        ))}
      </ol>
      <Bar share={job.share} label="Progress" />
      <p class="muted cut">{job.log.at(-1) ?? "Starting…"}</p>
      <div class="row">
        <button type="button" onClick={() => attempt(() => post("stop"))}>
          Stop
        </button>
        <span class="muted">Finished work is kept.</span>
      </div>
    </>
  );
}

function Scores({ method, backbone, scores, caveats }: Extract<Model, { ready: true }>) {
  const [best, ...others] = scores;
  const hasSeveral = new Set(others.map((score) => score.backbone)).size > 1;
  return (
    <>
      <div>
        {best?.value != null && (
          <p>
            <span class="figure large">{best.value.toFixed(1)}%</span>{" "}
            <span class="muted">{best.ci95 !== null && `± ${best.ci95.toFixed(1)}`}</span>
          </p>
        )}
        <p class="muted">
          {best?.value == null ? "The model is" : `${best.metric} on ${counted(best.tested, "test file")}, of`}{" "}
          <b>{method}</b> on {backbone}
          {best?.note && ` (${best.note})`}.
        </p>
      </div>
      {caveats.map((caveat) => (
        <p key={caveat} class="warning">
          <Prose text={caveat} />
        </p>
      ))}
      <table class="scores">
        <tbody>
          {others.map((score) => (
            <tr
              key={score.method + score.backbone}
              class={score.method === method && score.backbone === backbone ? "on" : undefined}
            >
              <th scope="row">{hasSeveral ? `${score.method}, ${score.backbone}` : score.method}</th>
              <td>
                <Bar share={(score.value ?? 0) / 100} label={score.method} />
              </td>
              <td>
                {score.value?.toFixed(1)}{" "}
                <span class="muted">{score.ci95 !== null && `± ${score.ci95.toFixed(1)}`}</span>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

function Trial({ isOff }: { isOff: boolean }) {
  const { isVideo, uploadLimit } = dataset();
  const [file, setFile] = useState<File | null>(null);
  const [preview, setPreview] = useState("");
  const [result, setResult] = useState<{ answer?: Answer; error?: string }>({});
  const [isOver, setOver] = useState(false);
  const chooser = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (!file) return;
    let isWanted = true;
    const address = URL.createObjectURL(file);
    setPreview(isVideo ? "" : address);
    setResult({});
    upload<Answer>("predict", file, uploadLimit).then(
      (answer) => isWanted && setResult({ answer }),
      (error) => isWanted && setResult({ error: messageOf(error) }),
    );
    return () => {
      isWanted = false;
      URL.revokeObjectURL(address);
    };
  }, [file]);
  const take = (files?: FileList | null) => {
    setOver(false);
    if (files?.[0] && !isOff) setFile(files[0]);
  };
  const picture = result.answer?.heat ?? preview;
  return (
    <div class="trial">
      <button
        type="button"
        class={isOver ? "drop over" : "drop"}
        disabled={isOff}
        onClick={() => chooser.current?.click()}
        onDragOver={() => setOver(true)}
        onDragLeave={() => setOver(false)}
        onDrop={(event) => take(event.dataTransfer?.files)}
      >
        {picture ? (
          <img src={picture} alt={file?.name} onError={() => setPreview("")} />
        ) : (
          <>
            <Upload />
            <b>{file?.name ?? `Drop a ${isVideo ? "video" : "picture"} here, or click`}</b>
            <span class="muted">Up to {uploadLimit / 1e6} MB. It is not kept.</span>
          </>
        )}
      </button>
      <input ref={chooser} type="file" hidden onChange={(event) => take(event.currentTarget.files)} />
      {file && (
        <div class="grow" role="status">
          {result.error ? (
            <p class="warning bad">
              <Prose text={result.error} />
            </p>
          ) : result.answer ? (
            <Verdict rows={result.answer.rows} />
          ) : (
            <p class="row muted">
              <span class="spinner" /> Asking the model…
            </p>
          )}
        </div>
      )}
    </div>
  );
}

function Verdict({ rows }: { rows: Answer["rows"] }) {
  const [first] = rows;
  if (first && "label" in first) {
    const guesses = rows
      .filter((row) => row.label)
      .map((row) => ({ label: String(row.label), probability: Number(row.probability) }));
    return (
      <>
        {guesses.length ? <Ranking guesses={guesses} /> : <p>No tag applies.</p>}
        {first.unfamiliar === 1 && <p class="warning">It is unlike all that the model has learned from.</p>}
      </>
    );
  }
  const alarms = rows.filter((row) => row.alarm !== 0);
  return (
    <>
      <p>
        <span class={alarms.length ? "verdict false" : "verdict found"}>{alarms.length ? "Alarm" : "No alarm"}</span>
      </p>
      {rows.map((row) => (
        <p key={row.start_frame} class="muted">
          {"start_time" in row
            ? `${figure(Number(row.start_time))} to ${figure(Number(row.end_time))} s: score`
            : "Score"}{" "}
          {figure(Number(row.score))}
        </p>
      ))}
    </>
  );
}

function Downloads({ isOff }: { isOff: boolean }) {
  const { name, isVideo } = dataset();
  const [busy, setBusy] = useState("");
  const [error, setError] = useState("");
  const formats = [
    {
      file: `${name}-model.zip`,
      Icon: FileArchive,
      about: `Unzip it, and use \`framewake predict ./${name}-model FILE\`.`,
    },
    { file: `${name}.onnx`, Icon: FileBox, about: "One file with all steps, for ONNX Runtime in any language." },
  ];
  const download = async (file: string) => {
    setBusy(file);
    setError("");
    try {
      const blob = await (await request("export", {}, json({ onnx: file.endsWith(".onnx") }))).blob();
      const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: file });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    } catch (caught) {
      setError(messageOf(caught));
    }
    setBusy("");
  };
  return (
    <>
      {formats.slice(0, isVideo ? 1 : 2).map(({ file, Icon, about }) => (
        <div key={file} class="format">
          <Icon />
          <div class="grow">
            <b>{file}</b>
            <p class="muted">
              <Prose text={about} />
            </p>
          </div>
          <button
            type="button"
            aria-label={`Download ${file}`}
            disabled={isOff || Boolean(busy)}
            onClick={() => download(file)}
          >
            {busy === file ? <span class="spinner" /> : <Download />} {busy === file ? "Exporting…" : "Download"}
          </button>
        </div>
      ))}
      {error && (
        <p class="warning bad" role="alert">
          <Prose text={error} />
        </p>
      )}
    </>
  );
}
