"""The tables and lists inside a dataset's folder, which may give its labels, its split and its groups."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from framewake.datasets.filenames import is_media, natural_key, suffix
from framewake.datasets.layouts.manifest_csv import read_manifest_csv
from framewake.datasets.layouts.manifest_files import FileFinder, check_frame_counts, lacks_files
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import Split
from framewake.datasets.names import bare_name, base_name, name_words, printable
from framewake.datasets.sheets import read_lines
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError

_TABLES = frozenset({".csv", ".tsv", ".jsonl", ".parquet"})
_TEXTS = frozenset({".txt", ".list", ".lst"})
_LIST_WORDS = re.compile(r"list|label|annotation|metadata|truth|split|partition")
_OUTPUT_WORDS = re.compile(r"submi(?:ssion|t)|\bpred|result|output|score|mistake|\blog\b|suggest")
_SPLIT_WORD = re.compile(
    r"\b(?:(train(?:ing)?(?: ?val(?:id(?:ation)?)?)?)|(val(?:id(?:ation)?)?|dev)|test(?:ing)?)"
    r"(?=(?:list|set|images|files|data|split|labels)?\b)"
)
_CLASS_LIST = re.compile(r"(.+)_test_split[0-9]\.txt")  # HMDB51 has one for each class and fold
_SNIFFED_BYTES = 4 << 20


class Lists:
    """What the lists in a folder say about its media. `chosen` names one list, or a folder of them, to read alone."""

    def __init__(self, tree: Tree, chosen: Path | None) -> None:
        self._tree, self._finder, self._media = tree, FileFinder(tree), {*tree.media, *tree.masks}
        self.listing = Listing(tree.root, [])
        self.entries: dict[str, Entry] = {}
        self.files: list[str] = []
        self.faults: dict[Path, FramewakeError] = {}  # of lists that name the media, but cannot be read
        named = sorted(_families(tree, chosen).items(), key=lambda family: natural_key(family[0]))
        families, shapes = {name: self._read_family(files) for name, files in named}, set()
        every = [part for parts in families.values() for _, part in parts]
        if any(entry.label for part in every if not part.label_is_guess for entry in part.entries):
            for entry in (entry for part in every if part.label_is_guess for entry in part.entries):
                entry.label = ""
        for name, parts in families.items():
            if self._are_copies([entry for _, part in parts for entry in part.entries]):
                continue
            # Of `train1.txt` to `train10.txt`, which split the same files in ten ways, the first is used.
            shape = re.sub("[0-9]+", "", name)
            clash = next(filter(None, (self._clash(entry) for _, part in parts for entry in part.entries)), "")
            if clash and shape in shapes:
                note = "The lists give several splits. The first is used; --splits takes another's training list."
                self.listing.notes += [note] * (note not in self.listing.notes)
                continue
            shapes.add(shape)
            for file, part in parts:
                self._add(file, part)
        if chosen and not self.entries:
            raise next(iter(self.faults.values()), None) or FramewakeError(
                f"No list in {chosen} gives the labels or the split of files in {tree.root}. "
                "--splits (the key `splits`) takes a list such as train.txt, or a folder of such lists."
            )

    def _read_family(self, files: dict[Path, Split | None]) -> list[tuple[Path, Listing]]:
        parts, faults = [], {}
        for file, split in files.items():
            try:
                parts.append((file, self._read(file, split)))
            except FramewakeError as error:
                faults[file] = error
        listed = [entry.id for _, part in parts for entry in part.entries]
        # A partial download has only some of the listed files, and one list may name only some of the media.
        if 2 * len(self._media.intersection(listed)) < max(min(len(listed), len(self._tree.media)), 1):
            parts = []
        if parts and faults:
            raise next(iter(faults.values()))
        self.faults |= faults
        return parts

    def _read(self, file: Path, split: Split | None) -> Listing:
        tree = self._tree
        if file.suffix.lower() == ".parquet":
            raise FramewakeError(f"{file} cannot be read. Save it as {file.stem}.csv, and move the Parquet file away.")
        read = _own_reader(file)
        part = (
            Listing(file.parent, list(read(file)))
            if read
            else read_manifest_csv(file, tree.rules, stills=tree.stills, alone=False)
        )
        folder = Path(os.path.relpath(file.parent, tree.root)).as_posix()

        def from_root(path: str) -> str:
            return posixpath.normpath(posixpath.join(folder, path))

        for entry in part.entries:
            entry.split, entry.written = None if tree.rules.splits_by_class else entry.split or split, entry.id
            if entry.mask and not (tree.root / entry.mask).exists():
                entry.mask = from_root(entry.mask)
        part.root = tree.root
        if not self._media.isdisjoint((moved := {entry.id: from_root(entry.id) for entry in part.entries}).values()):
            part.rename(moved)
        if lacks_files(part) or self._media.isdisjoint(entry.id for entry in part.entries):
            self._finder.complete(part, file)
        check_frame_counts(part)
        return part

    def _are_copies(self, entries: list[Entry]) -> bool:
        """Whether these are the videos of listed folders of frames, or the reverse. mmaction2 has lists of both."""
        known = {(bare_name(entry.id), is_media(entry.id)) for entry in self.entries.values()}
        return all((bare_name(entry.id), not is_media(entry.id)) in known for entry in entries)

    def _clash(self, entry: Entry) -> str:
        """How an entry contradicts the lists that were read before."""
        for field in ("split", "label") if (known := self.entries.get(entry.id)) else ():
            if (old := getattr(known, field)) and (new := getattr(entry, field)) and old != new:
                return f"'{printable(entry.id)}' has the {field} '{new}' there, but '{old}'"
        return ""

    def _add(self, file: Path, part: Listing) -> None:
        listing, name = self.listing, printable(os.path.relpath(file, self._tree.root))
        if not (part.sources or any(entry.label or entry.split or entry.group for entry in part.entries)):
            self.faults |= {file: part.label_fault} if part.label_fault else {}
            return
        for entry in (entry for entry in part.entries if entry.id in self._media):
            if clash := self._clash(entry):
                raise FramewakeError(
                    f"{file} contradicts another list: {clash} in {examples(self.files)}. Correct one of them, or "
                    "choose the list to use with --splits (the key `splits`)."
                )
            known = self.entries.get(entry.id, entry)
            self.entries[entry.id] = replace(
                known if known.label else entry, split=known.split or entry.split, group=known.group or entry.group
            )
        if absent := [entry.id for entry in part.entries if entry.id not in self._media]:
            listing.warnings.append(f"{name} lists {counted(len(absent), 'absent file')}: {examples(absent)}.")
        for column, cells in part.sources.items():
            listing.sources.setdefault(column, {}).update(cells)
        listing.notes += [] if self.files else [f"{name}: {note}" for note in part.notes]
        listing.warnings += part.warnings
        listing.label_is_guess |= part.label_is_guess and any(entry.label for entry in part.entries)
        listing.label_fault = listing.label_fault or part.label_fault
        self.files.append(name)


def _families(tree: Tree, chosen: Path | None) -> dict[str, dict[Path, Split | None]]:
    """The possible lists with their splits. Those whose paths differ only in the split's word belong together."""
    if chosen and not chosen.exists():
        raise FramewakeError(f"There is no file or folder {chosen}. Check --splits (the key `splits`).")
    if chosen:
        home = chosen if chosen.is_dir() else chosen.parent
        paths = [path.name for path in home.iterdir() if path.is_file() and not path.name.startswith(".")]
    else:
        home, paths = tree.root, tree.other_files
    paths = [path for path in paths if suffix(path) in _TABLES | _TEXTS]
    names = set(map(bare_name, tree.media)) if paths else set()
    families: dict[str, dict[Path, Split | None]] = defaultdict(dict)
    for path in paths:
        if os.path.splitext(base_name(path))[0].casefold() in names:  # the boxes or the caption of one file
            continue
        file, words = home / path, name_words(base_name(path))
        found = list(_SPLIT_WORD.finditer(words))
        is_list = (found or suffix(path) in _TABLES or _LIST_WORDS.search(words)) and not _OUTPUT_WORDS.search(words)
        if file == chosen or (is_list and (_is_cub(file) or _mentions(file, names))):
            match = found[0] if len(found) == 1 and not _own_reader(file) else None
            split: Split | None = match and ("train" if match[1] else "val" if match[2] else "test")
            families[_SPLIT_WORD.sub("*", name_words(path))][file] = split
    for files in families.values():
        if "val" in files.values():  # `trainval.txt` repeats `train.txt` and `val.txt`
            both = [file for file, split in files.items() if split == "train" and "val" in file.name.lower()]
            for file in both if list(files.values()).count("train") > len(both) else ():
                del files[file]
    return {name: files for name, files in families.items() if not (chosen and chosen.is_file()) or chosen in files}


