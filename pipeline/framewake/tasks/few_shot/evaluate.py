"""A model on the test classes: its figures, and what the report shows."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch

from framewake.intervals import mean_replicates
from framewake.params import EpisodeSettings
from framewake.rounding import one_decimal
from framewake.store import FeatureSet
from framewake.store.runs import Score
from framewake.tasks.base import Evaluation
from framewake.tasks.few_shot.clips import Clips
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import FewShotModel


def draw_test_episodes(clips: Clips, protocol: EpisodeSettings, n_shot: int) -> Episodes:
    """They depend on the protocol and the manifest alone, so that every method gets the same ones."""
    generator = np.random.default_rng([protocol.episode_seed, n_shot])
    return clips.episodes(protocol.n_way, n_shot, protocol.episodes, generator)


@torch.no_grad()
def evaluate(model: FewShotModel, test: FeatureSet, protocol: EpisodeSettings) -> Evaluation:
    """Test at each number of shots, and at the fewest also with clips reversed (TSAM, Table 3).

    A figure is the mean over training seeds, with replicates that resample both seeds and episodes.
    """
    clips, found, fewest = Clips(test, "test"), Evaluation(), min(protocol.shots)
    episodes = {n_shot: draw_test_episodes(clips, protocol, n_shot) for n_shot in protocol.shots}
    accuracy = defaultdict(list)  # (shots, suffix of the metric) -> for each seed, the percent right in each episode
    for seed in model.seeds():
        forwards, backwards = clips.encode(seed.embedder, and_reversed=True)
        cases = {(n_shot, ""): (forwards, forwards) for n_shot in protocol.shots}
        cases[fewest, "_reversed_queries"], cases[fewest, "_reversed_both"] = (forwards, backwards), (backwards,) * 2
        for (n_shot, suffix), (supports, queries) in cases.items():
            split = clips.embedded(supports, seed)
            answers = found.saw(seed.episode_logits(split, episodes[n_shot], queries).cpu().numpy()).argmax(-1)
            accuracy[n_shot, suffix].append(_percent_right(answers))
            if seed is model and (n_shot, suffix) == (fewest, ""):
                found.predictions = _by_clip(clips, episodes[fewest], answers)
                found.predictions |= model.illustrations(split, backwards, episodes[fewest])
    for (n_shot, suffix), by_seed in accuracy.items():
        score = _score(f"{n_shot}shot{suffix}", np.stack(by_seed))
        found.scores.append(replace(score, note="; ".join(model.notes), headline=not suffix))
    for part, other in model.alternatives.items():
        [frames] = clips.encode(other.embedder)
        for n_shot, drawn in episodes.items():
            answers = other.episode_logits(clips.embedded(frames, other), drawn, frames).argmax(-1).cpu().numpy()
            values, metric = _percent_right(answers)[None], f"{n_shot}shot"
            remark = f"; the {part.replace('_', ' ')} scores {one_decimal(values.mean())}"
            found.scores = [
                replace(each, note=each.note + remark) if each.headline and each.metric == metric else each
                for each in found.scores
            ]
            found.scores.append(replace(_score(metric, values), part=part, headline=False))
    return found


def _percent_right(answers: np.ndarray) -> np.ndarray:
    """`(episodes, n_way)` → `(episodes,)`. The query in position n is of class n."""
    return np.asarray(100 * (answers == np.arange(answers.shape[1])).mean(1))


def _score(metric: str, values: np.ndarray) -> Score:
    """Of `(seeds, episodes)`."""
    return Score(metric, float(values.mean()), len(values), values.shape[1], mean_replicates(values))


def _by_clip(clips: Clips, episodes: Episodes, answers: np.ndarray) -> dict[str, np.ndarray]:
    counts = np.zeros((len(clips), len(clips.classes)), dtype=np.int64)
    np.add.at(counts, (episodes.query, np.take_along_axis(episodes.classes, answers, 1)), 1)
    own = np.arange(len(clips)), clips.labels
    asked, right = counts.sum(1), counts[own]
    counts[own] = 0
    return {
        "id": np.array([item.id for item in clips.items]),
        "classes": np.array(clips.classes),
        "label": clips.labels,
        "asked": asked,
        "right": right,
        "confused_with": np.where(asked > right, counts.argmax(1), -1),
    }
