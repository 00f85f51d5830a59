import json
import subprocess
import sys

import pytest

from framewake import FramewakeError
from framewake.params import DatasetParams
from framewake.methods.seq.training import Training
from framewake.methods.seq.spec import EXPERIMENTS, main_variants
from support.seq import INFO, params


def settings(dataset):
    return {variant.method: variant.settings for variant in main_variants(dataset, INFO)}


@pytest.mark.parametrize(
    ("task", "change", "retrained"),
    [
        ("images", {"gamma": 1}, {"seq"}),
        ("images", {"smooth_weight": 1}, {"trajectories", "seq"}),
        ("images", {"steps": 3}, {"views", "trajectories", "seq"}),
        ("images", {"epochs": 1}, {"baseline", "views", "trajectories", "seq"}),
        ("images", {"window": 3, "threshold": 0.1, "sweeps": {"gamma": [3]}}, set()),
        ("anomaly", {"supports": 1}, {"seq", "seq_deviation"}),
        ("anomaly", {"steps": 3, "bag_windows": 2}, set()),
    ],
)
def test_a_setting_retrains_only_the_rows_that_use_it(task, change, retrained):
    before, after = settings(params(task)), settings(params(task, **change))
    assert {method for method in before if before[method] != after[method]} == retrained


@pytest.mark.parametrize("task", ["images", "anomaly"])
def test_experiments_reuse_the_main_runs(task):
    dataset = params(task)
    main = {json.dumps([*pair], sort_keys=True) for pair in settings(dataset).items()}

    def reused(name):
        variants = EXPERIMENTS[name](dataset, INFO)
        assert all(Training(**variant.settings) for variant in variants)
        return [v.tags for v in variants if json.dumps([v.method, v.settings], sort_keys=True) in main]

    assert len(EXPERIMENTS["ablation"](dataset, INFO)) == 7
    assert [list(tags.values()) for tags in reused("ablation")] == [[True, True, True], [False, True, True]]
    assert [tags["setting"] for tags in reused("sweeps")] == [
        "ce_weight",
        "smooth_weight",
        "gamma",
        "supports",
        "steps",
    ]
    assert (len(reused("head_weights")), len(reused("anomaly_scores"))) == ((2, 0) if task == "images" else (0, 2))


def test_only_cached_steps_are_used():
    short = DatasetParams(task="images", augment={"steps": 3})
    assert [v.tags["value"] for v in EXPERIMENTS["sweeps"](short, INFO) if v.tags["setting"] == "steps"] == [2, 3]
    with pytest.raises(FramewakeError, match="caches only 5"):
        main_variants(params("images", steps=6), INFO)


def test_without_schedules_there_is_only_the_baseline():
    plain = DatasetParams(task="images", augment={"schedules": 0})
    assert list(settings(plain)) == ["baseline"]
    for dataset in (plain, DatasetParams(task="actions")):
        assert not any(experiment(dataset, INFO) for experiment in EXPERIMENTS.values())


def test_planning_loads_no_torch():
    code = "import sys, framewake.methods.seq.spec; assert not {'torch', 'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
