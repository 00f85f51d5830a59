"""Stanford Cars, Stanford Dogs, Flowers-102 and SoyAging, as their makers and Kaggle lay them out."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from framewake.datasets.layouts.folders import read_class_folders, read_split_folders
from framewake.datasets.listing import Entry, Listing
from framewake.datasets.manifest import Split
from framewake.datasets.names import base_name, composed, split_named
from framewake.datasets.sheets import read_lines, read_text
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError

_FLOWER = re.compile(r"(?:^|/)image_\d{5}\.\w+$")
_NUMBERED_FLOWER = re.compile(r"(?:^|/)(?:train|valid|val)/\d{1,3}/image_\d{5}\.\w+$")
_CAR = re.compile(r"(?:^|/)(?:cars_train|cars_test|car_ims)/\d+\.\w+$")
_NAMED_CAR = re.compile(r"(?:^|/)(?:train|test)/[^/]+ (?:19|20)\d\d/\d{5}\.\w+$")
_DOG = re.compile(r"(?:^|/)(?:([^/]+)/)?(n\d{8})-[^/]+/\2_\d+\.\w+$")
# Other ImageNet folders have such names too; the breeds' WordNet ids lie in this range.
_FIRST_BREED, _LAST_BREED = "n02085620", "n02116738"
_UNCROPPED = "SEQ's figures are for images cropped to the dogs, so they are not shown beside these whole ones."
_STAGE = re.compile(r"R[13456]")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    """A damaged annotation file can raise nearly anything in the library that reads it."""
    try:
        yield
    except FramewakeError:
        raise
    except Exception as error:
        raise FramewakeError(
            f"{path} is damaged or not the benchmark's file ({error!r}). Download it again."
        ) from error


def _variable(path: Path, name: str) -> Any:
    from scipy.io import loadmat

    return loadmat(path, squeeze_me=True, variable_names=[name])[name].reshape(-1)


def _one_based(names: list[str], number: Any) -> str:
    if int(number) < 1:
        raise IndexError(f"numbers start at 1, not {number}")
    return names[int(number) - 1]


def _required(tree: Tree, name: str) -> Path:
    if found := tree.find(re.escape(name)):
        return found[0]
    raise FramewakeError(f"{tree.root} lacks the annotation file {name}. Put it in that folder, or in one below it.")


def _key(path: str, depth: int) -> str:
    """A path's last parts without the extension, which a conversion may have changed."""
    return composed("/".join(path.split("/")[-depth:]).rpartition(".")[0]).casefold()


def _present(paths: Iterable[str], listed: Iterable[Entry], depth: int) -> list[Entry]:
    """The listed entries whose files are among `paths`, under the ids that those have."""
    index = {_key(path, depth): path for path in sorted(paths, reverse=True)}
    found = {}
    for entry in listed:
        if path := index.get(_key(entry.id, depth)):
            entry.id, found[path] = path, entry
    return list(found.values())


def is_flowers(tree: Tree) -> bool:
    flowers = list(filter(_FLOWER.search, tree.media))
    native = any(path.split("/")[-2:-1] == ["jpg"] for path in flowers)
    return bool(native or (flowers and tree.find(r"setid\.mat|imagelabels\.mat")))


def read_flowers(tree: Tree) -> Listing:
    labels_file, sets_file = _required(tree, "imagelabels.mat"), _required(tree, "setid.mat")
    names = _flower_names(tree)
    with _parsing(labels_file):
        labels = [str(int(number)) for number in _variable(labels_file, "labels")]
    variables: dict[Split, str] = {"train": "trnid", "val": "valid", "test": "tstid"}
    listed = []
    with _parsing(sets_file):
        for split, variable in variables.items():
            for number in _variable(sets_file, variable):
                label = _one_based(labels, number)
                listed.append(Entry(f"image_{int(number):05d}.jpg", names.get(label, label), split))
    return Listing(tree.root, _present(tree.media, listed, 1), "flowers102", published=True)


def is_flower_folders(tree: Tree) -> bool:
    # Anyone may number classes and images this way; the file of names marks Kaggle's copy.
    return any(map(_NUMBERED_FLOWER.search, tree.media)) and bool(tree.find(r"cat_to_name\.json"))


def read_flower_folders(tree: Tree) -> Listing:
    listing, names = _split_folders(tree, _NUMBERED_FLOWER), _flower_names(tree)
    for entry in listing.entries:
        entry.label = names.get(entry.label, entry.label)
    listing.benchmark = "flowers102"
    listing.warnings.append(
        "These folders are Kaggle's split of Flowers-102, which is much easier than the published one. For that, put "
        "imagelabels.mat and setid.mat in the folder and give --layout flowers102."
    )
    return listing


def _flower_names(tree: Tree) -> dict[str, str]:
    for path in tree.find(r"cat_to_name\.json")[:1]:
        with _parsing(path):
            return {number: name.strip() for number, name in json.loads(read_text(path)).items()}
    return {}


def _split_folders(tree: Tree, pattern: re.Pattern[str]) -> Listing:
    """The split folders that hold a benchmark's images, whatever else the download has."""
    sample = next(filter(pattern.search, tree.media), None)
    if sample is None:
        return read_split_folders(tree)
    top = "".join(f"{part}/" for part in sample.split("/")[:-3])
    return read_split_folders(tree, [path for path in tree.media if path.startswith(top)])


def is_cars(tree: Tree) -> bool:
    return any(map(_CAR.search, tree.media))


