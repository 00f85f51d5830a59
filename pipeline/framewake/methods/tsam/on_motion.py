"""TSAM's adapters, trained on top of `motion`: until their first step, they change nothing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from framewake.device import pick_device
from framewake.heads.motion.model import Mix, MotionModel
from framewake.methods.tsam.fit import fit, training_note
from framewake.methods.tsam.network import Network
from framewake.methods.tsam.selection import Validation, clearly_beats
from framewake.methods.tsam.settings import AdaptedDesign, Choice, Design
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.few_shot.clips import Clips
from framewake.tasks.few_shot.model import TRAINED, Embedder
from framewake.tasks.model import Context

_GAIN = 4.0  # of the adapter's change to a unit feature, against that feature whitened
# The adapted feature's weight in the mix. The other descriptors are fitted to the training classes, and at their full
# weight would leave training little to learn.
_TRAINING_WEIGHT, _WEIGHT = 30.0, 3.0


class _Network(Network):
    """The adapter's change to each frame's feature joins the whitened feature."""

    start: MotionModel
    mix: Mix

    @property
    def reads(self) -> tuple[str, ...]:
        return self.start.descriptors.reads

    def embed(self, clips: Mapping[str, Tensor], and_reversed: bool = False) -> Tensor:
        descriptors, features = self.start.descriptors, clips["features"]
        # A training clip's looks were fitted with its own label, and removing them would give that label away.
        is_training = torch.is_grad_enabled()
        with torch.no_grad():
            frames = descriptors.embed(clips, and_reversed, keep_looks=is_training)
        features = torch.cat([features, features.flip(1)]) if and_reversed else features
        change = super().embed(clips, and_reversed) - functional.normalize(features, dim=-1)
        change = _GAIN * descriptors.smoothed(change) / frames.shape[1] ** 0.5
        return frames + functional.pad(change, (0, frames.shape[-1] - change.shape[-1]))  # `feature` is the first part

    def prepare(self, frames: Tensor, choice: Choice, text: Tensor | None = None) -> Tensor:
        mix = replace(self.mix, emphasis=0).with_feature(_TRAINING_WEIGHT) if frames.requires_grad else self.mix
        vectors = mix.vectors(frames.flatten(0, -3), self.start.descriptors)
        return vectors.unflatten(0, frames.shape[:-2])[..., None, :]


class AdaptedMotion(MotionModel):
    """`chosen` also holds the `step` that was kept. At step 0 there is no network."""

    Settings = AdaptedDesign
    network: _Network | None = None

    @classmethod
    def fit(cls, settings: Any, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        start = MotionModel.fit(settings, train, val, context)
        model = cls(start.descriptors, start.chosen | {"step": 0})
        model.validation, model.notes = start.validation, start.notes
        design = settings.adapter.changed(logit_scale=start.chosen["scale"])
        clips, validation = Clips(train, "train", at_least=2), Validation(val, design, pick_device(context.device))
        if not validation.can_rank or len(clips.classes) < 2:
            model.notes = ["untrained, as training and choosing each need two classes of two clips"]
            return model

        start.descriptors.to(validation.device)
        untrained = _Network(design).to(validation.device)
        untrained.start, untrained.mix = start, start.mix
        network, fewest = _network(design, start, context), min(design.shots)
        step_zero = validation.choose(untrained, validation.clips.encode(untrained)[0], fewest)
        history = fit(network, clips, validation, step_zero, context, seed=0)
        if history.best_step:
            trained = cls(start.descriptors, start.chosen | {"step": history.best_step})
            trained.network = _network(design, start, context).with_weights(history.best_weights)
            trained.mix = trained.network.mix
            if clearly_beats(validation.choose(trained.network, history.best_frames, fewest), step_zero, design):
                model = trained
            else:
                model.alternatives = {TRAINED: trained}
        model.curves, model.notes = history.curves, [training_note(len(history.losses), model.chosen["step"])]
        return model

    @property
    def embedder(self) -> Embedder:
        return self.network or self.descriptors

    def save(self) -> Saved:
        saved, trained = super().save(), self.network.weights() if self.network else {}
        return replace(saved, weights=saved.weights | {f"adapter/{name}": value for name, value in trained.items()})

    @classmethod
    def load(cls, settings: Any, saved: Saved, context: Context) -> Self:
        own = {name: value for name, value in saved.weights.items() if not name.startswith("adapter/")}
        model = super().load(settings, replace(saved, weights=own), context)
        if weights := saved.under("adapter"):
            start = MotionModel(model.descriptors.to(pick_device(context.device)), model.chosen)
            model.network = _network(settings.adapter, start, context).with_weights(weights)
            model.mix = model.network.mix
        return model


def _network(design: Design, start: MotionModel, context: Context) -> _Network:
    network = _Network.for_run(design, context)
    network.start, network.mix, network.merge = start, start.mix.with_feature(_WEIGHT), torch.nn.Identity()
    return network
