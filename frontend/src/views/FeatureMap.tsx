/** The files as points: near ones look alike. Those that the filters hide are faint. */

import { signal } from "@preact/signals";
import { Hand, Lasso, Map as MapIcon, Maximize } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import createScatterplot from "regl-scatterplot";
import { get } from "../api";
import { classes, classesIn, colourOf, counts, GREY, nthColour, places } from "../classes";
import { number } from "../format";
import { useLoad, useMilestone } from "../hooks";
import { Caption } from "../parts/Grid";
import { Picture } from "../parts/Picture";
import { Empty, Failed, Pending } from "../parts/States";
import { Dot } from "../parts/Tile";
import { dataset, encoded, state } from "../store";
import { filters, setFilters, shownRows } from "./filters";

interface Layout {
  rows: number[];
  x: number[];
  y: number[];
}
type Plot = ReturnType<typeof createScatterplot>;
type Colouring = "both" | "label" | "split";

const SPLITS = ["train", "val", "test"];
const ACCENT = "#4263eb";

/** The row under the pointer in the grid, or -1. */
export const hovered = signal(-1);

export function FeatureMap({ onLasso }: { onLasso: (rows: number[]) => void }) {
  const milestone = useMilestone(encoded.value, dataset().ids.length);
  const layout = useLoad(() => get<Layout>("map"), milestone);
  const [colouring, setColouring] = useState<Colouring>("both");
  return (
    <aside class="map" aria-label="Map">
      {!layout.value ? (
        <Pending of={layout}>Laying out the map…</Pending>
      ) : layout.value.rows.length ? (
        <Points layout={layout.value} colouring={colouring} onLasso={onLasso} />
      ) : (
        <Empty icon={MapIcon} title="No map yet">
          It appears once five different files are encoded.
        </Empty>
      )}
      {dataset().takesLabels && (
        <div class="legend">
          <select
            aria-label="Colour"
            value={colouring}
            onChange={(event) => setColouring(event.currentTarget.value as Colouring)}
          >
            <option value="both">By label or guess</option>
            <option value="label">By label</option>
            <option value="split">By split</option>
          </select>
          {colouring === "split"
            ? SPLITS.map((split, n) => (
                <Entry key={split} filter="split" value={split} text={split} colour={nthColour(n)} />
              ))
            : classes.value.map((name) => (
                <Entry
                  key={name}
                  filter={colouring === "both" && counts.value.unlabelled ? "guess" : "label"}
                  value={`=${name}`}
                  text={name}
                  colour={colourOf(name)}
                />
              ))}
          {colouring !== "both" && counts.value.unlabelled > 0 && (
            <Entry
              filter="label"
              value="unlabelled"
              text={`${number(counts.value.unlabelled)} unlabelled`}
              colour={GREY}
            />
          )}
        </div>
      )}
    </aside>
  );
}

function Entry(props: { filter: "label" | "guess" | "split"; value: string; text: string; colour: string }) {
  const isOn = filters.value[props.filter] === props.value;
  return (
    <button
      type="button"
      aria-pressed={isOn}
      title={props.text}
      onClick={() => setFilters({ [props.filter]: isOn ? "" : props.value })}
    >
      <Dot colour={props.colour} /> <span>{props.text}</span>
    </button>
  );
}

