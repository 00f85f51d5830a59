from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from framewake.errors import FramewakeError
from framewake.methods.best import Standing
from framewake.methods.training import evaluate_run
from framewake.methods.tsam import fit
from framewake.methods.tsam.checkpoint import History
from framewake.methods.tsam.selection import Outcome, clearly_beats
from framewake.methods.tsam.settings import Choice, Design
from framewake.store import FeatureStore, row_key
from framewake.tasks.few_shot.evaluate import draw_test_episodes
from support.actions import action_data, clips_of, experiment_of, score_of, train_variants, variants_of, with_items
from support.models import tiny_dinov2

BRIEF = {"steps": 6, "validate_every": 2, "patience": 9, "min_gain": 0, "caution": 0, "learning_rate": 0.002}


def train(data, folder, method, **settings):
    return train_variants(data, folder, variants_of(data, methods=(method,), **settings))[method]


def assert_same(result, other):
    assert [score.value for score in result.scores] == [score.value for score in other.scores]
    assert (result.chosen, result.curves, result.validation) == (other.chosen, other.curves, other.validation)
    np.testing.assert_equal(result.weights, other.weights)


@pytest.fixture
def reads(monkeypatch):
    """Every (array, keys) that is read from a store."""
    seen, read = [], FeatureStore.read
    monkeypatch.setattr(FeatureStore, "read", lambda *args: seen.append(args[1:]) or read(*args))
    return seen


@pytest.mark.parametrize("method", ["tsam", "tsam_side", "side_only", "ordered_only", "otam"])
def test_order_aware_methods_beat_frozen_and_notice_reversal(dino_runs, method):
    run = dino_runs[method]
    assert score_of(run) > score_of(dino_runs["frozen"]) + 10
    assert score_of(run, "1shot_reversed_queries") < score_of(run) - 20
    assert score_of(run, "1shot_reversed_both") > score_of(run, "1shot_reversed_queries") + 20


def test_frozen_equals_a_nearest_mean_classifier_and_ignores_reversal(dino_data, dino_runs):
    run, clips = dino_runs["frozen"], clips_of(dino_data, "test")
    frames = clips.read(["features"], range(len(clips)), [0] * len(clips))["features"]
    means = (frames / np.linalg.norm(frames, axis=-1, keepdims=True)).mean(1)
    episodes = draw_test_episodes(clips, Design(**run.record["settings"]), 2)
    prototypes = means[episodes.support].mean(2)
    similarity = means[episodes.query] @ (prototypes / np.linalg.norm(prototypes, axis=-1, keepdims=True)).mT
    assert score_of(run, "2shot") == pytest.approx(100 * (similarity.argmax(-1) == np.arange(3)).mean(), abs=0.4)
    assert score_of(run, "1shot_reversed_queries") == pytest.approx(score_of(run), abs=0.4)


def test_every_method_answers_the_same_episodes(siglip_runs):
    asked = siglip_runs["frozen"].prediction("asked")
    for run in siglip_runs.values():
        assert (run.prediction("asked") == asked).all()
        assert 100 * run.prediction("right").sum() / asked.sum() == pytest.approx(score_of(run))
        assert run.replicates(0).mean() == pytest.approx(score_of(run), abs=0.5)
        confused = run.prediction("confused_with")
        assert ((confused < 0) == (run.prediction("right") == asked)).all()
        assert (confused != run.prediction("label")).all()


def test_without_a_text_tower_the_rows_say_so(dino_runs):
    assert score_of(dino_runs["zero_shot"]) is score_of(dino_runs["tsam_no_text"]) is None
    assert all("no text tower" in dino_runs[method].record["scores"][0]["note"] for method in ("zero_shot", "tsam"))


