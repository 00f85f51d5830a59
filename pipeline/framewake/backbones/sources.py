"""Where a model's files are: in a local folder, or in the Hugging Face cache, which a download fills."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from framewake.backbones.spec import LATEST, RANDOM, Spec
from framewake.console import warn
from framewake.errors import FramewakeError
from framewake.files import HASH_LENGTH, hash_file, hash_value

# The names that the libraries save weights under, best first.
WEIGHTS_FILES = {
    "hf": ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"),
    "timm": ("model.safetensors", "pytorch_model.bin"),
    "open_clip": ("open_clip_model.safetensors", "open_clip_pytorch_model.bin"),
}
_SHA256_DIGITS = 64


class Source:
    """One model's files. A file that is cached is not asked of the hub, unless the revision is LATEST."""

    def __init__(self, spec: Spec, repository: str | None = None) -> None:
        if spec.path and not spec.path.exists():
            raise FramewakeError(f"The backbone {spec.label} needs {spec.path}, which does not exist. Check the path.")
        self._spec = spec
        self._repository = repository or spec.name
        self._revision = spec.revision

    def find(self, *names: str) -> Path | None:
        """The first of these files that the model has."""
        path = self._spec.path
        if path is None:
            return self._from_hub(names)
        folder = path if path.is_dir() else path.parent
        return next((folder / name for name in names if (folder / name).is_file()), None)

    def require(self, *names: str) -> Path:
        path = self.find(*names)
        if path is None:
            raise FramewakeError(
                f"The backbone {self._spec} has no {' or '.join(names)}. Name a complete model, as its library saves "
                "it. A bare weights file needs its architecture: timm:NAME=FILE or open_clip:NAME=FILE."
            )
        return path

    def settings(self, *names: str) -> dict[str, Any]:
        """The content of a JSON file."""
        return _read_object(self.require(*names))

    def weights(self, *names: str) -> list[Path]:
        """The files that hold the weights; none for random ones. `names` are the formats that may hold them."""
        spec, names = self._spec, names or WEIGHTS_FILES[self._spec.library]
        if spec.weights is None:
            return [] if spec.random else self._shards(self._own_file() or self._best(names))
        if spec.random and spec.weights == RANDOM:
            return []
        for path in () if spec.random else self._candidates(names):
            files = self._shards(path)
            if any(weights_hash(files, way) == spec.weights for way in (_hash_in_cache, hash_file)):
                return files
        raise FramewakeError(
            f"The weights of {spec.label} are not the ones that the stored features were made with. "
            "Restore those weights, or encode with the new ones: `framewake run` does so for local weights, and for "
            "a hub's once you delete data/manifests/<dataset>/inputs.json and .framewake/backbones/."
        )

    def _own_file(self) -> Path | None:
        return self._spec.path if self._spec.path and self._spec.path.is_file() else None

    def _best(self, names: Sequence[str]) -> Path:
        """The first format that the model has, whichever is cached: the file's hash is the model's identity."""
        try:
            return next(filter(None, map(self.find, names)), None) or self.require(*names)
        except FramewakeError:
            if not (cached := self._cached(names)):
                raise
        warn(
            f"The hub cannot be asked for {names[0]} of {self._spec}, so the cached {cached[0]} serves. "
            "A workspace that is set up with the other file does not share features with this one."
        )
        return self.require(cached[0])

    def _candidates(self, names: Sequence[str]) -> Iterator[Path]:
        """The files that may hold the wanted weights: the pinned commit's, any in the cache, and the hub's newest."""
        if self._spec.path:
            yield from [own] if (own := self._own_file()) else self._formats(names)
            return
        if self._spec.revision:
            with suppress(FramewakeError):  # a repository's history can be rewritten
                yield from self._formats(names)
        for snapshot in _snapshots(f"models--{self._repository.replace('/', '--')}"):
            self._revision = snapshot.name
            yield from map(self.require, self._cached(names))
        self._revision = LATEST
        yield from self._formats(names)

    def _formats(self, names: Sequence[str]) -> Iterator[Path]:
        """Each format that the model has. One is downloaded only after all the cached ones were passed over."""
        self.require(*names)
        yield from filter(None, map(self.find, dict.fromkeys([*self._cached(names), *names])))

    def _cached(self, names: Sequence[str]) -> list[str]:
        from huggingface_hub import errors, try_to_load_from_cache

        with suppress(errors.HFValidationError):
            look_up = partial(try_to_load_from_cache, self._repository, revision=self._revision)
            return [name for name in names if not self._spec.path and isinstance(look_up(name), str)]
        return []

    def _shards(self, path: Path) -> list[Path]:
        if path.suffix != ".json" or self._own_file():
            return [path]
        return [self.require(shard) for shard in sorted(set(_read_object(path)["weight_map"].values()))]

    def _from_hub(self, names: Sequence[str]) -> Path | None:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        repository = self._repository
        try:
            # For each file: its path, None if it is unknown, or a marker that the hub has no such file.
            cached = [try_to_load_from_cache(repository, name, revision=self._revision) for name in names]
            present = [name for name, path in zip(names, cached, strict=True) if isinstance(path, str)]
            unknown = [name for name, path in zip(names, cached, strict=True) if path is None]
            found = None
            # For LATEST the client asks the hub, and answers from the cache if it cannot reach it.
            for name in present + unknown:
                with suppress(errors.RemoteEntryNotFoundError):
                    known = cached[names.index(name)] if self._revision != LATEST else None
                    found = known or hf_hub_download(repository, name, revision=self._revision)
                    break
        except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
            raise FramewakeError(
                f"The backbone {self._spec} was not found: '{repository}' is no local folder, and no model that the "
                "Hugging Face hub lets you read. Check the name; a private or gated model needs `hf auth login`."
            ) from error
        except Exception as error:  # the client passes on its HTTP library's errors as well as its own
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise FramewakeError(
                f"The backbone {self._spec} is not in the cache, and '{repository}' could not be downloaded ({cause}). "
                "Check the name and the connection, or give a local folder or weights file in its place."
            ) from error
        if found is None:
            return None
        self._revision = Path(found).parent.name  # the model's other files come from the same commit
        return Path(found)


def _snapshots(repositories: str) -> list[Path]:
    """The cache's folder of each commit of the repositories that match a pattern."""
    from huggingface_hub import constants

    return sorted(Path(constants.HF_HUB_CACHE).glob(f"{repositories}/snapshots/*"))


def cached_revision(weights: str) -> str | None:
    """A cached commit that holds the weights of this hash."""
    files = (file for snapshot in _snapshots("models--*") for file in snapshot.iterdir())
    return next((file.parent.name for file in files if _hash_in_cache(file) == weights), None)


def weights_hash(files: Sequence[Path], hash_of: Callable[[Path], str]) -> str:
    return hash_of(files[0]) if len(files) == 1 else hash_value([hash_of(file) for file in files])


def _hash_in_cache(file: Path) -> str:
    """The hub's cache links a large file to its SHA-256, which spares every job a pass over the weights.

    Only the first link says so. After a Xet download a second one leads to a name of another kind.
    """
    name = file.readlink().name if file.is_symlink() else ""
    return name[:HASH_LENGTH] if len(name) == _SHA256_DIGITS else ""


def _read_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise FramewakeError(f"{path} is not valid JSON ({error}). Download or save the model again.") from error
    if not isinstance(value, dict):
        raise FramewakeError(f"{path} does not hold a model's settings. Download or save the model again.")
    return value
