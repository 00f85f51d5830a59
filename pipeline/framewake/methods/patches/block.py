"""What is normal among one block's patches: a Gaussian and a bounded memory, from two passes over the frames."""

from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from framewake.backbones.fused_linear import FusedLinear
from framewake.methods.patches.spec import PatchDesign

_SHRINKAGE = 0.1
_PROBES, _LANDMARKS = 1024, 300  # random normal patches: those that set the scores' units, and that thin out the memory
_ROWS_AT_ONCE = 2048
_PLACE_SHARE, _PLACE_FRAMES = 0.5, 20  # the share of a position's mean score to subtract, given many more frames


def patches_of(tokens: Tensor, prefix: int) -> Tensor:
    return functional.layer_norm(tokens[:, prefix:], tokens.shape[-1:])


class BlockScorer(nn.Module):
    """Patches `(n, N, W)` → for each scorer `(n, N)`, in standard deviations of the normal patches' scores."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.distances = nn.ModuleDict()
        if "whitening" in weights:
            self.distances["gaussian"] = _Mahalanobis(weights["mean"], weights["whitening"])
        if "memory" in weights:
            self.distances["memory"] = _Nearest(weights["memory"].float())
        for name in self.distances:
            self.register_buffer(f"{name}_usual", weights[f"{name}_usual"])
            self.register_buffer(f"{name}_spread", weights[f"{name}_spread"])

    def forward(self, patches: Tensor) -> list[Tensor]:
        return [
            (distance(patches) - self.get_buffer(f"{name}_usual")) / self.get_buffer(f"{name}_spread")
            for name, distance in self.distances.items()
        ]


class _Mahalanobis(nn.Module):
    def __init__(self, mean: Tensor, whitening: Tensor) -> None:
        super().__init__()
        self.whiten = FusedLinear(whitening, -whitening @ mean)

    def forward(self, patches: Tensor) -> Tensor:
        return torch.linalg.vector_norm(self.whiten(patches), dim=-1)


class _Nearest(nn.Module):
    """The Euclidean distance to the nearest row of `memory`."""

    def __init__(self, memory: Tensor) -> None:
        super().__init__()
        self.closeness = FusedLinear(2 * memory, -memory.square().sum(dim=1))  # ‖x‖² − ‖x − m‖²

    def forward(self, patches: Tensor) -> Tensor:
        rows = patches.flatten(0, -2)
        parts = [rows] if torch.compiler.is_exporting() else rows.split(_ROWS_AT_ONCE)  # ONNX leaves the batch open
        closest = torch.cat([self.closeness(some).amax(dim=1) for some in parts])
        return (rows.square().sum(dim=1) - closest).clamp(min=0).sqrt().view(patches.shape[:-1])


class _Reservoir:
    """A weighted sample without replacement from a stream (Efraimidis and Spirakis)."""

    def __init__(self, size: int, generator: torch.Generator) -> None:
        self._size, self._generator = size, generator
        self._keys, self.rows, self.frames = torch.empty(0), torch.empty(0), torch.empty(0)

    def add(self, patches: Tensor, first_frame: int, weights: Tensor | float = 1.0) -> None:
        keys = (torch.rand(patches.shape[:2], generator=self._generator).log() / weights).flatten()
        new = torch.nonzero(keys > (self._keys[-1] if len(self._keys) == self._size else -torch.inf))[:, 0]
        keys = torch.cat([self._keys, keys[new]])
        self._keys, kept = keys.topk(min(self._size, len(keys)))
        self.rows = torch.cat([self.rows, patches.flatten(0, 1)[new]])[kept]
        self.frames = torch.cat([self.frames, first_frame + new // patches.shape[1]])[kept]


@torch.no_grad()
def learn_block(batches: Callable[[], Iterable[Tensor]], settings: PatchDesign, by_place: bool) -> dict[str, Tensor]:
    """The weights of a BlockScorer, from batches of normal patches `(n, N, W)`."""
    generator = torch.Generator().manual_seed(0)
    probes, frames, count, sums, products = _Reservoir(_PROBES, generator), 0, 0, torch.zeros(()), torch.zeros(())
    for patches in batches():
        probes.add(patches, frames)
        rows = patches.flatten(0, 1)
        frames, count = frames + len(patches), count + len(rows)
        sums, products = sums + rows.sum(dim=0).double(), products + (rows.T @ rows).double()
    mean = sums / count
    variances, axes = torch.linalg.eigh(products / count - mean[:, None] * mean)
    shrinkage = max(_SHRINKAGE, len(mean) / (len(mean) + count))
    variances = (1 - shrinkage) * variances.clamp(min=0) + shrinkage * variances.mean().clamp(min=1e-4)
    weights = {"mean": mean.float(), "whitening": (axes / variances.sqrt()).T.float().contiguous()}

    # Most patches show the same background. A patch is the likelier to be remembered the rarer its kind is.
    whiten = _Mahalanobis(weights["mean"], weights["whitening"]).whiten
    landmarks = min(_LANDMARKS, settings.memory // 4 + 1)
    rarity = _Nearest(whiten(probes.rows[:landmarks]))
    memory = _Reservoir(max(settings.memory - landmarks, 1), generator)
    distances, frames = [], 0
    for patches in batches():
        whitened = whiten(patches)
        distances.append(torch.linalg.vector_norm(whitened, dim=-1))
        if "memory" in settings.scorers:
            memory.add(patches, frames, rarity(whitened) ** 4 + 1e-6)
        frames += len(patches)

    found: dict[str, Tensor] = {}
    if "gaussian" in settings.scorers:
        by_frame = torch.cat(distances)
        share = by_place * _PLACE_SHARE * frames / (frames + _PLACE_FRAMES)
        found |= weights | {"gaussian_usual": torch.lerp(by_frame.mean(), by_frame.mean(dim=0), share)}
        found["gaussian_spread"] = _spread(by_frame)
    if "memory" in settings.scorers:
        rows = torch.cat([probes.rows[:landmarks], memory.rows])
        gaps = torch.cdist(probes.rows, rows)
        # A new picture finds none of its own patches in the memory.
        sources = torch.cat([probes.frames[:landmarks], memory.frames])
        own = probes.frames[:, None] == sources if frames > 1 else gaps < 0.1
        gaps = gaps.masked_fill(own, torch.inf).amin(dim=1).nan_to_num(posinf=0)
        found |= {"memory": rows.half(), "memory_usual": gaps.mean(), "memory_spread": _spread(gaps)}
    return found


def _spread(distances: Tensor) -> Tensor:
    """Identical frames have none, and any noise would then count as huge."""
    return torch.maximum(distances.std(correction=0), 0.05 * distances.mean()).clamp(min=0.2)
