"""SEQ's barycenter and training step against tslearn, on synthetic data, in CPU seconds on one thread.

python benchmarks/seq.py
"""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tslearn.barycenters import softdtw_barycenter
from tslearn.metrics import soft_dtw as tslearn_soft_dtw

from framewake.methods.seq.batches import Batch, TrajectorySampler
from framewake.methods.seq.feature_matrix import FeatureMatrix
from framewake.methods.seq.head_stack import HeadStack, Inputs
from framewake.methods.seq.loss import smoothness
from framewake.methods.seq.settings import LEARNING_RATES, SeqSettings, Training
from framewake.ops import soft_dtw, soft_dtw_barycenter

SETTINGS = SeqSettings()
CPU = torch.device("cpu")


def race(ours: Callable[[], Any], peer: Callable[[], Any], repeats: int, our_calls: int) -> dict[str, float]:
    """Median seconds a call, taken in turns so that a busy spell slows both sides. Both are warm already."""

    def seconds(work: Callable[[], Any], calls: int) -> float:
        start = time.process_time()
        for _ in range(calls):
            work()
        return (time.process_time() - start) / calls

    with threadpool_limits(1):
        our_seconds, peer_seconds = np.median([(seconds(ours, our_calls), seconds(peer, 1)) for _ in range(repeats)], 0)
    return {"seconds": our_seconds, "peer_seconds": peer_seconds, "ratio": peer_seconds / our_seconds}


def measure_barycenter(steps: int = 5, classes: int = 102, problems: int = 64, repeats: int = 3) -> dict[str, Any]:
    """Barycenters of 3 supports, each side with its default stopping rule. tslearn's soft-DTW judges both."""
    logits = np.random.default_rng(0).normal(size=(problems, SETTINGS.supports, steps, classes)).cumsum(axis=2)
    supports = torch.from_numpy(logits).softmax(dim=-1)

    def ours() -> np.ndarray:
        return soft_dtw_barycenter(supports, SETTINGS.gamma).numpy()

    def peer() -> list[np.ndarray]:
        return [softdtw_barycenter(each, SETTINGS.gamma) for each in supports.numpy()]

    def objectives(centres: Any) -> np.ndarray:
        pairs = zip(centres, supports.numpy(), strict=True)
        return np.array([np.mean([tslearn_soft_dtw(m, s, SETTINGS.gamma) for s in each]) / steps for m, each in pairs])

    found, theirs = objectives(ours()), objectives(peer())
    return race(ours, peer, repeats, our_calls=10) | {
        "objective": found.mean(),
        "peer_objective": theirs.mean(),
        "share_no_worse": (found <= theirs + 1e-6).mean(),  # the problem has local minima
        "agrees": bool(found.mean() <= theirs.mean()),
    }


def peer_loss(weight: torch.Tensor, bias: torch.Tensor, rows: FeatureMatrix, batch: Batch) -> torch.Tensor:
    """Eq. 15 with a tslearn barycenter for each query. All else is batched, and is no slower than ours."""

    def predict(index: np.ndarray) -> torch.Tensor:
        return (torch.from_numpy(rows.take(index)) @ weight.T + bias).softmax(dim=-1)

    def cross_entropy(sequences: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.nll_loss(sequences.mean(dim=1).log(), torch.from_numpy(batch.targets[:, 0]))

    queries, supports = predict(batch.queries), predict(batch.supports).detach().double().numpy()
    exemplars = torch.tensor(np.stack([softdtw_barycenter(each, SETTINGS.gamma) for each in supports])).float()
    loss = soft_dtw(queries, exemplars, SETTINGS.gamma).mean()
    for sequences in (queries, exemplars):
        loss = loss + SETTINGS.ce_weight * cross_entropy(sequences)
        loss = loss + SETTINGS.smooth_weight * smoothness(sequences).mean()
    return loss


def measure_training_step(classes: int = 102, channels: int = 384, steps: int = 5, repeats: int = 3) -> dict[str, Any]:
    """One head's step at the default settings, from gathering the batch to the update, on a partly trained head."""
    generator, labels = np.random.default_rng(0), np.arange(classes).repeat(8)
    drift = 0.5 * generator.normal(size=(len(labels), steps, channels)).cumsum(axis=1)
    features = generator.normal(size=(classes, 1, channels))[labels] + generator.normal(size=drift[:, :1].shape) + drift
    features *= SETTINGS.feature_scale / np.linalg.norm(features, axis=-1, keepdims=True)
    rows = FeatureMatrix([features.reshape(-1, channels)], len(labels) * steps, channels)
    shared = SETTINGS.model_dump(include=set(Training.model_fields) - {"supervision", "steps", "include_clean"})
    single = {"seeds": 1, "learning_rates": LEARNING_RATES["classes"][:1], "weight_decays": SETTINGS.weight_decays[:1]}
    training = Training(**shared | single | {"epochs": 1}, inputs="ordered", steps=steps)
    batches = TrajectorySampler(labels, 1, steps, has_clean=False).batches(training, seed=0)
    stack = HeadStack(training, np.full(classes, 1 / classes), channels, CPU)

    def ours() -> None:
        stack.step(Inputs.gather([next(batches)], rows, CPU), progress=0)

    for _ in range(20):
        ours()
    weight, bias = (torch.tensor(values[0, 0].copy(), requires_grad=True) for values in stack.layers())
    optimiser = torch.optim.AdamW([weight, bias], *single["learning_rates"])

    def peer() -> None:
        optimiser.zero_grad()
        peer_loss(weight, bias, rows, next(batches)).backward()
        optimiser.step()

    batch = next(batches)
    loss, theirs = stack.loss(Inputs.gather([batch], rows, CPU)).item(), peer_loss(weight, bias, rows, batch).item()
    agreement = {"loss": loss, "peer_loss": theirs, "agrees": abs(loss - theirs) <= 0.01 * abs(theirs)}
    return race(ours, peer, repeats, our_calls=5) | agreement


def measure(repeats: int = 3) -> dict[str, dict[str, Any]]:
    return {
        "barycenter_5_steps_102_classes": measure_barycenter(5, 102, repeats=repeats),
        "barycenter_32_steps_2_classes": measure_barycenter(32, 2, repeats=repeats),
        "training_step": measure_training_step(repeats=repeats),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    print(json.dumps(measure(parser.parse_args().repeats), indent=2))
