"""A frame's score is the mean of its highest patch scores."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from math import prod

import numpy as np
import torch
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from torch import Tensor, nn
from torch.nn import functional

from framewake.backbones.geometry import TokenGrid, token_grid
from framewake.device import head_device
from framewake.methods.patches.block import BlockScorer, learn_block, patches_of
from framewake.methods.patches.spec import PatchDesign
from framewake.store import Batch
from framewake.store.runs import Saved
from framewake.tasks.anomaly.normal import NormalFrames, NormalScorer

_LEARNED_FRAMES, _MOTION_FRAMES, _VALUES_AT_ONCE = 512, 4096, 2**21
_TOP_SHARE = 0.01  # of a frame's patches
_BLUR, _WIDE_BLUR = 0.6, 3.0  # σ, in patches
_MOVING_SHARE = 0.35  # of the training patches, from which the camera itself is taken to move
_PRIOR_SPEED = 0.4  # patches a stored frame, where nothing was seen to move


class PatchScorer(NormalScorer):
    Settings = PatchDesign
    guessed_threshold = 8.0

    @classmethod
    def learn(cls, settings: PatchDesign, normal: NormalFrames) -> dict[str, np.ndarray]:
        weights, by_place = {}, settings.fixed_camera is not False
        if "speeds" in normal.data.needs:
            speeds = normal.read("speeds", normal.places("speeds", _MOTION_FRAMES))
            by_place = (speeds > 0).mean() < _MOVING_SHARE if settings.fixed_camera is None else by_place
            weights["usual_speed"] = _usual_speed(speeds, by_place)
        for cut in settings.blocks or ():
            learned = learn_block(partial(_patch_batches, normal, cut), settings, bool(by_place))
            weights |= {f"block{cut}/{name}": value.numpy() for name, value in learned.items()}
        return weights

    def outputs(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        maps = self._maps(batch)
        return {"score": _frame_scores(maps), "heat_map": _heat(maps)}

    def predict(self, pieces: Iterable[Batch]) -> np.ndarray:
        return self._scored(pieces, keep_maps=False)[0]

    def locate(self, pieces: Iterable[Batch]) -> tuple[np.ndarray, np.ndarray | None]:
        return self._scored(pieces, keep_maps=True)

    @torch.no_grad()
    def _scored(self, pieces: Iterable[Batch], keep_maps: bool) -> tuple[np.ndarray, np.ndarray | None]:
        scores, heat, frames = [], [], list[int]()
        for piece in pieces:
            names = [name for name in piece if name in self._blocks or name == "speeds"]
            maps = self._maps({name: torch.tensor(piece[name], device=self._device) for name in names})
            scores.append(_frame_scores(maps).cpu().numpy())
            frames += piece["frame"][:2].tolist() if "frame" in piece and len(frames) < 2 else []
            if keep_maps:
                heat.append(_heat(maps).half().cpu().numpy())
        joined = np.concatenate(scores)
        if len(frames) > 1 and self.settings.smoothing:
            joined = gaussian_filter1d(joined, self.settings.smoothing / max(frames[1] - frames[0], 1), mode="nearest")
        return joined[None], np.concatenate(heat) if keep_maps else None

    def _maps(self, batch: Mapping[str, Tensor]) -> Tensor:
        """`(n, rows, columns)`, on the finest grid of the blocks."""
        finest, maps = max(grid[:2] for grid in self._grids.values()), []
        for name, grid in self._grids.items():
            for scores in self._blocks[name].to(batch[name].device)(patches_of(batch[name], grid.prefix)):
                maps.append(_resized(scores.unflatten(1, grid[:2]), finest))
        total = torch.stack(maps).mean(dim=0)
        if "speeds" in batch:
            relative = batch["speeds"] / total.new_tensor(self.weights["usual_speed"])
            total = total + self.settings.motion_weight * _resized(relative, finest)
        return _blurred(total, _BLUR)

    @cached_property
    def _grids(self) -> dict[str, TokenGrid]:
        info = self.context.needs["features"].recipe.backbone
        return {f"block{cut}": token_grid(info, cut) for cut in self.settings.blocks}

    @cached_property
    def _blocks(self) -> nn.ModuleDict:
        parts = {name: Saved(self.weights).under(name) for name in self._grids}
        return nn.ModuleDict(
            {name: BlockScorer({k: torch.tensor(v) for k, v in part.items()}) for name, part in parts.items()}
        )

    @cached_property
    def _device(self) -> torch.device:
        patches = max(prod(grid[:2]) for grid in self._grids.values())
        return head_device(self.context.device, 16 * patches * sum(value.size for value in self.weights.values()))


def _patch_batches(normal: NormalFrames, cut: int) -> Iterator[Tensor]:
    name = f"block{cut}"
    places, size = normal.places(name, _LEARNED_FRAMES), max(_VALUES_AT_ONCE // prod(normal.data.shape(name)), 1)
    if not len(places):  # every sampled frame is anomalous
        places = np.zeros((1, 2), np.int64)
    prefix = token_grid(normal.data.needs[name].recipe.backbone, cut).prefix
    for start in range(0, len(places), size):
        yield patches_of(torch.from_numpy(normal.read(name, places[start : start + size])), prefix)


def _usual_speed(speeds: np.ndarray, by_place: bool) -> np.ndarray:
    """The mean speed of what moves, `(rows, columns)`. Perspective changes it mostly from row to row."""
    sums, counts = speeds.sum(axis=0, dtype=np.float64), (speeds > 0).sum(axis=0, dtype=np.float64)
    overall = (sums.sum() + 10 * _PRIOR_SPEED) / (counts.sum() + 10)
    sums, counts = (gaussian_filter(by_place * values, (1, 4)) for values in (sums, counts))
    return np.asarray((sums + 2 * overall) / (counts + 2), np.float32)


def _frame_scores(maps: Tensor) -> Tensor:
    return maps.flatten(1).topk(max(round(_TOP_SHARE * prod(maps.shape[1:])), 1)).values.mean(dim=1)


def _heat(maps: Tensor) -> Tensor:
    """A large fault stands out at its edges alone; the wide blur fills it."""
    return (maps + 2 * _blurred(maps, _WIDE_BLUR)) / 3


def _resized(maps: Tensor, shape: tuple[int, ...]) -> Tensor:
    return maps if maps.shape[1:] == shape else functional.interpolate(maps[:, None], shape, mode="bilinear")[:, 0]


def _blurred(maps: Tensor, sigma: float) -> Tensor:
    lines = (torch.arange(side, device=maps.device) for side in maps.shape[1:])
    down, across = ((-0.5 * ((line[:, None] - line) / sigma).square()).softmax(dim=1) for line in lines)
    return down @ maps @ across.T
