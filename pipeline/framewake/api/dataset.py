"""A dataset's features, labels and splits, by its name."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from framewake.errors import FramewakeError, suggest
from framewake.plan.resolve import saved_dataset
from framewake.plan.runs import DatasetBackbone, with_backbones
from framewake.plan.workspace import Workspace
from framewake.recipe import FeatureRequest, Tokens

if TYPE_CHECKING:
    import xarray


class Dataset:
    """`ids`, `labels`, `splits` and `features` are aligned arrays, in the order of the ids."""

    def __init__(self, pair: DatasetBackbone) -> None:
        self.pair, self._pooled = pair, pair.pooled()
        self.name, self.backbone = pair.resolved.name, pair.info.name
        self.ids, self.labels, self.splits = (
            np.array([getattr(item, field) for item in self._pooled.items]) for field in ("id", "label", "split")
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self):,} items, by {self.backbone}>"

    @cached_property
    def features(self) -> np.ndarray:
        """`(N, C)` float32. A video's vector is the mean of its frames."""
        return self._pooled.vectors()

    def frames(self, item_id: str) -> np.ndarray:
        """The feature of each stored frame of one item, `(frames, C)`. An image has one."""
        values = self._read(self.pair.setup.pooled, self._row(item_id))
        return values.reshape(-1, values.shape[-1])

    def tokens(self, item_id: str, block: int | None = None) -> np.ndarray:
        """One item's tokens after `block` blocks, by default the latest stored: `(N, W)`, or `(frames, N, W)`."""
        row, stored = self._row(item_id), dict[int, FeatureRequest]()
        for recipe, store in self.pair.stores.items():
            if isinstance(recipe.output, Tokens) and item_id in store.ids:
                stored[recipe.output.cut] = FeatureRequest(recipe, "tokens")
        if not stored or block not in (None, *stored):
            have = f"only after block {', '.join(map(str, sorted(stored)))}" if stored else "none"
            raise FramewakeError(f"Of tokens, '{self.name}' stores {have}. List a method that reads them in `methods`.")
        return self._read(stored[max(stored) if block is None else block], row)

    def to_xarray(self) -> "xarray.Dataset":
        """`features` by `item` and `channel`, with `label` and `split` as coordinates."""
        import xarray

        coordinates = {"item": self.ids, "label": ("item", self.labels), "split": ("item", self.splits)}
        variables = {"features": (("item", "channel"), self.features)}
        return xarray.Dataset(variables, coordinates, {"dataset": self.name, "backbone": self.backbone})

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {item.id: row for row, item in enumerate(self._pooled.items)}

    def _row(self, item_id: str) -> int:
        if item_id not in self._rows:
            raise FramewakeError(f"'{self.name}' has no item '{item_id}'. Take one of its `ids`.")
        return self._rows[item_id]

    def _read(self, need: FeatureRequest, row: int) -> np.ndarray:
        data = self.pair.data.features({"values": need})
        return data.frames(row, "values") if need.recipe.has_frame_rows else data.read("values", [row])[0]


def encoded_pairs(workspace: Workspace, name: str) -> list[DatasetBackbone]:
    """A dataset with each of its backbones, once stage 1 has run."""
    pairs = with_backbones(workspace, saved_dataset(workspace, name, exact=False))
    if not all(next(iter(pair.stores.values())).path.exists() for pair in pairs):
        raise FramewakeError(f"'{name}' is not encoded with its current settings. Use `framewake run extract` first.")
    return pairs


def open_dataset(name: str, workspace: Path | str = ".", *, backbone: str | None = None) -> Dataset:
    """Open a dataset of the workspace at or above a folder. `backbone` picks one where the dataset has several."""
    pairs = encoded_pairs(Workspace.find(Path(workspace)), name)
    return Dataset(pick_backbone(pairs, backbone))


def pick_backbone(pairs: list[DatasetBackbone], backbone: str | None) -> DatasetBackbone:
    name, names = pairs[0].resolved.name, [pair.spec for pair in pairs]
    if backbone is None and len(pairs) > 1:
        raise FramewakeError(f"'{name}' has several backbones. Give one as backbone=: {', '.join(names)}.")
    if not (found := [pair for pair in pairs if backbone in (None, pair.spec, pair.info.name)]):
        raise FramewakeError(f"'{name}' has no backbone '{backbone}'. {suggest(str(backbone), names)}")
    return found[0]
