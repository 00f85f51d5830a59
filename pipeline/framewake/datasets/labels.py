"""Warnings about labels that are likely not what the user meant."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from framewake.datasets.listing import counted, examples
from framewake.datasets.manifest import Item
from framewake.datasets.masks import masks_beside
from framewake.datasets.tags import USE_TAGS, tags_in

_LIST_MARKS = re.compile(r"[|;,]")
_WORD_MARKS = re.compile(r"[\s|;,+&/\[\]{}'\"]+")


def near_twins(labels: set[str]) -> Iterator[str]:
    """Warn of labels that look like one label, typed in two ways."""
    alike = defaultdict(list)
    for label in sorted(labels):
        alike[re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", label).casefold()).strip(". ")].append(label)
    if twins := [" / ".join(same) for same in alike.values() if len(same) > 1]:
        yield f"These labels differ only in case, spacing or a full stop, and are different classes: {examples(twins)}."


def several_labels(labels: set[str]) -> Iterator[str]:
    """Warn of classes that seem to be lists of labels."""
    if lists := likely_lists(labels) | {label for label in labels if len(tags_in(label)) != 1 and label}:
        yield (
            f"Some files seem to have several labels: {examples(lists)}. Each combination counts as a class. {USE_TAGS}"
        )


def likely_lists(labels: set[str]) -> set[str]:
    """Those that seem to list other labels, as `rust scab` does beside `rust` and `scab`."""
    words = {label: frozenset(filter(None, _WORD_MARKS.split(label))) for label in labels}
    spellings = Counter(words.values())
    parts = {label: {part.strip(" []{}'\"") for part in _LIST_MARKS.split(label)} for label in labels}
    uses = Counter(part for own in parts.values() for part in own)
    lists, extended = set(), defaultdict(set)
    for label, own in words.items():
        if len(own) < 2:
            continue
        all_known = all(frozenset({word}) in spellings for word in own)
        reordered = spellings[own] > 1
        recombined = len(parts[label]) > 1 and all(uses[part] > 1 for part in parts[label])
        if all_known or reordered or recombined:
            lists.add(label)
        for shorter in {own - {word} for word in own} & spellings.keys():
            extended[shorter].add(label)
    # Tags that never stand alone show as labels that are others with one more word. A few such prove nothing.
    if len(extended) > 2 and 2 * len(longer := set().union(*extended.values())) >= len(labels):
        lists |= longer
    return lists


def likely_masks(items: Sequence[Item]) -> Iterator[str]:
    if masks := masks_beside([item.id for item in items], same_name=True):
        yield (
            f"{counted(len(masks), 'item')} may be masks or copies of other pictures, whose names they have: "
            f"{examples(masks)}. If so, move them away, or list the photos in a manifest CSV."
        )
