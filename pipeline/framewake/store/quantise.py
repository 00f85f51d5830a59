"""Between the backbone's float32 values and the stored types."""

import numpy as np

from framewake.errors import FramewakeError
from framewake.recipe import Recipe
from framewake.store.jobs import Rows
from framewake.store.schema import table_of

_SMALLEST = 1e-4  # a normal float16, so that a constant channel or token divides safely


def quantise(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`(rows, ..., W)` → int8 codes, scales `(rows, ...)` and moments `(rows, 2, W)`.

    Each row is standardised by its own channel means and deviations. It therefore depends on no other row,
    and stays valid whatever is added later or written in parallel.
    """
    # The codes are made with the rounded moments and scales, so their rounding adds no error.
    within = tuple(range(1, tokens.ndim - 1))
    mean = tokens.mean(axis=within, keepdims=True).astype(np.float16)
    standard = tokens - mean.astype(np.float32)
    spread = np.sqrt(np.square(standard).mean(axis=within, keepdims=True))
    deviation = np.maximum(spread, _SMALLEST).astype(np.float16)
    standard /= deviation.astype(np.float32)
    moments = np.stack([mean, deviation], axis=1).reshape(len(tokens), 2, tokens.shape[-1])
    scale = np.maximum(np.abs(standard).max(axis=-1) / 127, _SMALLEST).astype(np.float16)
    standard /= scale.astype(np.float32)[..., None]
    return np.rint(standard, out=standard).clip(-127, 127).astype(np.int8), scale, moments


def dequantise(codes: np.ndarray, scale: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The inverse of `quantise`, as float32."""
    rounded = np.expand_dims(moments.astype(np.float32), tuple(range(2, codes.ndim)))
    tokens: np.ndarray = codes * scale.astype(np.float32)[..., None]
    tokens *= rounded[:, 1]
    tokens += rounded[:, 0]
    return tokens


def to_stored(recipe: Recipe, rows: Rows) -> dict[str, np.ndarray]:
    """Every array of the rows' table, in its stored type."""
    table, parts = table_of(recipe), dict[str, np.ndarray]()
    with np.errstate(over="ignore", invalid="ignore"):  # checked below
        for name, values in rows.arrays.items():
            names = [array.name for array in table.parts(name)]
            parts.update(zip(names, quantise(values) if len(names) > 1 else (values,), strict=True))
        stored = {array.name: parts[array.name].astype(array.dtype) for array in table.arrays}
    if not all(np.isfinite(values).all() for values in stored.values() if values.dtype.kind == "f"):
        raise FramewakeError(
            f"{recipe.backbone.name} gave values that are not finite, or too large for the stored type. "
            "Set `extract.precision: fp32` and, for clips, `clips.storage: int8`."
        )
    return stored


def from_stored(parts: list[np.ndarray]) -> np.ndarray:
    """One array's values, from those of its `Table.parts`."""
    if len(parts) > 1:
        return dequantise(*parts)
    return parts[0].astype(np.float32) if parts[0].dtype == np.float16 else parts[0]


def as_stored(recipe: Recipe, rows: Rows) -> dict[str, np.ndarray]:
    """What writing the rows and reading them back would give."""
    stored, table = to_stored(recipe, rows), table_of(recipe)
    return {name: from_stored([stored[part.name] for part in table.parts(name)]) for name in rows.arrays}
