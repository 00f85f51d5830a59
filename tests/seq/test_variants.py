import subprocess
import sys

import pytest

from framewake import FramewakeError
from framewake.methods.registry import dataset_params, experiments, main_variants
from framewake.methods.seq.settings import Training
from framewake.methods.seq.spec import EXPERIMENTS
from support.seq import experiment, params, setup


def settings(dataset):
    return {variant.name: variant.settings for variant in main_variants(setup(dataset))}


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
    main = settings(params(task))

    def reused(name):
        variants = experiment(name, task)
        assert all(Training(**variant.settings.model_dump()) for variant in variants)
        return [v.tags for v in variants if main.get(v.name) == v.settings]

    assert len(experiment("ablation", task)) == 7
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
    short = dataset_params(task="images", augment={"steps": 3})
    assert [
        v.tags["value"] for v in experiments()["sweeps"].variants(setup(short)) if v.tags["setting"] == "steps"
    ] == [2, 3]
    with pytest.raises(FramewakeError, match="caches only 5"):
        settings(params("images", steps=6))


def test_without_schedules_there_is_only_the_baseline():
    plain = dataset_params(task="images", augment={"schedules": 0})
    assert {"baseline", "views", "trajectories", "seq"} & settings(plain).keys() == {"baseline"}
    listed = main_variants(setup(plain.model_copy(update={"methods": ("baseline", "seq")})))
    assert [(row.name, row.left_out) for row in listed] == [("baseline", ""), ("seq", "augment.schedules is 0")]
    for dataset in (plain, dataset_params(task="actions")):
        assert not any(each.variants(setup(dataset)) for each in EXPERIMENTS)


def test_planning_loads_no_torch():
    code = "import sys, framewake.methods.seq.spec; assert not {'torch', 'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
