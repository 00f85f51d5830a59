"""Episodes of the validation classes."""

import numpy as np

from framewake.params import EpisodeSettings
from framewake.store import FeatureSet
from framewake.tasks.few_shot.clips import Clips
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import FewShotModel


def gain_noise(gains: np.ndarray, labels: np.ndarray) -> float:
    """The standard error of the clips' mean gain across classes, since test classes will be other ones.

    A few classes can agree by chance, so it is never taken below the standard error across clips.
    """
    by_class = np.array([gains[labels == label].mean() for label in np.unique(labels)])
    return float(max(values.std(ddof=1) / np.sqrt(len(values)) for values in (by_class, gains)))


class ValidationClasses:
    """With as many ways and shots as they allow."""

    def __init__(self, val: FeatureSet, protocol: EpisodeSettings) -> None:
        self.clips = Clips(val, "val", at_least=2, at_most=protocol.validation_clips)
        self.can_rank, self._protocol = len(self.clips.classes) >= 2, protocol

    def episodes(self, n_shot: int) -> Episodes:
        protocol, clips = self._protocol, self.clips
        n_way, n_shot = min(protocol.n_way, len(clips.classes)), min(n_shot, clips.smallest_class - 1)
        generator = np.random.default_rng([protocol.episode_seed, n_shot, 1])
        return clips.episodes(n_way, n_shot, protocol.validation_episodes, generator)

    def by_clip(self, answers: np.ndarray, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """Answers `(episodes, n_way)` → the percent right of each clip that was a query, and those clips' labels."""
        right, labels = self.clip_means(answers == np.arange(episodes.query.shape[1]), episodes)
        return 100 * right, labels

    def clip_means(self, values: np.ndarray, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """The same for any value of each query."""
        rows, row_of_query, asked = np.unique(episodes.query.ravel(), return_inverse=True, return_counts=True)
        return np.bincount(row_of_query, values.ravel()) / asked, self.clips.labels[rows]

    def accuracy(self, model: FewShotModel) -> float | None:
        """At the fewest shots, with each clip counted once."""
        if not self.can_rank:
            return None
        frames, episodes = self.clips.encode(model.embedder)[0], self.episodes(min(self._protocol.shots))
        answers = model.episode_logits(self.clips.embedded(frames, model), episodes, frames).argmax(-1).cpu().numpy()
        return float(self.by_clip(answers, episodes)[0].mean())