def read_cars(tree: Tree) -> Listing:
    if not any("cars_train/" in path for path in tree.media) and any("car_ims/" in path for path in tree.media):
        return _read_merged_cars(tree)
    # cars_annos.mat, which some copies hold in place of the devkit, numbers the images differently.
    train_file, meta_file = _required(tree, "cars_train_annos.mat"), _required(tree, "cars_meta.mat")
    with _parsing(meta_file):
        names = [str(name) for name in _variable(meta_file, "class_names")]
    files: list[tuple[Split, Path]] = [("train", train_file)]
    files += [("test", path) for path in tree.find(r"cars_test_annos[^/]*\.mat")]
    listed = []
    for split, path in files:
        with _parsing(path):
            rows = _variable(path, "annotations")
            if split == "train" or "class" in rows.dtype.names:
                listed += [
                    Entry(f"cars_{split}/{row['fname']}", _one_based(names, row["class"]), split) for row in rows
                ]
    listing = Listing(tree.root, _present(tree.media, listed, 2), "cars", published=True)
    if all(entry.split == "train" for entry in listed):
        listing.warnings.append(
            "The test labels are missing, so the test split is drawn from the training images. For the published one, "
            "put cars_test_annos_withlabels.mat in the folder."
        )
    return listing


def _read_merged_cars(tree: Tree) -> Listing:
    path = _required(tree, "cars_annos.mat")
    with _parsing(path):
        names = [str(name) for name in _variable(path, "class_names")]
        listed = [
            Entry(str(row["relative_im_path"]), _one_based(names, row["class"]), "test" if row["test"] else "train")
            for row in _variable(path, "annotations")
        ]
    return Listing(tree.root, _present(tree.media, listed, 2), "cars", published=True)


def is_car_folders(tree: Tree) -> bool:
    return any(_NAMED_CAR.search(path) and "car_data" in f"{tree.root.name}/{path}" for path in tree.media)


def read_car_folders(tree: Tree) -> Listing:
    listing = _split_folders(tree, _NAMED_CAR)
    listing.benchmark, listing.published = "cars", True
    return listing


def _dogs(tree: Tree, *, in_splits: bool) -> list[str]:
    matches = [(path, match) for path in tree.media if (match := _DOG.search(path))]
    # With other classes beside the breeds, it is someone's own dataset.
    alone = len(matches) == len(tree.media) and all(_FIRST_BREED <= match[2] <= _LAST_BREED for _, match in matches)
    if not alone and not tree.find(r"train_list\.mat"):
        return []
    return [path for path, match in matches if bool(split_named(match[1] or "")) == in_splits]


def is_dogs(tree: Tree) -> bool:
    has_other_lists = tree.find(r"train[^/]*\.(?:csv|txt)") and not tree.find(r"train_list\.mat")
    return bool(_dogs(tree, in_splits=False)) and not has_other_lists


def read_dogs(tree: Tree) -> Listing:
    images = _dogs(tree, in_splits=False) or tree.media
    if not tree.find(r"(?:train|test)_list\.mat"):
        listing = read_class_folders(tree, images)
        listing.benchmark = "dogs"
        listing.warnings.append(
            "The split is drawn. For the published one, put train_list.mat and test_list.mat in the folder."
        )
        return listing
    listed = []
    splits: tuple[Split, ...] = ("train", "test")
    for split in splits:
        with _parsing(path := _required(tree, f"{split}_list.mat")):
            listed += [Entry(str(name), str(name).partition("/")[0], split) for name in _variable(path, "file_list")]
    return Listing(tree.root, _present(images, listed, 2), "dogs", notes=[_UNCROPPED])


def is_dog_folders(tree: Tree) -> bool:
    return bool(_dogs(tree, in_splits=True))


def read_dog_folders(tree: Tree) -> Listing:
    images = _dogs(tree, in_splits=True) or tree.media
    listing = read_split_folders(tree, images)
    cropped = "cropped" in f"{tree.root.name}/{images[0]}".lower()
    listing.benchmark, listing.published = "dogs", cropped
    if not cropped:
        listing.notes.append(_UNCROPPED)
    return listing


def _stages(tree: Tree) -> dict[str, Path]:
    homes = [path.parent.parent for path in tree.find(r"anno/train\.txt")]
    return {home.name: home for home in reversed(homes) if _STAGE.fullmatch(home.name)}


def is_soyaging(tree: Tree) -> bool:
    return bool(_stages(tree))


def read_soyaging(tree: Tree) -> Listing:
    listing = Listing(tree.root, [], "soyaging", published=True)
    splits: tuple[Split, ...] = ("train", "test")
    for stage, home in sorted(_stages(tree).items()):
        listed = []
        for split in splits:
            for number, line in read_lines(path := home / "anno" / f"{split}.txt"):
                if not (match := re.fullmatch(r"(.*[^\s,])[\s,]+([0-9]{1,9})", line)):
                    raise FramewakeError(f"{path}, line {number}: write a file's name, a space and its class's number.")
                listed.append(Entry(base_name(match[1]), str(int(match[2])), split, subset=stage))
        images = f"{(home / 'images').relative_to(tree.root).as_posix()}/"
        listing.entries += _present((path for path in tree.media if path.startswith(images)), listed, 1)
    stages = sorted({entry.subset for entry in listing.entries})
    listing.notes.append(f"Stages, each with a head of its own: {', '.join(stages)}.")
    return listing
