"""A prediction encodes no file that the stores hold."""

import shutil

import pytest

from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.extract import encode
from framewake.plan.workspace import Workspace
from framewake.steps.extract import extract
from framewake.steps.scan import scan
from support.answers import close_to, rows
from support.in_process import build, write_params
from support.media import write_image


@pytest.fixture
def encoded(monkeypatch):
    """The names of the files that go through the backbone."""
    names, real = [], encode.encode

    def counting(backbone, jobs, *arguments, **options):
        names.extend(job.path.name for job in next(iter(jobs.values())))
        return real(backbone, jobs, *arguments, **options)

    monkeypatch.setattr(encode, "encode", counting)
    return names


def answers(root, files, reads_stores, **options):
    model = Predictor(chosen_run(Workspace(root), "d"), reads_stores=reads_stores)
    return rows(model.predict(files, **options))


@pytest.mark.parametrize("kind", ["images", "videos", "tags", "anomalous_stills", "anomalous_videos", "actions"])
def test_stored_files_get_the_encoder_s_answers_under_any_name(trained, tmp_path, kind, request):
    root = trained(kind)
    first, *_, last = sorted(file for file in root.glob("media/**/[89].*") if "masks" not in file.parts)
    files = [first, shutil.copy(last, tmp_path / f"copy{last.suffix}")]
    options = {"support": root / "media/val"} if kind == "actions" else {}
    expected, encoded = answers(root, files, False, **options), request.getfixturevalue("encoded")
    assert answers(root, files, True, **options) == close_to(expected) != [] and encoded == []


def test_new_files_and_those_of_a_damaged_store_are_encoded_in_their_place(trained, tmp_path, encoded):
    root = shutil.copytree(trained("images"), tmp_path / "copy")
    new = [write_image(tmp_path / f"new{n}.png", seed=n) for n in range(2)]
    files = [new[0], root / "media/test/cat/8.png", tmp_path / "absent.png", new[1], root / "media/test/dog/9.png"]
    found = answers(root, files, True)
    assert encoded == ["new0.png", "new1.png"] and found == close_to(answers(root, files, False))
    for shard in root.glob("features/d/pooled-*/features/c.*"):
        shard.write_bytes(bytes(shard.stat().st_size))
    assert answers(root, files, True) == close_to(found) and encoded[-1] == "9.png"


def test_a_folder_with_no_labels_is_encoded_once_for_labelling_training_and_prediction(tmp_path, model, encoded):
    for n in range(16):
        write_image(tmp_path / f"media/{n}.png", seed=n)
    entry = {"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["discriminant", "ensemble"]}
    scan(workspace := Workspace(write_params(tmp_path, d=entry)))
    extract(workspace, "d")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/d.csv").write_text("path,label\n" + "".join(f"{n}.png,{'ab'[n % 2]}\n" for n in range(12)))
    build(tmp_path)
    assert "blocks" in chosen_run(Workspace(tmp_path), "d").run.needs
    assert len(answers(tmp_path, [tmp_path / "media"], True)) == 16 == len(encoded)
