"""A prediction never comes from a model that the user has replaced, and a failed export never blocks the next."""

import errno
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from framewake import open_store
from framewake.api.trained import find_run
from framewake.cli import application
from framewake.errors import FramewakeError
from framewake.files import new_folder
from framewake.plan.workspace import Workspace
from framewake.recipe import Recipe
from framewake.steps.export import export_features, export_model
from framewake.steps.imports import import_features
from support import task_media
from support.in_process import build, write_params

CSV = "path,label,split\n" + "".join(
    f"{split}/{label}/{n}.png,{label},{split}\n"
    for label in ("cat", "dog", "owl")
    for n, split in [(0, "train"), (1, "train"), (6, "val"), (8, "test")]
)


@pytest.fixture(scope="module")
def built(tmp_path_factory, model):
    root = tmp_path_factory.mktemp("stale")
    entry = task_media.images(root / "media") | {"backbone": f"hf:{model}", "methods": ["logistic", "zero_shot"]}
    (root / "list.csv").write_text(CSV.replace("\n", "\nmedia/").removesuffix("media/"))
    build(write_params(root, pets=entry | {"path": "media"}, listed=entry | {"path": "list.csv"}))
    return root


@pytest.fixture
def root(built, tmp_path, monkeypatch):
    monkeypatch.chdir(root := shutil.copytree(built, tmp_path / "copy"))
    return root


def export(root, target):
    export_model(Workspace(root), "pets", target, method=None, support=None, subset=None)


def test_a_dataset_wins_over_an_export_of_its_name(root, monkeypatch):
    export(root, root / "pets")
    assert "runs" in find_run("pets").run.folder.parts and find_run("./pets").run.folder.name == "pets"
    assert find_run((root / "pets").rename(root / "kept").name).run.folder.name == "kept"
    monkeypatch.chdir((root / "kept").rename(root.parent / "pets").parent)  # outside the workspace
    assert find_run("pets").run.folder.name == "pets"


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def describe(root):
    (root / "corpus").mkdir()
    (root / "corpus/pets.yaml").write_text("cat: a small furry animal\n")


CHANGES = {
    "label": ("listed", lambda root: edit(root / "list.csv", "cat/0.png,cat", "cat/0.png,dog")),
    "split": ("listed", lambda root: edit(root / "list.csv", "cat/0.png,cat,train", "cat/0.png,cat,test")),
    "listed file": ("listed", lambda root: shutil.copy(root / "media/train/cat/2.png", root / "media/train/cat/0.png")),
    "moved": ("pets", lambda root: (root / "media/train/cat/0.png").rename(root / "media/train/dog/9.png")),
    "added": ("pets", lambda root: shutil.copy(root / "media/train/cat/0.png", root / "media/train/cat/9.png")),
    "removed": ("pets", lambda root: (root / "media/train/cat/0.png").unlink()),
    "overwritten": ("pets", lambda root: shutil.copy(root / "media/train/cat/2.png", root / "media/train/cat/0.png")),
    "described": ("pets", describe),
}


@pytest.mark.parametrize(("name", "change"), CHANGES.values(), ids=CHANGES)
def test_a_change_to_the_labelled_files_stops_predictions(root, name, change):
    find_run(name)
    change(root)
    with pytest.raises(FramewakeError, match=r"has changed since it was trained: .*`framewake run`"):
        find_run(name)


def test_a_run_brings_them_back(root):
    before = find_run("listed").run.folder
    CHANGES["label"][1](root)
    build(root)
    assert find_run("listed").run.folder != before


@pytest.mark.parametrize("name", ["pets", "listed"])
def test_touched_or_absent_media_stop_nothing_and_untouched_ones_are_not_scanned(root, name, monkeypatch):
    folder = find_run(name).run.folder
    with monkeypatch.context() as patched:
        patched.setattr("framewake.plan.changes.current_manifest", lambda *_: pytest.fail("scanned"))
        find_run(name)
    (root / "media/train/cat/0.png").touch()
    assert find_run(name).run.folder == folder
    shutil.rmtree(root / "media")
    assert find_run(name).run.folder == folder


def test_every_command_says_when_features_are_outdated(root, monkeypatch, capsys):
    export(root, root / "out")
    monkeypatch.setattr(Recipe, "_current_algorithm", 2)
    for command, status in {"plan": 0, "inspect pets": 0, "verify pets": 1}.items():
        ended = CliRunner().invoke(application(), command, catch_exceptions=False)
        assert ended.exit_code == status and "outdated" in ended.stdout, command
    for use in (lambda: find_run("pets"), lambda: export_features("pets", root / "pets.h5")):
        with pytest.raises(FramewakeError, match=r"outdated features.*`framewake run`"):
            use()
    capsys.readouterr()
    find_run("./out"), open_store(next(root.glob("features/pets/pooled-*")))
    assert capsys.readouterr().err.count("outdated features") == 2
    build(root)
    assert not any(need.recipe.is_outdated for need in find_run("pets").run.needs.values())
    assert CliRunner().invoke(application(), "verify pets").exit_code == 0


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("write", [export, lambda _, target: export_features("pets", target)], ids=["run", "npy"])
def test_a_full_disk_leaves_no_half_export(root, write, exists, monkeypatch):
    (target := root / "exports" / "out").mkdir(parents=True)
    exists or target.rmdir()

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(OSError, match="exports/out'"):
        patched.setattr("framewake.api.trained.write_json", full)
        patched.setattr("framewake.steps.export.write_labels", full)
        write(root, target)
    assert list(target.parent.rglob("*")) == [target] * exists
    (killed := new_folder(target)).__enter__().joinpath("half").touch()
    write(root, target)
    assert list(target.glob("*.json")) and not [*target.parent.rglob(".*"), *target.rglob("half")]
    del killed


@pytest.mark.parametrize("array", ["", ".trajectories"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_an_imported_value_that_is_not_finite_names_its_item(tmp_path, array, value):
    (tmp_path / "labels.csv").write_text("path,label\nb,cat\n")
    for suffix, shape in {"": 4, ".trajectories": (1, 3, 4)}.items():
        np.save(tmp_path / f"b{suffix}.npy", np.full(shape, value if suffix == array else 1.0))
    workspace = Workspace(write_params(tmp_path / "study"))
    with pytest.raises(FramewakeError, match=f"'b' has values in its `{array[1:] or 'features'}` that are NaN"):
        import_features(workspace, "d", tmp_path, "images", labels=tmp_path / "labels.csv", stride=1)
