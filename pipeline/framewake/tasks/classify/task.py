"""Classification of images or clips into fixed classes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from framewake.datasets import Manifest
from framewake.params import DatasetParams
from framewake.recipe import Augmented, Sampling
from framewake.store import FeatureSet
from framewake.store.runs import Run, Saved
from framewake.tasks.answers import Answerer, Encoder, Options, likeliest
from framewake.tasks.base import Evaluation, Task
from framewake.tasks.classify.evaluate import evaluate, of_subset, validation_accuracy
from framewake.tasks.classify.mistakes import confident_mistakes
from framewake.tasks.classify.model import BySubset
from framewake.tasks.classify.results import ClassResults
from framewake.tasks.mistakes import Mistake, accuracy_by_class, saved_arrays
from framewake.tasks.model import Context, Fit, Fitted, Model


class Classify(Task):
    """Each subset of a manifest gets a classifier of its own."""

    results = ClassResults

    def sampling(self, dataset: DatasetParams) -> Sampling:
        return Augmented(dataset.augment, crop=dataset.crop) if self.medium == "image" else super().sampling(dataset)

    def fit(self, model: type[Model], fits: Sequence[Fit]) -> Iterator[tuple[Fit, Fitted]]:
        subsets = sorted({item.subset for item in fits[0].train.items})
        fitted: dict[Fit, dict[str, Any]] = {fit: {} for fit in fits}
        for subset in subsets:
            whole = {_within(fit, subset): fit for fit in fits}
            for part, classifier in model.fit_many(list(whole)):
                fitted[whole[part]][subset] = classifier
                if subset == subsets[-1]:
                    yield whole[part], BySubset(fitted.pop(whole[part]))

    def load(self, model: Any, settings: Any, saved: Saved, context: Context) -> Fitted:
        return BySubset({subset: model.load(settings, part, context) for subset, part in BySubset.parts(saved).items()})

    def validate(self, model: BySubset, val: FeatureSet, dataset: DatasetParams) -> float | None:
        figures = [validation_accuracy(each, of_subset(val, subset)) for subset, each in model.models.items()]
        return None if None in figures else float(np.mean([figure or 0 for figure in figures]))

    def evaluate(self, model: BySubset, test: FeatureSet, dataset: DatasetParams) -> Evaluation:
        return evaluate(model, test)

    def metrics(self, dataset: DatasetParams) -> list[str]:
        return ["accuracy"]

    def answerer(self, model: BySubset, options: Options, encoder: Encoder) -> Answerer:
        """The answer is that of seed 0, which is the first row of the run's saved predictions."""
        options.refuse_all_but([], self.name)
        classifier = model.pick(options.subset)
        return lambda file: likeliest(classifier.classes, classifier.predict(next(file.pieces))[0, 0], options.top_k)

    @property
    def title(self) -> str:
        return f"{self.medium.capitalize()} classification"

    def classes_phrase(self, manifest: Manifest) -> str:
        return f", in {len(manifest.classes())} classes"

    def class_accuracy(self, run: Run) -> dict[str, tuple[int, float]]:
        """Every seed's answer counts."""
        if not (arrays := saved_arrays(run, "classes", "label", "predicted")):
            return {}
        classes, label, predicted = arrays
        return accuracy_by_class(classes, label, np.full(len(label), len(predicted)), (predicted == label).sum(axis=0))

    def mistakes(self, run: Run) -> list[Mistake]:
        return confident_mistakes(run)


def _within(fit: Fit, subset: str) -> Fit:
    members = {name: model.models[subset] for name, model in fit.context.members.items() if isinstance(model, BySubset)}
    context = replace(fit.context, members=members, checkpoint=fit.context.checkpoint / subset.encode().hex())
    return Fit(fit.settings, of_subset(fit.train, subset), of_subset(fit.val, subset), context)
