"""A weighted sum of calibrated logits."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy  # its parts load on first use, which a prediction is spared
import torch
from torch import Tensor

from framewake.methods.ensemble.spec import Members, load_members, save_members
from framewake.methods.registry import find_method
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.calibration import log_losses, ranking_part
from framewake.tasks.classify.class_weights import effective_count, item_weights
from framewake.tasks.classify.model import Refittable
from framewake.tasks.classify.tensor_model import TensorClassifier, Tensors
from framewake.tasks.model import Context

_PULL = 4.0  # towards equal shares, against the summed loss; a few validation items cannot say much
_LEAST_SHARE = 0.05  # a member with less is not worth its time


class EnsembleModel(TensorClassifier):
    Settings = Members

    def __init__(self, settings: Members, members: dict[str, Any], chosen: dict[str, Any], context: Context) -> None:
        super().__init__(settings, {"shares": torch.tensor(list(chosen["shares"].values()))}, chosen, context)
        self.members: dict[str, Refittable] = {name: members[name] for name in chosen["shares"]}

    @classmethod
    def fit(cls, settings: Members, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        members, known = dict(sorted(context.members.items())), ranking_part(val, train.classes)
        weights = item_weights(train.targets(train.classes))
        if np.ptp(weights) or not known:  # SEQ's head slights rare classes, and only its share calibrates it
            members = {name: member for name, member in members.items() if member.evens_classes} or members
        shares = np.full(len(members), 1 / len(members))
        if known:
            logits = np.stack([member.logits_of(known) for member in members.values()], axis=-1)
            shares = _shares(logits, known.targets(train.classes))
        elif np.ptp(weights) > weights.min():
            # Without calibration, one member that is sure of the common class would outvote the others on a rare one.
            priorities = [find_method("images", settings.members[name].model).priority for name in members]
            shares = np.eye(len(members))[np.argmax(priorities)]
        chosen: dict[str, Any] = {"classes": train.classes}
        chosen["shares"] = {name: float(share) for name, share in zip(members, shares, strict=True) if share}
        chosen["reads"] = sorted({array for name in chosen["shares"] for array in members[name].chosen["reads"]})
        model, note = cls(settings, members, chosen, context), f"of {', '.join(chosen['shares'])}"
        seen = val.take(np.flatnonzero(val.targets(train.classes) >= 0))
        if settings.refit and seen:
            before, model = model, model.refit(replace(train, items=[*train.items, *seen.items]))
            model.before_refit, note = before, f"{note}, refitted on training and validation data"
        model.notes = [f"an ensemble {note}"]
        return model

    def refit(self, data: FeatureSet) -> Self:
        members = {name: member.refit(data) for name, member in self.members.items()}
        return type(self)(self.settings, members, self.chosen, self.context)

    def logits(self, batch: Tensors) -> Tensor:
        shares = self.chosen["shares"]
        return torch.stack([shares[name] * each.logits(batch) for name, each in self.members.items()]).sum(0)

    def save(self) -> Saved:
        return save_members(self.members, self.chosen)

    @classmethod
    def load(cls, settings: Members, saved: Saved, context: Context) -> Self:
        return cls(settings, load_members("images", settings.members, saved, context), saved.chosen, context)


def _shares(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Logits `(n, classes, members)` → the non-negative weights with the least validation loss."""
    equal, pull = np.full(logits.shape[-1], 1 / logits.shape[-1]), _PULL / effective_count(item_weights(targets))

    def loss(shares: np.ndarray) -> float:
        return float(log_losses(logits @ shares, targets).mean() + pull * np.square(shares - equal).sum())

    shares = scipy.optimize.minimize(loss, equal, bounds=[(0, None)] * len(equal)).x.round(3)
    return np.where(shares >= _LEAST_SHARE * shares.sum(), shares, 0) if shares.any() else equal
