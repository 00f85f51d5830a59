import random
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from framewake.datasets import Item, Manifest
from framewake.datasets.draw import draw_folds, draw_splits
from framewake.datasets.listing import Entry
from framewake.errors import FramewakeError
from framewake.params import DatasetParams
from framewake.tasks import rules_of
from support.scanning import scanned, table, told, write, write_classes, write_manifest


def drawn(entries, task="images", previous=None, **keys):
    """A manifest of copies of the entries, drawn without any files."""
    entries = [replace(entry) for entry in entries]
    memory, _ = draw_splits(entries, rules_of(DatasetParams(task=task, **keys)), previous)
    return Manifest(task, "", tuple(Item(e.id, e.hash, e.label, e.split, e.group) for e in entries), drawn=memory)


def entries_of(sizes, split=None, name=""):
    ids = [(f"{name}{label}/{number}", label) for label, size in sizes.items() for number in range(size)]
    return [Entry(path, label, split, hash=path) for path, label in ids]


def shares(manifest, label):
    counts = Counter(item.split for item in manifest.items if item.label == label)
    return counts["train"], counts["val"], counts["test"]


def sides(manifest, key):
    splits = defaultdict(set)
    for item in manifest.items:
        splits[getattr(item, key)].add(item.split)
    return splits


def test_each_class_gets_its_shares():
    manifest = drawn(entries_of({"a": 100, "b": 10, "c": 3, "d": 2, "e": 1}), split={"val": 0.1, "test": 0.3})
    assert [shares(manifest, label) for label in "abcde"] == [(60, 10, 30), (6, 1, 3), (1, 1, 1), (1, 0, 1), (1, 0, 0)]


@pytest.mark.parametrize(("given", "expected"), [("test", (8, 2, 3)), ("val", (8, 3, 2))])
def test_missing_split_comes_from_train(given, expected):
    manifest = drawn(entries_of({"a": 10}, "train") + entries_of({"a": 3}, given, "given "))
    assert shares(manifest, "a") == expected
    assert all(item.id.startswith("given") for item in manifest.split(given))


def test_validation_can_be_turned_off():
    assert shares(drawn(entries_of({"a": 10}), split={"val": 0}), "a") == (8, 0, 2)


def test_shares_must_leave_training_data():
    with pytest.raises(ValueError, match="nothing for training"):
        DatasetParams(task="images", split={"val": 0.5, "test": 0.5})


def test_rows_without_a_split_join_their_group():
    entries = [Entry("1", "a", "test", "g", hash="1"), Entry("2", "a", None, "g", hash="2"), *entries_of({"a": 10})]
    assert [item.id for item in drawn(entries).split("test")] == ["1", "2"]


def test_three_groups_reach_three_splits():
    entries = entries_of({"a": 30, "b": 30})
    for number, entry in enumerate(entries):
        entry.group = "xyzzzzzzzz"[number % 10]
    assert sides(drawn(entries), "group")["z"] == {"train"}
    assert sorted(map(len, sides(drawn(entries), "label").values())) == [3, 3]


def test_rare_anomalies_reach_every_split():
    manifest = drawn(entries_of({"normal": 5, "fire": 1, "flood": 1, "theft": 1}), "anomaly")
    assert sorted(item.split for item in manifest.items if item.label != "normal") == ["test", "train", "val"]


def test_new_settings_draw_anew_and_the_old_draw_comes_back():
    entries = entries_of({"a": 10})
    first = drawn(entries + entries_of({"a": 10}, name="new "), previous=drawn(entries))
    entries += entries_of({"a": 10}, name="new ")
    second = drawn(entries, previous=first, split={"seed": 1})
    assert table(second) != table(first) == table(drawn(entries, previous=second))


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(7, (2, 0, 5)), (8, (3, 0, 5)), (9, (2, 2, 5)), (13, (5, 3, 5)), (21, (12, 4, 5)), (100, (60, 20, 20))],
)
def test_actions_are_drawn_by_class(classes, expected):
    manifest = drawn(entries_of(dict.fromkeys(map(str, range(classes)), 2)), "actions")
    assert tuple(len(manifest.classes(split)) for split in ("train", "val", "test")) == expected


def test_too_few_action_classes():
    entries = entries_of(dict.fromkeys("abcdef", 2))
    with pytest.raises(FramewakeError, match=r"6 classes: 5-way.*tsam\.n_way"):
        drawn(entries, "actions")
    assert len(drawn(entries, "actions", tsam={"n_way": 2}).classes("test")) == 2