def _mentions(file: Path, names: set[str]) -> bool:
    """Whether a file holds the name of any of the media, whatever its format and encoding."""
    if file.suffix.lower() == ".parquet" or not os.access(file, os.R_OK) or not file.is_file():
        return file.stem.lower() == "metadata"
    with file.open("rb") as opened:
        text = opened.read(_SNIFFED_BYTES).replace(b"\0", b"").decode(errors="ignore").replace("\ufeff", "")
    cells = {cell.strip() for cell in re.split(r'[,;\t|"\r\n/\\]', text)}
    words = (word for cell in cells for word in (cell, cell.rpartition(" ")[0], *cell.split()))
    return not names.isdisjoint(map(bare_name, words))


def _own_reader(file: Path) -> Callable[[Path], Iterator[Entry]] | None:
    """For the two published formats that give the split as a number."""
    return _read_cub if _is_cub(file) else _read_class_list if _CLASS_LIST.fullmatch(file.name) else None


def _is_cub(file: Path) -> bool:
    return file.name == "train_test_split.txt" and file.with_name("images.txt").is_file()


def _read_cub(file: Path) -> Iterator[Entry]:
    """As in CUB-200-2011 and NABirds: `images.txt` gives each path an id, and this file each id 1 to train or 0."""
    paths = {
        words[0]: words[-1] for _, line in read_lines(file.with_name("images.txt")) if (words := line.split(None, 1))
    }
    for number, line in read_lines(file):
        if len(words := line.split()) != 2 or words[0] not in paths or words[1] not in ("0", "1"):
            raise FramewakeError(f"{file}, line {number}: write an id from images.txt, and 1 to train or 0 to test.")
        yield Entry(paths[words[0]], "", "train" if words[1] == "1" else "test")


def _read_class_list(file: Path) -> Iterator[Entry]:
    """Lines of a video and 1 to train, 2 to test, or 0 for neither."""
    for number, line in read_lines(file):
        name, _, flag = line.rpartition(" ")
        if flag not in ("0", "1", "2"):
            raise FramewakeError(f"{file}, line {number}: write a video's name, and 1 to train, 2 to test or 0.")
        if flag != "0":
            yield Entry(f"{file.name.rpartition('_test_split')[0]}/{name}", "", "train" if flag == "1" else "test")
