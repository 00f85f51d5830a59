"""The forms in which tags are written, and their splits."""

import numpy as np
import pytest

from framewake import FramewakeError
from framewake.datasets import Item
from framewake.datasets.draw import draw_folds, draw_splits
from framewake.datasets.listing import Entry
from framewake.datasets.tags import tag_label, tags_in
from framewake.params import DatasetParams
from framewake.steps.split import found_groups
from framewake.tasks import rules_of
from support.scanning import scanned, told, write, write_manifest

WANTED = {"1.jpg": "person;text", "2.jpg": "text", "3.jpg": "(none)", "4.jpg": "", "5.jpg": "mask;person"}
FORMS = {
    "cell": "path,label\n1.jpg,text;person\n2.jpg,text\n3.jpg,(none)\n4.jpg,\n5.jpg,person; mask;",
    "bars": "image,tags\n1.jpg,text|person|text\n2.jpg,text\n3.jpg,(None)\n4.jpg,|\n5.jpg,person | mask",
    "rows": "path,label\n1.jpg,text\n2.jpg,text\n3.jpg,(none)\n4.jpg,\n5.jpg,person\n1.jpg,person\n5.jpg,mask\n5.jpg,",
    "columns": "path,text,person,mask\n1.jpg,1,1,0\n2.jpg,1,0,0\n3.jpg,0,0,0\n4.jpg,NA,NA,NA\n5.jpg,0,1,1",
    "ticks": "path,text,person,mask,notes\n1.jpg,x,TRUE,\n2.jpg,yes,,\n3.jpg,no,FALSE,0.0\n4.jpg\n5.jpg,,1.0,X",
    "pandas": "path,labels\n1.jpg,\"['text', 'person']\"\n2.jpg,['text']\n3.jpg,[]\n4.jpg,\n5.jpg,['person' 'mask']",
}


def labels(manifest):
    return {item.id: item.label for item in manifest.items}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["manifest.csv", "labels.csv"])
def test_every_form_gives_the_same_tags(tmp_path, form, name):
    write_manifest(tmp_path / "data", FORMS[form]).rename(tmp_path / "data" / name)
    manifest = scanned(tmp_path / "data", "tags")
    assert labels(manifest) == WANTED
    assert manifest.classes() == ["mask", "person", "text"]
    assert [item.id for item in manifest.split("unlabelled")] == ["4.jpg"]
    assert "5 items with 3 tags" in told(manifest)


@pytest.mark.parametrize("form", ["cell", "rows"])
def test_the_labels_file_gives_tags(tmp_path, form):
    (own := tmp_path / "own.csv").write_text(FORMS[form])
    source = write_manifest(tmp_path / "data", "path,label\n" + "".join(f"{name},old\n" for name in WANTED))
    assert labels(scanned(source, "tags", labels=own)) == WANTED