def test_validation_classes_come_from_train():
    entries = entries_of(dict.fromkeys("abcdef", 2), "train") + entries_of(dict.fromkeys("vwxyz", 2), "test")
    manifest = drawn(entries, "actions")
    assert manifest.classes("test") == list("vwxyz") and len(manifest.classes("val")) == 2


def test_action_classes_stay_through_renaming_and_growth():
    entries = entries_of(dict.fromkeys("abcdefghij", 3))
    first = drawn(entries, "actions")
    names = dict(zip("abcdefghij", "bcdefghijZ", strict=True))  # all but one take another's name
    changed = [replace(entry, label=names[entry.label]) for entry in entries]
    changed += entries_of(dict.fromkeys("bcdefghijZklmnopqrst", 5), name="new ")
    second = drawn(changed, "actions", first)
    assert sides(first, "hash").items() <= sides(second, "hash").items()
    assert all(len(splits) == 1 for splits in sides(second, "label").values())
    assert len(second.classes("val")) == 4


@pytest.mark.parametrize("seed", range(20))
def test_no_edit_moves_a_file(seed):
    generator, manifest, entries, history = random.Random(seed), None, [], {}
    for step in range(6):
        entries = [entry for entry in entries if generator.random() > 0.2]
        for number in range(20):
            group = generator.choice(["", f"group {generator.randrange(12)}"])
            entries.append(Entry("", generator.choice("abc"), group=group, hash=f"{step} {number}"))
        entries.append(replace(generator.choice(entries)))  # a copy
        generator.choice(entries).label = generator.choice("abcd")
        generator.shuffle(entries)
        entries = [replace(entry, id=f"{step}/{number}") for number, entry in enumerate(entries)]

        backwards, manifest = drawn(entries[::-1], previous=manifest), drawn(entries, previous=manifest)
        assert table(backwards) == table(manifest)
        assert drawn(entries, previous=manifest) == manifest
        for item in manifest.items:
            assert history.setdefault(item.hash, item.split) == item.split
            assert not item.group or history.setdefault(item.group, item.split) == item.split


def test_growth_keeps_the_shares():
    manifest = None
    for size in range(1, 51):
        manifest = drawn(entries_of({"a": size}), previous=manifest)
    assert shares(manifest, "a") == (30, 10, 10)


def test_edited_files_keep_their_splits(tmp_path):
    first = scanned(write_classes(tmp_path, "ab", 10))
    for item in first.items:
        (tmp_path / item.id).write_text(f"edited {item.id}")
    assert table(scanned(tmp_path, previous=first)) == table(first) != table(scanned(tmp_path))


def test_deleted_file_returns_to_its_split(tmp_path):
    first = scanned(write_classes(tmp_path, "ab", 10))
    gone = first.split("test")[0].id
    (tmp_path / gone).unlink()
    second = scanned(write_classes(tmp_path, "ab", 7, start=10), previous=first)
    assert table(scanned(write(tmp_path, gone), previous=second))[gone][1] == "test"


def test_a_group_column_that_comes_later_draws_again(tmp_path):
    def listed(group):
        rows = "".join(f"{number}.jpg,a,{group(number)}\n" for number in range(50))
        return write_manifest(tmp_path, f"path,label,group\n{rows}")

    first = scanned(listed(lambda number: ""))
    second = scanned(listed(lambda number: number // 5), previous=first)
    assert all(len(splits) == 1 for splits in sides(second, "group").values())
    assert shares(second, "a") == (30, 10, 10) and "more than one split" not in told(second)


def test_folds_keep_groups_whole_and_every_class_in_training():
    items = [Item(f"a{n}", f"a{n}", "a", "train", f"burst {n // 3}") for n in range(24)]
    items += [Item(f"b{n}", f"b{n}", "b", "train") for n in range(4)]
    items += [Item(f"c{n}", f"c{n}", "c", "train", "one recording") for n in range(5)]
    folds = draw_folds(items, 4, seed=0)
    assert all(len(set(folds[start : start + 3])) == 1 for start in range(0, 24, 3))
    assert Counter(folds[:24]) == dict.fromkeys((1, 2, 3, 4), 6)
    assert sorted(folds[24:28]) == [1, 2, 3, 4] and folds[28:] == [0] * 5
    assert draw_folds(items[::-1], 4, seed=0)[::-1] == folds != draw_folds(items, 4, seed=1)


def test_another_task_does_not_inherit_the_draw(tmp_path):
    write_classes(tmp_path, ["normal", *"abcdef"], 5, ".mp4")
    assert scanned(tmp_path, "anomaly", previous=scanned(tmp_path, "actions")) == scanned(tmp_path, "anomaly")
