"""The features that a workspace's stores hold of a file already, so that a prediction need not encode it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from framewake.datasets import UNLABELLED, Item
from framewake.datasets.scan import content_hash
from framewake.errors import FramewakeError
from framewake.files import HashCache
from framewake.media.in_memory import PictureLike
from framewake.recipe import Clips, FeatureRequest
from framewake.runtime.new_files import is_path
from framewake.store import Batch, FeatureSet, FeatureStore, row_key


class StoredFeatures:
    """A file is found by its content, under any name and in any dataset that has the same recipes."""

    def __init__(self, folder: Path | None, needs: Mapping[str, FeatureRequest]) -> None:
        self._needs = {name: need for name, need in needs.items() if need.is_input}
        self._recipe = next(iter(self._needs.values())).recipe
        self._datasets: list[dict[str, FeatureStore]] = []
        for first in sorted(folder.glob(f"*/{self._recipe.store_name}")) if folder else ():
            with suppress(FramewakeError, OSError):
                paths = {name: first.with_name(need.recipe.store_name) for name, need in self._needs.items()}
                self._datasets.append({name: FeatureStore(path) for name, path in paths.items()})

    def pieces(self, item: PictureLike) -> Iterator[Batch] | None:
        """What the encoder would give, read when it is asked for. None unless the stores hold all of it."""
        if not (self._datasets and is_path(item)):
            return None
        with suppress(FramewakeError, OSError):  # the encoder will say what is wrong with the file
            content = content_hash(str(item), HashCache(), folders=True)
            for stores in self._datasets:
                if all(store.holds(content) for store in stores.values()):
                    return self._read(FeatureSet("", [Item("", content, "", UNLABELLED)], self._needs, stores))
        return None

    def _read(self, data: FeatureSet) -> Iterator[Batch]:
        if self._recipe.has_frame_rows:
            yield from data.pieces(0)
            return
        store, key = next(iter(data.stores.values())), row_key(data.items[0].hash, 0)
        timestamps = ("frame", "time") if isinstance(self._recipe.sampling, Clips) else ()
        yield {name: data.read(name) for name in self._needs} | {name: store.read(name, [key]) for name in timestamps}
