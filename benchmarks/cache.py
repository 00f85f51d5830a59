"""What a finished cache gives: the cost of one more experiment, of a run with nothing to do, and of int8 tokens."""

import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

from benchmarks.ceilings import backbone_rate
from benchmarks.commands import timed, workspace
from benchmarks.trials import datasets
from framewake import open_store
from framewake.backbones.load import load_backbone
from framewake.device import pick_device, pick_precision
from framewake.extract.encode import encode
from framewake.params import ExtractSettings, read_yaml
from framewake.store import Job, StoreWriter, as_stored, row_key
from framewake.store.schema import table_of
from framewake.tasks.few_shot.episodes import draw_episodes

DATASETS = read_yaml(Path(__file__).with_name("params.yaml"))["datasets"]
ONE_MORE = {
    "flowers": lambda n: {"methods": ["seq"], "seq": {"seeds": 1, "learning_rates": [0.03], "gamma": 0.2 + n}},
    "signs": lambda n: {"methods": ["motion"], "motion": {"shrinkage": 0.31 + n / 100}},
}


def measure_experiments(work: Path, repeats: int) -> dict[str, dict[str, Any]]:
    """`work` is the workspace of `make results`. Each repeat is a whole `framewake run` with one new setting.

    It is set against the backbone alone in the machine's fastest type, which flatters the encoding.
    """
    lines = {}
    for name, pair in datasets(work, *ONE_MORE):
        setting, rate = ONE_MORE[name], backbone_rate(pair.spec, pair.info, pick_precision("auto", pick_device("auto")))
        with workspace({"datasets": {name: DATASETS[name] | setting(0)}}) as folder:
            (folder / "media").symlink_to((work / "media").resolve())
            shutil.copytree(work / "features" / name, folder / "features" / name)
            first = timed(folder, "framewake", "run")
            assert not re.search(r"encoded [\d,]+ frames", first.output), "run `make results` first"
            costs = []
            for repeat in range(1, repeats + 1):
                (folder / "params.yaml").write_text(json.dumps({"datasets": {name: DATASETS[name] | setting(repeat)}}))
                costs.append(timed(folder, "framewake", "run", "results/table1.csv"))
            # The other stores hold further outputs of the same frames.
            stores = [path for kind in ("pooled", "trajectories") for path in folder.glob(f"features/{name}/{kind}-*")]
            ledgers = [ledger for path in stores for ledger in open_store(path).ledgers]
            frames = sum(each.table.frames_per_row * shard.rows for each in ledgers for shard in each.sound().values())
            seconds = median(cost.seconds for cost in costs)
            lines[f"one_more_{name}"] = {
                "seconds": seconds,
                "frames": frames,
                "backbone_frames_a_second": rate,
                "share_of_encoding": seconds / (frames / rate),
                "agrees": all("trained 1 run" in cost.output for cost in costs),
            }
            if name == "flowers":
                lines["nothing_to_do"] = _idle(folder, repeats)
    return lines


def _idle(folder: Path, repeats: int) -> dict[str, Any]:
    commands = {
        "snakemake": ("snakemake", "--cores", "8", "results/table1.csv"),
        "dvc": ("dvc", "repro"),
        "inspect": ("framewake", "inspect"),
    }
    timed(folder, *commands["dvc"])  # DVC's first look hashes and copies everything
    costs = {name: [timed(folder, *command) for _ in range(max(repeats, 3))] for name, command in commands.items()}
    seconds = {f"{name}_seconds": median(cost.seconds for cost in found) for name, found in costs.items()}
    return seconds | {"agrees": all("Nothing to be done" in cost.output for cost in costs["snakemake"])}


def measure_int8(work: Path, clips: int = 8) -> dict[str, dict[str, Any]]:
    """Real clips, encoded in fp32: bytes on disk, and the final feature from stored tokens against the live one."""
    lines = {}
    for name, pair in datasets(work, "jhmdb", "jhmdb_dino"):
        resolved, recipe, pooled = pair.resolved, pair.setup.clip_tokens["tokens"].recipe, pair.setup.pooled.recipe
        backbone, root = load_backbone(pair.spec, recipe.backbone), work / resolved.manifest.root
        jobs = [Job(item.hash, root / item.id, views=(0,)) for item in resolved.manifest.split("val")[:clips]]
        both = list(encode(backbone, {recipe: jobs, pooled: jobs}, ExtractSettings(precision="fp32", device="cpu")))
        encoded, exact = ([rows for of, rows in both if of == wanted] for wanted in (recipe, pooled))
        with torch.inference_mode():
            tokens = torch.from_numpy(np.concatenate([as_stored(recipe, rows)["tokens"][0] for rows in encoded]))
            features = backbone.readout(backbone.blocks(tokens, recipe.output.cut))
        live = torch.from_numpy(np.concatenate([rows.arrays["features"][0] for rows in exact]))
        sizes = {
            storage: _shard_bytes(replace(recipe, output=replace(recipe.output, storage=storage)), encoded)
            for storage in ("int8", "fp16")
        }
        count = sum(shard.rows for ledger in pair.open(recipe).ledgers for shard in ledger.sound().values())
        cosine = torch.cosine_similarity(features, live).min().item()
        lines[f"int8_{name}"] = {
            "share_of_fp16": sizes["int8"] / sizes["fp16"],
            "lowest_cosine": cosine,
            "agrees": cosine >= 0.9999,
            **_accuracies(pair.open(recipe), pair.open(pooled), resolved.manifest.split("test"), backbone),
            "store_bytes": _bytes(pair.open(recipe).path),
            "planned_bytes": table_of(recipe).size(count),
        }
    return lines


def _accuracies(store: Any, pooled: Any, items: list[Any], backbone: Any) -> dict[str, float]:
    """5-way 1-shot by clip means, from the stored features and from the last blocks run on the int8 tokens."""
    keys = [row_key(item.hash, 0) for item in items]
    with torch.inference_mode():
        tokens = (torch.from_numpy(store.read("tokens", [key])[0]) for key in keys)
        from_int8 = torch.stack([backbone.readout(backbone.blocks(clip, store.recipe.output.cut)) for clip in tokens])
    labels, generator = [item.label for item in items], np.random.default_rng(0)
    episodes, found = draw_episodes(labels, n_way=5, n_shot=1, n_episodes=10_000, generator=generator), {}
    for name, features in (("features", torch.from_numpy(pooled.read("features", keys))), ("int8", from_int8)):
        means = torch.nn.functional.normalize(features.mean(1), dim=-1).numpy()
        similarity = (means @ means.T)[episodes.query[:, :, None], episodes.support[:, None, :, 0]]
        found[f"accuracy_{name}"] = float(100 * (similarity.argmax(-1) == np.arange(5)).mean())
    return found


def _shard_bytes(recipe: Any, encoded: list[Any]) -> int:
    with workspace({}) as folder:
        with StoreWriter(folder / "s.zarr", recipe) as writer:
            for n in range(table_of(recipe).shard_rows):
                writer.add(encoded[n % len(encoded)])
        return _bytes(folder / "s.zarr")


def _bytes(folder: Path) -> int:
    return sum(os.path.getsize(file) for file in folder.rglob("*") if file.is_file())
