/** An anomaly model on its test files, under a threshold that the user moves. */

import { CircleCheck, Siren } from "lucide-preact";
import { useState } from "preact/hooks";
import { get, post } from "../api";
import { attempt, notice } from "../edits";
import { baseName, figure, number, percent } from "../format";
import { useLoad } from "../hooks";
import { Picture } from "../parts/Picture";
import { Empty, Loading, Prose } from "../parts/States";
import { inspect } from "../route";
import { dataset, labelOf, training } from "../store";

const PAGE = 40;

/** A level is the place of the first of `values` at which an alarm is raised. */
interface Timeline {
  frames: number[];
  scores: number[];
  levels: number[];
  truth: number[] | null;
}

interface Tested {
  row: number;
  abnormal: boolean;
  score: number;
  level: number;
  frame: number;
  timeline?: Timeline;
}

interface Curve {
  method: string;
  run: string;
  setting: string;
  values: number[];
  saved: number;
  thresholds: number[] | null;
  unit: string;
  misses: number[];
  abnormal: number;
  falseAlarms: number[];
  normal: number;
  hasHeat: boolean;
  files: Tested[];
}

const KINDS = ["Found", "Missed", "False alarm", "Normal"];
const kindOf = (file: Tested, stop: number) => KINDS[2 * Number(!file.abnormal) + Number(file.level > stop)];

export function Alarms() {
  const isTraining = training.value.endsWith("running");
  const curve = useLoad(async () => (isTraining ? null : get<Curve>("alarms")), training.value);
  if (curve.value && !isTraining) return <Tradeoff curve={curve.value} />;
  if (!curve.error || isTraining)
    return <Loading>{isTraining ? "Updating the model…" : "Reading the scores…"}</Loading>;
  const action = (
    <a class="button primary" href="#finish">
      Go to training
    </a>
  );
  return (
    <Empty icon={Siren} title="No alarms to show" action={action}>
      <Prose text={curve.error.replace(/ Use `framewake run` first\.$/, "")} />
    </Empty>
  );
}

function Tradeoff({ curve }: { curve: Curve }) {
  const [stop, setStop] = useState(curve.saved);
  const [kind, setKind] = useState("");
  const [length, setLength] = useState(PAGE);
  const files = curve.files.filter((file) => !kind || kindOf(file, stop) === kind);
  const save = () =>
    attempt(async () => {
      await post("threshold", { value: curve.values[stop] });
      notice.value = { text: `Saved ${curve.setting}: ${curve.values[stop]} in params.yaml` };
    });
  const scores = curve.files.flatMap(({ timeline }) => timeline?.scores ?? []);
  const range = scores.reduce(
    ([low, high], score) => [Math.min(low, score), Math.max(high, score)],
    [Infinity, -Infinity],
  );
  return (
    <div class="split grow">
      <aside class="sidebar threshold">
        <div class="errors">
          <Share
            title="Missed"
            tone="miss"
            count={curve.misses[stop]}
            of={curve.abnormal}
            noun={`abnormal ${curve.unit}`}
          />
          <Share
            title="False alarms"
            tone="false"
            count={curve.falseAlarms[stop]}
            of={curve.normal}
            noun={`normal ${curve.unit}`}
          />
        </div>
        <section>
          <Chart curve={curve} stop={stop} />
          <input
            type="range"
            aria-label="Threshold"
            max={curve.values.length - 1}
            value={stop}
            onInput={(event) => setStop(event.currentTarget.valueAsNumber)}
          />
          <p class="between muted">
            <span>Fewer alarms</span>
            <span>More alarms</span>
          </p>
        </section>
        <dl class="facts">
          <dt>Model</dt>
          <dd>{curve.method}</dd>
          {curve.thresholds && (
            <>
              <dt>Alarm from a score of</dt>
              <dd>{figure(curve.thresholds[stop])}</dd>
            </>
          )}
          <dt>{curve.setting}</dt>
          <dd>{curve.values[stop]}</dd>
        </dl>
        <button type="button" class="primary" disabled={stop === curve.saved} onClick={save}>
          {stop === curve.saved ? "This is the saved threshold" : "Save this threshold"}
        </button>
        <p class="muted">
          These are the test files. A threshold that is chosen on them may do a little worse on new ones.
        </p>
      </aside>
      <div class="scroll">
        <div class="lead row">
          {["", ...KINDS].map((each) => (
            <button key={each} type="button" class="pill" aria-pressed={each === kind} onClick={() => setKind(each)}>
              {each || "All"}{" "}
              <span class="muted">
                {number(curve.files.filter((file) => !each || kindOf(file, stop) === each).length)}
              </span>
            </button>
          ))}
        </div>
        {!files.length && (
          <Empty icon={CircleCheck} title="None at this threshold">
            Move the slider to see which files would be next.
          </Empty>
        )}
        <div class={dataset().isVideo ? "recordings" : "findings small"}>
          {files.slice(0, length).map((file) => (
            <Card key={file.row} file={file} curve={curve} stop={stop} range={range} />
          ))}
        </div>
        {files.length > length && (
          <button type="button" class="more" onClick={() => setLength(length + PAGE)}>
            Show more
          </button>
        )}
      </div>
    </div>
  );
}

