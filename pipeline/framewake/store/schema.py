"""The tables and arrays that a recipe's store has. A change here is a change of format."""

from dataclasses import dataclass
from functools import cache, singledispatch
from math import ceil, prod
from typing import Any

import numpy as np

from framewake.recipe import Augmented, BlockSummaries, Clips, Recipe, Speeds, Stills, Texts, Tokens

FORMAT_VERSION = 3
VIEW_TABLES = {"trajectories": "schedule", "clips": "view"}  # an item has one row for each of these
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
    def has_one_row(self) -> bool:
        """Whether an item has one row, and not one for each of its views or frames."""
        return self.name not in (*VIEW_TABLES, "frames")

    def companions(self, name: str) -> tuple[str, ...]:
        """The stored arrays that together give the array `name`: int8 tokens have scales and moments."""
        quantised = any(array.name == f"{name}_scale" for array in self.arrays)
        return (name, f"{name}_scale", f"{name}_moments") if quantised else (name,)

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
def tables(recipe: Recipe) -> dict[str, Table]:
    """The tables of a recipe's store, by name."""
    return {table.name: table for table in layout(recipe)}


@singledispatch
def layout(recipe: Recipe) -> list[Table]:
    """One table. The stores of earlier formats, which `framewake.migrate` describes, may have several."""
    channel = {"channel": recipe.backbone.channels}
    shard_rows = _TOKEN_SHARD_ROWS if isinstance(recipe.output, Tokens) else 256
    match recipe.sampling:
        case Texts():
            return [Table("texts", 64, (Array("features", "float32", channel), Array("cut_tokens", "int32", {})), 0)]
        case Augmented(augment):
            step = {"step": augment.steps}
            return [Table("trajectories", 128, (Array("trajectories", "float32", step | channel),), augment.steps)]
        case Stills():
            return [Table("images", shard_rows, _output_arrays(recipe, {}))]
        case Clips(frames):
            step = {"step": frames}
            return [Table("clips", 32, (*_output_arrays(recipe, step), *_timestamp_arrays(step)), frames)]
        case _:
            return [Table("frames", shard_rows, (*_output_arrays(recipe, {}), *_timestamp_arrays({})))]


def _timestamp_arrays(step: dict[str, int]) -> tuple[Array, ...]:
    return Array("frame", "int32", step), Array("time", "float64", step)


def _output_arrays(recipe: Recipe, step: dict[str, int]) -> tuple[Array, ...]:
    shapes = recipe.backbone.token_shapes
    features = Array("features", "float32", step | {"channel": recipe.backbone.channels})
    match recipe.output:
        case Tokens(cut, storage):
            return _token_arrays(step, shapes[cut], storage)
        case BlockSummaries(count):
            return (Array("blocks", "float32", step | {"block": count, "summary": 2, "width": shapes[-1][1]}),)
        case Speeds():
            return (
                Array(
                    "speeds", "float16", step | dict(zip(("row", "column"), recipe.backbone.speed_grid, strict=True))
                ),
            )
        case _:
            return (features,)


def _token_arrays(step: dict[str, int], shape: tuple[int, int], storage: str) -> tuple[Array, ...]:
    token, width = {"token": shape[0]}, {"width": shape[1]}
    if storage != "int8":
        return (Array("tokens", "float16", step | token | width, True),)
    return (
        Array("tokens", "int8", step | token | width, True),
        Array("tokens_scale", "float16", step | token),
        Array("tokens_moments", "float16", {"moment": 2} | width),
    )
