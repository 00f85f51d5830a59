"""From a dataset's entry in params.yaml to its manifest."""

import hashlib
import os
import stat
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path

from framewake.console import progress, warn
from framewake.datasets.collector import collector_paused
from framewake.datasets.draw import draw_splits, drawn_splits
from framewake.datasets.filenames import frame_files
from framewake.datasets.findings import describe, duplicates_of, is_official, moved_items, warnings_about
from framewake.datasets.layouts.choose import MANIFEST, read_listing
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import UNLABELLED, Item, Manifest, Split
from framewake.datasets.medium import check_listed_medium
from framewake.datasets.names import printable
from framewake.datasets.own_labels import apply_own_labels
from framewake.datasets.rules import CountFrames, Rules
from framewake.datasets.tags import classes_in
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import HASH_LENGTH, HashCache, hash_value
from framewake.params.dataset import Medium

_EMPTY_FILE = hashlib.sha256().hexdigest()[:HASH_LENGTH]
_SHARED_FIELDS = {each.name for each in fields(Item)} & {each.name for each in fields(Entry)}


@collector_paused()
def scan(
    rules: Rules,
    source: Path,
    workspace: Path,
    *,
    previous: Manifest | None,
    hashes: HashCache,
    count_frames: CountFrames,
    labels: Path | None = None,
) -> Manifest:
    """List, hash and split the folder or CSV at `source`. An item's file is `workspace / manifest.root / item.id`.

    `previous` is the last scan's manifest, which holds the draws and the frame counts. `labels` is the file that
    overrides the labels.
    """
    dataset, workspace = rules.dataset, workspace.absolute()
    stills = dataset.has_stills
    medium: Medium = "image" if stills else "video"
    if previous and (previous.task, previous.medium) != (dataset.task, medium):
        previous = None  # it drew other items, or by other rules
    former = previous.layout if previous else ""
    layout, listing = read_listing(rules, workspace / source, workspace, former, find_files=True, labels=labels)
    if layout == MANIFEST:
        check_listed_medium(listing, dataset)
    rules.prepare(listing, workspace)
    classes = listing.empty_folders | {name for e in listing.entries for name in classes_in(dataset.task, e.label)}

    entries, skipped = hashed_entries(listing, hashes, stills=stills)
    given = Counter(entry.split for entry in entries)
    entries = rules.usable(entries, listing)
    for entry in entries:
        if dataset.split.train_on_val and entry.split == "val":
            entry.split = "train"
    drawn, draw_notes = assign_splits(entries, rules, previous)
    kept = capped(entries, dataset.class_limits)
    if left_out := len(entries) - len(kept):
        draw_notes.append(f"max_per_class is {dataset.max_per_class}, which leaves out {counted(left_out, 'item')}.")
    undecodable = rules.measure(
        kept, listing, previous, count_frames, lambda path: content_hash(os.fspath(path), hashes, folders=True)
    )
    skipped |= {entry.id: undecodable[entry.hash] for entry in kept if entry.hash in undecodable}
    kept = [entry for entry in kept if entry.hash not in undecodable]
    _refuse_mostly_skipped(listing, skipped)

    items = as_items(kept)
    duplicates = duplicates_of(items)
    if previous and (moved := moved_items(items, previous)):
        # Said and not saved: the next scan of the same files must give the same manifest.
        warn(
            f"{source}: items are in another split than at the last scan, so results do not compare: {examples(moved)}."
        )
    empty_classes = tuple(sorted(classes - {name for item in items for name in classes_in(dataset.task, item.label)}))
    # A partial download may lack whole classes, and a type of anomaly is not a class that a head learns.
    if empty_classes and (listing.benchmark or rules.has_normal_class or rules.has_tags):
        listing.warnings.append(f"Classes with no usable file to train on are left out: {examples(empty_classes)}.")
        empty_classes = ()
    return Manifest(
        task=dataset.task,
        root=_portable(listing.root, workspace),
        items=items,
        layout=layout,
        benchmark=listing.benchmark,
        official=is_official(listing, given) and len(items) == len(entries),
        notes=(*describe(listing, given, items, rules), *draw_notes),
        warnings=(*listing.warnings, *warnings_about(items, duplicates, skipped, rules)),
        skipped=skipped,
        duplicates=duplicates,
        drawn=drawn,
        empty_classes=empty_classes,
        undecodable=undecodable,
        former_labels=listing.former_labels,
        medium=medium,
        picked=listing.picked,
    )


def assign_splits(entries: list[Entry], rules: Rules, previous: Manifest | None) -> tuple[dict[str, Split], list[str]]:
    """`draw_splits` for the entries that have a label."""
    for entry in entries:
        entry.split = entry.split if entry.label or not rules.has_labels else UNLABELLED
    return draw_splits([entry for entry in entries if entry.split != UNLABELLED], rules, previous)


def as_items(entries: list[Entry]) -> tuple[Item, ...]:
    return tuple(
        Item(**{name: getattr(entry, name) for name in _SHARED_FIELDS}) for entry in sorted(entries, key=lambda e: e.id)
    )


