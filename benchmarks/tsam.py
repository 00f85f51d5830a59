"""TSAM's solver, training steps and test episodes against their peers, in CPU seconds on one thread.

Inputs are synthetic, since no timing depends on their values. The backbone is DINOv2-small, with four adapters.
"""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import ot
import torch
from threadpoolctl import threadpool_limits

from framewake.backbones.describe import describe
from framewake.backbones.load import Backbone, load_backbone
from framewake.datasets.manifest import Item
from framewake.files import HashCache
from framewake.intervals import mean_replicates
from framewake.methods.tsam.fit import make_optimizer, train_step
from framewake.methods.tsam.network import Network
from framewake.methods.tsam.scoring import all_pairs_logits, episode_logits
from framewake.methods.tsam.settings import Choice, Design
from framewake.ops import unbalanced_sinkhorn
from framewake.recipe import Clips as ClipSampling
from framewake.recipe import FeatureRequest, Recipe, Tokens
from framewake.store import FeatureSet, FeatureStore, Rows, StoreWriter, row_key
from framewake.tasks.few_shot.clips import Clips, on_device
from framewake.tasks.few_shot.evaluate import draw_test_episodes
from framewake.tasks.few_shot.model import Embedded

BACKBONE, SIZE, FRAMES = "hf:facebook/dinov2-small", 112, 4
DESIGN = Design(adapters=4)


def timed(works: dict[str, Callable[[], Any]], repeats: int) -> tuple[dict[str, float], dict[str, Any]]:
    """Each work's median seconds and first result. They take turns, so that a busy spell slows all sides."""
    seconds, results = {name: [] for name in works}, {}
    with threadpool_limits(1):
        for _ in range(repeats):
            for name, work in works.items():
                start = time.process_time()
                results.setdefault(name, work())
                seconds[name].append(time.process_time() - start)
    return {name: float(np.median(values)) for name, values in seconds.items()}, results


def line(seconds: float, peer_seconds: float, difference: float, tolerance: float) -> dict[str, Any]:
    return {
        "seconds": seconds,
        "peer_seconds": peer_seconds,
        "ratio": peer_seconds / seconds,
        "difference": difference,
        "agrees": difference <= tolerance,
    }


def measure_sinkhorn(problems: int = 20_000, peer_problems: int = 200, repeats: int = 3) -> dict[str, Any]:
    """8 x 8 problems, both sides run to convergence. POT's loop is timed on the first `peer_problems`, and scaled."""
    generator = np.random.default_rng(0)
    frames = generator.normal(size=(2, problems, 8, 16))
    frames /= np.linalg.norm(frames, axis=-1, keepdims=True)
    cost = np.sqrt(2 - 2 * frames[0] @ frames[1].swapaxes(1, 2))
    a, b = generator.dirichlet([4] * 8, (2, problems))
    tensors, weights = [torch.tensor(x, dtype=torch.float32) for x in (cost, a, b)], (0.1, 1.0)
    solve = ot.unbalanced.sinkhorn_unbalanced
    works = {
        "ours": lambda: unbalanced_sinkhorn(*tensors, *weights).numpy(),
        "peer": lambda: np.stack([solve(a[n], b[n], cost[n], *weights) for n in range(peer_problems)]),
    }
    seconds, plans = timed(works, repeats)
    difference = float(np.abs(plans["ours"][:peer_problems] - plans["peer"]).max())
    return line(seconds["ours"], seconds["peer"] * problems / peer_problems, difference, 1e-3)


@cache
def _backbone() -> tuple[Backbone, Recipe]:
    info = describe(BACKBONE, SIZE, HashCache(), Path.cwd())
    return load_backbone(BACKBONE, info), Recipe(info, ClipSampling(FRAMES), Tokens(info.depth - DESIGN.adapters))


def _model(encoder: str) -> Network:
    backbone, recipe = _backbone()
    return Network.adapted(DESIGN.changed(encoder=encoder), recipe, lambda: backbone)


