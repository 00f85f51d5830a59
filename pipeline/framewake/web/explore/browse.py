"""The map of the features, and searches among them."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from framewake.api.labelling import Features, Labelling
from framewake.api.search import encoded_file
from framewake.backbones.describe import resolve_spec
from framewake.errors import FramewakeError
from framewake.files import hash_value, read_derived, write_cache
from framewake.plan.resolve import IMPORTED
from framewake.plan.runs import with_backbones
from framewake.recipe import BackboneInfo
from framewake.vectors import unit_length

if TYPE_CHECKING:
    from framewake.backbones.base import TextTower

_LANDMARKS, _CHANNELS, _NEAREST = 2000, 64, 4
_SAME_PLACE = 0.04  # of the map's side
MATCHES = 200


def feature_map(labelling: Labelling, cache: Path) -> dict[str, list[Any]]:
    """t-SNE lays out a sample, and every other file goes among its nearest in that sample."""
    from framewake.audit.feature_map import layout  # loads scikit-learn

    features, hashes = labelling.features, [item.hash for item in labelling.items]
    sample = np.array(sorted(range(len(features.rows)), key=lambda n: hashes[features.rows[n]])[:_LANDMARKS], int)
    points = unit_length(features.points[:, :_CHANNELS])
    key = hash_value([labelling.pair.setup.pooled.recipe.key, [hashes[row] for row in features.rows[sample]]])
    if (saved := read_derived(cache, {})).get("key") != key:
        write_cache(cache, saved := {"key": key, "places": layout(points[sample]).round(4).tolist()})
    if not len(known := np.array(saved["places"])):
        return {"rows": [], "x": [], "y": []}
    places = np.empty((len(points), 2))
    places[sample] = known
    others = np.setdiff1d(np.arange(len(points)), sample)
    for rows in np.array_split(others, len(others) // 4096 + 1) if len(others) else ():
        places[rows] = _among(points[rows] @ points[sample].T, known)
    x, y = (2 * places - 1).round(4).T.tolist()
    return {"rows": features.rows.tolist(), "x": x, "y": y}


def _among(cosines: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A neighbour that lies elsewhere on the map has no say, or the file would land in the gap between clusters."""
    every, nearest, weights = np.arange(len(cosines)), [], []
    for _ in range(_NEAREST):
        nearest.append(cosines.argmax(axis=1))
        weights.append(np.exp(10 * cosines[every, nearest[-1]]))
        cosines[every, nearest[-1]] = -1
    around = places[np.array(nearest)]
    say = (np.array(weights) * np.exp(-np.square((around - around[0]) / _SAME_PLACE).sum(axis=-1)))[..., None]
    jitter = np.random.default_rng(0).normal(0, _SAME_PLACE / 10, around[0].shape)
    return np.asarray((say * around).sum(axis=0) / say.sum(axis=0) + jitter)


def like_item(labelling: Labelling, row: int, count: int = MATCHES) -> dict[str, list[Any]]:
    features = labelling.features
    if row not in features.rows:
        raise FramewakeError("This file is not encoded yet. Try again in a moment.")
    return _matches(features, features.vectors[np.searchsorted(features.rows, row)], count)


def like_file(labelling: Labelling, path: Path) -> dict[str, list[Any]]:
    if labelling.pair.spec == IMPORTED:
        raise FramewakeError("These features were imported, so there is no backbone to encode a new file with.")
    return _matches(labelling.features, unit_length(encoded_file(labelling.pair, path)), MATCHES)


def like_words(labelling: Labelling, words: str) -> dict[str, list[Any]]:
    """By the first of the dataset's backbones that reads text."""
    pairs = with_backbones(labelling.pair.workspace, labelling.pair.resolved)
    if not (pair := next((each for each in pairs if each.info.has_text and each.spec != IMPORTED), None)):
        raise FramewakeError(
            "No backbone of this dataset reads text. Add one, such as hf:google/siglip-base-patch16-224."
        )
    features = labelling.features
    if pair.spec != labelling.pair.spec:
        other = Labelling(pair).stored_features()
        rows = [labelling.row_of[pair.manifest.items[row].id] for row in other.rows]
        features = Features(np.array(rows, int), other.vectors)
    tower = _text_tower(resolve_spec(pair.spec, pair.workspace.root), pair.info)
    return _matches(features, unit_length(tower.encode([words])[0][0].numpy()), MATCHES)


@lru_cache(maxsize=1)
def _text_tower(spec: str, info: BackboneInfo) -> "TextTower":
    from framewake.backbones.load import load_text_tower

    return load_text_tower(spec, info)


def _matches(features: Features, vector: np.ndarray, count: int) -> dict[str, list[Any]]:
    similarity = features.vectors @ vector
    order = np.argsort(-similarity, kind="stable")[:count]
    return {"rows": features.rows[order].tolist(), "similarity": similarity[order].astype(float).round(3).tolist()}
