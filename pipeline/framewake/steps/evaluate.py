"""`framewake evaluate`: a trained run's scores on other labelled files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from framewake.api.new_files import support_clips
from framewake.api.predictor import Predictor
from framewake.api.trained import Trained
from framewake.console import say, warn
from framewake.datasets import Item
from framewake.datasets.layouts.choose import read_listing
from framewake.datasets.listing import Listing, counted, examples
from framewake.datasets.names import loose
from framewake.datasets.scan import as_items, hashed_entries
from framewake.errors import FramewakeError
from framewake.files import HashCache
from framewake.methods.registry import dataset_params
from framewake.report.text import write_csv
from framewake.steps.split import found_groups
from framewake.store import Batch
from framewake.store.runs import Score
from framewake.tasks import rules_of
from framewake.tasks.answers import NewFile, Options, Row
from framewake.tasks.verdicts import Answered, Verdicts

_CORNER = "label \\ predicted"


def evaluate(trained: Trained, source: Path, options: Options, output: Path) -> tuple[list[Score], dict[str, str]]:
    """The scores, and the reason for each file that could not be read. Two CSV files are written into `output`."""
    predictor = Predictor(trained)
    answerer, hashes = predictor.answerer(options), HashCache()
    listing = _labelled(source, predictor, answerer.classes)
    entries, failed = hashed_entries(listing, hashes, stills=predictor.medium == "image")
    support = support_clips(options.support) if options.support else ()
    items = _unseen(as_items(entries), {*trained.learned_from(), *(hashes(clip) for clip in support if clip.is_file())})

    seen: dict[int, list[Batch]] = {}

    def answer(file: NewFile) -> list[Row]:
        return answerer.answer(replace(file, pieces=_noting(file.pieces, seen.setdefault(file.place, []))))

    answered, vectors = [], []
    predictions = predictor.run([listing.root / item.id for item in items], replace(answerer, answer=answer))
    for place, (prediction, item) in enumerate(zip(predictions, items, strict=True)):
        pieces = seen.pop(place, [])
        if prediction.error:
            failed[item.id] = prediction.error
        else:
            answered.append(Answered(item, prediction.rows, np.concatenate([piece["frame"] for piece in pieces])))
            vectors.append(np.sum([piece["sum"] for piece in pieces], axis=0))
    if not answered:
        name, reason = min(failed.items())
        raise FramewakeError(f"No labelled file in {source} can be read, such as {name}: {reason}.")

    groups = found_groups([each.item for each in answered], np.stack(vectors))
    answered = [
        replace(each, item=replace(each.item, group=groups.get(each.item.id, each.item.group))) for each in answered
    ]
    verdicts = predictor.verdicts(answered, answerer, options)
    _write(verdicts, output)
    return [score for score in verdicts.scores if not score.part], failed


def _labelled(source: Path, predictor: Predictor, classes: Sequence[str]) -> Listing:
    """Every labelled file, of any split. `classes` is empty for a model of anomalies, which takes any label."""
    task = f"{predictor.medium}s" if classes else predictor.task  # actions are read as clips of fixed classes
    rules = rules_of(dataset_params(task=task, medium=predictor.medium))
    _, listing = read_listing(rules, source.absolute(), Path.cwd(), "", find_files=True)
    rules.prepare(listing, Path.cwd())
    if classes:
        _match_labels(listing, classes, source)
    for entry in listing.entries:
        entry.split, entry.subset = "test", ""
    for note in listing.notes:
        say(note)
    for warning in listing.warnings:
        warn(warning)
    return listing


def _match_labels(listing: Listing, classes: Sequence[str], source: Path) -> None:
    """A label may differ from its class in case and punctuation."""
    uses = Counter(map(loose, classes))
    spelled = {loose(name): name for name in classes if uses[loose(name)] == 1 and loose(name)}
    is_one_class = not any(entry.label for entry in listing.entries)  # a layout takes a lone folder for a wrapper
    for entry in listing.entries:
        label = (listing.root / entry.id).parent.name if is_one_class else entry.label
        entry.label = label if label in classes else spelled.get(loose(label), entry.label)
    if unlabelled := sum(not entry.label for entry in listing.entries):
        listing.notes.append(f"Left out {counted(unlabelled, 'file')} with no label.")
    listing.entries = [entry for entry in listing.entries if entry.label]
    labels = {entry.label for entry in listing.entries}
    if labels.isdisjoint(classes):
        raise FramewakeError(
            f"No file in {source} has one of the model's labels, which are {examples(classes)}. "
            + (f"It has {examples(labels)}. " if labels else "")
            + "Put the files in a folder for each class, or give a CSV with the columns path and label."
        )
    if others := labels.difference(classes):
        listing.warnings.append(f"The model lacks these classes, so their files count as mistakes: {examples(others)}.")


def _unseen(items: Sequence[Item], learned: set[str]) -> Sequence[Item]:
    new = [item for item in items if item.hash not in learned]
    if not new:
        warn("The model has learned from all of these files, so the scores say nothing about new ones.")
    elif len(new) < len(items):
        warn(f"Left out {counted(len(items) - len(new), 'file')} that the model has learned from.")
    return new or items


def _noting(pieces: Iterator[Batch], notes: list[Batch]) -> Iterator[Batch]:
    """Pass the pieces on. Their frame numbers are noted, and the sum of their features, which finds related files."""
    for piece in pieces:
        features = piece["features"].reshape(-1, piece["features"].shape[-1])
        notes.append({"frame": piece.get("frame", np.zeros(1, np.int64)), "sum": features.sum(axis=0)})
        yield piece


def _write(verdicts: Verdicts, output: Path) -> None:
    counts = Counter((file["label"], file["predicted"]) for file in verdicts.files)
    labels = sorted({label for label, _ in counts})
    rows = ({_CORNER: label} | {answer: counts[label, answer] for answer in verdicts.classes} for label in labels)
    write_csv(output / "confusion.csv", [_CORNER, *verdicts.classes], rows)
    write_csv(output / "mistakes.csv", list(verdicts.files[0]), verdicts.mistakes)
    say(f"Wrote confusion.csv and mistakes.csv, which has {counted(len(verdicts.mistakes), 'file')}, to {output}")
