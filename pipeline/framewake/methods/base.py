"""How a method declares itself. A declaration never loads torch, since planning reads all of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from framewake.datasets import Item, Manifest
from framewake.params import DatasetParams
from framewake.params.base import Section
from framewake.recipe import Augmented, BackboneInfo, Clips, FeatureRequest, Output, Recipe, Stills, Texts, Tokens
from framewake.store.runs import Run
from framewake.tasks import Task, task_of
from framewake.tasks.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_BLOCKS = "it needs the tokens of a backbone that can be split into blocks, as a ViT, SigLIP, DINOv2 or ResNet can"
MOST_UNASKED_BYTES = 5 * 10**9  # of the tokens that are stored by default, where no listed method needs them
Tagged = Sequence[tuple[Run, dict[str, Any]]]  # each run of an experiment, with the settings that set it apart


@dataclass(frozen=True, eq=False)
class PlanningContext:
    """One dataset with one backbone, as a method sees it while planning."""

    dataset: DatasetParams
    info: BackboneInfo
    items: Sequence[Item]  # of the training and validation splits
    pooled_only: bool = False  # whether a model will be given nothing but pooled features

    @classmethod
    def of(cls, dataset: DatasetParams, info: BackboneInfo, manifest: Manifest) -> "PlanningContext":
        return cls(dataset, info, [item for item in manifest.items if item.split in ("train", "val")])

    @cached_property
    def task(self) -> Task:
        return task_of(self.dataset)

    @property
    def depth(self) -> int:
        """The number of blocks whose tokens a method can ask for."""
        return 0 if self.pooled_only else self.info.depth

    @cached_property
    def pooled(self) -> FeatureRequest:
        """`(C,)` for an image or a video's frame, and `(frames, C)` for a clip."""
        return self.task.pooled(self.dataset, self.info)

    def need(self, output: Output, array: str) -> FeatureRequest:
        """Another output of the same pictures."""
        return FeatureRequest(replace(self.pooled.recipe, output=output), array)

    def tokens(self, block: int) -> FeatureRequest:
        """The tokens after this many blocks."""
        is_clip = isinstance(self.pooled.recipe.sampling, Clips)
        return self.need(Tokens(max(block, 0), self.dataset.clips.storage if is_clip else "int8"), "tokens")

    @property
    def clip_tokens(self) -> dict[str, FeatureRequest]:
        """`tokens` where they enter the last `clips.cached_blocks` blocks, and `outputs` where they leave those."""
        depth = self.info.depth
        return {"tokens": self.tokens(depth - self.dataset.clips.cached_blocks), "outputs": self.tokens(depth)}

    @property
    def trajectories(self) -> FeatureRequest:
        """The augmented views of each training image: `(steps, C)` for each schedule."""
        clean, augment = self.pooled.recipe, self.dataset.augment
        assert isinstance(clean.sampling, Stills)
        sampling = Augmented(augment, crop=clean.sampling.crop, value_range=clean.sampling.value_range)
        return FeatureRequest(Recipe(clean.backbone, sampling), "trajectories", augment.schedules, ("train",))

    @property
    def text(self) -> FeatureRequest:
        """The class descriptions. Name it `text`, and read it with `FeatureSet.class_texts`."""
        return FeatureRequest(Recipe(self.info, Texts()), "features")


@dataclass(frozen=True, eq=False)
class Variant:
    """One run to train: a method under some settings. Those, its needs and its members hash to the run's key."""

    method: "Method"
    name: str  # in tables; it also names a folder
    settings: BaseModel  # all that the result depends on besides the data, and nothing more
    needs: Mapping[str, FeatureRequest]
    tags: dict[str, Any] = field(default_factory=dict)  # its columns in an experiment's table; not in the key
    left_out: str = ""  # why its row stays empty
    members: Sequence["Variant"] = ()  # the rows whose fitted models it is given


