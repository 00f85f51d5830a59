"""What would fail after encoding, found before it."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from framewake.datasets.draw import MIN_CLASSES
from framewake.datasets.listing import counted, examples
from framewake.datasets.manifest import NORMAL, SPLITS, Manifest
from framewake.errors import FramewakeError
from framewake.params import DatasetParams

_REDRAW = "A drawn split keeps its files; another split.seed draws anew."


def check_manifest(name: str, manifest: Manifest, dataset: DatasetParams) -> None:
    """Raise an error that names the first problem, and its remedy."""
    if manifest.awaits_labels:
        return
    checks = {
        "images": _class_problems,
        "videos": _class_problems,
        "anomaly": _anomaly_problems,
        "actions": _action_problems,
    }
    own = checks[manifest.task](manifest, dataset) if manifest.task in checks else ()
    for problem in chain(_general_problems(manifest, dataset), own):
        raise FramewakeError(f"Dataset '{name}': {problem}".rstrip())


def labels_advice(name: str, manifest: Manifest) -> str:
    """What to do next with a dataset that awaits labels."""
    state = "Too few files have a label" if manifest.classes() else "No file has a label"
    example = next(item.id for item in manifest.items if not item.label)
    return (
        f"{state} yet, so the files are encoded and nothing is trained. Label at least two files of each of two "
        f"classes: sort them into a folder for each class, or list them in labels/{name}.csv under the header "
        f"path,label, with paths such as '{example}'. Then use `framewake run`."
    )


def _general_problems(manifest: Manifest, dataset: DatasetParams) -> Iterator[str]:
    if manifest.empty_classes:
        yield (
            f"these classes have no usable file: {examples(manifest.empty_classes)}. "
            "Add files to them, or remove their folders or rows."
        )
    homes = Counter(label for label, _ in {(item.label, item.split) for item in manifest.items})
    if manifest.task == "actions" and (shared := [label for label, count in homes.items() if count > 1]):
        remedy = "use --layout merged-folders" if manifest.layout.endswith("folders") else "give no split"
        yield (
            f"few-shot splits must not share classes, but these are in more than one: {examples(shared)}. "
            f"Keep each class in one split, or {remedy} to have whole classes drawn."
        )
    present = {item.split for item in manifest.items}
    has_classes = manifest.task not in ("anomaly", "none")
    for split in ("train", "test") if has_classes and dataset.split.test else ("train",):
        if split not in present:
            remedy = "Add files, at least two a class." if has_classes else "Add files to it."
            yield f"the {split} split is empty. {remedy} {_REDRAW if manifest.drawn else ''}"


def _class_problems(manifest: Manifest, dataset: DatasetParams) -> Iterator[str]:
    for subset in sorted({item.subset for item in manifest.items}):
        where = f" of '{subset}'" if subset else ""
        members = [item for item in manifest.items if item.subset == subset]
        trained = {item.label for item in members if item.split == "train"}
        if len(trained) < MIN_CLASSES:
            yield f"the train split{where} has {counted(len(trained), 'class')}, and a head needs two. Add a class."
        if dataset.split.test and all(item.split != "test" for item in members):
            yield f"the test split{where} is empty. Add test {manifest.medium}s."
        for split in ("test", "val"):
            if unseen := {item.label for item in members if item.split == split} - trained:
                yield (
                    f"the {split} split{where} has classes that the train split lacks: {examples(unseen)}. "
                    f"Check their spelling, add training {manifest.medium}s of them, or remove them."
                )


def _anomaly_problems(manifest: Manifest, dataset: DatasetParams) -> Iterator[str]:
    for item in manifest.items:
        for start, end in item.intervals:
            if end > item.frames:
                yield (
                    f"the interval {start} to {end} lies outside '{item.id}', which has "
                    f"{counted(item.frames, 'frame')}. Correct it: intervals count frames from 1, both ends included."
                )
    for split in ("train", "test"):
        members = [item for item in manifest.items if item.split == split]
        labels = {item.label for item in members}
        if members and NORMAL not in labels and not any(_has_normal_frames(i.intervals, i.frames) for i in members):
            timed = ", or give intervals (anomaly_start, anomaly_end) in a manifest CSV" * (manifest.medium == "video")
            folders = split == "train" and manifest.layout.endswith("folders")
            yield (
                f"the {split} split has nothing normal: its labels are {examples(labels)}. Label the "
                f"{manifest.medium}s with no anomaly '{NORMAL}', 'good' or 'ok'{timed}."
                + (" If all of them are normal, give --layout normal-only." if folders else "")
                + (" If its folders hold photos, give --medium image." if folders and not dataset.medium else "")
            )


def _has_normal_frames(intervals: tuple[tuple[int, int], ...], frames: int) -> bool:
    """Whether some frame lies outside the intervals of a video that has any."""
    covered = 0
    for start, end in sorted(intervals):
        if start > covered + 1:
            return True
        covered = max(covered, end)
    return 0 < covered < frames


def _action_problems(manifest: Manifest, dataset: DatasetParams) -> Iterator[str]:
    sizes = {split: Counter(item.label for item in manifest.items if item.split == split) for split in SPLITS}
    n_way, shots = dataset.episodes.n_way, max(dataset.episodes.shots)
    if not sizes["test"] and not dataset.split.test:
        yield "few-shot episodes need test classes, and split.test is 0. Raise it."
    if len(sizes["test"]) < n_way:
        yield (
            f"{n_way}-way episodes need {n_way} test classes, but the test split has {len(sizes['test'])}. "
            f"Add classes, or lower tsam.n_way. {_REDRAW if manifest.drawn else ''}"
        )
    if len(sizes["train"]) < MIN_CLASSES:
        yield f"the train split has {counted(len(sizes['train']), 'class')}, and an episode needs two. Add classes."
    capped = any(limit <= shots for limit in dataset.class_limits.values())
    for split, counts in sizes.items():
        if small := sorted(label for label, count in counts.items() if count <= shots):
            others = f" Also too small: {examples(small[1:])}." if small[1:] else ""
            yield (
                f"the {split} class '{small[0]}' has {counted(counts[small[0]], 'clip')}, but a {shots}-shot episode "
                f"needs {shots + 1} of each class.{others} "
                f"{'Raise max_per_class' if capped else 'Add clips, remove the class'}, or lower tsam.shots."
            )
