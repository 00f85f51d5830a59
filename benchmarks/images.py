"""Image methods against the probe that a user would write, their cost, unknown classes, and class texts."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks.ceilings import backbone_rate
from benchmarks.trials import Line, datasets, few_a_class, gain, main_runs, score, scores, trial, with_interval
from framewake.intervals import mean_replicates
from framewake.plan.runs import DatasetBackbone
from framewake.steps.candidate import group_names
from framewake.tasks.unknown import UnknownGate

STRENGTHS, HELD_OUT_CLASSES = (0.01, 0.1, 1, 10, 100, 1000, 10_000), 20


def tuned_probe(pair: DatasetBackbone, *, with_validation: bool) -> np.ndarray:
    """Which test images scikit-learn gets right. Validation data chooses C, and unit length or standard scores."""
    splits = [pair.pooled().split(name) for name in ("train", "val", "test")]
    (train, val, test), labels = (
        (each.vectors() for each in splits),
        [each.targets(splits[0].classes) for each in splits],
    )
    scaler = StandardScaler().fit(train)

    def fitted(prepare, strength: float, features: np.ndarray, targets: np.ndarray) -> LogisticRegression:
        return LogisticRegression(C=strength, max_iter=3000).fit(prepare(features), targets)

    tried = [(prepare, strength) for prepare in (normalize, scaler.transform) for strength in STRENGTHS]
    prepare, strength = max(tried, key=lambda way: fitted(*way, train, labels[0]).score(way[0](val), labels[1]))
    data = (np.vstack([train, val]), np.hstack(labels[:2])) if with_validation else (train, labels[0])
    return fitted(prepare, strength, *data).predict(prepare(test)) == labels[2]


def against_probes(pair: DatasetBackbone) -> dict[str, object]:
    runs = main_runs(pair)
    probe, best = tuned_probe(pair, with_validation=True), runs["best"]
    groups = group_names(pair.manifest.split("test"))  # so that the draws are paired
    return scores(runs) | {
        "chosen": best.record["method"],
        "probe_on_training_data": 100 * tuned_probe(pair, with_validation=False).mean(),
        "probe_on_training_and_validation_data": 100 * probe.mean(),
        "best_over_baseline": gain(best, runs["baseline"]),
        "best_over_probe": with_interval(
            score(best) - 100 * probe.mean(), best.replicates(0) - 100 * mean_replicates(probe[None], groups)
        ),
    }


def stage_two_cost(pair: DatasetBackbone) -> dict[str, object]:
    """Against the backbone alone, which leaves out decoding and writing, and so flatters the encoding."""
    start = time.perf_counter()
    with trial(pair):
        seconds = time.perf_counter() - start
    encoding = len(pair.manifest.items) / backbone_rate(pair.spec, pair.info, "fp32")
    return {"seconds": seconds, "clean_encoding_seconds": encoding, "share": seconds / encoding}


def unknown_classes(pair: DatasetBackbone) -> dict[str, object]:
    """Three draws of classes that training and validation never see."""
    data, found = pair.pooled(), []
    for seed in range(3):
        unknown = set(np.random.default_rng(seed).permutation(data.classes)[:HELD_OUT_CLASSES])
        known, test = (
            replace(data, items=[item for item in data.items if item.label not in unknown]),
            data.split("test"),
        )
        gate = UnknownGate.fit(known.split("train"), known.split("val"))
        strangeness, truth = gate.strangeness(test.vectors()), np.array([item.label in unknown for item in test.items])
        declined = strangeness > gate.threshold
        found.append([roc_auc_score(truth, strangeness), declined[truth].mean(), declined[~truth].mean()])
    return dict(zip(("auc", "unknown_declined", "known_declined"), np.mean(found, axis=0), strict=True))


def class_texts(pair: DatasetBackbone) -> Iterator[Line]:
    """`zero_shot` against transformers' own model and processor, and the probes with few images a class."""
    from transformers import AutoModel, AutoProcessor

    name, test = pair.spec.removeprefix("hf:"), pair.manifest.split("test")
    model, processor = AutoModel.from_pretrained(name).eval(), AutoProcessor.from_pretrained(name)
    classes, root = pair.manifest.classes(), pair.workspace.root / pair.manifest.root
    texts = processor(
        text=[pair.resolved.descriptions[label][0] for label in classes], padding="max_length", return_tensors="pt"
    )
    with torch.inference_mode():
        prompts = normalize(model.get_text_features(**texts).pooler_output)
        pixels = (processor(images=Image.open(root / item.id).convert("RGB"), return_tensors="pt") for item in test)
        features = torch.cat([model.get_image_features(**each).pooler_output for each in pixels]).numpy()
    right = np.array(classes)[(features @ prompts.T).argmax(axis=1)] == [item.label for item in test]
    yield "zero_shot", {"photos": len(test), "transformers": 100 * right.mean()} | scores(main_runs(pair))
    for count in (1, 4):
        with trial(pair, few_a_class(pair.manifest.items, count)) as runs:
            yield f"text_{count}_a_class", scores(runs)


def measure(work: Path) -> Iterator[Line]:
    for name, pair in datasets(work, "cars", "flowers", "dogs"):
        yield name, against_probes(pair)
    yield from ((f"{name}_stage_two", stage_two_cost(pair)) for name, pair in datasets(work, "cars"))
    yield from ((f"{name}_unknown", unknown_classes(pair)) for name, pair in datasets(work, "flowers"))
    for _, pair in datasets(work, "cars_siglip"):
        yield from class_texts(pair)
