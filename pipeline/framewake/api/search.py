"""The items of a dataset that are most like a file or a sentence. Only the query is encoded."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os.path import exists
from pathlib import Path

import numpy as np

from framewake.api.dataset import encoded_pairs, pick_backbone
from framewake.api.encode import is_video
from framewake.api.live import encoded_arrays
from framewake.backbones.describe import resolve_spec
from framewake.datasets.collector import collector_paused
from framewake.datasets.filenames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix
from framewake.errors import FramewakeError
from framewake.plan.resolve import IMPORTED
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace
from framewake.recipe import Clips, FeatureRequest, Pooled, Stills
from framewake.store import FeatureSet
from framewake.tasks.answers import Row
from framewake.vectors import lengths, unit_length


@collector_paused()
def search(workspace: Workspace, name: str, query: str, top_k: int, backbone: str | None = None) -> list[Row]:
    """`path` and `similarity`, the likest first. A video also has the `time` of its likest frame, in seconds."""
    pairs = encoded_pairs(workspace, name)
    is_file = exists(query)
    pair = (
        pick_backbone(pairs, backbone) if backbone else max(pairs, key=lambda each: not is_file and each.info.has_text)
    )
    if pair.setup.task.medium == "video":
        data, vector = pair.pooled(), _query(pair, query)
        as_whole = is_file and is_video(query) and isinstance(pair.setup.pooled.recipe.sampling, Clips)
        similarity, times = np.array([_likest_frame(data, row, vector, as_whole) for row in range(len(data))]).T
    else:
        with ThreadPoolExecutor(1) as reader:  # the store is read while the backbone loads
            stored = reader.submit(lambda: pair.pooled().vectors())
            vector = _query(pair, query)
        similarity, times = stored.result() @ vector / lengths(stored.result()), None
    return [
        {"path": pair.manifest.items[row].id, "similarity": float(similarity[row])}
        | ({} if times is None else {"time": float(times[row])})
        for row in np.argsort(-similarity, kind="stable")[:top_k]
    ]


def _likest_frame(data: FeatureSet, row: int, vector: np.ndarray, as_whole: bool) -> tuple[float, float]:
    """With `as_whole`, the similarity is that of the mean frame."""
    frames, times = data.frame_vectors(row)
    by_frame = unit_length(frames) @ vector
    return float(unit_length(frames.mean(axis=0)) @ vector if as_whole else by_frame.max()), times[by_frame.argmax()]


def _query(pair: DatasetBackbone, query: str) -> np.ndarray:
    """A file, an item's id, or else a text → a unit vector `(C,)`."""
    name, ids = pair.resolved.name, [item.id for item in pair.manifest.items]
    if query in ids and (pair.spec == IMPORTED or not exists(query)):
        return unit_length(pair.pooled().take([ids.index(query)]).vectors()[0])
    if pair.spec == IMPORTED:
        raise FramewakeError(
            f"'{name}' holds imported features, so it has no backbone. Give an item's id as the query."
        )
    if exists(query):
        return unit_length(encoded_file(pair, Path(query)))
    if suffix(query) in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        raise FramewakeError(f"There is no file {query}. Check its path.")
    if not pair.info.has_text:
        raise FramewakeError(
            f"There is no file '{query}', and {pair.info.name} cannot read text. To search by words, add a backbone "
            "with a text tower, such as hf:google/siglip-base-patch16-224."
        )
    if not query.strip():
        raise FramewakeError("The query is empty. Give a file or a few words.")
    from framewake.backbones.load import load_text_tower

    tower = load_text_tower(resolve_spec(pair.spec, pair.workspace.root), pair.info)
    return unit_length(tower.encode([query])[0][0].numpy())


def encoded_file(pair: DatasetBackbone, path: Path) -> np.ndarray:
    """Framed as the dataset's own pictures are."""
    recipe, dataset = pair.setup.pooled.recipe, pair.resolved.dataset
    framing = {key: getattr(recipe.sampling, key) for key in ("crop", "value_range")}
    sampling = Clips(dataset.clips.frames, **framing) if is_video(path) else Stills(**framing)
    need = FeatureRequest(replace(recipe, sampling=sampling, output=Pooled()), "features")
    [found] = encoded_arrays(pair.data.backbone, need, [path], pair.workspace.params.extract, "Encoding")
    return np.asarray(found.reshape(-1, found.shape[-1]).mean(axis=0))
