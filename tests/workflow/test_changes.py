"""After a finished run, a change costs only what it must."""

import json

import pytest

from framewake import open_dataset, open_store
from support.media import write_image
from support.study import CLASSES, METHODS, TRAINING_IMAGES, Outcome

FRAMES = 30 + TRAINING_IMAGES * 3


def size_of_test_split(study):
    """Once related files have been put in one split, which may move a few."""
    return str(list(open_dataset("pics", workspace=study.root).splits).count("test"))


def test_the_first_run_does_what_the_plan_said(finished_original):
    plan = json.loads((finished_original.root.parent / "first-plan.json").read_text())
    first = Outcome(0, (finished_original.root.parent / "first-run.log").read_text(), "")
    assert (plan["items_to_encode"], plan["frames_to_encode"]) == (30, FRAMES)
    assert (first.frames, first.trained) == (FRAMES, METHODS)
    rows = finished_original.rows()
    fixed = ["dataset", "task", "backbone", "method", "metric", "value", "ci95", "seeds", "n_test", "paper"]
    assert list(rows[0])[:10] == fixed
    assert sorted(row["method"] for row in rows) == sorted([*METHODS, "best"])
    assert {(row["n_test"], row["seeds"], row["paper"]) for row in rows} == {
        (size_of_test_split(finished_original), "2", "")
    }


def test_a_training_setting_trains_only_the_runs_that_use_it(finished):
    finished.set(seq={"gamma": 0.5})
    assert "gamma changed from 0.1 to 0.5" in finished.reasons()
    outcome = finished.run_steps()
    assert (outcome.frames, outcome.trained) == (0, ["seq"])


def test_a_new_label_encodes_nothing_and_moves_no_file(finished):
    before = {item["hash"]: item["split"] for item in finished.items()}
    moved = next(item for item in finished.items() if (item["label"], item["split"]) == ("cat", "train"))
    (finished.root / "media/pics" / moved["id"]).rename(finished.root / "media/pics/dog/moved.png")
    assert "dog/moved.png" in finished.reasons()
    outcome = finished.run_steps()
    assert (outcome.frames, outcome.trained) == (0, METHODS)
    assert {item["hash"]: item["split"] for item in finished.items()} == before


def test_a_recipe_is_encoded_once_and_its_table_comes_back(finished):
    table_a, stores_a = finished.table(), finished.stores()
    finished.set(augment={"steps": 2})
    assert "augment.steps changed from 3 to 2" in finished.reasons()
    assert finished.run_steps().frames == TRAINING_IMAGES * 2
    (store_b,) = set(finished.stores()) - set(stores_a)

    finished.set(augment={"steps": 3})
    outcome = finished.run_steps("report")
    assert (outcome.frames, outcome.trained, finished.table()) == (0, [], table_a)

    assert store_b.name in finished.call("gc", typed="n\n").stdout
    assert store_b.exists()
    finished.call("gc", typed="y\n")
    assert finished.stores() == stores_a
    assert not list(finished.root.glob(f".framewake/backup/*/{store_b.name}"))
    assert len(list(finished.root.glob("runs/main/pics/*-*"))) == len(METHODS)
    assert finished.plan()["steps"] == []


def test_only_new_content_and_new_schedules_are_encoded(finished):
    before, media = finished.items(), finished.root / "media/pics"
    deleted = next(item for item in before if item["split"] == "test")
    renamed, replaced = [item for item in before if item["split"] == "train"][:2]
    (media / deleted["id"]).unlink()
    (media / renamed["id"]).rename(media / renamed["label"] / "-a & b;[1].PNG")
    write_image(media / replaced["id"], seed=900)
    write_image(media / CLASSES[0] / "new.png", seed=901)
    (media / CLASSES[1] / "page.jpg").write_text("<html>Not found</html>")
    finished.set(augment={"schedules": 2})

    outcome = finished.run_steps()
    after = [item for item in finished.items() if not item["id"].endswith("page.jpg")]
    splits = {item["hash"]: item["split"] for item in before}
    assert all(splits.get(item["hash"], item["split"]) == item["split"] for item in after)
    fresh = [item for item in after if item["hash"] not in splits]
    new_schedules = sum(2 if item in fresh else 1 for item in after if item["split"] == "train")
    assert (len(fresh), outcome.frames) == (2, 2 + 3 * new_schedules)
    assert open_store(finished.store("pooled")).ids == [item["id"] for item in after]
    assert {(row["n_test"], row["skipped"]) for row in finished.rows()} == {(size_of_test_split(finished), "1")}
    about = json.loads(finished.call("inspect", finished.store("pooled"), "--json").stdout)
    assert (about["complete"], list(about["skipped"])) == (True, ["dog/page.jpg"])
    assert finished.plan()["items_to_encode"] == 0


def test_parallel_jobs_give_what_one_job_gives(finished, finished_original):
    finished.run("rm", "-r", "features", "runs", "results", ".framewake")
    finished.set(extract={"jobs": 2})
    outcome = finished.run("snakemake", "--cores", "1", "extract")
    assert (outcome.text.count("frames in"), outcome.frames) == (2, FRAMES)
    for kind, array in (("pooled", "features"), ("trajectories", "trajectories")):
        split, single = (open_store(study.store(kind)).to_xarray()[array] for study in (finished, finished_original))
        assert split.values == pytest.approx(single.values, abs=1e-5, nan_ok=True)
    assert finished.run_steps().frames == 0
    assert finished.table() == finished_original.table()


def test_converting_every_file_is_not_taken_for_absent_media(finished):
    for file in finished.root.glob("media/pics/*/*.png"):
        file.rename(file.with_suffix(".JPG"))
    assert "added '" in finished.reasons()
