"""What every method's model offers. Each task adds its own `predict`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel

from framewake.recipe import FeatureRequest
from framewake.store import FeatureSet
from framewake.store.runs import Saved

if TYPE_CHECKING:
    from torch import Tensor

    from framewake.backbones.base import Backbone


@dataclass(frozen=True)
class Context:
    """What a model may use besides its settings and its data."""

    name: str  # the row's, for messages
    needs: Mapping[str, FeatureRequest]
    device: str  # as in ExtractSettings
    backbone: Callable[[], "Backbone"]  # loads it, once; it is shared, so copy what you would change
    checkpoint: Path = Path()  # fitting: a folder of its own that outlives an interruption; create it when needed
    members: Mapping[str, Any] = field(default_factory=dict)  # fitting: the models that it builds on
    cross_validated: bool = False  # fitting: it is one of several fits of a small dataset, and should be cheap
    earlier: Any = None  # fitting on all labels: this row's model of a fold, whose choices are to be repeated


@dataclass(frozen=True, eq=False)
class Fit:
    """The arguments of one `Model.fit`."""

    settings: Any
    train: FeatureSet
    val: FeatureSet
    context: Context


class Fitted(ABC):
    """What a task tests and a run saves."""

    # What fitting found, for the table and the report. A loaded model need not know these.
    validation: float | None = None  # in percent; None leaves it to the task to measure
    notes: Sequence[str] = ()
    curves: Mapping[str, list[tuple[float, float]]] = {}  # name -> (step, value) points

    @abstractmethod
    def save(self) -> Saved:
        """Arrays and JSON values, so that loading unpickles nothing."""


class Model(Fitted):
    """A method's model. It never sees a test label: `predict` is given arrays alone."""

    Settings: ClassVar[type[BaseModel]]

    @classmethod
    @abstractmethod
    def fit(cls, settings: Any, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        """The same arguments give the same model. `val` may be empty."""

    @classmethod
    def fit_many(cls, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Self]]:
        """Each model as soon as it is ready. Override it to share work, without changing any result."""
        for fit in fits:
            yield fit, cls.fit(fit.settings, fit.train, fit.val, fit.context)

    def forward(self, batch: Mapping[str, "Tensor"]) -> "Tensor":
        """A still's prediction in torch operations alone, for ONNX."""
        raise NotImplementedError

    @classmethod
    @abstractmethod
    def load(cls, settings: Any, saved: Saved, context: Context) -> Self:
        """A model that predicts as the saved one did."""
