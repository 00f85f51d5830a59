"""The example clips and class texts of a few-shot prediction. Each is encoded once, and then kept on disk."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from framewake.api.live import LiveEncoder
from framewake.api.trained import EXAMPLES, Trained
from framewake.datasets.descriptions import match_entries, name_prompt
from framewake.datasets.filenames import frame_files
from framewake.errors import DamagedFileError, FramewakeError, UnreadableFileError
from framewake.files import hash_file, hash_value, read_json, replacing, write_json
from framewake.runtime.new_files import support_clips
from framewake.store import Batch

if TYPE_CHECKING:
    from framewake.backbones.base import TextTower

_LIST = "labels.json"


class ExampleEncoder:
    """A kept file is named by a hash of the run and of the clip's content, or of the texts."""

    def __init__(self, trained: Trained, encoder: LiveEncoder) -> None:
        self._trained, self._encoder, self._exported = trained, encoder, trained.run.folder / EXAMPLES
        self._held: dict[str, Batch] = {}
        self._listed: list[tuple[str, str]] = []  # the key and the label of each example that was last asked for

    def listed(self, folder: Path | None) -> list[tuple[str, str]]:
        """The key and the label of each example. With no folder, those of the exported run."""
        if folder is None:
            return read_json(self._exported / _LIST, [], remedy="Export the run again.")
        return list(self._clips(folder).values())

    def examples(self, folder: Path | None, keep: Callable[[Batch], Batch]) -> tuple[list[str], Batch]:
        """Each clip's label, and all that `keep` makes of the clips. With no folder, those of the exported run."""
        self._listed = self._encode(folder, keep) if folder else self.listed(None)
        if not self._listed:
            raise FramewakeError("An action run needs --support DIR, with a folder of example clips for each class.")
        if lost := [key for key, _ in self._listed if not self._find(key)]:
            raise DamagedFileError(self._exported / f"{lost[0]}.safetensors", "Export the run again.")
        kept = [self._held[key] for key, _ in self._listed]
        joined = {name: np.concatenate([each[name] for each in kept]) for name in kept[0]}
        return [label for _, label in self._listed], joined

    def class_texts(self, labels: Sequence[str]) -> dict[str, np.ndarray]:
        known, features = self._trained.descriptions, {}
        entry = match_entries(labels, known)
        for label in labels:
            texts = known[entry[label]] if label in entry else [name_prompt(label)]
            if not self._find(key := self._key(texts)):
                self._keep(key, {"texts": self._tower.encode(texts)[0].numpy()})
            features[label] = self._held[key]["texts"]
        return features

    def save(self, folder: Path) -> None:
        """What was asked for so far, into the folder of an exported run."""
        for key, arrays in self._held.items():
            _write(folder / EXAMPLES / f"{key}.safetensors", arrays)
        write_json(folder / EXAMPLES / _LIST, self._listed)

    def _clips(self, folder: Path) -> dict[Path, tuple[str, str]]:
        return {path: (self._key(_content(path)), label) for path, label in support_clips(folder).items()}

    def _encode(self, folder: Path, keep: Callable[[Batch], Batch]) -> list[tuple[str, str]]:
        """Encode the folder's clips that are not kept yet. Gives the key and the label of each of its clips."""
        clips = self._clips(folder)
        new = {key: path for path, (key, _) in clips.items() if not self._find(key)}
        encoded = self._encoder.answers([*new.values()], lambda file: keep(next(file.pieces)), "Encoding the examples")
        for (key, path), found in zip(new.items(), encoded, strict=True):
            if isinstance(found, UnreadableFileError):
                raise _unreadable(path, found.reason)
            self._keep(key, found)
        return list(clips.values())

    @cached_property
    def _tower(self) -> "TextTower":
        from framewake.backbones.load import load_text_tower

        return load_text_tower(self._trained.spec, self._trained.info)

    def _key(self, content: object) -> str:
        return hash_value([self._trained.identity, content])

    def _find(self, key: str) -> bool:
        for folder in () if key in self._held else (self._trained.cache, self._exported):
            with suppress(OSError, SafetensorError):
                self._held[key] = load_file(folder / f"{key}.safetensors")
        return key in self._held

    def _keep(self, key: str, arrays: Batch) -> None:
        self._held[key] = arrays
        with suppress(OSError):  # it only saves time
            _write(self._trained.cache / f"{key}.safetensors", arrays)


def _write(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as partial:
        partial.write_bytes(save({name: np.ascontiguousarray(values) for name, values in arrays.items()}))


def _content(clip: Path) -> object:
    try:
        return [hash_file(frame) for frame in frame_files(clip)] if clip.is_dir() else hash_file(clip)
    except OSError as error:
        raise _unreadable(clip, str(error.strerror).lower()) from error


def _unreadable(clip: Path, reason: str) -> FramewakeError:
    return FramewakeError(f"Cannot read the example clip {clip}: {reason}. Replace or remove it.")