function Share({
  title,
  tone,
  count,
  of,
  noun,
}: {
  title: string;
  tone: string;
  count: number;
  of: number;
  noun: string;
}) {
  return (
    <section aria-label={title}>
      <h3>
        <i class={`dot ${tone}`} /> {title}
      </h3>
      <p class="figure">{of ? percent(count / of, 1) : "–"}</p>
      <p class="muted">
        {number(count)} of {number(of)}
        <br />
        {noun}
      </p>
    </section>
  );
}

function Chart({ curve, stop }: { curve: Curve; stop: number }) {
  const x = (place: number) => (100 * place) / (curve.values.length - 1);
  const line = (counts: number[], total: number) =>
    counts.map((count, n) => `${x(n)},${100 - (100 * count) / (total || 1)}`).join(" ");
  return (
    <svg
      class="chart"
      viewBox="0 -2 100 104"
      preserveAspectRatio="none"
      role="img"
      aria-label="Misses and false alarms by threshold"
    >
      <path class="rule" d="M0 0H100M0 50H100M0 100H100" />
      <polyline class="miss" points={line(curve.misses, curve.abnormal)} />
      <polyline class="false" points={line(curve.falseAlarms, curve.normal)} />
      <path class="marker dashed" d={`M${x(curve.saved)} 0V100`} />
      <path class="marker" d={`M${x(stop)} 0V100`} />
    </svg>
  );
}

function Card({ file, curve, stop, range }: { file: Tested; curve: Curve; stop: number; range: number[] }) {
  const [frame, setFrame] = useState<number | null>(null);
  const kind = kindOf(file, stop);
  const id = dataset().ids[file.row];
  const heat = curve.hasHeat && file.level <= stop && frame === null ? curve.run : undefined;
  return (
    <article class="card">
      <button type="button" class="frame" title={id} onClick={() => inspect(file.row)}>
        <Picture row={file.row} heat={heat} frame={file.timeline && (frame ?? file.frame)} />
        {file.timeline && <span class="badge">Frame {number((frame ?? file.frame) + 1)}</span>}
      </button>
      <div class="grow">
        <p class="between">
          <span class={`verdict ${kind.split(" ")[0].toLowerCase()}`}>{kind}</span>
          <span class="muted cut grow">
            {file.timeline ? `${baseName(id)} · ${labelOf(file.row)}` : file.abnormal && labelOf(file.row)}
          </span>
          <span title="Score">{figure(file.score)}</span>
        </p>
        {file.timeline && (
          <Scores
            timeline={file.timeline}
            stop={stop}
            range={range}
            threshold={curve.thresholds?.[stop]}
            onFrame={setFrame}
          />
        )}
      </div>
    </article>
  );
}

function Scores(props: {
  timeline: Timeline;
  stop: number;
  range: number[];
  threshold?: number;
  onFrame: (frame: number) => void;
}) {
  const { frames, scores, levels, truth } = props.timeline;
  const [low, high] = props.range;
  const y = (score: number) => 88 - (86 * (score - low)) / (high - low || 1);
  const bands = (marks: unknown[], top: number, height: number) =>
    marks.map((mark, n) => (mark ? `M${n} ${top}h1v${height}h-1z` : "")).join("");
  const show = ({ currentTarget, offsetX }: MouseEvent) => {
    const share = offsetX / (currentTarget as Element).clientWidth;
    props.onFrame(frames[Math.min(Math.floor(share * frames.length), frames.length - 1)]);
  };
  return (
    <>
      <svg
        class="chart timeline"
        viewBox={`0 0 ${scores.length} 100`}
        preserveAspectRatio="none"
        role="img"
        aria-label="Score by frame"
        onClick={show}
      >
        {truth && <path class="truth" d={bands(truth, 0, 92)} />}
        <path
          class="alarm"
          d={bands(
            levels.map((level) => level <= props.stop),
            94,
            6,
          )}
        />
        <polyline points={scores.map((score, n) => `${n + 0.5},${y(score)}`).join(" ")} />
        {props.threshold !== undefined && (
          <path class="marker dashed" d={`M0 ${y(props.threshold)}H${scores.length}`} />
        )}
      </svg>
      <p class="key muted">
        {truth && (
          <span>
            <i class="swatch truth" /> Labelled anomaly
          </span>
        )}
        <span>
          <i class="swatch alarm" /> Alarm
        </span>
        <span class="grow">Click to see a frame</span>
      </p>
    </>
  );
}
