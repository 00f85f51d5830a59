"""What anomaly detection asks of its data."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import NORMAL, Item, Manifest
from framewake.datasets.masks import find_masks, pair_masks
from framewake.datasets.rules import CountFrames, Layout, Rules
from framewake.datasets.tree import Tree
from framewake.tasks.anomaly import layouts
from framewake.tasks.anomaly.annotations import hash_masks, measure_videos, prepare_anomalies
from framewake.tasks.anomaly.msad import is_msad, read_msad
from framewake.tasks.anomaly.normal import shows_normal

_NORMAL_ONLY = "normal-only"


class AnomalyRules(Rules):
    has_normal_class = True
    needed_splits = ("train",)
    find_masks = staticmethod(find_masks)

    def layouts(self, lists: Path | None = None) -> dict[str, Layout]:
        return {
            "msad": Layout("MSAD", partial(read_msad, lists=lists), is_msad, "video", takes_splits=True),
            "mvtec": Layout("a product as in MVTec AD", layouts.read_mvtec, layouts.is_mvtec, "image"),
            "ucsd": Layout("a scene as in UCSD Ped1 and Ped2", layouts.read_ucsd, layouts.is_ucsd, "video"),
            _NORMAL_ONLY: Layout("every item is taken as normal", layouts.read_normal_only),
        }

    def recognise(self, tree: Tree, fitting: list[str], former: str) -> tuple[list[str], list[str]]:
        return fitting or [_NORMAL_ONLY] * layouts.is_normal_only(tree), []

    def prepare(self, listing: Listing, workspace: Path) -> None:
        pair_masks(listing, listing.masks)
        scenarios = self.dataset.scenarios
        path = workspace / Path(scenarios).expanduser() if scenarios else None
        prepare_anomalies(listing, path, stills=self.dataset.has_stills)

    def measure(
        self,
        entries: list[Entry],
        listing: Listing,
        previous: Manifest | None,
        count_frames: CountFrames,
        content_hash: Callable[[Path], str],
    ) -> dict[str, str]:
        failures = {} if self.dataset.has_stills else measure_videos(entries, listing, previous, count_frames)
        hash_masks([entry for entry in entries if entry.hash not in failures], listing, content_hash)
        return failures

    def notes(self, items: Sequence[Item]) -> Iterator[str]:
        stills = self.dataset.has_stills
        abnormal = [item for item in items if item.label != NORMAL]
        untimed = sum(not item.intervals for item in abnormal)
        kind = "pictures" if stills else "videos"
        timing = f", of which {len(abnormal) - untimed:,} with intervals and {untimed:,} with a video-level label only"
        timing = "" if stills or not abnormal else timing
        yield f"{len(items) - len(abnormal):,} normal and {len(abnormal):,} abnormal {kind}{timing}."
        if masked := sum(bool(item.mask) for item in abnormal):
            yield f"{masked:,} of the abnormal {kind} have masks."
        if all(item.split != "test" for item in abnormal):
            yield "No anomaly is in a test split, so there will be a model but no AUC."
        if scenarios := {item.scenario for item in items} - {""}:
            lacking = sum(not item.scenario for item in items)
            advice = f" {kind.title()} with none: {lacking:,}; the key `scenarios` takes a mapping." if lacking else ""
            yield f"{counted(len(scenarios), 'scenario')}.{advice}"

    def problems(self, manifest: Manifest) -> Iterator[str]:
        yield from super().problems(manifest)
        for item in manifest.items:
            for start, end in item.intervals:
                if end > item.frames:
                    yield (
                        f"the interval {start} to {end} lies outside '{item.id}', which has "
                        f"{counted(item.frames, 'frame')}. Correct it: "
                        "intervals count frames from 1, both ends included."
                    )
        for split in ("train", "test"):
            members = [item for item in manifest.items if item.split == split]
            if members and not any(map(shows_normal, members)):
                yield _nothing_normal(manifest, split, {item.label for item in members})


def _nothing_normal(manifest: Manifest, split: str, labels: set[str]) -> str:
    are_videos = manifest.medium == "video"
    timed = ", or give intervals (anomaly_start, anomaly_end) in a manifest CSV" if are_videos else ""
    problem = (
        f"the {split} split has nothing normal: its labels are {examples(labels)}. Label the "
        f"{manifest.medium}s with no anomaly '{NORMAL}', 'good' or 'ok'{timed}."
    )
    if split == "train" and manifest.layout.endswith("folders"):
        problem += " If all of them are normal, give --layout normal-only."
        problem += " If its folders hold photos, give --medium image." if are_videos else ""
    return problem
