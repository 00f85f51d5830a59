"""How names from different sources are compared."""

import re
import unicodedata

from framewake.datasets.filenames import VIDEO_SUFFIXES, is_media, suffix
from framewake.datasets.manifest import NORMAL, Split

_SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPLIT_NAME = re.compile(rf"({'|'.join(_SPLIT_WORDS)})(?:[ _-]?(?:set|data|images|videos))?")
_UNLABELLED = re.compile(
    r"(?:(?:un|non?|not|without)_?(?:labell?ed|labels?|annotated|sorted|categori[sz]ed)|to_?(?:be_?)?label(?:l?ed)?)"
    r"(?:_?(?:set|data|images|imgs|photos|videos|clips|files|pool))?_?[0-9]*"
)
_CONTAINER = re.compile(
    r"(?:all|clips|data|(?:raw)?frames|(?:jpeg)?images?|imgs?|inputs?|photos|pictures|videos)(?: [0-9]+)?"
    r"|(?:.* )?(?:part|batch|shard|chunk|folder) [0-9]+"
)


def composed(name: str) -> str:
    """One spelling for accented letters, which macOS stores decomposed."""
    return unicodedata.normalize("NFC", name)


def printable(name: str) -> str:
    """A file name with the bytes that are not UTF-8 written as escapes."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def folder_label(folder: str) -> str:
    return composed(printable(folder))


def loose(name: str) -> str:
    """A name without case, spaces and punctuation, so that `Blasting sand` equals `blasting_sand`."""
    return "".join(filter(str.isalnum, composed(name).casefold()))


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def folders_of(path: str) -> list[str]:
    return path.split("/")[:-1]


def is_normal_word(name: str) -> bool:
    """Whether a class of this name may be the one with no anomaly."""
    return name.lower() in (NORMAL, "good", "ok")


def means_unlabelled(name: str) -> bool:
    """Whether a folder's name or a cell, such as `no_label` or `Unlabeled`, says that there is no label."""
    return bool(_UNLABELLED.fullmatch(re.sub(r"[ -]", "_", name.lower()).strip("_")))


def is_container(folder: str) -> bool:
    """Whether a folder's name, such as `images` or `part0`, says nothing about what it holds."""
    return bool(_CONTAINER.fullmatch(name_words(folder)))


def name_words(name: str) -> str:
    """In lower case, with a space between words and numbers: `TrainImages_01` becomes `train images 01`."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def bare_name(path: str) -> str:
    """A file's name without its folder, its case, or the extension of a picture or video."""
    name = composed(base_name(path)).casefold()
    return name.rpartition(".")[0] if is_media(name) else name


def name_prefix(path: str) -> str:
    """The part of a file's name before its number: `great_pyrenees` in `great_pyrenees_12.jpg`."""
    match = re.fullmatch(r"(.+)[ _.-][0-9]+(?:\.\w+)?", composed(base_name(path)))
    return match[1] if match else ""


def video_stem(path: str) -> str:
    """A video's name without its folder and extension. Any other dot is part of the name."""
    name = composed(base_name(path))
    return name.rpartition(".")[0] if suffix(name) in VIDEO_SUFFIXES else name


def split_named(name: str) -> Split | None:
    """The split that a folder's name or a cell stands for, such as `Valid` or `test_set`."""
    match = _SPLIT_NAME.fullmatch(name.lower())
    return _SPLIT_WORDS[match[1]] if match else None


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name)


def splits_in(name: str) -> set[Split]:
    """The splits that a name's words stand for, as in `seg_train` or `val_256`."""
    return set(filter(None, map(split_named, words_of(name))))