def test_zero_shot_finds_the_scene_that_its_text_names(siglip_runs):
    run = siglip_runs["zero_shot"]
    confused, label = run.prediction("confused_with"), run.prediction("label")
    assert (confused // 2 == label // 2)[confused >= 0].all()
    assert Standing.of(run).priority < 0, "it would ignore a user's examples, and so is never `best`"


@pytest.mark.parametrize("method", ["tsam", "tsam_side"])
def test_no_test_class_reaches_training_or_selection(siglip_data, tmp_path, method):
    """Other test clips, labels and texts change nothing but the test's figures."""
    result = train(siglip_data, tmp_path / "a", method, order_weights=(0,), **BRIEF)
    altered = with_items(siglip_data, lambda item: not item.label.startswith("test scene 0 in"))
    texts = {label: ["train scene 0 in"] for label in altered.manifest.classes("test")}
    altered = replace(altered, descriptions=altered.descriptions | texts)
    other = train(altered, tmp_path / "b", method, order_weights=(0,), **BRIEF)
    assert len(result.curves["loss"]) > 1 and other.scores[0].value != result.scores[0].value
    assert_same(result, replace(other, scores=result.scores))


def test_tokens_stream_and_each_test_clip_is_read_once(dino_data, dino_runs, tmp_path, monkeypatch, reads):
    monkeypatch.setattr("framewake.tasks.few_shot.clips._KEPT_BYTES", 0)  # as if the store were far larger than memory
    result = train(dino_data, tmp_path, "tsam")
    assert result.chosen["step"] and result.scores[0].value == score_of(dino_runs["tsam"])
    token_reads = [keys for array, keys in reads if array == "tokens"]
    counts = Counter(key for keys in token_reads for key in keys)
    assert {counts[row_key(item.hash, 0)] for item in dino_data.manifest.split("test")} == {1}
    training = {row_key(item.hash, view) for item in dino_data.manifest.split("train") for view in (0, 1)}
    assert {len(keys) for keys in token_reads if keys[0] in training} == {9}  # one episode at a time
    assert {key[-1] for key in counts if key in training} == {"0", "1"}


@pytest.mark.parametrize(("optimizer", "stop_at"), [("adamw", 5), ("sgd", 4)])
def test_an_interrupted_training_resumes_with_the_same_result(siglip_data, tmp_path, monkeypatch, optimizer, stop_at):
    whole = train(siglip_data, tmp_path / "whole", "tsam", optimizer=optimizer, **BRIEF)
    calls, step = [], fit.train_step

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(fit, "train_step", interrupted)
    monkeypatch.setattr(fit, "_SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(siglip_data, tmp_path, "tsam", optimizer=optimizer, **BRIEF)
    assert_same(train(siglip_data, tmp_path, "tsam", optimizer=optimizer, **BRIEF), whole)
    assert len(calls) == 7  # only the interrupted step is repeated


def test_a_damaged_checkpoint_starts_the_training_again(dino_data, tmp_path, capsys):
    first = train(dino_data, tmp_path, "side_only", **BRIEF)
    (checkpoint,) = tmp_path.rglob("*.safetensors")
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    assert_same(train(dino_data, tmp_path, "side_only", **BRIEF), first)
    assert "damaged" in capsys.readouterr().err


def test_the_row_without_text_shares_a_training_but_does_not_depend_on_it(siglip_data, tmp_path):
    both = train_variants(siglip_data, tmp_path, variants_of(siglip_data, methods=("tsam", "tsam_no_text"), **BRIEF))
    assert len(list(tmp_path.rglob("*.safetensors"))) == 1
    assert_same(train(siglip_data, tmp_path / "alone", "tsam_no_text", **BRIEF), both["tsam_no_text"])
    assert both["tsam_no_text"].chosen["weights"]["1shot"]["fusion_weight"] == 1


def test_a_training_that_does_not_help_stops_early_and_keeps_step_zero(dino_data, tmp_path):
    result = train(dino_data, tmp_path, "tsam", learning_rate=1e-12, validate_every=1, patience=3)
    assert result.chosen["step"] == 0 and not result.weights and len(result.curves["loss"]) < 8
    assert "step 0" in result.scores[0].note


def test_the_side_adapter_never_loads_the_backbone(dino_data, tmp_path):
    variants = variants_of(dino_data, methods=("side_only",), **BRIEF)
    assert train_variants(replace(dino_data, backbone=None), tmp_path, variants)["side_only"].curves["loss"]


@pytest.mark.slow
def test_seeds_train_apart_and_are_counted(dino_data, tmp_path):
    result = train(dino_data, tmp_path, "side_only", seeds=2, **BRIEF)
    assert result.scores[0].seeds == 2
    assert len({path.read_bytes() for path in tmp_path.rglob("*.safetensors")}) == 2


@pytest.mark.parametrize(("split", "reason"), [("val", "two validation classes"), ("train", "training needs two")])
def test_too_few_classes_leave_the_model_untrained_and_say_so(dino_data, tmp_path, split, reason):
    data = with_items(dino_data, lambda item: item.split != split or item.label.endswith("0 in"))
    result = train(data, tmp_path, "tsam")
    assert not result.weights and reason in result.scores[0].note


def test_small_splits_train_and_validate_with_what_they_have(dino_data, tmp_path):
    data = with_items(dino_data, lambda item: item.split == "test" or ("scene 0" in item.id and item.id[-5] < "2"))
    assert train(data, tmp_path, "side_only", **BRIEF).validation is not None


def test_a_diverging_training_names_the_learning_rate(dino_data, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "train_step", lambda *_: torch.tensor(torch.nan))
    with pytest.raises(FramewakeError, match="learning_rate"):
        train(dino_data, tmp_path, "side_only")


@pytest.mark.parametrize(
    ("gains", "clear"), [([20, 15, 25, 10], True), ([30, -10, 0, 0], False), ([0.5] * 4, False), ([-5] * 4, False)]
)
def test_a_gain_must_hold_across_classes(gains, clear):
    labels = np.arange(40) % 4
    simpler = Outcome(Choice(), np.full(40, 50.0), labels)
    assert clearly_beats(replace(simpler, by_clip=50.0 + np.take(gains, labels)), simpler, Design()) == clear


@pytest.mark.parametrize(
    ("accuracies", "finished"),
    [([60, 59, 58], True), ([60, 62, 62], False), ([60, 60.3, 60.6], True), ([60, 50, 70], False), ([99.5], True)],
)
def test_patience_counts_validations_since_the_last_real_gain(accuracies, finished):
    assert fit.is_finished(History(validations=list(enumerate(accuracies))), Design(patience=2)) == finished


@pytest.mark.slow
def test_every_ablation_trains(siglip_data, tmp_path):
    variants = [row for name in ("components", "adapters") for row in experiment_of(siglip_data, name, steps=1)]
    results = train_variants(siglip_data, tmp_path, variants)
    first_loss = {method: result.curves["loss"][0][1] for method, result in results.items() if "loss" in result.curves}
    for method in ("tsam_simple_perceiver", "tsam_no_token", "tsam_1_adapters"):  # all start as the frozen model
        assert first_loss[method] == pytest.approx(first_loss["tsam"], abs=0.01)
    assert first_loss["perceiver_transport"] < first_loss["tsam"] - 0.1  # it has no text loss


@pytest.mark.slow
def test_a_run_transfers_to_another_dataset(dino_data, dino_runs, tmp_path):
    run = dino_runs["tsam"]
    assert evaluate_run(run, dino_data).scores[0].value == score_of(run)
    other = action_data(tmp_path, tiny_dinov2(tmp_path / "model"), seed=1)
    assert evaluate_run(run, other).scores[0].value > evaluate_run(dino_runs["frozen"], other).scores[0].value + 10


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gives_the_cpus_table(siglip_data, siglip_runs, tmp_path):
    for method, result in train_variants(
        replace(siglip_data, device="cuda"), tmp_path, variants_of(siglip_data)
    ).items():
        assert result.scores[0].value == pytest.approx(score_of(siglip_runs[method]), abs=3)
