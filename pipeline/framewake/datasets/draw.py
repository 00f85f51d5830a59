"""Drawing the splits that a dataset does not give.

A file keeps the split that it was first drawn for, unless it turns out to share a group with a file of another split.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from framewake.datasets.listing import Entry, counted
from framewake.datasets.manifest import NORMAL, Item, Manifest, Split
from framewake.datasets.rules import Rules
from framewake.datasets.tags import tags_in
from framewake.errors import FramewakeError
from framewake.files import hash_value
from framewake.params.dataset import DatasetParams, SplitSettings

MIN_CLASSES = 2  # an episode of fewer classes has nothing to tell apart
MIN_HELD_OUT = 100  # fewer normal items cannot show a false-alarm rate of 1%, and cross-validation serves better
_BY_NEED: tuple[Split, ...] = ("train", "test", "val")  # the order in which splits are filled when files are too few
_HELD_OUT = _BY_NEED[1:]
_NORMAL_ONLY = "normal "
_Stratum = tuple[str, str]  # subset and label


@dataclass
class _Memory:
    """The draws made under one `split` section. Those of other settings stay saved, for a return to them."""

    drawn: dict[str, Split]
    prefix: str
    former: Mapping[str, str]  # id -> the hash that it had at the last draw, so that an edited file keeps its split
    proposed: Mapping[str, Split]  # hash -> the split that a new file takes if its whole group agrees

    def get(self, key: str) -> Split | None:
        return self.drawn.get(self.prefix + key)

    def put(self, key: str, split: Split) -> None:
        self.drawn[self.prefix + key] = split

    def agreed(self, members: list[Entry]) -> Split | None:
        """The one split that these entries had. None where they had none, or several, and so must be drawn anew."""
        for splits in (
            {self.get(entry.hash) for entry in members},
            {self.get(f"group {entry.group}") for entry in members if entry.group},
            {self.get(self.former[entry.id]) for entry in members if entry.id in self.former},
            {self.proposed.get(entry.hash) for entry in members},
        ):
            if known := splits - {None}:
                return known.pop() if len(known) == 1 else None
        return None


def draw_splits(
    entries: list[Entry], rules: Rules, previous: Manifest | None, proposed: Mapping[str, Split] = {}
) -> tuple[dict[str, Split], list[str]]:
    """Give every entry a split, in place. Returns `Manifest.drawn`, and notes on what was drawn.

    A split that no entry is given is drawn from the entries that are given none, or are given `train`.
    `proposed` is an earlier draw by content hash, which is followed wherever it keeps a group together.
    """
    former = {item.id: item.hash for item in previous.items} if previous else {}
    prefix = _prefix(rules.dataset.split)
    memory = _Memory(dict(previous.drawn) if previous else {}, prefix, former, proposed)
    given = [entry.hash for entry in entries if entry.split in _HELD_OUT]
    notes = _draw(entries, rules, memory)
    for content in given if not rules.splits_by_class else ():  # so that `drawn_splits` can tell them from drawn ones
        memory.drawn.pop(prefix + content, None)
        memory.drawn.pop(prefix + _NORMAL_ONLY + content, None)
    return memory.drawn, notes


def drawn_splits(manifest: Manifest, dataset: DatasetParams) -> list[Split]:
    """Of `test` and `val`, those that the data does not give. There is none where it gives only a part of one."""
    prefixes = _prefix(dataset.split), _prefix(dataset.split) + _NORMAL_ONLY
    found = {
        (item.split, any(manifest.drawn.get(prefix + item.hash) == item.split for prefix in prefixes))
        for item in manifest.items
        if item.split in _HELD_OUT
    }
    if any({(split, True), (split, False)} <= found for split in _HELD_OUT):
        return []
    return [split for split in _HELD_OUT if (split, False) not in found]


def _prefix(settings: SplitSettings) -> str:
    return f"{settings.seed},{settings.val},{settings.test} "


def _draw(entries: list[Entry], rules: Rules, memory: _Memory) -> list[str]:
    settings = rules.dataset.split
    if not rules.has_labels:
        for entry in entries:
            entry.split = "train"
        return []
    if rules.has_normal_class and _trains_on_normal_alone(entries):
        return _draw_normal(entries, rules, memory)
    given = {entry.split for entry in entries}
    missing: list[Split] = [split for split in _HELD_OUT if split not in given and getattr(settings, split)]
    if not missing and None not in given:
        return []
    open_ones = [entry for entry in entries if entry.split is None]
    training = [entry for entry in entries if entry.split == "train"]
    if rules.splits_by_class:
        _draw_classes(entries, missing, rules.dataset, memory)
        how = "by class"
    else:
        _draw_items(entries, missing, rules, memory)
        how = "within each tag" if rules.has_tags else "within each class"
        how += ", by group" if any(entry.group for entry in entries) else ""
    how += f", with seed {settings.seed}"
    notes = [f"Drew the split of {counted(len(open_ones), 'item')}, {how}."] if open_ones else []
    for split, count in sorted(Counter(entry.split for entry in training if entry.split != "train").items()):
        notes.append(f"The data has no {split} split: drew {counted(count, 'item')} for it from train, {how}.")
    return notes


def _trains_on_normal_alone(entries: list[Entry]) -> bool:
    """Whether no anomaly can reach training, and no other split waits for normal items to be drawn."""
    pool = [entry for entry in entries if entry.split in (None, "train")]
    tested = {entry.label for entry in entries if entry.split == "test"}
    waits = bool(tested) and NORMAL not in tested and any(entry.split is None for entry in pool)
    return not waits and all(entry.label == NORMAL for entry in pool)


def _draw_normal(entries: list[Entry], rules: Rules, memory: _Memory) -> list[str]:
    """No test split, since normal items alone measure nothing, and a validation split only where it is large."""
    # Kept apart from the other draws: once anomalies are added, the test split needs some of these items.
    memory.prefix += _NORMAL_ONLY
    pool = [entry for entry in entries if entry.split in (None, "train")]
    for entry in pool:
        entry.split = "train"
    if not rules.dataset.split.val or any(entry.split == "val" for entry in entries):
        return []
    is_small = len(pool) * rules.dataset.split.val < MIN_HELD_OUT
    if is_small and not any(memory.get(entry.hash) == "val" for entry in pool):
        return ["No validation split is drawn from so few normal items: all of them train."]
    _draw_items(entries, ["val"], rules, memory)
    count = counted(sum(entry.split == "val" for entry in pool), "normal item")
    return [f"The data has no val split: drew {count} for it from train, with seed {rules.dataset.split.seed}."]


def _draw_items(entries: list[Entry], missing: list[Split], rules: Rules, memory: _Memory) -> None:
    """Whole groups, stratified by label or by each tag."""
    sizes = Counter(entry.label for entry in entries)
    # Anomaly types too rare to reach every split are drawn as one, so that each split gets some anomaly.
    rare = {label for label, size in sizes.items() if rules.has_normal_class and label != NORMAL and size < 3}

    def strata(members: Iterable[Entry]) -> list[_Stratum]:
        if rules.has_tags:  # the stratum of all files keeps the splits' sizes
            return [stratum for entry in members for stratum in (*_strata(entry, has_tags=True), ("", ""))]
        return [(entry.subset, "" if entry.label in rare else entry.label) for entry in members]

    pool = [entry for entry in entries if entry.split in (None, "train")]
    with_given = set(strata(entry for entry in entries if entry.split))
    targets = {
        stratum: _item_targets(size, missing if stratum in with_given else ["test", "val"], rules.dataset.split)
        for stratum, size in Counter(strata(pool)).items()
    }
    held: dict[_Stratum, Counter[Split]] = defaultdict(Counter)

    def place(members: list[Entry], split: Split) -> None:
        for entry in members:
            memory.put(entry.hash, split)
            if entry.group:
                memory.put(f"group {entry.group}", split)
            entry.split = split if entry.split is None or split in missing else "train"
            for stratum in strata([entry]):
                held[stratum][entry.split] += 1

    fresh = []
    for unit in _units(entries):
        members = [entry for entry in unit if entry.split in (None, "train")]
        given = next((entry.split for entry in unit if entry.split not in (None, "train")), None)
        if split := given or memory.agreed(members):
            place(members, split)
        else:
            fresh.append(members)

    fresh.sort(key=lambda unit: hash_value([rules.dataset.split.seed, unit[0].hash]))
    fresh.sort(key=len, reverse=True)  # large groups go first, so that small ones can even out the shares
    left = Counter(stratum for unit in fresh for stratum in set(strata(unit)))
    if rules.has_tags:  # and before those the rarest tags, as in iterative stratification (Sechidis et al.)
        fresh.sort(key=lambda unit: min(map(left.__getitem__, strata(unit)), default=0))
    for unit in fresh:
        counts = Counter(strata(unit))
        bound = any(entry.split for entry in unit)
        choices = [split for split in _BY_NEED if split == "train" or split in missing or not bound]
        costs = [_cost(split, counts, held, targets, left) for split in choices]
        place(unit, choices[costs.index(min(costs))])
        left.subtract(counts.keys())


def _strata(file: Entry | Item, has_tags: bool) -> list[_Stratum]:
    return [(file.subset, name) for name in (has_tags and tags_in(file.label)) or [file.label]]


def _units(entries: list[Entry]) -> list[list[Entry]]:
    """The sets of entries that a group or identical content ties together, in an order that ignores file names."""
    parents: dict[str, str] = {}

    def find(key: str) -> str:
        while (parent := parents.get(key, key)) != key:
            parents[key] = parents.get(parent, parent)
            key = parent
        return key

    for entry in entries:
        if entry.group:
            parents[find(entry.hash)] = find(f"group {entry.group}")
    units = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: f"{entry.hash}\0{entry.label}\0{entry.group}"):
        units[find(entry.hash)].append(entry)
    return list(units.values())


def _item_targets(size: int, splits: list[Split], settings: SplitSettings) -> Counter[Split]:
    """How many of a class's items each split should hold: at least one each, as far as they go."""
    targets: Counter[Split] = Counter({"train": size})
    for split in splits:
        if share := getattr(settings, split):
            targets[split] = min(max(round(size * share), 1), targets["train"] - 1)
            targets["train"] -= targets[split]
    return +targets