def relabelled(manifest: Manifest, rules: Rules, labels: Path) -> Manifest:
    """A saved manifest under the current `labels` file, for a dataset whose media cannot be scanned."""
    if not (labels.exists() or manifest.former_labels):
        return manifest
    entries = [Entry(**{name: getattr(item, name) for name in _SHARED_FIELDS}) for item in manifest.items]
    ours = drawn_splits(manifest, rules.dataset)
    for entry in entries:
        if entry.split in ours:
            entry.split = "train"  # as the data gave it; the draw remembers the rest
        entry.label = manifest.former_labels.get(entry.id, entry.label)
        entry.split = None if entry.split == UNLABELLED or manifest.awaits_labels else entry.split
    listing = Listing(Path(), entries, notes=list(manifest.notes[:1]))
    apply_own_labels(listing, labels, has_tags=rules.has_tags)
    manifest = replace(manifest, picked=listing.picked)
    if [(entry.id, entry.label) for entry in listing.entries] == [(item.id, item.label) for item in manifest.items]:
        return manifest
    drawn, _ = assign_splits(listing.entries, rules, manifest)
    items = as_items(listing.entries)
    notes = tuple(describe(listing, Counter(), items, rules))
    duplicates = duplicates_of(items)
    warnings = (*listing.warnings, *warnings_about(items, duplicates, manifest.skipped, rules))
    manifest = replace(manifest, items=items, notes=notes, warnings=warnings, duplicates=duplicates)
    return replace(manifest, drawn=drawn, official=False, former_labels=listing.former_labels)


def hashed_entries(listing: Listing, hashes: HashCache, *, stills: bool) -> tuple[list[Entry], dict[str, str]]:
    """The entries that have content, now with its hash, and the reasons why the others have none."""
    entries, skipped, root = [], {}, os.fspath(listing.root)
    if sys.getfilesystemencoding() != "utf-8" and not all(entry.id.isascii() for entry in listing.entries):
        raise FramewakeError("Some file names are not ASCII, but this locale is not UTF-8. Set PYTHONUTF8=1.")
    with progress("Hashing", len(listing.entries), "items") as advance:
        for entry in listing.entries:
            path = os.path.join(root, entry.id)
            try:
                # Such a name could not be written to the tables and predictions, which are UTF-8.
                if printable(entry.id) != entry.id:
                    raise UnreadableFileError(path, "its name is not UTF-8; rename it")
                entry.hash = content_hash(path, hashes, folders=not stills)
                entries.append(entry)
            except UnreadableFileError as error:
                skipped[printable(entry.id)] = error.reason
            except (FileNotFoundError, NotADirectoryError):
                skipped[entry.id] = "it has a broken link" if os.path.lexists(path) else "it does not exist"
            except OSError as error:
                skipped[entry.id] = str(error.strerror).lower()
            advance(1)
    _refuse_mostly_skipped(listing, skipped)
    return entries, skipped


def content_hash(path: str, hashes: HashCache, *, folders: bool) -> str:
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode) and folders:
        files = frame_files(Path(path))
        try:
            frames = [content_hash(os.fspath(frame), hashes, folders=False) for frame in files]
        except UnreadableFileError as error:
            frame = printable(os.path.basename(str(error.path)))
            raise UnreadableFileError(path, f"frame {frame}: {error.reason}") from error
        if not frames:
            raise UnreadableFileError(path, "it is a folder with no frames")
        return hash_value(frames)
    if not stat.S_ISREG(mode):  # reading a pipe would never end
        raise UnreadableFileError(path, "it is not a file")
    if (content := hashes(path)) == _EMPTY_FILE:
        raise UnreadableFileError(path, "it is empty")
    return content


def _refuse_mostly_skipped(listing: Listing, skipped: dict[str, str]) -> None:
    """If most files fail, the cause is a wrong path or an incomplete download, and not their content."""
    if 2 * len(skipped) > len(listing.entries):
        reason = Counter(skipped.values()).most_common(1)[0][0]
        example = min(name for name in skipped if skipped[name] == reason)
        raise FramewakeError(
            f"{len(skipped):,} of the dataset's {counted(len(listing.entries), 'file')} cannot be used, such as "
            f"{listing.root / example}: {reason}. Check that the download is complete, and that a manifest's paths "
            "are absolute on this machine or start at the manifest's own folder."
        )


def capped(entries: list[Entry], limits: Mapping[Split, int]) -> list[Entry]:
    """The entries with the lowest hashes in each class and split: a choice that depends on content alone."""
    if not limits:
        return entries
    classes = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.hash, entry.id)):
        classes[entry.subset, entry.label, entry.split].append(entry)
    return [entry for (_, _, split), members in classes.items() for entry in members[: limits.get(split or "train")]]


def _portable(root: Path, workspace: Path) -> str:
    """Relative inside the workspace, so that a clone finds its own copy. A link there to data elsewhere is inside."""
    written = Path(os.path.abspath(root))
    if written.resolve() != root.resolve():  # `..` after a link
        written = root.resolve()
    for path, home in ((written, workspace), (root.resolve(), workspace.resolve())):
        if path.is_relative_to(home):
            return path.relative_to(home).as_posix()
    return written.as_posix()
