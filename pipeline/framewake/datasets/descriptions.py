"""The texts that describe each class (TSAM eq. 4), read from a corpus file that the user can edit."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from framewake.console import warn
from framewake.datasets.manifest import Manifest
from framewake.errors import FramewakeError, suggest
from framewake.params import DatasetParams, read_yaml

FORMAT_VERSION = 1
BUILTIN = "builtin:"
BUILTIN_FOLDER = Path(__file__).with_name("corpora")
_HEADER_KEYS = ("format_version", "model", "prompt", "classes")
_NAMED_IN_A_WARNING = 5
_NUMBERING = re.compile(r"^(?:n\d{8}-|\d{3}\.)(?=[^\W\d])")  # as in `n02085620-Chihuahua` and `001.Albatross`


@dataclass(frozen=True)
class Corpus:
    """A corpus file. A plain mapping of classes has no header, and so no model or prompt."""

    classes: dict[str, list[str]]
    has_header: bool = False
    model: str = ""
    prompt: str = ""


def corpus_path(name: str, dataset: DatasetParams, workspace: Path) -> Path:
    """Where a dataset's descriptions are read from. The file need not exist."""
    if not dataset.descriptions:
        return workspace / "corpus" / f"{name}.yaml"
    if not dataset.descriptions.startswith(BUILTIN):
        return workspace / Path(dataset.descriptions).expanduser()
    shipped = {BUILTIN + path.stem: path for path in BUILTIN_FOLDER.glob("*.yaml")}
    if dataset.descriptions not in shipped:
        raise FramewakeError(
            f"Dataset '{name}': framewake ships no corpus '{dataset.descriptions}'. "
            f"The choices are: {', '.join(sorted(shipped))}."
        )
    return shipped[dataset.descriptions]


def class_texts(name: str, dataset: DatasetParams, manifest: Manifest, workspace: Path) -> dict[str, list[str]]:
    """At least one text for each class: its descriptions, or else a prompt made from its name."""
    path, labels = corpus_path(name, dataset, workspace), manifest.classes()
    if dataset.descriptions and not path.is_file():
        raise FramewakeError(
            f"Dataset '{name}': the descriptions file {path} does not exist. "
            f"Correct `descriptions` in params.yaml, or write the file with `framewake corpus {name}`."
        )
    classes = read_corpus(path).classes if path.is_file() else {}
    names = flower_names() if manifest.benchmark == "flowers102" else {}  # its download only numbers the classes
    by_name = match_entries(names.values(), classes)
    entry_of = {label: by_name[names[label]] for label in labels if names.get(label) in by_name}
    entry_of |= match_entries(labels, classes)
    if path.parent == BUILTIN_FOLDER:  # a dataset often has only some of a benchmark's classes
        if missing := [f"'{label}'" for label in labels if label not in entry_of]:
            warn(
                f"{dataset.descriptions} does not describe {_some(missing)} of '{name}'. Their names are used instead."
            )
    elif unknown := [entry for entry in classes if entry not in entry_of.values()]:
        named = [_with_nearest(entry, labels) for entry in unknown[:_NAMED_IN_A_WARNING]]
        warn(f"{path} describes classes that '{name}' does not have: {_some(named + unknown[len(named) :])}.")
    described = {label: classes[entry] for label, entry in entry_of.items()}
    prompts = {label: name_prompt(names.get(label, label), stills=dataset.has_stills) for label in labels}
    texts = {label: described.get(label) or [prompts[label]] for label in labels}
    if dataset.tsam.concatenate_descriptions:
        return {label: [" ".join(descriptions)] for label, descriptions in texts.items()}
    return texts


def flower_names() -> dict[str, str]:
    """The names of Flowers-102's classes by their numbers, which is the order of the shipped descriptions."""
    return {str(n): name for n, name in enumerate(read_corpus(BUILTIN_FOLDER / "flowers102.yaml").classes, 1)}


def name_prompt(label: str, *, stills: bool = False) -> str:
    """The text of a class that has no description. For photos it is CLIP's own template."""
    if stills:
        return f"a photo of a {readable_name(_NUMBERING.sub('', label).replace('/', ' '))}."
    return f"a video of {readable_name(label)}"


def readable_name(label: str) -> str:
    """`brush_hair` and `BrushHair` become `brush hair`."""
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[\[\]]", "", label)).split()
    return " ".join(word.lower() if word.istitle() else word for word in words) or label


def match_entries(labels: Iterable[str], entries: Iterable[str]) -> dict[str, str]:
    """Each label's entry: the one spelled like it, or else one that differs in case, spacing or brackets alone."""
    labels, entries = list(labels), list(entries)
    exact = set(labels).intersection(entries)
    spare = {_loose(entry): entry for entry in reversed(entries) if entry not in exact}
    found = {label: label if label in exact else spare.get(_loose(label)) for label in labels}
    return {label: entry for label, entry in found.items() if entry is not None}


def read_corpus(path: Path) -> Corpus:
    # The base loader leaves every scalar as text, so classes named `007`, `no` and `null` keep their names.
    document = _mapping(read_yaml(path, typ="base"), path)
    if "format_version" not in document and not isinstance(document.get("classes"), dict):
        return Corpus(_classes(document, path))
    if document.get("format_version", str(FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise FramewakeError(
            f"{path} has a format_version other than {FORMAT_VERSION}, the one that this framewake reads. "
            "Upgrade framewake, or correct that line."
        )
    for key in document:
        if key not in _HEADER_KEYS:
            raise FramewakeError(
                f"{path} has the unknown key '{key}'. {suggest(str(key), _HEADER_KEYS)} "
                "If it is a class, indent it under `classes:`."
            )
    model, prompt = (value if isinstance(value := document.get(key), str) else "" for key in ("model", "prompt"))
    return Corpus(_classes(_mapping(document.get("classes"), path), path), True, model, prompt)


def _mapping(value: Any, path: Path) -> Mapping[Any, Any]:
    if value and not isinstance(value, dict):
        raise FramewakeError(f"{path} must map each class to its descriptions, as in `wave: [A hand waves.]`.")
    return value or {}


def _classes(entries: Mapping[Any, Any], path: Path) -> dict[str, list[str]]:
    classes = {}
    for label, value in entries.items():
        texts = value if isinstance(value, list) else [value]
        if not all(isinstance(text, str) for text in [label, *texts]):
            raise FramewakeError(
                f"{path}: the entry '{label}' must be a text or a list of texts. "
                "Put quotes around a name or a text that holds ': ' or starts with a bracket."
            )
        classes[label] = [" ".join(text.split()) for text in texts if text.strip() not in ("", "~", "null")]
    return classes


def _loose(name: str) -> str:
    # macOS stores accents in folder names as separate marks, and editors do not.
    return re.sub(r"[\s_\-\[\](),'’]", "", unicodedata.normalize("NFKC", name).casefold())


def _with_nearest(entry: str, labels: list[str]) -> str:
    by_spelling = {_loose(label): label for label in labels}
    nearest = get_close_matches(_loose(entry), by_spelling, n=1)
    return f"'{entry}' (did you mean '{by_spelling[nearest[0]]}'?)" if nearest else f"'{entry}'"


def _some(names: list[str]) -> str:
    more = len(names) - _NAMED_IN_A_WARNING
    return ", ".join(names[:_NAMED_IN_A_WARNING]) + (f" and {more} more" if more > 0 else "")
