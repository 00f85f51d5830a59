"""`framewake evaluate`: a trained run's scores on other labelled files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from framewake.api.predictor import Predictor
from framewake.api.trained import Trained
from framewake.console import say, warn
from framewake.datasets import Item
from framewake.datasets.layouts.choose import read_listing
from framewake.datasets.listing import Listing, counted, examples
from framewake.datasets.names import loose
from framewake.datasets.rules import Rules
from framewake.datasets.scan import as_items, hashed_entries
from framewake.datasets.tags import NO_TAG, classes_in, tag_label, tags_in
from framewake.errors import FramewakeError
from framewake.files import HashCache
from framewake.methods.registry import dataset_params
from framewake.params.dataset import TAGGED
from framewake.report.text import write_csv
from framewake.runtime.new_files import support_clips
from framewake.steps.split import found_groups
from framewake.store import Batch
from framewake.store.runs import Score
from framewake.tasks import rules_of
from framewake.tasks.answers import Answered, NewFile, Options, Row, Verdicts

_CORNER = "label \\ predicted"


def evaluate(trained: Trained, source: Path, options: Options, output: Path) -> tuple[list[Score], dict[str, str]]:
    """The scores, and the reason for each file that could not be read. Two CSV files are written into `output`."""
    predictor = Predictor(trained, reads_stores=True)
    answerer, hashes = predictor.scorer(options), HashCache()
    # Actions are read as clips of fixed classes.
    task = f"{predictor.medium}s" if answerer.classes and predictor.task not in TAGGED else predictor.task
    rules = rules_of(dataset_params(task=task, medium=predictor.medium))
    listing = _labelled(source, rules, answerer.classes)
    entries, failed = hashed_entries(listing, hashes, stills=predictor.medium == "image")
    support = support_clips(options.support) if options.support else ()
    learned = {*trained.learned_from(), *(hashes(clip) for clip in support if clip.is_file())}
    items = _unseen(as_items(rules.usable(entries, listing)), learned)

    seen: dict[int, list[Batch]] = {}

    def answer(file: NewFile) -> list[Row]:
        seen[file.place] = []
        return answerer.answer(replace(file, pieces=_noting(file.pieces, seen[file.place])))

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

    groups = found_groups([each.item for each in answered], np.stack(vectors), has_tags=rules.has_tags)
    answered = [
        replace(each, item=replace(each.item, group=groups.get(each.item.id, each.item.group))) for each in answered
    ]
    verdicts = predictor.verdicts(answered, answerer, options)
    _write(verdicts, output)
    return [score for score in verdicts.scores if not score.part], failed


def _labelled(source: Path, rules: Rules, classes: Sequence[str]) -> Listing:
    """Every labelled file, of any split. `classes` is empty for a model of anomalies, which takes any label."""
    _, listing = read_listing(rules, source.absolute(), Path.cwd(), "", find_files=True)
    rules.prepare(listing, Path.cwd())
    if classes:
        _match_labels(listing, classes, source, rules)
    listing.published = False  # so that no file is left out for lack of training files
    for entry in listing.entries:
        entry.split, entry.subset = "test", ""
    for note in listing.notes:
        say(note)
    for warning in listing.warnings:
        warn(warning)
    return listing


def _match_labels(listing: Listing, classes: Sequence[str], source: Path, rules: Rules) -> None:
    """A label may differ from its class in case and punctuation."""
    uses = Counter(map(loose, classes))
    spelled = {loose(name): name for name in classes if uses[loose(name)] == 1 and loose(name)}
    is_one_class = not any(entry.label for entry in listing.entries)  # a layout takes a lone folder for a wrapper
    for entry in listing.entries:
        label = (listing.root / entry.id).parent.name if is_one_class else entry.label
        if rules.has_tags and entry.label:
            entry.label = tag_label([NO_TAG, *(spelled.get(loose(tag), tag) for tag in tags_in(label))])
        else:
            entry.label = label if label in classes else spelled.get(loose(label), entry.label)
    if unlabelled := sum(not entry.label for entry in listing.entries):
        listing.notes.append(f"Left out {counted(unlabelled, 'file')} with no label.")
    listing.entries = [entry for entry in listing.entries if entry.label]
    labels = {name for entry in listing.entries for name in classes_in(rules.dataset.task, entry.label)}
    if labels.isdisjoint(classes):
        raise FramewakeError(
            f"No file in {source} has one of the model's labels, which are {examples(classes)}. "
            + (f"It has {examples(labels)}. " if labels else "")
            + "Put the files in a folder for each class, or give a CSV with the columns path and label."
        )
    if others := labels.difference(classes):
        result = "tags, so they are not scored" if rules.has_tags else "classes, so their files count as mistakes"
        listing.warnings.append(f"The model lacks these {result}: {examples(others)}.")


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
    if verdicts.by_tag:
        write_csv(output / (table := "tags.csv"), list(verdicts.by_tag[0]), verdicts.by_tag)
    else:
        counts = Counter((file["label"], file["predicted"]) for file in verdicts.files)
        labels = sorted({label for label, _ in counts})
        rows = ({_CORNER: label} | {answer: counts[label, answer] for answer in verdicts.classes} for label in labels)
        write_csv(output / (table := "confusion.csv"), [_CORNER, *verdicts.classes], rows)
    write_csv(output / "mistakes.csv", list(verdicts.files[0]), verdicts.mistakes)
    say(f"Wrote {table} and mistakes.csv, which has {counted(len(verdicts.mistakes), 'file')}, to {output}")
