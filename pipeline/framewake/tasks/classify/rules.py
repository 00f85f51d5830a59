"""What fixed classes ask of their data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from framewake.datasets.draw import MIN_CLASSES
from framewake.datasets.labels import likely_masks, several_labels
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import Item, Manifest
from framewake.datasets.rules import Layout, Rules
from framewake.tasks.classify import benchmarks

_DOMINANT = 0.8  # of the test split
_BENCHMARKS = {
    "cars": Layout("Stanford Cars with its .mat files", benchmarks.read_cars, benchmarks.is_cars),
    "cars-folders": Layout("Stanford Cars in car_data/", benchmarks.read_car_folders, benchmarks.is_car_folders),
    "dogs": Layout("Stanford Dogs in breed folders", benchmarks.read_dogs, benchmarks.is_dogs),
    "dogs-folders": Layout("Stanford Dogs in train/ and test/", benchmarks.read_dog_folders, benchmarks.is_dog_folders),
    "flowers102": Layout("Flowers-102 with its .mat files", benchmarks.read_flowers, benchmarks.is_flowers),
    "flowers102-folders": Layout(
        "Flowers-102 in Kaggle's folders", benchmarks.read_flower_folders, benchmarks.is_flower_folders
    ),
    "soyaging": Layout("SoyAging with a folder for each stage", benchmarks.read_soyaging, benchmarks.is_soyaging),
}


class ClassRules(Rules):
    keeps_unlabelled = True

    def layouts(self, lists: Path | None = None) -> dict[str, Layout]:
        return _BENCHMARKS if self.dataset.has_stills else {}

    def usable(self, entries: list[Entry], listing: Listing) -> list[Entry]:
        """A partial download may hold a class's test images but none to learn it from."""
        trained = {(entry.subset, entry.label) for entry in entries if entry.split == "train"}
        return [entry for entry in entries if (entry.subset, entry.label) in trained or not listing.published]

    def warnings(self, items: Sequence[Item]) -> Iterator[str]:
        labelled = [item for item in items if item.label]
        yield from several_labels({item.label for item in labelled})
        yield from _uneven_test(labelled)
        yield from likely_masks(items) if self.dataset.has_stills else ()

    def problems(self, manifest: Manifest) -> Iterator[str]:
        """Lists of labels make many rare classes, which may be the cause."""
        for problem in chain(super().problems(manifest), self._class_problems(manifest)):
            yield " ".join([problem.rstrip(), *several_labels(set(manifest.classes()))])

    def _class_problems(self, manifest: Manifest) -> Iterator[str]:
        for subset in sorted({item.subset for item in manifest.items}):
            where = f" of '{subset}'" if subset else ""
            members = [item for item in manifest.items if item.subset == subset]
            trained = {item.label for item in members if item.split == "train"}
            if len(trained) < MIN_CLASSES:
                yield f"the train split{where} has {counted(len(trained), 'class')}, and a head needs two. Add a class."
            if self.dataset.split.test and all(item.split != "test" for item in members):
                yield f"the test split{where} is empty. Add test {manifest.medium}s."
            for split in ("test", "val"):
                if unseen := {item.label for item in members if item.split == split} - trained:
                    yield (
                        f"the {split} split{where} has classes that the train split lacks: {examples(unseen)}. "
                        f"Check their spelling, add training {manifest.medium}s of them, or remove them."
                    )


def _uneven_test(items: Sequence[Item]) -> Iterator[str]:
    """Warn where the accuracy will say little about some classes."""
    sizes = Counter(item.label for item in items if item.split == "test")
    if not sizes:
        return
    if untested := {item.label for item in items} - sizes.keys():
        yield f"These classes have no test item, so the accuracy says nothing about them: {examples(untested)}."
    label, size = sizes.most_common(1)[0]
    if size >= _DOMINANT * sizes.total():
        yield (
            f"The class '{label}' has {size:,} of the {sizes.total():,} test items, so always answering it scores "
            f"{100 * size / sizes.total():.1f}%. Add test items of the other classes, or set max_per_class."
        )
