"""What a task asks of its data. The scan is handed these rules, and each task's folder has its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from framewake.datasets.listing import Entry, Listing
from framewake.datasets.manifest import Item, Manifest, Split
from framewake.datasets.masks import find_masks_among_classes
from framewake.errors import UnreadableFileError
from framewake.params import DatasetParams, Medium
from framewake.params.dataset import TAGGED

if TYPE_CHECKING:
    from framewake.datasets.tree import Tree

REDRAW = "A drawn split keeps its files; another split.seed draws anew."
CountFrames = Callable[[dict[Path, str]], Iterable[int | UnreadableFileError]]  # each video with its hash


@dataclass(frozen=True)
class Layout:
    about: str
    read: Callable[["Tree"], Listing]
    fits: Callable[["Tree"], bool] | None = None  # for a benchmark's layout, which goes before the general ones
    medium: Medium | None = None  # None: either
    takes_splits: bool = False  # it reads the key `splits` itself


@dataclass(frozen=True)
class Rules:
    dataset: DatasetParams

    has_labels = True
    keeps_unlabelled = False  # files with no label are encoded too; otherwise they are left out
    has_normal_class = False  # the other labels are then types of anomaly, which may have intervals and masks
    splits_by_class = False  # a split of single files, or by group, then does not apply
    needed_splits: ClassVar[tuple[Split, ...]] = ("train", "test")
    find_masks = staticmethod(find_masks_among_classes)

    @property
    def layout(self) -> str | None:
        """The one that the dataset's entry asks for."""
        return self.dataset.layout

    @property
    def has_tags(self) -> bool:
        """Whether a label lists any number of tags, as `datasets/tags.py` spells it."""
        return self.dataset.task in TAGGED

    def layouts(self, lists: Path | None = None) -> dict[str, Layout]:
        """The task's own, besides class folders and tables. `lists` is the path in the key `splits`."""
        return {}

    def recognise(self, tree: "Tree", fitting: list[str], former: str) -> tuple[list[str], list[str]]:
        """The task's layouts that should be used, given those that fit and the last scan's, and notes on that."""
        return fitting, []

    def prepare(self, listing: Listing, workspace: Path) -> None:
        """Complete or tidy the entries before any file is read."""

    def usable(self, entries: list[Entry], listing: Listing) -> list[Entry]:
        """Of the entries whose files can be read, those to split."""
        return entries

    def measure(
        self,
        entries: list[Entry],
        listing: Listing,
        previous: Manifest | None,
        count_frames: CountFrames,
        content_hash: Callable[[Path], str],
    ) -> dict[str, str]:
        """Add what has to be read from the files. Returns the reasons why some cannot be used, by hash."""
        return {}

    def notes(self, items: Sequence[Item]) -> Iterable[str]:
        return ()

    def warnings(self, items: Sequence[Item]) -> Iterable[str]:
        return ()

    def problems(self, manifest: Manifest) -> Iterator[str]:
        """What would fail after encoding, each with its remedy."""
        present = {item.split for item in manifest.items}
        remedy = "Add files, at least two a class." if "test" in self.needed_splits else "Add files to it."
        for split in self.needed_splits:
            if split not in present and (split != "test" or self.dataset.split.test):
                yield f"the {split} split is empty. {remedy} {REDRAW if manifest.drawn else ''}"
