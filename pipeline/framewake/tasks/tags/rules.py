"""What tags ask of their data."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from framewake.datasets.labels import likely_lists, likely_masks
from framewake.datasets.listing import Entry, Listing, examples
from framewake.datasets.manifest import Item, Manifest
from framewake.datasets.names import folders_of, loose
from framewake.datasets.rules import Rules
from framewake.datasets.tags import NO_TAG, tag_label, tags_in

_NOTHING = {"", "none", "notag", "notags", "na", "nan", "null"}  # as `loose` spells them
_HOW_TO_LIST = "Put ; or | between a file's tags."


class TagRules(Rules):
    keeps_unlabelled = True

    def prepare(self, listing: Listing, workspace: Path) -> None:
        for entry in listing.entries:  # a folder's name may list tags too
            entry.label = tag_label([entry.label])

    def usable(self, entries: list[Entry], listing: Listing) -> list[Entry]:
        """A photo that was copied into several tags' folders has all of those tags."""
        copies = defaultdict(list)
        for entry in entries:
            if entry.label and loose(entry.label) in map(loose, folders_of(entry.id)):
                copies[entry.hash].append(entry)
        for same in copies.values():
            label = tag_label(entry.label for entry in same)
            for entry in same:
                entry.label = label
        return entries

    def warnings(self, items: Sequence[Item]) -> Iterator[str]:
        trained, tested = (_tags(items, split).keys() for split in ("train", "test"))
        tags = {tag for item in items for tag in tags_in(item.label)}
        if nothing := {tag for tag in tags if loose(tag) in _NOTHING and tag.isascii()}:
            yield f"These count as tags: {examples(nothing)}. Write {NO_TAG} for no tag, and nothing for unlabelled."
        if lists := {tag for tag in likely_lists(tags) if "," in tag}:
            yield f"These tags look like lists of tags: {examples(lists)}. {_HOW_TO_LIST}"
        if trained and (unknown := tags - trained):
            yield f"These tags have no training file, so they are neither learned nor scored: {examples(unknown)}."
        if tested and (untested := trained - tested):
            yield f"These tags have no file in the test split: {examples(untested)}."
        yield from likely_masks(items)

    def problems(self, manifest: Manifest) -> Iterator[str]:
        yield from super().problems(manifest)
        tags = set(manifest.classes())
        if all(len(tags_in(item.label)) < 2 for item in manifest.items) and (lists := likely_lists(tags)):
            yield (
                f"no file has two tags, and these look like lists: {examples(lists)}. {_HOW_TO_LIST} "
                "If each is one tag, write _ for its spaces and commas."
            )
        trained, count = _tags(manifest.items, "train"), sum(item.split == "train" for item in manifest.items)
        if all(size == count for size in trained.values()):
            yield f"all training files have the same tags. Add files with other tags, or with {NO_TAG}."


def _tags(items: Sequence[Item], split: str) -> Counter[str]:
    return Counter(tag for item in items if item.split == split for tag in tags_in(item.label))
