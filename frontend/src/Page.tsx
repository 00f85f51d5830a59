/** The frame around the five views. */

import { Flag, Keyboard, LayoutGrid, ListChecks, ScanSearch, Tag, Undo2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { counts } from "./classes";
import { history, undo } from "./edits";
import { counted } from "./format";
import { useKeys } from "./hooks";
import { Activity, Banners, jobError, Notice } from "./parts/Messages";
import { Shortcuts } from "./parts/Shortcuts";
import { Failed, Loading } from "./parts/States";
import { go, route } from "./route";
import { files, job, listing, offline, status } from "./store";
import { Browse } from "./views/Browse";
import { Finish } from "./views/Finish";
import { Inspect } from "./views/Inspect";
import { Label } from "./views/Label";
import { Review } from "./views/Review";

const VIEWS = [
  { name: "label", title: "Label", Icon: Tag, View: Label },
  { name: "browse", title: "Browse", Icon: LayoutGrid, View: Browse },
  { name: "review", title: "Review", Icon: ListChecks, View: Review },
  { name: "inspect", title: "Inspect", Icon: ScanSearch, View: Inspect },
  { name: "finish", title: "Finish", Icon: Flag, View: Finish },
];

export function Page() {
  const [showsKeys, setShowsKeys] = useState(false);
  const about = files.value;
  const open = VIEWS.find(({ name }) => name === route.value[0]);
  useKeys({
    ...Object.fromEntries(VIEWS.map(({ name, title }) => [title[0], () => go(name)])),
    "?": () => setShowsKeys(true),
    z: undo,
    "Mod+z": undo,
  });
  useEffect(() => {
    if (!about) return;
    document.title = `${about.name} · framewake`;
    if (!open) location.replace(about.takesLabels && counts.value.unlabelled ? "#label" : "#browse");
  }, [about, open]);

  const last = history.value.at(-1);
  return (
    <>
      <header class="top">
        <div class="brand">
          <img src="static/icon.svg" alt="" />
          <h1 title={about?.name}>{about?.name ?? "framewake"}</h1>
          {about && (
            <span class="muted">
              {counted(about.ids.length, about.isVideo ? "video" : "picture")}
              {!about.hasMedia && ", not on this machine"}
            </span>
          )}
        </div>
        <nav aria-label="Views">
          {VIEWS.map(({ name, title, Icon }) => (
            <a key={name} href={`#${name}`} aria-current={open?.name === name ? "page" : undefined}>
              <Icon /> {title}
            </a>
          ))}
        </nav>
        <div class="tools">
          <Activity />
          <button
            type="button"
            class="plain"
            aria-label="Undo"
            title={`Undo (Z) ${last?.what ?? ""}`}
            disabled={!last}
            onClick={undo}
          >
            <Undo2 />
          </button>
          <button type="button" class="plain" aria-label="Keys" title="Keys (?)" onClick={() => setShowsKeys(true)}>
            <Keyboard />
          </button>
        </div>
      </header>
      {about && <Banners />}
      <main>{about ? open && <open.View key={listing.value} /> : <Starting />}</main>
      <Notice />
      {showsKeys && <Shortcuts onClose={() => setShowsKeys(false)} />}
    </>
  );
}

function Starting() {
  const error = offline.value || (job.value?.state === "failed" && jobError(job.value));
  if (error) return <Failed title="The dataset cannot be opened" message={error} />;
  if (job.value?.state === "done" && status.value?.problem) return <Failed message={status.value.problem} />;
  return <Loading>{status.value?.job?.log.at(-1) ?? "Looking through the files…"}</Loading>;
}
