"""Choices made on validation classes. They are few and noisy, so the simpler choice stands unless clearly beaten."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from framewake.methods.tsam.network import Network
from framewake.methods.tsam.scoring import Logits, episode_logits
from framewake.methods.tsam.settings import Choice, Design
from framewake.store import FeatureSet
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import Embedded
from framewake.tasks.few_shot.validation import ValidationClasses, gain_noise


@dataclass(frozen=True)
class Outcome:
    """How one choice did."""

    choice: Choice
    by_clip: np.ndarray  # percent right, for each clip that was a query
    labels: np.ndarray  # of those clips

    @property
    def accuracy(self) -> float:
        return float(self.by_clip.mean())


def clearly_beats(challenger: Outcome, simpler: Outcome, design: Design) -> bool:
    """Whether the paired gain exceeds its noise by `min_gain`."""
    gains = challenger.by_clip - simpler.by_clip
    return bool(gains.mean() > design.caution * gain_noise(gains, simpler.labels) + design.min_gain)


def _best(outcomes: Sequence[Outcome], design: Design) -> Outcome:
    """The first, or the most accurate of those that clearly beat it."""
    winners = [outcome for outcome in outcomes[1:] if clearly_beats(outcome, outcomes[0], design)]
    return max(winners, key=lambda outcome: outcome.accuracy, default=outcomes[0])


def default_choice(design: Design, n_shot: int) -> Choice:
    return _matchings(design, n_shot)[0]


def _fusion_weights(design: Design, n_shot: int) -> Sequence[float]:
    """k shots multiply the few-shot side's odds by k, as they are more evidence and the text is not."""
    if design.text != "always" or design.matcher == "text":
        return (1.0,)
    return [round(n_shot * weight / (n_shot * weight + 1 - weight), 6) for weight in design.fusion_weights]


def _matchings(design: Design, n_shot: int) -> list[Choice]:
    """The candidates for matching, at the first fusion weight. Stressing motion only helps where order counts."""
    return [
        Choice(order_weight, motion_weight, _fusion_weights(design, n_shot)[0])
        for order_weight in (design.order_weights if design.matcher == "transport" else (0.0,))
        for motion_weight in (design.motion_weights if order_weight else (1.0,))
    ]


class Validation(ValidationClasses):
    """Chooses among a design's candidates."""

    def __init__(self, val: FeatureSet, design: Design, device: torch.device) -> None:
        super().__init__(val, design)
        self._design, self.device = design, device

    @cached_property
    def frozen_frames(self) -> Tensor:
        return self.clips.encode(Network(self._design).to(self.device))[0]

    def choose(self, model: Network, frames: Tensor, n_shot: int, *, with_text: bool = True) -> Outcome:
        """Choose the matching, then the fusion weight, for a model that encoded the clips as `frames`.

        Training is judged without text, which can answer every episode before the first step.
        """
        design, episodes = model.design if with_text else model.design.changed(text="never"), self.episodes(n_shot)
        text = self.clips.text.to(self.device) if design.text == "always" else None
        split = Embedded(frames, self.clips.labels, text)
        logits = {choice: episode_logits(model, split, episodes, choice) for choice in _matchings(design, n_shot)}
        matching = _best([self._outcome(choice, logits[choice], episodes) for choice in logits], design).choice
        fusions = (replace(matching, fusion_weight=weight) for weight in _fusion_weights(design, n_shot))
        return _best([self._outcome(choice, logits[matching], episodes) for choice in fusions], design)

    def _outcome(self, choice: Choice, logits: Logits, episodes: Episodes) -> Outcome:
        return Outcome(choice, *self.by_clip(logits.fused(choice.fusion_weight).argmax(-1).cpu().numpy(), episodes))
