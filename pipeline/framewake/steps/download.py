"""Downloading benchmarks into a workspace, in the layouts that their papers use."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from framewake.console import say, tracked
from framewake.datasets.descriptions import flower_names
from framewake.datasets.downloads import DOWNLOADS, fetch
from framewake.datasets.published import BENCHMARKS
from framewake.errors import FramewakeError, suggest
from framewake.files import write_json
from framewake.plan.workspace import PARAMS, Workspace

FOLDER = "data/downloads"
_DOG_SIDE = 224


def download(workspace: Workspace, names: Sequence[str]) -> None:
    """With no names, download every benchmark that params.yaml has no path for."""
    for name in set(names) - DOWNLOADS.keys():
        raise FramewakeError(f"framewake cannot download '{name}'. {suggest(name, DOWNLOADS)}")
    paths = {name: dataset.path for name, dataset in workspace.params.datasets.items()}
    wanted = dict.fromkeys(names or [name for name in DOWNLOADS if paths.get(name) in (None, f"{FOLDER}/{name}")])
    absent = [name for name in wanted if not (workspace.root / FOLDER / name).is_dir()]
    for name in absent:
        size = sum(file.size for file in DOWNLOADS[name].files)
        say(f"{BENCHMARKS[name].title}: {size / 1e6:,.0f} MB, and as much again while it is unpacked.")
        say(f"  {DOWNLOADS[name].terms}")
    if not absent:
        say("There is nothing to download.")
    for name in wanted:
        path = f"{FOLDER}/{name}"
        with workspace.lock("download"):
            if not (workspace.root / path).is_dir():
                _download_to(workspace.root / path, name)
        if name in paths and paths[name] in (None, path):
            workspace.save_dataset(name, {"path": path})
            say(f"{name} is in {path}, and {PARAMS} has that path.")
        else:
            say(f"{name} is in {path}. To use it: framewake add {name} {path} --task {DOWNLOADS[name].task}")


def _download_to(target: Path, name: str) -> None:
    """The folder appears only when it is complete. Until then the downloads lie beside it, to be resumed."""
    partial = target.with_name(f".{name}.partial")
    partial.mkdir(parents=True, exist_ok=True)
    files = [fetch(remote, partial) for remote in DOWNLOADS[name].files]
    unpacked = partial / "unpacked"
    shutil.rmtree(unpacked, ignore_errors=True)  # a killed command may have left it
    unpacked.mkdir()
    try:
        say(f"Unpacking {name}")
        for file in files:
            if file.suffix == ".mat":
                shutil.copy(file, unpacked)
            else:
                shutil.unpack_archive(file, unpacked)
        if name == "flowers102":
            write_json(unpacked / "cat_to_name.json", flower_names())
        (_crop_dogs(unpacked) if name == "dogs" else unpacked).rename(target)
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)
    shutil.rmtree(partial)


def _crop_dogs(folder: Path) -> Path:
    """Make cropped/{train,test}/<breed>/, the layout that SEQ's authors load. Gives the folder above it."""
    from scipy.io import loadmat

    from framewake.media.thumbnails import save_box

    for split in ("train", "test"):
        names = loadmat(folder / f"{split}_list.mat", squeeze_me=True)["file_list"]
        for name in map(str, tracked(f"Cropping the {split} photos", names, "files")):
            target = folder / "dogs" / "cropped" / split / name
            target.parent.mkdir(parents=True, exist_ok=True)
            box = _first_box(folder / "Annotation" / name.removesuffix(".jpg"))
            save_box(folder / "Images" / name, box, _DOG_SIDE, target)
    return folder / "dogs"


def _first_box(annotation: Path) -> tuple[float, float, float, float]:
    """The first dog's left, top, right and bottom, as shares of the photo. The file is Pascal VOC's XML."""
    tree = ElementTree.parse(annotation)

    def share(edge: str, side: str) -> float:
        return min(float(tree.findtext(f"object/bndbox/{edge}", "")) / float(tree.findtext(f"size/{side}", "")), 1)

    return share("xmin", "width"), share("ymin", "height"), share("xmax", "width"), share("ymax", "height")