def test_an_empty_json_list_is_no_tag(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", "3.jpg")
    lines = (f'{{"file_name": "{n}.jpg", "tags": {tags}}}\n' for n, tags in enumerate(['["b", "a"]', "[]", "null"], 1))
    (tmp_path / "metadata.jsonl").write_text("".join(lines))
    assert labels(scanned(tmp_path, "tags")) == {"1.jpg": "a;b", "2.jpg": "(none)", "3.jpg": ""}


def test_a_tag_that_is_first_ticked_far_down_is_read(tmp_path):
    rows = "".join(f"{n}.jpg,{n % 2},{'1' * (n == 1001)}\n" for n in range(1002))
    assert labels(scanned(write_manifest(tmp_path, "path,odd,rare\n" + rows), "tags"))["1001.jpg"] == "odd;rare"


def test_a_photo_in_two_folders_has_both_tags(tmp_path):
    write(tmp_path, "cat/1.jpg", "cat/2.jpg", "dog/3.jpg", "(none)/4.jpg", "dog;cat/5.jpg")
    (tmp_path / "dog/1.jpg").write_bytes((tmp_path / "cat/1.jpg").read_bytes())
    found = labels(scanned(tmp_path, "tags"))
    assert [found[name] for name in sorted(found)] == ["(none)", "cat;dog", "cat", "cat;dog", "dog", "cat;dog"]


def test_patients_with_tag_sets_of_their_own_stay_groups(tmp_path):
    sets = ["a", "b", "a;b", "(none)"]
    rows = "".join(f"{n}.jpg,{sets[n % 4]},p{n % 4}\n" for n in range(16))
    manifest = scanned(write_manifest(tmp_path, "path,label,patient_id\n" + rows), "tags")
    assert len({(item.group, item.split) for item in manifest.items}) == 4


@pytest.mark.parametrize("form", ["cell", "bars", "rows", "columns"])
def test_the_task_images_names_this_one(tmp_path, form):
    try:
        said = told(scanned(write_manifest(tmp_path, FORMS[form])))
    except FramewakeError as error:
        said = str(error)
    assert "--task tags" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,a,b\n1.jpg,1,-1\n2.jpg,-1,1", "line 2: b is '-1'"),
        ("path,a,b\n1.jpg,1,0\n2.jpg,NA,1", "line 3: a is 'NA'"),
        ("path,a,b\n1.jpg,1,0\n2.jpg,#REF!,1\n3.jpg,0,1", "line 3: a is '#REF!'"),
        ("path,label\n1.jpg,rust scab\n2.jpg,rust\n3.jpg,scab", "Put ; or | between"),
        ('path,label\n1.jpg,"a,b"\n2.jpg,a\n3.jpg,b', "Put ; or | between"),
        ("path,label\n1.jpg,a;b\n2.jpg,a;b\n3.jpg,b;a", "all training files have the same tags"),
    ],
)
def test_lists_that_cannot_be_learned_as_meant_are_refused(tmp_path, text, message):
    with pytest.raises(FramewakeError) as error:
        manifest = scanned(write_manifest(tmp_path, text), "tags")
        raise FramewakeError(" ".join(rules_of(DatasetParams(task="tags")).problems(manifest)))
    assert message in str(error.value)


def long_tail(seed, count=400):
    """Labels with 30 tags, from one that half the files have to some that two have."""
    generator = np.random.default_rng(seed)
    members = [set(generator.choice(count, max(int(count / 2 / (1 + n) ** 1.5), 2), False)) for n in range(30)]
    return [tag_label(["(none)", *(f"t{n}" for n, rows in enumerate(members) if row in rows)]) for row in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_rare_tags_reach_both_sides_and_groups_stay_whole(seed):
    entries = [Entry(str(n), label, group=f"g{n // 2}", hash=f"{n:08x}") for n, label in enumerate(long_tail(seed))]
    draw_splits(entries, rules_of(DatasetParams(task="tags", split={"seed": seed})), None)
    assert len({(entry.group, entry.split) for entry in entries}) == 200
    trained, tested = ({t for e in entries if e.split == side for t in tags_in(e.label)} for side in ("train", "test"))
    assert len(trained) == 30 and len(tested) >= 29  # tags of two files may share groups, so that one must give way
    assert sum(entry.split == "test" for entry in entries) == pytest.approx(80, abs=8)


def test_every_fold_can_learn_every_tag():
    items = [Item(str(n), f"{n:08x}", label, "train") for n, label in enumerate(long_tail(0))]
    folds = draw_folds(items, 4, 0, has_tags=True)
    assert folds.count(0) < 5
    for fold in range(1, 5):
        rest = [item for item, own in zip(items, folds, strict=True) if own != fold]
        assert len({tag for item in rest for tag in tags_in(item.label)}) == 30
        assert folds.count(fold) == pytest.approx(100, abs=10)


def test_bursts_with_tag_sets_of_their_own_are_found():
    generator = np.random.default_rng(0)
    marks = (np.arange(1, 41)[:, None] >> np.arange(6)) & 1
    scenes = marks @ generator.normal(size=(6, 64)) + generator.normal(size=(40, 64))
    vectors = np.repeat(scenes, 5, axis=0) + 0.15 * generator.normal(size=(200, 64))
    items = [Item(str(n), f"{n:012x}", ";".join(map(str, marks[n // 5].nonzero()[0])), "train") for n in range(200)]
    groups = found_groups(items, vectors, has_tags=True)
    assert all(len({groups[str(n)] for n in range(start, start + 5)}) == 1 for start in range(0, 200, 5))
    assert len(set(groups.values())) > 30
