"""A network with the weights that were chosen for it, as the few-shot task sees it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from framewake.device import pick_device
from framewake.errors import FramewakeError
from framewake.methods.tsam.design import Choice, Design
from framewake.methods.tsam.illustrations import example_plans, sample_distances
from framewake.methods.tsam.network import Network, fuse
from framewake.methods.tsam.scoring import all_pairs_logits, episode_logits
from framewake.methods.tsam.trainer import Trainer
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import TRAINED, Embedded, FewShotModel
from framewake.tasks.model import Context, Fit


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
        """The seed that is best on the validation classes is the one that is saved."""
        trainer = Trainer()
        for fit in fits:
            seeds, notes = trainer.select(fit)
            models = [cls(each.model, each.choices, {"seed": n, "step": each.step}) for n, each in enumerate(seeds)]
            best, model = max(zip(seeds, models, strict=True), key=lambda pair: pair[0].validation or 0)
            model._seeds, model.validation, model.notes = models, best.validation, notes
            model.curves = best.history.curves
            if other := best.passed_over:
                model.alternatives = {TRAINED: cls(other.model, other.choices, {"step": other.step})}
            yield fit, model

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
        return fuse(few_shot, zero_shot, choice.fusion_weight)

    def episode_logits(self, split: Embedded, episodes: Episodes, queries: Tensor) -> Tensor:
        choice = self._choice(episodes.support.shape[-1])
        return episode_logits(self.network, split, episodes, choice, queries).fused(choice.fusion_weight)

    def illustrations(self, split: Embedded, backwards: Tensor, episodes: Episodes) -> dict[str, np.ndarray]:
        matcher, choice = self.network.design.matcher, self._choice(episodes.support.shape[-1])
        arrays = {} if matcher == "text" else sample_distances(self.network, split, choice)
        return arrays | (
            example_plans(self.network, split, backwards, episodes, choice) if matcher == "transport" else {}
        )

    def save(self) -> Saved:
        weights = {f"{n_shot}shot": asdict(choice) for n_shot, choice in self.choices.items()}
        return Saved(self.network.weights() if self._chosen["step"] else {}, self._chosen | {"weights": weights})

    @classmethod
    def load(cls, settings: Design, saved: Saved, context: Context) -> Self:
        device = pick_device(context.device)
        recipe = context.needs["features" if settings.encoder == "frozen" else "tokens"].recipe
        network = Network.restored(settings, recipe, lambda: context.backbone().to(device), saved.weights).to(device)
        choices = {int(key.removesuffix("shot")): Choice(**values) for key, values in saved.chosen["weights"].items()}
        return cls(network, choices, saved.chosen)

    def _choice(self, n_shot: int) -> Choice:
        return self.choices[min(self.choices, key=lambda tested: abs(tested - n_shot))]
