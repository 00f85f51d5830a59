"""A file's several tags as one label: `cat;dog` in sorted order, `(none)` for no tag, and "" for unlabelled."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from framewake.params.dataset import TAGGED

NO_TAG = "(none)"
USE_TAGS = "For photos with any number of labels, use --task tags."
_SEPARATOR = re.compile(r"[;|]")
_LIST = re.compile(r"\[(\s*(?:(?:'[^']*'|\"[^\"]*\"|[0-9]+)[\s,]*)*)\]")  # as pandas writes a column of lists
_MEMBER = re.compile(r"'([^']*)'|\"([^\"]*)\"|([0-9]+)")


@lru_cache(maxsize=1 << 16)
def tags_in(label: str) -> tuple[str, ...]:
    """Sorted. The label may also be a cell as it was typed, such as `dog | cat`."""
    if listed := _LIST.fullmatch(label):
        label = ";".join(map("".join, _MEMBER.findall(listed[1])))
    parts = (part.strip() for part in _SEPARATOR.split(label))
    return tuple(sorted({part for part in parts if part and part.lower() != NO_TAG}))


def classes_in(task: str, label: str) -> tuple[str, ...]:
    """The classes of a file with this label: its tags, or else the label itself."""
    return tags_in(label) if task in TAGGED else (label,) if label else ()


def tag_label(cells: Iterable[str]) -> str:
    """The label of a file with all the tags in these cells. If they are all blank, it is unlabelled."""
    filled = [cell for cell in cells if _SEPARATOR.sub("", cell).strip()]
    return (";".join(sorted({tag for cell in filled for tag in tags_in(cell)})) or NO_TAG) if filled else ""


def rarest_tags(labels: Sequence[str]) -> list[str]:
    """Each file's rarest tag, for a rule that needs one class. Its whole set of tags may occur in only one burst."""
    sizes = Counter(tag for label in labels for tag in tags_in(label))
    return [min(tags_in(label), key=sizes.__getitem__, default=label) for label in labels]
