import numpy as np
import pytest

from framewake.errors import FramewakeError
from framewake.tasks.few_shot.answers import Examples, embed
from framewake.tasks.few_shot.model import Embedded
from support.actions import clips_of, loaded


def arrays(clips, rows):
    return clips.read(("tokens", "outputs", "features"), rows, [0] * len(rows))


def examples(model, clips, rows, with_text=True):
    labels = [clips.items[row].label for row in rows]
    texts = {label: clips.data.class_texts(label) for label in labels} if with_text else None
    return Examples(model, labels, embed(model, arrays(clips, rows)).numpy(), texts)


@pytest.mark.parametrize("method", ["frozen", "otam", "zero_shot", "tsam", "tsam_no_text", "tsam_side"])
@pytest.mark.parametrize("n_shot", [1, 2])
def test_predictions_equal_the_evaluations(siglip_data, siglip_runs, method, n_shot):
    model, clips = loaded(siglip_data, siglip_runs[method]), clips_of(siglip_data, "test")
    episode, frames = clips.episodes(3, n_shot, 1, np.random.default_rng(0)), clips.encode(model.embedder)[0]
    split = Embedded(frames, clips.labels, clips.text if model.uses_text else None)
    expected = model.episode_logits(split, episode, frames)[0].softmax(-1)
    found = examples(model, clips, episode.support.ravel()).probabilities(arrays(clips, episode.query[0]))
    np.testing.assert_allclose(found, expected[:, np.argsort(episode.classes[0])], atol=1e-4)


def test_classes_of_different_sizes_need_no_text(siglip_data, siglip_runs):
    model, clips = loaded(siglip_data, siglip_runs["tsam_side"]), clips_of(siglip_data, "test")
    first, second = (np.flatnonzero(clips.labels == label) for label in (0, 1))
    known = examples(model, clips, [*second[:3], first[0]], with_text=False)
    assert known.classes == clips.classes[:2]
    assert known.probabilities(arrays(clips, [first[-1], second[-1]])).argmax(1).tolist() == [0, 1]


def test_zero_shot_needs_texts(siglip_data, siglip_runs):
    model, clips = loaded(siglip_data, siglip_runs["zero_shot"]), clips_of(siglip_data, "test")
    with pytest.raises(FramewakeError, match="class texts"):
        examples(model, clips, range(8), with_text=False).probabilities(arrays(clips, [0]))