def _cost(
    split: Split,
    counts: Counter[_Stratum],
    held: dict[_Stratum, Counter[Split]],
    targets: dict[_Stratum, Counter[Split]],
    left: Counter[_Stratum],
) -> tuple[int, float]:
    """What it costs to put a unit in a split, given its items of each stratum and the units `left` to place.

    A stratum's last units go to the splits that still lack it, and its very last one to training above all.
    Otherwise the cost is the growth of the chi-squared distance from the targets.
    """
    rescued, growth = 0, 0.0
    for stratum, count in counts.items():
        have, target = held[stratum], targets[stratum]
        lacking = [name for name in _BY_NEED if target[name] and not have[name]]
        if left[stratum] <= len(lacking) and split == lacking[0]:
            rescued += len(counts) if (split, left[stratum]) == ("train", 1) else 1
        growth += count * (2 * (have[split] - target[split]) + count) / (target[split] or 1e-9)
    return -rescued, growth


def _draw_classes(entries: list[Entry], missing: list[Split], dataset: DatasetParams, memory: _Memory) -> None:
    """Whole classes, since few-shot splits share none."""
    given: dict[str, Split] = {entry.label: entry.split for entry in entries if entry.split in ("val", "test")}
    training = {entry.label for entry in entries if entry.split == "train"}
    owners = Counter(content for content, _ in {(entry.hash, entry.label) for entry in entries})
    clips: dict[str, list[str]] = {entry.label: [] for entry in entries if entry.label not in given}
    for entry in entries:
        if entry.label in clips and owners[entry.hash] == 1:  # content in two classes identifies neither
            clips[entry.label].append(entry.hash)

    chosen = {label: split for label in clips if (split := _former_split(label, clips[label], memory))}
    chosen |= {label: "train" for label in training & chosen.keys() if chosen[label] not in missing}
    if fresh := sorted(clips.keys() - chosen.keys(), key=lambda label: hash_value([dataset.split.seed, label])):
        needs = _class_targets(len(clips), missing, dataset)
        needs.subtract(chosen.values())
        for label in fresh:
            chosen[label] = next((split for split in missing if needs[split] > 0), "train")
            needs[chosen[label]] -= 1
    for label, split in chosen.items():
        for key in (f"class {label}", *clips[label]):
            memory.put(key, split)
    for entry in entries:
        if entry.label in chosen or entry.split is None:
            entry.split = chosen.get(entry.label) or given[entry.label]


