"""What a scan tells the user: notes on what it recognised, and warnings that do not stop a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from framewake.datasets.labels import near_twins
from framewake.datasets.listing import Listing, counted, examples
from framewake.datasets.manifest import SPLITS, UNLABELLED, Item, Manifest, Split
from framewake.datasets.published import BENCHMARKS
from framewake.datasets.rules import Rules
from framewake.datasets.tags import classes_in

_NAMED_CLASSES = 25


def is_official(listing: Listing, given: Counter[Split | None]) -> bool:
    """Whether all of a benchmark is there, in its published split. `given` counts usable items before any draw."""
    return listing.published and dict(given) == BENCHMARKS[listing.benchmark].items


def describe(listing: Listing, given: Counter[Split | None], items: Sequence[Item], rules: Rules) -> Iterator[str]:
    yield listing.notes[0]
    if not rules.has_labels:
        yield f"{counted(len(items), 'picture' if rules.dataset.has_stills else 'video')} with no labels."
        yield from listing.notes[1:]
        return
    if listing.benchmark:
        yield _coverage(listing, given)
    sizes = Counter(item.split for item in items)
    by_split = ", ".join(
        f"{sizes[split]:,} {split}" for split in (*SPLITS, UNLABELLED) if sizes[split] or split in SPLITS
    )
    classes = _classes(items, rules)
    in_classes = f" with {counted(len(classes), 'tag')}" if rules.has_tags else f" in {counted(len(classes), 'class')}"
    # An anomaly head has two classes, however many types the labels name.
    yield f"{counted(len(items), 'item')}{'' if rules.has_normal_class else in_classes}: {by_split}."
    yield from _class_sizes(classes)
    yield from rules.notes(items)
    yield from listing.notes[1:]


def _classes(items: Sequence[Item], rules: Rules) -> Counter[str]:
    return Counter(name for item in items for name in classes_in(rules.dataset.task, item.label))


def _class_sizes(sizes: Counter[str]) -> Iterator[str]:
    """The names show at once whether the right folders or column were read. Of many, the largest and the smallest."""
    ordered = sorted(sizes, key=lambda label: (-sizes[label], label))
    parts = [f"{label if label.isprintable() else repr(label)} ({sizes[label]:,})" for label in ordered]
    if len(parts) > _NAMED_CLASSES:
        parts[8:-4] = [f"... {len(parts) - 12:,} more ..."]
    if parts:
        yield f"Labels: {', '.join(parts)}."


def _coverage(listing: Listing, given: Counter[Split | None]) -> str:
    benchmark = BENCHMARKS[listing.benchmark]
    present, expected = given.total(), sum(benchmark.items.values())
    if is_official(listing, given):
        return f"{benchmark.title}: complete, in its published split."
    if listing.published and present < expected:
        percent = 100 * present // expected
        return f"{benchmark.title}: partial, with {present:,} of the {expected:,} official items ({percent}%)."
    return f"{benchmark.title}, but not in its published split: {present:,} items, where that has {expected:,}."


def duplicates_of(items: Sequence[Item]) -> tuple[tuple[str, ...], ...]:
    """The ids that share their content across splits."""
    return tuple(tuple(item.id for item in same) for same in _mixed(items, lambda i: i.hash, lambda i: i.split))


def moved_items(items: Sequence[Item], previous: Manifest) -> list[str]:
    """The ids whose split differs from the last scan's."""
    before = {item.id: item.split for item in previous.items if item.label}
    return [item.id for item in items if item.label and before.get(item.id, item.split) != item.split]


def _mixed(items: Sequence[Item], key: Callable[[Item], str], value: Callable[[Item], str]) -> list[list[Item]]:
    """The sets of items that share a key, other than the empty one, but differ in a value."""
    first: dict[str, str] = {}
    items = [item for item in items if item.split != UNLABELLED]
    mixed = {key(item) for item in items if first.setdefault(key(item), value(item)) != value(item)} - {""}
    sets = defaultdict(list)
    for item in items if mixed else ():
        if key(item) in mixed:
            sets[key(item)].append(item)
    return list(sets.values())


def warnings_about(
    items: Sequence[Item], duplicates: Sequence[tuple[str, ...]], skipped: dict[str, str], rules: Rules
) -> Iterator[str]:
    if skipped:
        reasons = (f"{name}: {reason}" for name, reason in skipped.items())
        yield f"Skipped {counted(len(skipped), 'file')}: {examples(reasons)}."
    if duplicates:
        yield f"The same content is in more than one split: {examples(' = '.join(ids[:4]) for ids in duplicates)}."
    if clashes := _mixed(items, lambda item: item.hash, lambda item: item.label):
        names = (" = ".join(item.id for item in same[:4]) for same in clashes)
        yield f"The same content has more than one label: {examples(names)}."
    if not rules.splits_by_class and (groups := _mixed(items, lambda item: item.group, lambda item: item.split)):
        yield f"These groups are in more than one split: {examples(same[0].group for same in groups)}."
    yield from near_twins(set(_classes(items, rules)))
    yield from rules.warnings(items)
