"""TSAM's rows and experiments, as designs to train."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from framewake.errors import FramewakeError
from framewake.methods.base import NO_BLOCKS, Experiment, Method, PlanningContext, Variant
from framewake.methods.tsam.design import Design
from framewake.methods.tsam.settings import TsamSettings
from framewake.params import DatasetParams
from framewake.recipe import AdapterTokens, FeatureRequest

SECTIONS = {"tsam": TsamSettings}
_FIGURES = "framewake.methods.tsam.figures"
# The side adapter gains for several hundred steps, and then learns a single view of each clip by heart.
_SIDE_TRAINING = {"tsam": {"side_steps": 1000, "side_averaging": 0.3}, "clips": {"views": 2}}


@dataclass(frozen=True, eq=False)
class TsamRow(Method):
    tasks: tuple[str, ...] = ("actions",)
    model: str = "framewake.methods.tsam.model:TsamModel"
    default: bool = True
    reads_text: bool = True

    def is_chosen(self, dataset: DatasetParams) -> bool:
        return super().is_chosen(dataset) and self.name in dataset.section(TsamSettings).methods

    def unsupported_reason(self, setup: PlanningContext) -> str:
        design = _designs(setup)[self.name]
        if design.encoder != "frozen" and not setup.info.depth:
            return NO_BLOCKS
        return "the backbone has no text tower" if design.matcher == "text" and not setup.info.has_text else ""

    def variants(self, setup: PlanningContext, earlier: Sequence[Variant]) -> list[Variant]:
        design = _designs(setup)[self.name]
        if design.text == "training" and not setup.info.has_text:  # it would be `tsam` again
            return []
        return (
            super().variants(setup, earlier)
            if self.unsupported_reason(setup)
            else [self.variant(setup, self.name, design)]
        )

    def recommend(self, setup: PlanningContext) -> dict[str, Any] | None:
        """The text rows stay listed, so that a change of backbone brings them."""
        encoder = _designs(setup)[self.name].encoder
        if encoder != "frozen" and not setup.info.depth:
            return None
        return _SIDE_TRAINING if encoder == "side" else {}

    def variant(self, setup: PlanningContext, name: str, design: Design, **tags: Any) -> Variant:
        return Variant(self, name, design.essentials(), _needs(setup, design), tags)


def _needs(setup: PlanningContext, design: Design) -> dict[str, FeatureRequest]:
    dataset, text = setup.dataset, {} if design.text == "never" else {"text": setup.text}
    output = AdapterTokens(max(setup.info.depth - dataset.clips.cached_blocks, 0), dataset.clips.storage)
    recipe = setup.need(output, "features").recipe
    if design.encoder == "frozen":
        # An entry with no `methods` has always kept its features in the token store, and may have one.
        return {
            "features": FeatureRequest(recipe, "features")
            if dataset.methods is None and setup.info.depth
            else setup.pooled
        } | text
    arrays = ("features", "tokens", "outputs") if design.encoder == "side" else ("features", "tokens")
    return {array: FeatureRequest(recipe, array, dataset.clips.views) for array in arrays} | text


def _designs(setup: PlanningContext) -> dict[str, Design]:
    settings, info = setup.dataset.section(TsamSettings), setup.info
    cached = min(setup.dataset.clips.cached_blocks, info.depth)
    adapters = settings.adapters or cached
    if adapters > cached > 0:
        remedy = "Lower it" if adapters > info.depth else "Lower it, or raise clips.cached_blocks"
        raise FramewakeError(
            f"tsam.adapters is {adapters}, but only the last {cached} of the {info.depth} blocks of {info.name} "
            f"are cached. {remedy}."
        )
    plain = Design(**settings.model_dump()).changed(adapters=adapters)
    ordered = plain.changed(text="always" if info.has_text else "never")
    unordered = ordered.changed(order_weights=(0.0,))
    tsam = unordered.changed(encoder="blocks")
    steps = settings.steps if settings.side_steps is None else settings.side_steps
    side = {
        "encoder": "side",
        "steps": steps,
        "validate_every": max(round(settings.validate_every * (steps or 1) / (settings.steps or steps or 1)), 1),
        "learning_rate": settings.side_learning_rate or settings.learning_rate,
        "averaging": settings.averaging if settings.side_averaging is None else settings.side_averaging,
    }
    return {
        "frozen": plain.changed(matcher="mean"),
        "otam": plain.changed(matcher="otam"),
        "zero_shot": ordered.changed(matcher="text"),
        "tsam_no_text": tsam.changed(text="training"),
        "tsam": tsam,
        "ordered_only": ordered,
        "side_only": unordered.changed(**side),
        "tsam_side": ordered.changed(**side),
    }


def adapter_design(setup: PlanningContext, encoder: Literal["blocks", "side"]) -> Design:
    return _designs(setup)["tsam" if encoder == "blocks" else "side_only"]


METHODS = [
    TsamRow("frozen", "mean frame features, no training", place=10),
    TsamRow("otam", "frozen features in ordered alignment (OTAM)", place=11),
    TsamRow("zero_shot", "class descriptions alone", place=12, priority=-1),  # it would ignore a user's examples
    TsamRow("tsam_no_text", "TSAM with no text at test time", place=13),
    TsamRow("tsam", "TSAM: adapters in the last blocks, with transport", place=14),
    TsamRow("ordered_only", "ordered transport on frozen features", place=15),
    TsamRow("side_only", "the side adapter, with order-blind transport", place=16),
    TsamRow("tsam_side", "the side adapter, with ordered transport", place=17, priority=1),
]
_ROWS = {method.name: method for method in METHODS}


def _takes_adapters(setup: PlanningContext) -> bool:
    return setup.dataset.task in _ROWS["tsam"].tasks and setup.info.depth > 0


def components(setup: PlanningContext) -> list[Variant]:
    """Table 2, then the simple perceiver and the temporal token."""
    if not _takes_adapters(setup):
        return []
    designs = _designs(setup)
    tsam = designs["tsam"]
    rows = {"otam": designs["otam"], "perceiver_otam": tsam.changed(matcher="otam", text="never")}
    if setup.info.has_text:
        rows["perceiver_text_otam"] = tsam.changed(matcher="otam")
        rows["perceiver_transport"] = tsam.changed(text="never")
    rows["tsam"] = tsam
    other_perceiver = "simple" if tsam.perceiver == "sequential" else "sequential"
    rows[f"tsam_{other_perceiver}_perceiver"] = tsam.changed(perceiver=other_perceiver)
    other_token = "tsam_no_token" if tsam.temporal_token else "tsam_token"
    rows[other_token] = tsam.changed(temporal_token=not tsam.temporal_token)
    return [
        _ROWS.get(name, _ROWS["tsam"]).variant(
            setup,
            name,
            design,
            perceiver="none" if design.encoder == "frozen" else design.perceiver,
            text=design.text != "never",
            matcher=design.matcher,
            temporal_token=design.encoder != "frozen" and design.temporal_token,
        )
        for name, design in rows.items()
    ]


def adapters(setup: PlanningContext) -> list[Variant]:
    """Fig. 5. The store at the earliest cut serves every count, and no adapter means no training."""
    if not _takes_adapters(setup):
        return []
    tsam, row = _designs(setup)["tsam"], _ROWS["tsam"]
    counts = range(1, min(setup.dataset.clips.cached_blocks, setup.info.depth) + 1)
    return [row.variant(setup, "tsam_untrained", tsam.changed(encoder="frozen"), adapters=0)] + [
        row.variant(setup, "tsam" if n == tsam.adapters else f"tsam_{n}_adapters", tsam.changed(adapters=n), adapters=n)
        for n in counts
    ]


def _main_rows(*names: str) -> Callable[[PlanningContext], list[Variant]]:
    """An experiment that only reads what the main runs saved."""

    def rows(setup: PlanningContext) -> list[Variant]:
        methods = (_ROWS[name] for name in names if setup.dataset.task in _ROWS[name].tasks)
        found = (row for method in methods if method.is_chosen(setup.dataset) for row in method.variants(setup, ()))
        return [row for row in found if not row.left_out]

    return rows


def _experiment(
    name: str, caption: str, rows: Callable[[PlanningContext], list[Variant]], has_table: bool = True
) -> Experiment:
    return Experiment(name, caption, rows, f"{_FIGURES}:{name}_figure", has_table)


_MATCHED = _main_rows("frozen", "otam", "tsam", "tsam_side", "side_only", "ordered_only")
_MAIN = _main_rows("frozen", "tsam", "tsam_side")
EXPERIMENTS = [
    _experiment("components", "What each component adds (TSAM, Table 2).", components),
    _experiment("reversal", "Accuracy when clips are played backwards (TSAM, Table 3).", _MATCHED),
    _experiment("adapters", "Accuracy by the number of adapters (TSAM, Fig. 5).", adapters),
    _experiment("transfer", "Trained on one dataset and tested on another (TSAM, Fig. 4).", _MAIN),
    _experiment("tsne", "Test clips under t-SNE (TSAM, Fig. 6).", _MAIN, False),
    _experiment(
        "transport", "A transport plan between the frames of two clips.", _main_rows("tsam", "tsam_side"), False
    ),
]
