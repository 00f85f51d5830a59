"""Few-shot action recognition."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from framewake.datasets import SPLITS, Manifest
from framewake.params import DatasetParams, EpisodeSettings
from framewake.store import FeatureSet
from framewake.tasks.answers import Answered, Answerer, Encoder, Options, Verdicts
from framewake.tasks.base import Evaluation, Task
from framewake.tasks.classify.scores import label_verdicts
from framewake.tasks.few_shot.results import FewShotResults

if TYPE_CHECKING:
    from framewake.tasks.few_shot.model import FewShotModel


class FewShot(Task):
    control = "frozen"
    progress_unit = "step"
    table_layout = "by_backbone"
    results = FewShotResults

    def protocol(self, dataset: DatasetParams) -> dict[str, Any]:
        return dataset.episodes.model_dump(mode="json", include=set(EpisodeSettings.model_fields))

    def validate(self, model: "FewShotModel", val: FeatureSet, dataset: DatasetParams) -> float | None:
        from framewake.tasks.few_shot.validation import ValidationClasses

        return ValidationClasses(val, dataset.episodes).accuracy(model)

    def evaluate(self, model: "FewShotModel", test: FeatureSet, dataset: DatasetParams) -> Evaluation:
        from framewake.tasks.few_shot.evaluate import evaluate

        return evaluate(model, test, dataset.episodes)

    def metrics(self, dataset: DatasetParams) -> list[str]:
        return [f"{n_shot}shot" for n_shot in dataset.episodes.shots]

    def answerer(self, model: "FewShotModel", options: Options, encoder: Encoder) -> Answerer:
        from framewake.tasks.few_shot.answers import answerer

        options.refuse_all_but(["support", "unknown", "keep", *options.for_recordings], self.name)
        return answerer(model, options, encoder)

    def verdicts(self, model: Any, answered: Sequence[Answered], classes: Sequence[str], options: Options) -> Verdicts:
        return label_verdicts(answered, classes)

    @property
    def title(self) -> str:
        return "Few-shot action recognition"

    @property
    def test_unit(self) -> str:
        return "episodes"

    def classes_phrase(self, manifest: Manifest) -> str:
        return ", in {}, {} and {} separate classes".format(*(len(manifest.classes(split)) for split in SPLITS))
