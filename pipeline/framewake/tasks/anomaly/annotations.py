"""What the items of an anomaly dataset need besides a hash: scenarios, tidy intervals, lengths and masks that fit."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from framewake.console import progress
from framewake.datasets.filenames import frame_files
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import NORMAL, Manifest
from framewake.datasets.names import composed, is_normal_word, loose, printable, video_stem
from framewake.datasets.rules import CountFrames
from framewake.datasets.sheets import read_sheet
from framewake.errors import FramewakeError, UnreadableFileError


def prepare_anomalies(listing: Listing, scenarios: Path | None, *, stills: bool) -> None:
    """Give `normal` one spelling, put intervals in order, and fill in scenarios from the user's mapping."""
    names = {entry.label for entry in listing.entries}
    normal = {name for name in names if name.lower() == NORMAL}
    if not normal:
        normal = set(filter(is_normal_word, names)) - {entry.label for entry in listing.entries if entry.intervals}
        listing.notes += [f"The label '{name}' is taken as normal." for name in sorted(normal)]
    for entry in listing.entries:
        entry.label = NORMAL if entry.label in normal else entry.label
        entry.intervals = tuple(sorted(set(entry.intervals)))
        if stills:  # a video of one frame, whose label is exact
            entry.frames = 1
            entry.intervals = entry.intervals or (() if entry.label == NORMAL else ((1, 1),))
    labels = {entry.label for entry in listing.entries} - {NORMAL}
    if near := [label for label in labels if _is_nearly_normal(label)]:
        listing.warnings.append(f"Only the label '{NORMAL}' is normal, so these count as anomalies: {examples(near)}.")
    if scenarios:
        _add_scenarios(listing.entries, scenarios)


def _is_nearly_normal(label: str) -> bool:
    return is_normal_word(label) or loose(unicodedata.normalize("NFKC", label)).startswith(NORMAL)


def _add_scenarios(entries: list[Entry], path: Path) -> None:
    """A row names a video by its path, or by its stem where no other row has that stem."""
    rows = read_sheet(path, ("name", "scenario"))
    by_path = {composed(row["name"].replace("\\", "/")): composed(row["scenario"]) for row in rows}
    uses = Counter(map(_name, by_path))
    by_name = {_name(written): scenario for written, scenario in by_path.items() if uses[_name(written)] == 1}
    found = [by_path.get(composed(entry.id)) or by_name.get(_name(entry.id), "") for entry in entries]
    if not any(found):
        raise FramewakeError(f"{path} names none of the dataset's videos. Put each one's file name in the column name.")
    for entry, scenario in zip(entries, found, strict=True):
        entry.scenario = entry.scenario or scenario


def _name(path: str) -> str:
    return video_stem(path).removesuffix("_blur")  # MSAD's blurred release


def measure_videos(
    entries: list[Entry], listing: Listing, previous: Manifest | None, count_frames: CountFrames
) -> dict[str, str]:
    """Set each video's length, decoding only content that the last scan did not. Returns the failures by hash."""
    lengths = {item.hash: item.frames for item in previous.items} if previous else {}
    # A decoder that ran out of time may do better on a quieter machine, or once the setting in its reason is raised.
    former = previous.undecodable if previous else {}
    failures = {content: reason for content, reason in former.items() if "decode_timeout" not in reason}
    known = lengths.keys() | failures.keys()
    if new := {entry.hash: listing.root / entry.id for entry in entries if entry.hash not in known}:
        with progress("Counting frames", len(new), "videos") as advance:
            for content, result in zip(
                new, count_frames({path: content for content, path in new.items()}), strict=True
            ):
                if isinstance(result, UnreadableFileError):
                    failures[content] = result.reason
                else:
                    lengths[content] = result
                advance(1)
    shortened = []
    for entry in entries:
        claimed, entry.frames = entry.frames, lengths.get(entry.hash, 0)
        # An annotation that took its length from a header may run on to a last frame that does not decode.
        cut = tuple(
            (start, entry.frames if start <= entry.frames < end <= claimed else end) for start, end in entry.intervals
        )
        if cut != entry.intervals:
            entry.intervals = cut
            shortened.append(entry.id)
    if shortened:
        listing.warnings.append(
            f"These videos are shorter than their annotation says, so intervals end with them: {examples(shortened)}."
        )
    return {entry.hash: failures[entry.hash] for entry in entries if entry.hash in failures}


def hash_masks(entries: list[Entry], listing: Listing, content_hash: Callable[[Path], str]) -> None:
    """Hash each mask. One that cannot be used costs its item the mask, and nothing else."""
    problems = []
    for entry in entries:
        if not entry.mask:
            continue
        path = listing.root / entry.mask
        try:
            if path.is_dir() and (count := len(frame_files(path))) != entry.frames:
                raise UnreadableFileError(path, f"it has {counted(count, 'mask')} for {counted(entry.frames, 'frame')}")
            entry.mask_hash = content_hash(path)
        except (UnreadableFileError, OSError) as error:
            reason = error.reason if isinstance(error, UnreadableFileError) else str(error.strerror).lower()
            problems.append(f"{printable(entry.mask)}: {reason}")
            entry.mask = ""
    if problems:
        listing.warnings.append(f"Left out {counted(len(problems), 'mask')}: {examples(problems)}.")
