"""Columns such as `patient_id`, which tell the files that must stay on one side of a drawn split."""

import re
from collections.abc import Sequence
from itertools import compress

from framewake.datasets.listing import Listing, counted, examples
from framewake.errors import FramewakeError

_ENDING = "_?(?:id|uid|no|nr|num|number|name)"
_SOURCE = re.compile(
    "(?:source_|original_)?(?:patient|subject|participant|person|individual|signer|speaker|actor|driver|writer|lesion"
    f"|case|study|series|exam|visit|slide|specimen|video|youtube|clip|recording|session|sequence|seq|burst|track)"
    f"(?:{_ENDING})?|groups|group{_ENDING}"
)
# Files that share one of these may be closely related, or not at all.
_POSSIBLE_SOURCE = re.compile(rf".*_(?:id|uid)|(?:camera|scene|site|location|hospital|user)(?:{_ENDING})?")
_FEWEST_GROUPS = 3  # one for each split


def may_name_group(column: str) -> bool:
    return bool(_SOURCE.fullmatch(column) or _POSSIBLE_SOURCE.fullmatch(column))


def use_group_column(listing: Listing, source: object, *, ask: bool, has_tags: bool) -> None:
    """Fill the entries' groups from the column that names their source. With `ask`, stop where that is unclear."""
    entries = listing.entries
    columns = {name: [cells.get(entry.id, "") for entry in entries] for name, cells in listing.sources.items()}
    if any(entry.group for entry in entries) or "group" in columns:
        return
    labels = [entry.label for entry in entries]
    repeating = {name: cells for name, cells in columns.items() if len(set(cells) - {""}) < sum(map(bool, cells))}
    # Each patient may have a set of tags that no other has, and yet share single tags with others.
    for name, cells in list(repeating.items()) if not has_tags else ():
        if _lies_within(labels, cells) and set(compress(cells, labels)) == set(cells):
            listing.notes.append(f"The column '{name}' is not the group, since each class has only one value of it.")
            del repeating[name]
    if not repeating:
        return
    sure = [name for name in repeating if _SOURCE.fullmatch(name)]
    # A lesion belongs to one patient, so keeping patients together keeps lesions together too.
    widest = [name for name in sure if all(_lies_within(repeating[other], repeating[name]) for other in sure)]
    widest.sort(key=lambda name: repeating[name].count(""))
    if widest and len(set(repeating[widest[0]]) - {""}) >= _FEWEST_GROUPS:
        for entry in entries:
            found = ((name, listing.sources[name].get(entry.id)) for name in (widest[0], *sure))
            entry.group = next((f"{name} {value}" for name, value in found if value), "")
        groups = counted(len({entry.group for entry in entries} - {""}), "group")
        others = sorted(repeating.keys() - set(sure))
        listing.notes.append(
            f"The column '{widest[0]}' is the group ({groups}): a drawn split keeps each on one side."
            + (f" To group by {examples(others)}, rename that column to group." if others else "")
        )
        return
    question = (
        f"Files share their values of {examples(repeating)}. If such files are related and must stay on one side of "
        "the split, rename that column to group. If not, add an empty column named group."
    )
    if ask and all(entry.split != "test" for entry in entries):
        raise FramewakeError(f"{source}: {question}")
    listing.warnings.append(question)


def _lies_within(narrow: Sequence[str], wide: Sequence[str]) -> bool:
    """Whether the rows that share a value of `narrow` also share one of `wide`. Blank cells say nothing."""
    pairs = {pair for pair in zip(narrow, wide, strict=True) if all(pair)}
    return len(pairs) == len(dict(pairs))
