"""A design's network, with the checkpoint and the weights that the validation classes chose for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from framewake.console import warn
from framewake.device import pick_device
from framewake.errors import FramewakeError
from framewake.methods.tsam.checkpoint import History
from framewake.methods.tsam.fit import best_sharpness, fit, is_finished, training_note
from framewake.methods.tsam.matching import transport
from framewake.methods.tsam.network import Network
from framewake.methods.tsam.scoring import Logits, all_pairs_logits, episode_logits
from framewake.methods.tsam.selection import Outcome, Validation, clearly_beats, default_choice
from framewake.methods.tsam.settings import Choice, Design
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.few_shot.clips import Clips
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import TRAINED, Embedded, FewShotModel
from framewake.tasks.model import Context, Fit

_SAMPLE_CLASSES, _SAMPLE_CLIPS = 10, 20  # the most classes in the t-SNE figure, and the most clips of each


class TsamModel(FewShotModel):
    Settings = Design

    def __init__(self, network: Network, choices: Mapping[int, Choice], chosen: dict[str, Any]) -> None:
        """`choices` are by the number of shots."""
        self.network, self.choices, self._chosen = network, choices, chosen
        self.uses_text = network.design.text == "always"
        self._seeds: Sequence[FewShotModel] = [self]

    @classmethod
    def fit(cls, settings: Design, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        return next(cls.fit_many([Fit(settings, train, val, context)]))[1]

    @classmethod
    def fit_many(cls, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Self]]:
        histories: dict[tuple[Design, int], History] = {}  # by design and seed: a training can serve two rows
        for run in fits:
            design: Design = run.settings
            clips = Clips(run.train, "train", at_least=2)
            validation = Validation(run.val, design, pick_device(run.context.device))
            if reason := _untrainable_reason(design, clips, validation):
                warn(f"{run.train.name}, {run.context.name}: {reason}.")
            if reason or design.encoder == "frozen":
                model = cls._untrained(design, validation, seed=0)
                model.notes = [reason] if reason else []
            else:
                seeds = [cls._trained(run, clips, validation, seed, histories) for seed in range(design.seeds)]
                model = max(seeds, key=lambda each: each.validation or 0)  # it is the one that is saved
                model._seeds = seeds
            if design.matcher == "transport" and not run.context.needs["features"].recipe.backbone.has_text:
                model.notes = [*model.notes, "without text, as the backbone has no text tower"]
            yield run, model

    @classmethod
    def _untrained(cls, design: Design, validation: Validation, seed: int) -> Self:
        network, chosen = Network(design).to(validation.device), {"seed": seed, "step": 0}
        if not validation.can_rank:
            return cls(network, {n_shot: default_choice(design, n_shot) for n_shot in design.shots}, chosen)
        return cls._validated(network, validation.frozen_frames, validation, chosen)

    @classmethod
    def _trained(
        cls, run: Fit, clips: Clips, validation: Validation, seed: int, histories: dict[tuple[Design, int], History]
    ) -> Self:
        """One seed's best checkpoint, if it clearly beats step 0. Otherwise step 0, with that one as an alternative."""
        design, model = run.settings, cls._untrained(run.settings, validation, seed)
        step_zero = validation.choose(model.network, validation.frozen_frames, min(design.shots), with_text=False)
        # A row that drops its text at test time has the very training of the row that keeps it.
        shared = design.changed(text="always") if design.text == "training" else design
        if (shared, seed) not in histories:
            histories[shared, seed] = _history(shared, clips, validation, step_zero, run.context, seed)
        history = histories[shared, seed]
        if history.best_step:
            network = Network.for_run(design, run.context).with_weights(history.best_weights)
            frames = history.best_frames
            trained = cls._validated(network, frames, validation, {"seed": seed, "step": history.best_step})
            if clearly_beats(validation.choose(network, frames, min(design.shots), with_text=False), step_zero, design):
                model = trained
            else:
                model.alternatives = {TRAINED: trained}
        model.curves, model.notes = history.curves, [training_note(len(history.losses), model._chosen["step"])]
        return model

    @classmethod
    def _validated(cls, network: Network, frames: Tensor, validation: Validation, chosen: dict[str, Any]) -> Self:
        """With the best choices for a network that encoded the validation clips as `frames`."""
        outcomes = {n_shot: validation.choose(network, frames, n_shot) for n_shot in network.design.shots}
        model = cls(network, {n_shot: outcome.choice for n_shot, outcome in outcomes.items()}, chosen)
        model.validation = outcomes[min(outcomes)].accuracy
        return model

    @property
    def embedder(self) -> Network:
        return self.network

    def seeds(self) -> Sequence[FewShotModel]:
        return self._seeds

    @torch.no_grad()
    def predict(self, queries: Tensor, supports: Sequence[Tensor], text: Tensor | None) -> Tensor:
        """Without texts, any design but zero-shot matches on the clips alone."""
        network, choice = self.network, self._choice(min(map(len, supports)))
        zero_shot = None if text is None else network.text_logits(queries, text)
        if network.design.matcher == "text":
            if zero_shot is None:
                raise FramewakeError("A zero_shot run predicts from class texts, and none were given. Use another run.")
            return zero_shot
        few_shot = all_pairs_logits(network, queries, torch.stack([shots.mean(0) for shots in supports]), text, choice)
        return Logits(few_shot, zero_shot).fused(choice.fusion_weight)

    def episode_logits(self, split: Embedded, episodes: Episodes, queries: Tensor) -> Tensor:
        choice = self._choice(episodes.support.shape[-1])
        return episode_logits(self.network, split, episodes, choice, queries).fused(choice.fusion_weight)

    def illustrations(self, split: Embedded, backwards: Tensor, episodes: Episodes) -> dict[str, np.ndarray]:
        matcher, choice = self.network.design.matcher, self._choice(episodes.support.shape[-1])
        arrays = {} if matcher == "text" else self._sample_distances(split, choice)
        return arrays | (self._example_plans(split, backwards, episodes, choice) if matcher == "transport" else {})

    def save(self) -> Saved:
        weights = {f"{n_shot}shot": asdict(choice) for n_shot, choice in self.choices.items()}
        return Saved(self.network.weights() if self._chosen["step"] else {}, self._chosen | {"weights": weights})

    @classmethod
    def load(cls, settings: Design, saved: Saved, context: Context) -> Self:
        if saved.weights:
            network = Network.for_run(settings, context).with_weights(saved.weights)
        else:  # step 0
            network = Network(settings).to(pick_device(context.device))
        choices = {int(key.removesuffix("shot")): Choice(**values) for key, values in saved.chosen["weights"].items()}
        return cls(network, choices, saved.chosen)

    def _choice(self, n_shot: int) -> Choice:
        return self.choices[min(self.choices, key=lambda tested: abs(tested - n_shot))]

    def _sample_distances(self, split: Embedded, choice: Choice) -> dict[str, np.ndarray]:
        """The matcher's distances between some clips, without text, less the smallest of them (Fig. 6)."""
        classes = np.random.default_rng(0).permutation(split.labels.max() + 1)[:_SAMPLE_CLASSES]
        rows = np.concatenate([np.flatnonzero(split.labels == label)[:_SAMPLE_CLIPS] for label in classes])
        logits = all_pairs_logits(self.network, split.frames[rows.tolist()], split.frames[rows.tolist()], None, choice)
        return {"sample_rows": rows, "sample_distance": (logits.max() - logits).cpu().numpy()}

    @torch.no_grad()
    def _example_plans(
        self, split: Embedded, backwards: Tensor, episodes: Episodes, choice: Choice
    ) -> dict[str, np.ndarray]:
        """The first episode's first support clip, against its query, that query reversed, and another class's query."""
        forwards, support, (own, other) = split.frames, episodes.support[0, 0, 0], episodes.query[0, :2]
        text = None if split.text is None else split.text[episodes.classes[0, 0]][None]
        prototype = self.network.prepare(forwards[support][None], choice, text)
        queries = self.network.prepare(torch.stack([forwards[own], backwards[own], forwards[other]]), choice)
        plans, distances = transport(queries @ prototype.mT, self.network.design, choice.order_weight)
        return {
            "transport_plan": plans.cpu().numpy(),
            "transport_distance": distances.cpu().numpy(),
            "transport_rows": np.array([support, own, other]),
        }


def _history(
    design: Design, clips: Clips, validation: Validation, step_zero: Outcome, context: Context, seed: int
) -> History:
    history = History(validations=[(0, step_zero.accuracy)])
    if is_finished(history, design):  # the backbone need not even load
        return history
    network = Network.for_run(design, context, seed)
    network.loss_sharpness = best_sharpness(Network(design).to(validation.device), clips, step_zero.choice)
    return fit(network, clips, validation, step_zero, context, seed)


def _untrainable_reason(design: Design, clips: Clips, validation: Validation) -> str:
    """Why this design cannot be trained or tuned on this dataset, if so."""
    if not validation.can_rank and (design.encoder != "frozen" or design.matcher == "transport"):
        return "untrained and with default weights, as choosing needs two validation classes of two clips"
    if design.encoder != "frozen" and len(clips.classes) < 2:
        return "untrained, as training needs two classes of two clips"
    return ""
