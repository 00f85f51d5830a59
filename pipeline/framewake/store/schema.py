"""The table and arrays that a recipe's store has. A change here is a change of format."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil, prod
from typing import Any

import numpy as np

from framewake.recipe import Augmented, BlockSummaries, Clips, Recipe, Speeds, Stills, Texts, Tokens

FORMAT_VERSION = 3
_ROW_AXES = {"trajectories": "schedule", "clips": "view", "frames": "position"}
_CHECKSUMMED = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]
_LEDGER_BYTES_PER_ROW = 50
_TOKEN_SHARD_ROWS = 128  # pictures; a shard is held in memory until it is full


@dataclass(frozen=True)
class Array:
    """One Zarr array. `axes` gives the names and sizes that follow the row axis."""

    name: str
    dtype: str
    axes: dict[str, int]
    chunk_per_row: bool = False  # for large rows, which training reads a few at a time

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes.values())

    @property
    def fill(self) -> float:
        return float("nan") if self.dtype.startswith("float") else -1

    def shard_file(self, slot: int) -> str:
        """The path, within the store, of the file that holds one shard of this array."""
        return f"{self.name}/c.{slot}" + ".0" * len(self.axes)


@dataclass(frozen=True)
class Table:
    """Arrays that share their rows. Row r lies in the shard whose slot is `r // shard_rows`."""

    name: str
    shard_rows: int
    arrays: tuple[Array, ...]
    frames_per_row: int = 1  # that the backbone encodes

    @property
    def row_axis(self) -> str | None:
        """What tells one item's rows apart. None where an item has one row."""
        return _ROW_AXES.get(self.name)

    @property
    def has_views(self) -> bool:
        """Whether each of an item's schedules or views is a row with a key of its own."""
        return self.row_axis in ("schedule", "view")

    @cached_property
    def value_arrays(self) -> dict[str, Array]:
        """The arrays by name, without the scales and moments of int8 tokens."""
        helpers = {part.name for array in self.arrays for part in self.parts(array.name)[1:]}
        return {array.name: array for array in self.arrays if array.name not in helpers}

    def parts(self, name: str) -> list[Array]:
        """The stored arrays that together give the array `name`: int8 tokens have scales and moments."""
        return [array for array in self.arrays if array.name in (name, f"{name}_scale", f"{name}_moments")]

    def size(self, rows: int) -> int:
        """The bytes that one writer needs for this many rows. A single chunk is padded to its full length."""
        padded = ceil(rows / self.shard_rows) * self.shard_rows
        return rows * _LEDGER_BYTES_PER_ROW + sum(
            (rows if array.chunk_per_row else padded) * prod(array.shape) * np.dtype(array.dtype).itemsize
            for array in self.arrays
        )

    def metadata(self, array: Array, rows: int) -> dict[str, Any]:
        """The array's zarr.json."""
        codecs: list[Any] = _CHECKSUMMED
        if array.chunk_per_row:
            inner = {
                "chunk_shape": [1, *array.shape],
                "codecs": codecs,
                "index_codecs": codecs,
                "index_location": "end",
            }
            codecs = [{"name": "sharding_indexed", "configuration": inner}]
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [rows, *array.shape],
            "data_type": array.dtype,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [self.shard_rows, *array.shape]}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": "NaN" if np.isnan(array.fill) else array.fill,
            "codecs": codecs,
            "dimension_names": [f"{self.name}_row", *array.axes],
        }


@cache
def table_of(recipe: Recipe) -> Table:
    channel = {"channel": recipe.backbone.channels}
    shard_rows = _TOKEN_SHARD_ROWS if isinstance(recipe.output, Tokens) else 256
    match recipe.sampling:
        case Texts():
            return Table("texts", 64, (Array("features", "float32", channel), Array("cut_tokens", "int32", {})), 0)
        case Augmented(augment):
            step = {"step": augment.steps}
            return Table("trajectories", 128, (Array("trajectories", "float32", step | channel),), augment.steps)
        case Stills():
            return Table("images", shard_rows, _output_arrays(recipe, {}))
        case Clips(frames):
            step = {"step": frames}
            return Table("clips", 32, (*_output_arrays(recipe, step), *_timestamp_arrays(step)), frames)
        case _:
            return Table("frames", shard_rows, (*_output_arrays(recipe, {}), *_timestamp_arrays({})))


def _timestamp_arrays(step: dict[str, int]) -> tuple[Array, ...]:
    return Array("frame", "int32", step), Array("time", "float64", step)


def _output_arrays(recipe: Recipe, step: dict[str, int]) -> tuple[Array, ...]:
    shapes = recipe.backbone.token_shapes
    match recipe.output:
        case Tokens(cut, storage):
            token, width = {"token": shapes[cut][0]}, {"width": shapes[cut][1]}
            if storage != "int8":
                return (Array("tokens", "float16", step | token | width, chunk_per_row=True),)
            return (
                Array("tokens", "int8", step | token | width, chunk_per_row=True),
                Array("tokens_scale", "float16", step | token),
                Array("tokens_moments", "float16", {"moment": 2} | width),
            )
        case BlockSummaries(count):
            return (Array("blocks", "float32", step | {"block": count, "summary": 2, "width": shapes[-1][1]}),)
        case Speeds():
            rows, columns = recipe.backbone.speed_grid
            return (Array("speeds", "float16", step | {"row": rows, "column": columns}),)
        case _:
            return (Array("features", "float32", step | {"channel": recipe.backbone.channels}),)
