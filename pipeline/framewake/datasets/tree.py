"""One walk of a dataset's folder, which every layout then reads."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from framewake.console import progress
from framewake.datasets.filenames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_animation, is_junk, suffix
from framewake.datasets.names import printable
from framewake.datasets.rules import Rules
from framewake.errors import FramewakeError

MAX_NAMES = 50_000_000  # files and folders; SSv2 as folders of frames has about 10 million
MAX_ITEMS = 2_000_000
_SNIFFED = 4  # pictures of each folder that are opened to see whether it holds animations
_IPHONE_FILM = re.compile(r"(?:^|/)IMG_[^/]*\.mov$", re.IGNORECASE)


@dataclass
class Tree:
    """Paths start at `root`. A folder's path ends in a slash, and the root's own is empty."""

    root: Path
    rules: Rules
    stills: bool  # the items are pictures, and not videos
    folders: dict[str, list[str]] = field(default_factory=dict)  # path -> the names of the files directly in it
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def media(self) -> list[str]:
        """The sorted paths of the items: pictures, or videos and folders of frames."""
        found = self.with_suffix(IMAGE_SUFFIXES if self.stills else VIDEO_SUFFIXES)
        if not self.stills:
            found += [*self.animations, *self._frame_folders()]
        if len(found) > MAX_ITEMS:
            raise FramewakeError(f"{self.root} holds more than the limit of {MAX_ITEMS:,} items. Use a part of it.")
        return sorted(set(found) - self.masks if self.masks else found)

    @cached_property
    def masks(self) -> set[str]:
        """The pictures that mark a region of others."""
        return (
            self.rules.find_masks(self.with_suffix(IMAGE_SUFFIXES)) if self.stills and self.rules.has_labels else set()
        )

    @cached_property
    def animations(self) -> list[str]:
        """The WebP, AVIF and PNG files that are videos. A folder of frames may hold thousands, so few are opened."""
        found: list[str] = []
        for folder, names in self.folders.items():
            paths = [folder + name for name in sorted(names) if suffix(name) in (".webp", ".avif", ".png")]
            if any(is_animation(self.root / path) for path in paths[:: len(paths) // _SNIFFED or 1]):
                found += [path for path in paths if is_animation(self.root / path)]
        return found

    def only(self, paths: list[str]) -> "Tree":
        """The same folder, with these as its only media."""
        part = replace(self)
        vars(part).update(vars(self), media=paths)
        return part

    def with_suffix(self, suffixes: frozenset[str]) -> list[str]:
        return [folder + name for folder, names in self.folders.items() for name in names if suffix(name) in suffixes]

    def _frame_folders(self) -> list[str]:
        """Folders of images with no other media in or below them: a picture beside videos is not a frame."""
        pictured, other = set(), {""}
        animated = {path[: path.rfind("/") + 1] for path in self.animations}
        for folder, names in self.folders.items():
            suffixes = set(map(suffix, names))
            if suffixes & VIDEO_SUFFIXES or folder in animated:
                other.add(folder)
            elif suffixes & IMAGE_SUFFIXES:
                pictured.add(folder)
            else:
                continue
            other.update(folder[: slash.end()] for slash in re.finditer("/", folder[:-1]))
        return [folder[:-1] for folder in pictured - other]

    @cached_property
    def other_files(self) -> list[str]:
        """The paths of the files that are neither images nor videos, shallowest first."""
        known = IMAGE_SUFFIXES | VIDEO_SUFFIXES
        found = [folder + name for folder, names in self.folders.items() for name in names if suffix(name) not in known]
        return sorted(found, key=lambda path: (path.count("/"), path))

    def find(self, pattern: str) -> list[Path]:
        """The annotation files whose paths end in this regular expression, in any case."""
        ending = re.compile(rf"(?:^|/)(?:{pattern})$", re.IGNORECASE)
        return [self.root / path for path in self.other_files if ending.search(path)]


def live_photo_films(tree: Tree) -> set[str]:
    """The short films that a phone saves beside its photos, under their names."""
    heif = {path.rpartition(".")[0] for path in tree.with_suffix(frozenset({".heic", ".heif"}))}
    jpeg = {path.rpartition(".")[0] for path in tree.with_suffix(frozenset({".jpg", ".jpeg"}))}
    return {
        path
        for path in tree.with_suffix(frozenset({".mov", ".mp4"}))
        # Beside any other video, a JPEG of the same name is its preview.
        if path[:-4] in heif or (path[:-4] in jpeg and _IPHONE_FILM.search(path))
    }


def walk(root: Path, rules: Rules, leave_out: Iterable[Path] = (), *, stills: bool) -> Tree:
    """List a folder without its junk. Links are followed, unless they lead to a folder that they are in."""
    tree, seen = Tree(root, rules, stills), 0
    left_out = {_identity(path) for path in leave_out if path.is_dir()}
    pending = [("", frozenset(map(_identity, root.resolve().parents)))]
    with progress("Listing", 0, "files") as advance:
        while pending:
            folder, above = pending.pop()
            try:
                identity = _identity(os.path.join(root, folder))
                if identity in above:
                    tree.warnings.append(f"The link '{printable(folder[:-1])}' makes a loop, and was not followed.")
                if identity in above or (folder and identity in left_out):
                    continue
                files, inner = _contents(os.path.join(root, folder))
            except OSError as error:
                raise FramewakeError(
                    f"Cannot list {printable(str(root / folder))}: {error.strerror}. Make it readable, or move it away."
                ) from error
            tree.folders[folder] = files
            above |= {identity}
            pending += [(f"{folder}{name}/", above) for name in sorted(inner, reverse=True)]
            advance(len(files))
            seen += len(files) + len(inner)
            if seen > MAX_NAMES:
                raise FramewakeError(f"{root} holds more than the limit of {MAX_NAMES:,} files. Is it the dataset?")
    return tree


def _identity(folder: Path | str) -> tuple[int, int]:
    stat = os.stat(folder)
    return stat.st_dev, stat.st_ino


def _contents(folder: str) -> tuple[list[str], list[str]]:
    """The names of a folder's files and of its folders. A broken link counts as a file, to be reported later."""
    files: list[str] = []
    folders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not is_junk(entry.name):
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                (folders if is_folder else files).append(entry.name)
    return files, folders
