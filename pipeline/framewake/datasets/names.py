"""How names from different sources are compared."""

import re
import unicodedata

from framewake.datasets.filenames import VIDEO_SUFFIXES, suffix
from framewake.datasets.manifest import NORMAL, Split

_SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPLIT_NAME = re.compile(rf"({'|'.join(_SPLIT_WORDS)})(?:[ _-]?(?:set|data|images|videos))?")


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