def _former_split(label: str, hashes: list[str], memory: _Memory) -> Split | None:
    """Where a class was drawn before. Its clips identify one that has been renamed."""
    by_name = memory.get(f"class {label}")
    by_clips = Counter(filter(None, map(memory.get, hashes)))
    return by_name if by_name in by_clips or not by_clips else max(_BY_NEED, key=by_clips.__getitem__)


def _class_targets(size: int, missing: list[Split], dataset: DatasetParams) -> Counter[Split]:
    """Test gets an episode's classes first; then validation two, training an episode's, and each its share."""
    n_way = dataset.episodes.n_way
    targets: Counter[Split] = Counter()
    if "test" in missing:
        if size < n_way + MIN_CLASSES:
            raise FramewakeError(
                f"Cannot draw few-shot splits from {counted(size, 'class')}: {n_way}-way episodes need {n_way} test "
                f"classes, and training needs {MIN_CLASSES} others. Add classes, or lower tsam.n_way in params.yaml."
            )
        targets["test"] = n_way
    if "val" in missing and size - targets.total() >= 2 * MIN_CLASSES:
        targets["val"] = MIN_CLASSES
    for split in list(targets):
        spare = size - targets.total() - n_way
        targets[split] += max(min(round(size * getattr(dataset.split, split)) - targets[split], spare), 0)
    return targets


