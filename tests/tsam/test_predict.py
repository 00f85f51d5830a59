import numpy as np
import pytest

from framewake.backbones.load import load_backbone
from framewake.errors import FramewakeError
from framewake.store import text_key
from framewake.tasks.few_shot.clips import Clips
from framewake.methods.tsam.predict import ActionPredictor
from framewake.methods.tsam.saved import saved_choices, saved_model
from framewake.methods.tsam.scoring import Encoded, episode_logits


@pytest.fixture(scope="module")
def backbone(siglip_data):
    return load_backbone(siglip_data.backbone, siglip_data.store.recipe.backbone)


def arrays(clips, rows):
    return clips.read(("tokens", "outputs", "features"), rows, [0] * len(rows))


def predictor(run, backbone, clips, rows, with_text=True):
    labels = [clips.items[row].label for row in rows]
    texts = {label: clips.data.text.read("features", [text_key(label)]) for label in labels} if with_text else None
    support = (arrays(clips, [row]) for row in rows)
    return ActionPredictor(run, backbone, support, labels, texts=texts, device="cpu")


@pytest.mark.parametrize("method", ["frozen", "otam", "zero_shot", "tsam", "tsam_no_text", "tsam_side"])
@pytest.mark.parametrize("n_shot", [1, 2])
def test_predictions_equal_the_evaluations(siglip_data, siglip_runs, backbone, method, n_shot):
    run, clips = siglip_runs[method], Clips(siglip_data, "test")
    model, choice = saved_model(run, lambda: backbone, "cpu"), saved_choices(run)[n_shot]
    episode = clips.episodes(3, n_shot, 1, np.random.default_rng(0))
    split = Encoded(clips.encode(model)[0], clips.labels, clips.text_for(model))
    expected = episode_logits(model, split, episode, choice).fused(choice.fusion_weight)[0].softmax(-1)
    found = predictor(run, backbone, clips, episode.support.ravel()).probabilities(arrays(clips, episode.query[0]))
    np.testing.assert_allclose(found, expected[:, np.argsort(episode.classes[0])], atol=1e-4)


def test_classes_of_different_sizes_need_no_text(siglip_data, siglip_runs, backbone):
    clips = Clips(siglip_data, "test")
    first, second = (np.flatnonzero(clips.labels == label) for label in (0, 1))
    model = predictor(siglip_runs["tsam_side"], backbone, clips, [*second[:3], first[0]], with_text=False)
    assert model.classes == clips.classes[:2]
    assert model.probabilities(arrays(clips, [first[-1], second[-1]])).argmax(1).tolist() == [0, 1]


def test_unusable_support_is_refused(siglip_data, siglip_runs, backbone):
    clips = Clips(siglip_data, "test")
    with pytest.raises(FramewakeError, match="two classes"):
        predictor(siglip_runs["tsam"], backbone, clips, [0])
    with pytest.raises(FramewakeError, match="class texts"):
        predictor(siglip_runs["zero_shot"], backbone, clips, range(8), with_text=False)
    with pytest.raises(FramewakeError, match="1 example clips but 2 labels"):
        ActionPredictor(siglip_runs["frozen"], backbone, [arrays(clips, [0])], ["a", "b"])