def measure_steps(repeats: int = 3) -> dict[str, dict[str, Any]]:
    """One episode, held in memory: `tsam` from tokens against pixels, and `tsam_side` against `tsam`.

    Losses are compared after as many updates as there are repeats, since every adapter starts at zero. From tokens and
    from pixels they must agree. The side adapter is another model, whose loss must have fallen.
    """
    backbone, recipe = _backbone()
    clips, classes = DESIGN.n_way * DESIGN.clips_per_class, torch.arange(DESIGN.n_way)
    pixels = torch.randn(clips * FRAMES, 3, SIZE, SIZE, generator=torch.Generator().manual_seed(0))

    def from_pixels() -> dict[str, torch.Tensor]:
        with torch.no_grad():
            tokens = backbone.blocks(backbone.stem(pixels), 0, recipe.output.cut)
        return {"tokens": tokens.unflatten(0, (clips, FRAMES)), "classes": classes}

    cached = from_pixels()
    outputs = backbone.blocks(cached["tokens"].flatten(0, 1), recipe.output.cut)
    cached["outputs"], cached["features"] = (
        x.unflatten(0, (clips, FRAMES)) for x in (outputs, backbone.readout(outputs))
    )

    def stepper(encoder: str, batch: Callable[[], dict[str, torch.Tensor]]) -> Callable[[], float]:
        model = _model(encoder)
        optimizer = make_optimizer(model)
        return lambda: train_step(model, optimizer, batch(), None, Choice()).item()

    works = {
        "tsam": stepper("blocks", lambda: cached),
        "pixels": stepper("blocks", from_pixels),
        "side": stepper("side", lambda: cached),
    }
    seconds, first = timed(works, repeats)
    trained = {name: work() for name, work in works.items()}
    tsam = line(seconds["tsam"], seconds["pixels"], abs(trained["tsam"] - trained["pixels"]), 1e-3)
    lines = {"tsam": tsam, "side": line(seconds["side"], seconds["tsam"], 0, 0)}
    del lines["side"]["difference"]
    for name, found in lines.items():
        found |= {"first_loss": first[name], "trained_loss": trained[name]}
        found["agrees"] &= trained[name] < first[name]
    return {f"{name}_step": found for name, found in lines.items()}


def measure_episodes(clips_per_class: int = 12, repeats: int = 3) -> dict[str, Any]:
    """10,000 1-shot episodes, from the store to their interval, in `passes` of the adapted model over the test clips.

    A run also encodes each test clip backwards for Table 3, which is not part of this line.
    """
    model = _model("blocks")
    with TemporaryDirectory() as folder:
        clips = _random_test_clips(Path(folder), clips_per_class)

        def episodes() -> tuple[Any, torch.Tensor]:
            drawn = draw_test_episodes(clips, DESIGN, 1)
            logits = episode_logits(model, Embedded(clips.encode(model)[0], clips.labels, None), drawn, Choice())
            mean_replicates((logits.answers(1.0) == np.arange(DESIGN.n_way)).mean(1)[None])
            return drawn, logits.few_shot

        seconds, results = timed({"ours": episodes, "pass": lambda: clips.encode(model)}, repeats)
        drawn, logits = results["ours"]
        with torch.no_grad():  # the last episode again, encoded and matched by itself
            queries, supports = (
                model.embed(on_device(clips.read(["tokens"], rows, [0] * len(rows)), model.device))
                for rows in (drawn.query[-1], drawn.support[-1, :, 0])
            )
    difference = (all_pairs_logits(model, queries, supports, None, Choice()) - logits[-1]).abs().max().item()
    return line(seconds["ours"], seconds["pass"], difference, 1e-3) | {"passes": seconds["ours"] / seconds["pass"]}


def _random_test_clips(folder: Path, clips_per_class: int) -> Clips:
    recipe, generator = _backbone()[1], np.random.default_rng(0)
    items = [Item(f"{n:05}", f"{n:05}", str(n % DESIGN.n_way), "test") for n in range(DESIGN.n_way * clips_per_class)]
    with StoreWriter(folder / recipe.store_name, recipe) as writer:
        for item in items:
            tokens = generator.standard_normal((1, FRAMES, *recipe.backbone.token_shapes[-1]), dtype=np.float32)
            arrays = {"tokens": tokens, "outputs": tokens, "features": tokens[:, :, 0]}
            arrays |= dict.fromkeys(("frame", "time"), np.arange(FRAMES)[None])
            writer.add(Rows(row_key(item.hash, 0), arrays))
    stores = {"tokens": FeatureStore(folder / recipe.store_name)}
    return Clips(FeatureSet("benchmark", items, {"tokens": FeatureRequest(recipe, "tokens")}, stores), "test")


def measure(repeats: int = 3) -> dict[str, dict[str, Any]]:
    """Every line. `ratio` is the peer's time over ours."""
    return {
        "sinkhorn": measure_sinkhorn(repeats=repeats),
        **measure_steps(repeats),
        "episodes": measure_episodes(repeats=repeats),
    }
