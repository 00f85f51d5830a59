"""A dataset's range of values, and which rows survive a change in how files are read.

released/readings-0.2.1.tar.xz is a workspace that release 0.2.1 built from synthetic files. Never regenerate it.
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from framewake import FramewakeError, load_predictor, open_store
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run, export_run
from framewake.plan.resolve import resolve_dataset, saved_dataset
from framewake.plan.stores import missing_rows, wanted_stores
from framewake.plan.workspace import Workspace
from support.in_process import build, dataset_backbone, write_params
from support.media import picture, write_image

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def earlier(tmp_path):
    with (
        tarfile.open(RELEASED / "readings-0.2.1.tar.xz") as own,
        tarfile.open(RELEASED / "v2/workspace.tar.xz") as other,
    ):
        own.extractall(tmp_path, filter="data")
        other.extractall(tmp_path, [each for each in other if Path(each.name).parts[:1] == ("model",)], filter="data")
    return tmp_path


def to_encode(root, name):
    workspace = Workspace.find(root)
    resolved = resolve_dataset(workspace, name)
    jobs = [
        job for store in wanted_stores(workspace, resolved) for job in missing_rows(workspace, resolved, store).jobs
    ]
    return {job.path.relative_to(root / resolved.manifest.root).as_posix() for job in jobs}


def test_only_the_files_that_an_earlier_release_read_differently_are_encoded_again(earlier):
    assert to_encode(earlier, "pics") == {"a/adobe.jpg", "b/adobe.webp", "b/unended.jpg"}
    assert to_encode(earlier, "camera") == {"bright/hot.png", *(f"dark/{n}.png" for n in range(5))}
    assert to_encode(earlier, "clips") == {"a/hdr.mp4"}


def test_an_earlier_export_still_reads_each_deep_file_by_its_own_values(earlier, without_bf16):
    shutil.copytree(earlier / "model", earlier / "exported/backbone/model")
    expected = json.loads((earlier / "expected.json").read_text())
    answers = load_predictor(earlier / "exported").predict([earlier / path for path in expected])
    for answer, row in zip(answers, expected.values(), strict=True):
        assert {key: answer.rows[0][key] for key in row} == pytest.approx(row, abs=0.01)


def test_a_dataset_has_one_range_which_its_model_keeps(tmp_path, model, without_bf16):
    def write(name, seed, peak):
        grey = picture(seed)[..., 0]
        return write_image(tmp_path / "media" / name, values := (grey / grey.max() * peak).astype(np.uint16)), values

    for n in range(5):
        dark, values = write(f"dark/{n}.png", n, 1000)
        write(f"bright/{n}.png", 10 + n, 4000)
    copy = write_image(tmp_path / "media/dark/8-bit.tif", (values >> 4).astype(np.uint8))
    entry = {"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["baseline"]}
    build(write_params(tmp_path, d=entry))
    data = dataset_backbone(tmp_path, "d")
    store = data.setup.pooled.recipe.store_name
    rows = open_store(tmp_path / "features/d" / store)
    np.testing.assert_allclose(rows["dark/4.png"]["features"], rows["dark/8-bit.tif"]["features"], atol=1e-5)

    (tmp_path / "exported").mkdir()
    export_run(chosen_run(Workspace(tmp_path), "d"), tmp_path / "exported")
    for predictor in (Predictor(chosen_run(Workspace(tmp_path), "d")), load_predictor(tmp_path / "exported")):
        expected, *others = (answer.rows[0]["probability"] for answer in predictor.predict([copy, dark, values]))
        assert others == pytest.approx([expected] * 2, abs=1e-4)

    write("dark/new.png", 20, 300)
    assert to_encode(tmp_path, "d") == {"dark/new.png"}
    write("bright/new.png", 21, 16_000)
    assert len(to_encode(tmp_path, "d")) == 12  # all but the 8-bit file
    shutil.rmtree(tmp_path / "media")
    shutil.rmtree(tmp_path / ".framewake/hashes")
    assert resolve_dataset(Workspace(tmp_path), "d").dataset == saved_dataset(Workspace(tmp_path), "d").dataset
    assert to_encode(tmp_path, "d") == set()


def test_a_range_that_the_user_sets_holds_for_every_deep_file(tmp_path, model):
    grey = picture()[..., 0]
    for n in range(10):
        write_image(tmp_path / f"media/{n % 2}/{n}.png", seed=n + 1)
    write_image(tmp_path / "media/0/plain.png", grey)
    write_image(tmp_path / "media/0/thermal.png", 7000 + 4 * grey.astype(np.uint16))
    entry = {"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["baseline"]}
    build(write_params(tmp_path, d=entry | {"value_range": [7000, 8020]}))
    [rows] = map(open_store, tmp_path.glob("features/d/*.zarr"))
    np.testing.assert_allclose(rows["0/thermal.png"]["features"], rows["0/plain.png"]["features"], atol=1e-5)


@pytest.mark.parametrize("levels", [[8020, 7000], [7000], [7000, "white"], [0, 1, "words"]])
def test_a_range_that_is_none_is_refused(tmp_path, levels):
    with pytest.raises(FramewakeError, match="value_range: give the value of black"):
        Workspace(write_params(tmp_path, d={"task": "images", "path": "media", "value_range": levels})).dataset("d")
