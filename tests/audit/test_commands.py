"""Audit, search and the warnings of a run, on synthetic pictures with planted faults."""

import csv
import re

import numpy as np
import pytest
from PIL import Image

from framewake import FramewakeError, read_clip
from framewake.api.search import search
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.audit import audit
from framewake.steps.results import report, table
from support.in_process import build, write_params
from support.media import picture, write_image

WRONG, COPY, ORIGINAL = "train/=cat/wrong.png", "test/dog/copy.jpg", "train/dog/0.png"


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def root(tmp_path_factory, model):
    root = tmp_path_factory.mktemp("audit")

    def like(label, n):
        noise = np.random.default_rng([label, n]).normal(0, 25, (16, 24, 3)).repeat(2, 0).repeat(2, 1)
        return (picture(label) + noise).clip(0, 255).astype(np.uint8)

    for label, name in enumerate(("=cat", "dog", "owl")):
        for n, split in enumerate(["train"] * 12 + ["val"] * 4 + ["test"] * 4):
            write_image(root / "media" / split / name / f"{n}.png", like(label, n))
    write_image(root / "media" / WRONG, like(2, 98))
    Image.open(root / "media" / ORIGINAL).save(root / "media" / COPY, quality=98, subsampling=0)
    entry = {"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["baseline", "logistic"]}
    build(write_params(root, d=entry))
    return root


def test_the_audit_names_the_wrong_label_and_the_copy_and_changes_no_file(root):
    before = {file: file.read_bytes() for file in root.glob("media/*/*/*")}
    assert Plan(Workspace(root)).reasons("audit", "d")
    audit(Workspace(root), "d")
    # A tiny random model's features vary in so few ways that chance pairs follow the copy.
    labels, [pair, *_] = read(root / "results/audit/d/labels.csv"), read(root / "results/audit/d/duplicates.csv")
    assert len(labels) == len(before) and list(labels[0].values())[:3] == [WRONG, "'=cat", "owl"]
    assert (pair["path"], pair["other"], pair["splits"]) == (COPY, ORIGINAL, "test,train")
    assert {file: file.read_bytes() for file in root.glob("media/*/*/*")} == before
    assert not Plan(Workspace(root)).reasons("audit", "d")


def test_a_run_warns_of_the_copy_and_scores_without_it(root, capsys):
    (root / "results/table1.csv").unlink()
    table(Workspace(root))
    predictions = read(root / "results/predictions/d.csv")
    flagged = [row["path"] for row in predictions if row["near_duplicate"] == "1"]
    assert COPY in flagged and len(flagged) < len(predictions) / 2
    assert re.search(f"{len(flagged)} test files? ha(s|ve) a near-duplicate", capsys.readouterr().err)
    details = read(root / "results/details.csv")
    [clean] = (row for row in details if (row["method"], row["part"]) == ("best", "without_duplicates"))
    others = [int(row["correct"]) for row in predictions if row["path"] not in flagged]
    assert int(clean["n_test"]) == len(others)
    assert float(clean["value"]) == pytest.approx(100 * np.mean(others), abs=0.01)


def test_the_report_opens_with_the_chosen_model_and_shows_the_findings(root):
    report(Workspace(root))
    head, _, body = (root / "results/report.html").read_text().partition("<main>")
    assert "chance is 33.3" in head and "1 warning" in head
    assert all(words in body for words in ("Doubtful labels", "may be owl", "across splits"))
    assert body.count('class="dot') == 62 and "<script" not in head + body


def test_search_finds_a_file_an_id_and_words(root):
    workspace = Workspace(root)
    for query in (str(root / "media" / COPY), COPY):
        found = search(workspace, "d", query, 2)
        assert [row["path"] for row in found] == [COPY, ORIGINAL] and found[0]["similarity"] == pytest.approx(
            1, abs=1e-4
        )
    similarities = [row["similarity"] for row in search(workspace, "d", "an owl", 5)]
    assert similarities == sorted(similarities, reverse=True) and len(similarities) == 5
    with pytest.raises(FramewakeError, match=r"no file owl\.jpg"):
        search(workspace, "d", "owl.jpg", 5)


def test_search_gives_the_time_in_a_video(trained, tmp_path):
    root = trained("anomalous_videos")
    frame = write_image(tmp_path / "frame.png", read_clip(root / "media/9.mp4", 40)[16])
    [found] = search(Workspace(root), "d", str(frame), 1)
    assert (found["path"], found["time"]) == ("9.mp4", pytest.approx(1.6))


def test_a_score_that_the_largest_class_explains_gets_a_warning(tmp_path, model, capsys):
    for n in range(31):
        write_image(tmp_path / "media" / ("cat" if n else "dog") / f"{n}.png", seed=n)
    entry = {"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["baseline"]}
    [row, _] = build(write_params(tmp_path, d=entry))
    assert "no test file for 1 class" in row["note"] and "largest class" in row["note"]
    assert capsys.readouterr().err.count("no test item") == 1