function Points({
  layout,
  colouring,
  onLasso,
}: {
  layout: Layout;
  colouring: Colouring;
  onLasso: (rows: number[]) => void;
}) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [plot, setPlot] = useState<Plot | "unsupported" | null>(null);
  const [mode, setMode] = useState<"lasso" | "panZoom">("lasso");
  const [under, setUnder] = useState(-1);
  const latest = useRef({ layout, onLasso });
  latest.current = { layout, onLasso };
  const drawing = useRef({ turn: Promise.resolve(), layout: null as Layout | null });
  const points = useMemo(() => new Map(layout.rows.map((row, point) => [row, point])), [layout]);
  const live = plot === "unsupported" ? null : plot;

  useLayoutEffect(() => {
    try {
      const made = createPlot(canvas.current as HTMLCanvasElement);
      made.subscribe("select", ({ points: caught }) => {
        made.deselect({ preventEvent: true });
        latest.current.onLasso(caught.map((point) => latest.current.layout.rows[point]));
      });
      made.subscribe("pointOver", (point) => setUnder(latest.current.layout.rows[point]));
      made.subscribe("pointOut", () => setUnder(-1));
      setPlot(made);
      return () => made.destroy();
    } catch {
      setPlot("unsupported");
    }
  }, []);
  useEffect(() => void live?.set({ mouseMode: mode }), [live, mode]);
  useEffect(() => {
    let last = -1;
    return hovered.subscribe((row) => {
      if (row !== last && live?.get("isPointsDrawn")) live.hover(points.get(row) ?? -1, { preventEvent: true });
      last = row;
    });
  }, [live, points]);
  useEffect(() => {
    if (!live) return;
    const { names, labels, guesses } = state();
    const byName = names.map((name) => 1 + (places.value.get(classesIn(name)[0]) ?? -1));
    const colour = (row: number) =>
      colouring === "split"
        ? 1 + SPLITS.indexOf(dataset().splits[row])
        : (byName[labels[row] || (colouring === "both" ? guesses[row] : 0)] ?? 0);
    const shown = new Set(shownRows.value);
    const values = { z: layout.rows.map(colour), w: layout.rows.map((row) => Number(shown.has(row))) };
    const pointColor = [GREY, ...Array.from({ length: Math.max(classes.value.length, 3) }, (_, n) => nthColour(n))];
    const pointSize = Math.min(Math.max(220 / Math.sqrt(layout.rows.length), 1.5), 8);
    let isWanted = true;
    // The library refuses a second draw while one is under way.
    drawing.current.turn = drawing.current.turn.then(async () => {
      if (!isWanted) return;
      const spatialIndex = drawing.current.layout === layout ? live.get("spatialIndex") : undefined;
      void live.set({ pointColor, pointSize });
      const types = { zDataType: "categorical", wDataType: "categorical" } as const;
      await live.draw({ x: layout.x, y: layout.y, ...values }, { ...types, spatialIndex }).catch(() => {});
      drawing.current.layout = layout;
      canvas.current?.setAttribute("data-points", String(layout.rows.length));
    });
    return () => {
      isWanted = false;
    };
  }, [live, layout, colouring, shownRows.value, classes.value]);

  if (plot === "unsupported") return <Failed message="The map needs WebGL. Turn it on in the browser's settings." />;
  return (
    <div class="plot">
      <div class="canvas" onPointerLeave={() => setUnder(-1)}>
        <canvas ref={canvas} />
      </div>
      <div class="plot-tools">
        <button
          type="button"
          class="plain"
          aria-label="Lasso"
          title="Draw around files"
          aria-pressed={mode === "lasso"}
          onClick={() => setMode("lasso")}
        >
          <Lasso />
        </button>
        <button
          type="button"
          class="plain"
          aria-label="Move"
          title="Move the map"
          aria-pressed={mode === "panZoom"}
          onClick={() => setMode("panZoom")}
        >
          <Hand />
        </button>
        <button
          type="button"
          class="plain"
          aria-label="Whole map"
          title="Show the whole map"
          onClick={() => live?.reset()}
        >
          <Maximize />
        </button>
      </div>
      {under >= 0 && (
        <div class={`preview ${layout.y[points.get(under) ?? 0] > 0 ? "below" : "above"}`}>
          <Picture row={under} />
          <Caption row={under} />
        </div>
      )}
    </div>
  );
}

function createPlot(canvas: HTMLCanvasElement): Plot {
  return createScatterplot({
    canvas,
    colorBy: "z",
    opacityBy: "w",
    opacity: [0.09, 0.9],
    cameraDistance: 1.1,
    lassoColor: ACCENT,
    lassoLineWidth: 2,
    pointColorHover: ACCENT,
    pointOutlineWidth: 3,
    backgroundColor: matchMedia("(prefers-color-scheme: dark)").matches ? "#191b21" : "#ffffff",
    deselectOnEscape: false,
  });
}