@dataclass(frozen=True, eq=False)
class Method:
    """A row of the table. Its module lists it in `METHODS`.

    The module may also have `EXPERIMENTS`, a `PAPER`, and `SECTIONS`: its sections of params.yaml, by key.
    """

    name: str
    title: str  # a phrase that says what it is
    tasks: tuple[str, ...]
    model: str  # "module:Class", imported only to fit or to predict
    place: int = 50  # rows are in this order. Controls come first, so that a later row minus an earlier is a gain
    control: str = ""  # the row that its gain is measured from; by default the task's
    version: int = 1  # raise it when the same settings would give another result
    default: bool = False  # whether it is a row where a dataset has no `methods`, and it can run
    trained_by: str = ""  # the Snakefile's rule that trains it; by default `train_dataset`, which runs last
    section: type[Section] | None = None  # its section of params.yaml, where that is all of its settings
    reads_text: bool = False  # whether it can use class descriptions
    reads_tokens: bool = False  # whether it needs a backbone that can be split into blocks
    decision_settings: tuple[str, ...] = ()  # those that a trained model can take anew; they are not in a run's key
    joins_ensemble: bool = False  # whether its model is `Refittable`, so that the row `ensemble` may take it
    priority: int = 0  # the highest is `best` unless validation clearly says otherwise; below 0 is a last resort

    def settings(self, setup: PlanningContext) -> BaseModel:
        return setup.dataset.section(self.section) if self.section else Section()

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        """The arrays that it reads, by the names that its model uses. Ask for no more."""
        return {"features": setup.pooled}

    def unsupported_reason(self, setup: PlanningContext) -> str:
        """Why it cannot run on this data or backbone, if so. Its row then stays empty, with this note."""
        return NO_BLOCKS if self.reads_tokens and not setup.depth else ""

    def variants(self, setup: PlanningContext, earlier: Sequence[Variant]) -> list[Variant]:
        """Its rows in the main table, given those above it. Override it to have none, several, or `members`."""
        if reason := self.unsupported_reason(setup):
            return [self.empty_row(reason)]
        return [Variant(self, self.name, self.settings(setup), self.needs(setup))]

    def empty_row(self, reason: str) -> Variant:
        return Variant(self, self.name, Section(), {}, left_out=reason)

    def is_listed(self, dataset: DatasetParams) -> bool:
        """Whether the user asks for it. It then has a row even where it cannot run, with the reason."""
        return self.name in (dataset.methods or ())

    def is_default(self, setup: PlanningContext) -> bool:
        return self.default and not self.unsupported_reason(setup)

    def is_chosen(self, setup: PlanningContext) -> bool:
        return self.is_listed(setup.dataset) or (setup.dataset.methods is None and self.is_default(setup))

    def model_class(self) -> type[Model]:
        return resolve_name(self.model)


@dataclass(frozen=True, eq=False)
class LastTokens(Method):
    """A method that reads the tokens that leave the last block, beside the pooled feature."""

    default: bool = True
    reads_tokens: bool = True

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        return {"features": setup.pooled, "outputs": setup.tokens(setup.info.depth)}

    def is_default(self, setup: PlanningContext) -> bool:
        return super().is_default(setup) and len(setup.items) * prod(setup.info.token_shapes[-1]) <= MOST_UNASKED_BYTES


@dataclass(frozen=True)
class Experiment:
    """A target of both engines. It runs where the dataset's stores hold all that its variants need."""

    name: str
    caption: str
    variants: Callable[[PlanningContext], list[Variant]]
    figure: str  # "module:function"
    has_table: bool = True
    reads_runs: bool = True
    across_datasets: bool = False  # whether each variant is trained on one dataset and tested on the others
    against_itself: bool = False  # whether a run's scores on changed input are set against its own, not another run's

    def draw(self, *arguments: Any) -> "Figure | None":
        return resolve_name(self.figure)(*arguments)
