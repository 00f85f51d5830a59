"""Class folders that hold deeper folders, which may be the real classes."""

from collections import Counter

from framewake.datasets.listing import Entry, Listing, examples
from framewake.datasets.names import base_name, folder_label, folders_of, split_named


def _leaves(entries: list[Entry], homes: list[str]) -> list[str]:
    """Each item's folder as a path from its class's on, without a split's. The class folders lie in `homes`."""
    known: dict[str, str] = {}
    leaves = []
    for entry in entries:
        if (folder := entry.id.rpartition("/")[0]) not in known:
            home = next(home for home in homes if entry.id.startswith(home))
            deeper = [name for name in folders_of(entry.id[len(home) :])[1:] if not split_named(name)]
            known[folder] = "/".join([entry.label, *map(folder_label, deeper)])
        leaves.append(known[folder])
    return leaves


def label_by_leaf(entries: list[Entry], homes: list[str]) -> None:
    """Label each item by its own folder. Namesakes, as in `apple/red` and `pepper/red`, go by their paths."""
    leaves = _leaves(entries, homes)
    places = {(entry.split, leaf) for entry, leaf in zip(entries, leaves, strict=True)}
    uses = Counter((split, base_name(leaf)) for split, leaf in places)
    shared = {name for (_, name), count in uses.items() if count > 1}
    for entry, leaf in zip(entries, leaves, strict=True):
        entry.label = leaf if base_name(leaf) in shared else base_name(leaf)


def mention_leaves(listing: Listing, homes: list[str]) -> None:
    """A note, or a warning where the deeper folders hold most items."""
    leaves = _leaves(listing.entries, homes)
    classes, distinct = {entry.label for entry in listing.entries}, set(leaves)
    if len(distinct) > len(classes):
        most = 2 * sum(leaf not in classes for leaf in leaves) > len(leaves)
        (listing.warnings if most else listing.notes).append(
            f"The class folders hold deeper folders, such as {examples(distinct - classes)}. If those are the classes, "
            f"--layout leaf-folders takes them: {len(distinct):,} classes in place of {len(classes):,}."
        )
