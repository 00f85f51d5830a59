"""The SEQ head as a scikit-learn classifier, for trajectories that come from elsewhere."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from framewake.methods.seq.batches import TrajectorySampler
from framewake.methods.seq.feature_matrix import CHUNK_ROWS, FeatureMatrix
from framewake.methods.seq.fit import TrainingSet, fit
from framewake.methods.seq.head import Head, Scaler
from framewake.methods.seq.settings import LEARNING_RATES, SeqSettings, Training, converging_epochs

_DEFAULTS = SeqSettings.model_validate({})


class SeqClassifier(ClassifierMixin, BaseEstimator):
    """A linear classifier, trained on feature trajectories with SEQ's loss (eq. 15).

    `X` is `(n, steps, C)`, or `(n, schedules, steps, C)` where schedule k is the same augmentation for every sample.
    `(n, C)` counts as trajectories of one step. A trajectory's prediction is the mean of its steps' probabilities.

    The parameters are those of the `seq` section of params.yaml, with a single `learning_rate` and `weight_decay`.
    `supports=0` leaves the alignment term out. `normalize` is off by default, as it suits embeddings only.
    After `fit`, `coef_` `(classes, C)` and `intercept_` `(classes,)` give the logits of a feature, at unit length if
    `normalize` is on, and `loss_curve_` has each epoch's training loss.
    """

    def __init__(
        self,
        *,
        ce_weight: float = _DEFAULTS.ce_weight,
        smooth_weight: float = _DEFAULTS.smooth_weight,
        gamma: float = _DEFAULTS.gamma,
        supports: int = _DEFAULTS.supports,
        epochs: int | None = _DEFAULTS.epochs,
        batch_size: int = _DEFAULTS.batch_size,
        learning_rate: float = LEARNING_RATES["classes"][0],
        weight_decay: float = _DEFAULTS.weight_decays[0],
        normalize: bool = False,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.ce_weight = ce_weight
        self.smooth_weight = smooth_weight
        self.gamma = gamma
        self.supports = supports
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.normalize = normalize
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> "SeqClassifier":
        trajectories, labels = validate_data(self, X, y, allow_nd=True, dtype=(np.float32, np.float64))
        check_classification_targets(labels)
        trajectories = _with_all_axes(trajectories)
        _, schedules, steps, self.n_features_in_ = trajectories.shape
        self.classes_, labels = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds one class, and a classifier needs at least two.")
        training = self._training(len(labels), steps)

        features = trajectories.reshape(-1, self.n_features_in_)
        chunks = np.split(features, range(CHUNK_ROWS, len(features), CHUNK_ROWS))
        scaler = Scaler.fit(chunks, normalize=training.normalize, length=training.feature_scale)
        rows = FeatureMatrix(map(scaler, chunks), *features.shape)
        sampler = TrajectorySampler(labels, schedules, steps, has_clean=False)
        [fitted] = fit([training], TrainingSet(rows, scaler, sampler, len(self.classes_)), None, self.device)
        self.coef_, self.intercept_ = fitted.head.weight[0], fitted.head.bias[0]
        self.loss_curve_ = [loss for _, loss in fitted.curves["training loss"]]
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """`(n, classes)`, from features `(n, C)` or from trajectories of any length."""
        check_is_fitted(self)
        # scikit-learn counts features along axis 1, which only a table has them on.
        if np.asarray(X).ndim <= 2:
            trajectories = _with_all_axes(validate_data(self, X, reset=False))
        else:
            trajectories = _with_all_axes(check_array(X, allow_nd=True))
        if trajectories.shape[-1] != self.n_features_in_:
            raise ValueError(
                f"X has {trajectories.shape[-1]} channels, but the head was fitted on {self.n_features_in_}."
            )
        head = Head(self.coef_, self.intercept_, self.normalize)
        probabilities = np.exp(head.log_probabilities(trajectories.reshape(-1, self.n_features_in_)))
        return probabilities.reshape(len(trajectories), -1, len(self.classes_)).mean(axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _training(self, items: int, steps: int) -> Training:
        """The parameters, held to the limits that params.yaml has."""
        given = self.get_params()
        own = {name: given.pop(name) for name in ("learning_rate", "weight_decay", "device", "random_state")}
        if own["device"] not in ("auto", "cpu", "cuda"):
            raise ValueError(f"device must be 'auto', 'cpu' or 'cuda', but it is {own['device']!r}.")
        given |= {"learning_rates": [self.learning_rate], "weight_decays": [self.weight_decay], "seeds": 1}
        try:
            settings = SeqSettings(**given | ({"supports": 1} if self.supports == 0 else {}))
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{first['loc'][0]}: {first['msg']} (found {first['input']!r}).") from None
        values = settings.model_dump(include={*given, "feature_scale", "barycenter_iterations", "exemplar_terms"})
        values["epochs"] = settings.epochs or converging_epochs(items, settings.batch_size)
        first_seed = check_random_state(self.random_state).randint(2**31 - 1)
        return Training.model_validate(
            values | {"supports": self.supports, "inputs": "ordered", "steps": steps, "first_seed": first_seed}
        )


def _with_all_axes(values: np.ndarray) -> np.ndarray:
    if values.ndim > 4 or 0 in values.shape:
        raise ValueError(f"X must be (n, C), (n, steps, C) or (n, schedules, steps, C), but it is {values.shape}.")
    return values.reshape(len(values), *[1] * (4 - values.ndim), *values.shape[1:])