def draw_folds(items: Sequence[Item], count: int, seed: int, *, has_tags: bool = False) -> list[int]:
    """For each item, the fold of a cross-validation that tests it, from 1. Groups stay whole and classes are spread.

    A fold must leave something of each class to learn from. So a group that holds all of a class gets 0: it is trained
    on in every fold, and never tested.
    """
    groups = defaultdict(list)
    for item in items:
        groups[item.group or item.hash].append(item)
    sizes = Counter(stratum for item in items for stratum in _strata(item, has_tags))
    held: dict[int, Counter[_Stratum]] = {fold: Counter() for fold in range(1, count + 1)}
    folds, totals = {}, Counter[int]()
    # Large groups go first, so that small ones can even out the folds.
    for name, members in sorted(
        groups.items(), key=lambda g: (-len(g[1]), hash_value([seed, min(i.hash for i in g[1])]))
    ):
        counts = Counter(stratum for item in members for stratum in _strata(item, has_tags))
        costs = [
            (sum(n * have[stratum] / sizes[stratum] for stratum, n in counts.items()), totals[fold], fold)
            for fold, have in held.items()
            if all(have[stratum] + n < sizes[stratum] for stratum, n in counts.items())
        ]
        folds[name] = fold = min(costs)[-1] if costs else 0
        if fold:
            held[fold] += counts
            totals[fold] += len(members)
    return [folds[item.group or item.hash] for item in items]
