"""A scikit-learn classifier on pooled features."""

from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, is_classifier

from framewake.errors import FramewakeError
from framewake.methods.estimators.spec import Estimator
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.model import Classifier
from framewake.tasks.model import Context


class SklearnModel(Classifier):
    """Only a pickle could hold any fitted estimator, so a run keeps the training features, and loading fits again."""

    Settings = Estimator

    def __init__(self, settings: Estimator, saved: Saved, name: str) -> None:
        self._saved, self.classes = saved, saved.chosen["classes"]
        try:
            self._estimator = _built(settings.entry)
            if not is_classifier(self._estimator):
                raise TypeError(f"{settings.entry['class']} is not a classifier")
            parameters = self._estimator.get_params()
            unseeded = [key for key, value in parameters.items() if key.endswith("random_state") and value is None]
            self._estimator.set_params(**dict.fromkeys(unseeded, 0))
            self._estimator.fit(saved.weights["features"], saved.weights["targets"])
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise FramewakeError(f"The estimator '{name}' cannot be fitted: {error}. Correct its entry.") from error

    @classmethod
    def fit(cls, settings: Estimator, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        data = {"features": train.vectors(), "targets": train.targets(train.classes)}
        return cls(settings, Saved(data, {"classes": train.classes}), context.name)

    def predict(self, batch: Batch) -> np.ndarray:
        features = batch["features"] if batch["features"].ndim == 2 else batch["features"].mean(axis=1)
        if hasattr(self._estimator, "decision_function") and not hasattr(self._estimator, "predict_proba"):
            margins = self._estimator.decision_function(features)
            return softmax(np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins, axis=1)[None]
        if hasattr(self._estimator, "predict_proba"):
            return np.asarray(self._estimator.predict_proba(features))[None]
        return np.eye(len(self.classes))[self._estimator.predict(features)][None]

    def save(self) -> Saved:
        return self._saved

    @classmethod
    def load(cls, settings: Estimator, saved: Saved, context: Context) -> Self:
        return cls(settings, saved, context.name)


def _built(value: Any) -> Any:
    """Entries with a `class` become estimators at any depth, as the steps of a Pipeline need."""
    if isinstance(value, list):
        return [_built(each) for each in value]
    if not (isinstance(value, dict) and "class" in value):
        return value
    kind = resolve_name(value["class"])
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):  # an exported run must not call just anything
        raise TypeError(f"{value['class']} is not a scikit-learn estimator")
    return kind(**{key: _built(each) for key, each in value.items() if key != "class"})
