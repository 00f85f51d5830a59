"""What to label next, the quick model, and the labels file, on synthetic features."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from framewake import FramewakeError
from framewake.api import guesses, herding
from framewake.vectors import unit_length
from support.labelling import clusters, label_truly, opened, unlabelled_workspace
from support.study import Study


def suggested(root, count):
    return list(csv.DictReader(io.StringIO(Study(root).call("suggest", "d", "--count", count).stdout)))


def test_suggest_covers_the_classes_and_follows_the_labels_file(tmp_path):
    root = unlabelled_workspace(tmp_path, (80, 40, 20, 20))
    first = suggested(root, 6)
    assert list(first[0]) == ["path", "guess", "probability"] and {row["path"][0] for row in first} == set("abcd")
    assert {(row["guess"], row["probability"]) for row in first} == {("", "")}

    (root / "labels").mkdir()
    lines = [
        "path,label,status",
        *(f"{row['path']},{row['path'][0]}," for row in first[:5]),
        f"{first[5]['path']},,excluded",
    ]
    (root / "labels/d.csv").write_text("\r\n".join(lines), "utf-8-sig")
    rest = suggested(root, 1000)
    assert len({row["path"] for row in first + rest}) == len(first + rest) == 160
    assert np.mean([row["guess"] == row["path"][0] for row in rest]) > 0.9
    assert all(0 < float(row["probability"]) <= 1 for row in rest)


def test_held_out_scores_are_those_of_refitting():
    generator = np.random.default_rng(0)
    points, targets = generator.normal(size=(30, 8)).astype(np.float32), np.eye(3, dtype=np.float32)[np.arange(30) % 3]
    importance = generator.uniform(0.5, 2, 30)
    held_out = guesses._ridge(points, targets, importance)[2]
    points = np.column_stack([points, np.full(30, guesses._CONSTANT)])
    for row in range(30):
        rest = np.arange(30) != row
        model = Ridge(guesses._PENALTY, fit_intercept=False).fit(points[rest], targets[rest], importance[rest])
        assert held_out[row] == pytest.approx(model.predict(points[[row]])[0], abs=1e-4)


def test_a_large_class_is_not_lost_to_a_rare_one():
    vectors, classes = clusters((950, 50), noise=1.5)
    truth = np.array(["usual", "rare"], object)[classes]
    found = guesses.guess_classes(guesses.whitened(unit_length(vectors)), np.where(np.arange(1000) % 10, "", truth))
    assert all((found.labels[classes == n, 0] == truth[classes == n]).mean() > 0.8 for n in (0, 1))


def test_a_class_with_no_label_yet_is_unfamiliar():
    vectors, classes = clusters([20] * 8, channels=128)
    labels = np.where((classes < 3) & (np.arange(160) % 20 < 3), np.array(list("abcdefgh"), object)[classes], "")
    found = guesses.guess_classes(guesses.whitened(unit_length(vectors)), labels)
    assert not found.unfamiliar[classes < 3].any() and found.unfamiliar[classes >= 3].mean() > 0.8


def test_tags_are_guessed_together():
    generator = np.random.default_rng(0)
    marks = generator.random((300, 3)) < 0.3
    vectors = (
        marks @ generator.normal(size=(3, 32)) + generator.normal(size=32) + 0.5 * generator.normal(size=(300, 32))
    )
    truth = np.array([";".join(np.array(list("abc"))[row]) or "(none)" for row in marks], object)
    found = guesses.guess_tags(guesses.whitened(unit_length(vectors)), np.where(np.arange(300) < 100, truth, ""))
    assert (found.labels[:, 0] == truth).mean() > 0.9 and (found.probabilities >= 0.5).all()


def test_herding_takes_what_an_exhaustive_search_takes():
    points, margins = unit_length(clusters((20, 20, 20), 1)[0]), np.random.default_rng(0).uniform(0, 0.3, 60)
    kernel, chosen = np.exp(-np.square(points[:, None] - points).sum(axis=-1)), [0, 1]
    for _ in range(10):
        cover = [kernel[[*chosen, row]].max(axis=0) @ np.exp(-herding._DOUBT * margins) for row in range(60)]
        chosen.append(int(np.argmax(cover)))
    assert herding.herd(points, np.arange(2), np.arange(2, 60), margins, 10) == chosen[2:]


def test_large_sets_are_sampled(monkeypatch):
    for module, name, value in ((herding, "_POOL", 40), (herding, "_ROUND", 10), (guesses, "_MOST_TRAINED", 60)):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(guesses, "_BLOCK", 64)
    vectors, classes = clusters((300, 100, 5))
    points, labels = guesses.whitened(unit_length(vectors)), np.array(list("abc"), object)[classes]
    right = guesses.guess_classes(points, labels).labels[:, 0] == labels
    assert right.mean() > 0.95 and right[classes == 2].all()
    assert len(set(herding.herd(points, np.arange(0), np.arange(405), np.zeros(405), 100))) == 100


def test_the_estimate_comes_from_random_files_alone(tmp_path):
    found = opened(unlabelled_workspace(tmp_path, (400, 400, 400), noise=2.5))
    label_truly(found, found.suggestions(60))
    assert found.estimate() is None
    for _ in range(8):
        label_truly(found, found.screenful(50))
    right, count = found.estimate()
    truth = np.array([item.id[0] for item in found.items])
    true_share = (found.guesses.labels[:, 0] == truth).mean()
    assert 80 <= count < 150 and abs(right / count - true_share) < 2 * np.sqrt(true_share * (1 - true_share) / count)
    assert opened(tmp_path).estimate() == (right, count)


def test_a_random_file_that_is_passed_over_holds_the_sample_back(tmp_path):
    found = opened(unlabelled_workspace(tmp_path))
    hard, *others = found.screenful(20)[:4]
    label_truly(found, others)
    assert not found.random.any() and hard in found.screenful(20, passed_over=[hard])
    label_truly(found, [hard])
    assert set(np.flatnonzero(found.random)) == {hard, *others}


def test_saving_keeps_hand_edits_and_other_writers(tmp_path):
    first, second = opened(root := unlabelled_workspace(tmp_path)), opened(root)
    first.change([("a0.jpg", "", '=cat, "big"')])
    file = root / "labels/d.csv"
    assert "'=cat" in file.read_text()
    file.write_text(file.read_text().replace("label", "label,note", 1) + "a1.jpg,dog,mine\ngone.jpg,owl\n")
    assert second.change([("a0.jpg", "", "stale"), ("a1.jpg", "dog", ""), ("a2.jpg", "", None)]) == ["a0.jpg"]
    with ThreadPoolExecutor(2) as pool:
        work = zip((first, second), (range(40, 60), range(60, 80)), strict=True)
        list(pool.map(lambda job: [job[0].change([(f"b{n}.jpg", "", "b")]) for n in job[1]], work))
    after = opened(root)
    assert after.labels[after.row_of["a0.jpg"]] == '=cat, "big"' and after.excluded[after.row_of["a2.jpg"]]
    assert (
        (after.labels == "b").sum() == 40 and "a1.jpg,,mine" in file.read_text() and "gone.jpg,owl" in file.read_text()
    )


def test_a_failed_save_changes_nothing(tmp_path, monkeypatch):
    found = opened(unlabelled_workspace(tmp_path))
    found.change([("a0.jpg", "", "a")])
    before = found.file.path.read_text()
    for item_id, label in (("a1.jpg", "Unlabelled"), ("a1.jpg", "two\nlines"), ("../other.jpg", "a")):
        with pytest.raises(FramewakeError):
            found.change([(item_id, "", label)])
    with monkeypatch.context() as patched, pytest.raises(OSError):
        patched.setattr("framewake.files.sync", lambda path: (_ for _ in ()).throw(OSError(28, "No space left")))
        found.change([("a1.jpg", "", "lost")])
    assert found.file.path.read_text() == before
    found.change([("a2.jpg", "", "a")])
    assert "lost" not in found.file.path.read_text()
    found.file.path.write_text(broken := before + 'a3.jpg,"open')
    with pytest.raises(FramewakeError, match="quotation marks"):
        found.change([("a4.jpg", "", "a")])
    assert found.file.path.read_text() == broken


@pytest.mark.parametrize("written", [None, 0, 20], ids=["removed", "emptied", "half written"])
def test_a_label_given_while_an_editor_saves_loses_no_other(tmp_path, monkeypatch, written):
    found = opened(unlabelled_workspace(tmp_path))
    found.change([(f"a{n}.jpg", "", "a") for n in range(5)])
    whole = (file := found.file.path).read_bytes() + b"b40.jpg,typed\n"
    file.unlink() if written is None else file.write_bytes(whole[:written])
    editor = iter([lambda: file.write_bytes(whole)])  # it finishes during the first pause
    monkeypatch.setattr("framewake.api.label_file.sleep", lambda _: next(editor, lambda: None)())
    assert found.change([("c80.jpg", "", "c")]) == []
    assert sorted(filter(None, opened(tmp_path).labels)) == [*"aaaaa", "c", "typed"]


def test_a_file_that_keeps_changing_is_not_replaced(tmp_path, monkeypatch):
    found = opened(unlabelled_workspace(tmp_path))
    found.change([("a0.jpg", "", "a")])

    def append(_=None):
        found.file.path.write_text(found.file.path.read_text() + "a1.jpg,a\n")

    append()
    monkeypatch.setattr("framewake.api.label_file.sleep", append)
    with pytest.raises(FramewakeError, match="keeps changing"):
        found.change([("a2.jpg", "", "a")])
    assert "a2.jpg" not in found.file.path.read_text()
