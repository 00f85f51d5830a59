"""The rows that a dataset's `estimators` ask for."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from framewake.errors import FramewakeError
from framewake.methods.base import Method, PlanningContext, Variant
from framewake.methods.registry import BEST, methods_for
from framewake.params.file import DATASET_NAME


class Estimator(BaseModel):
    """A classifier's class by its full name, and its parameters. One that has a `class` is an estimator itself."""

    entry: dict[str, Any]


class Estimators(Method):
    def is_chosen(self, setup: PlanningContext) -> bool:
        return bool(setup.dataset.estimators)

    def variants(self, setup: PlanningContext, earlier: Sequence[Variant]) -> list[Variant]:
        for name, entry in setup.dataset.estimators.items():
            if name in (BEST, *methods_for(setup.dataset.task)) or not re.fullmatch(DATASET_NAME, name):
                raise FramewakeError(
                    f"An estimator cannot be called '{name}'. Give it a name of ASCII letters, digits, '_' and '-' "
                    "that no method has."
                )
            if not isinstance(entry.get("class"), str):
                raise FramewakeError(
                    f"The estimator '{name}' has no class. Add one, as in `class: sklearn.svm.LinearSVC`."
                )
        entries = setup.dataset.estimators.items()
        return [Variant(self, name, Estimator(entry=entry), self.needs(setup)) for name, entry in entries]


METHODS = [
    Estimators(
        "estimator",
        "a scikit-learn classifier on the pooled features",
        ("images", "videos"),
        "framewake.methods.estimators.model:SklearnModel",
        place=80,
    )
]
