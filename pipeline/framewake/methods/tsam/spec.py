"""TSAM's rows and experiments, as designs to train, and its published figures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from framewake.errors import FramewakeError
from framewake.heads.motion.settings import MotionDesign
from framewake.methods.base import NO_BLOCKS, Experiment, Method, PlanningContext, Variant
from framewake.methods.papers import Paper, PaperBackbone
from framewake.methods.tsam.settings import AdaptedDesign, Design, TsamSettings
from framewake.params import DatasetParams
from framewake.recipe import FeatureRequest

SECTIONS = {"tsam": TsamSettings}
_FIGURES = "framewake.methods.tsam.figures"
# At AdamW's usual rate, the features of new classes drift from their texts, and one update can ruin a ResNet's.
_GENTLE_RATE = 5e-5
_SIDE_STEPS = 5  # for each step of the adapters in the blocks: the side adapter gains for several hundred
_WAYS = 5  # of the paper's episodes
_BACKBONES = (
    PaperBackbone(r"open_clip:ViT-B-16-quickgelu/openai", pretraining="CLIP-ViT-B"),
    PaperBackbone(r"open_clip:RN50-quickgelu/openai", pretraining="CLIP-RN50"),
)


@dataclass(frozen=True, eq=False)
class ActionRow(Method):
    tasks: tuple[str, ...] = ("actions",)
    model: str = "framewake.methods.tsam.model:TsamModel"
    version: int = 2
    trained_by: str = "finetune_tsam"
    reads_text: bool = True


class TsamRow(ActionRow):
    def is_listed(self, dataset: DatasetParams) -> bool:
        return super().is_listed(dataset) or self.name in dataset.section(TsamSettings).methods

    def is_default(self, setup: PlanningContext) -> bool:
        return not setup.dataset.section(TsamSettings).methods and super().is_default(setup)

    def unsupported_reason(self, setup: PlanningContext) -> str:
        design = _designs(setup)[self.name]
        if design.encoder != "frozen" and not setup.info.depth:
            return NO_BLOCKS
        is_about_text = design.matcher == "text" or design.text == "training"
        return "the backbone has no text tower" if is_about_text and not setup.info.has_text else ""

    def settings(self, setup: PlanningContext) -> Design:
        return _designs(setup)[self.name].essentials()

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        return _needs(setup, _designs(setup)[self.name])

    def variant(self, setup: PlanningContext, name: str, design: Design, **tags: Any) -> Variant:
        return Variant(self, name, design.essentials(), _needs(setup, design), tags)


@dataclass(frozen=True, eq=False)
class OnMotion(ActionRow):
    """An adapter that starts from the row `motion`, and trains as the section `tsam` says."""

    model: str = "framewake.methods.tsam.on_motion:AdaptedMotion"
    reads_tokens: bool = True
    adapter: Literal["tsam", "side_only"] = "tsam"

    def settings(self, setup: PlanningContext) -> AdaptedDesign:
        adapter = _designs(setup)[self.adapter].changed(matcher="mean", text="never", seeds=1)
        # A trained adapter is only one part of the mix, so a lucky checkpoint can do little harm.
        adapter = adapter.changed(caution=adapter.caution / 3)
        if adapter.encoder == "blocks":  # it first loses against so strong a start, and takes as long to recover
            adapter = adapter.changed(patience=2 * adapter.patience)
        start = MotionDesign.of(setup.dataset, has_text=setup.info.has_text)
        return AdaptedDesign(**dict(start), adapter=adapter.essentials())

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        return _with_views(setup) | ({"text": setup.text} if self.settings(setup).motion.text else {})


def _with_views(setup: PlanningContext) -> dict[str, FeatureRequest]:
    needs = {"features": setup.pooled, **setup.clip_tokens}
    return {name: replace(need, views=setup.dataset.clips.views) for name, need in needs.items()}


def _needs(setup: PlanningContext, design: Design) -> dict[str, FeatureRequest]:
    needs = _with_views(setup) if design.encoder == "side" else {"features": setup.pooled}
    if design.encoder == "blocks":
        needs["tokens"] = _with_views(setup)["tokens"]
    return needs | ({} if design.text == "never" else {"text": setup.text})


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
    gentle_rate = settings.learning_rate or (_GENTLE_RATE if settings.optimizer == "adamw" else None)
    rate = gentle_rate if info.has_text else settings.learning_rate
    plain = Design(**settings.model_dump()).changed(adapters=adapters, learning_rate=rate)
    ordered = plain.changed(text="always" if info.has_text else "never")
    unordered = ordered.changed(order_weights=(0.0,))
    tsam = unordered.changed(encoder="blocks", learning_rate=rate if info.is_vit else gentle_rate)
    steps = _SIDE_STEPS * settings.steps if settings.side_steps is None else settings.side_steps
    side = {
        "encoder": "side",
        "steps": steps,
        "validate_every": max(round(settings.validate_every * (steps or 1) / (settings.steps or steps or 1)), 1),
        "learning_rate": settings.side_learning_rate or rate,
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


_TSAM_ROWS = [
    TsamRow("frozen", "mean frame features, no training", place=10, default=True),
    TsamRow("otam", "frozen features in ordered alignment (OTAM)", place=11),
    TsamRow("zero_shot", "class descriptions alone", place=12, priority=-1),  # it would ignore a user's examples
    TsamRow("tsam_no_text", "TSAM with no text at test time", place=13),
    TsamRow("tsam", "TSAM: adapters in the last blocks, with transport", place=14, default=True),
    TsamRow("ordered_only", "ordered transport on frozen features", place=15),
    TsamRow("side_only", "the side adapter, with order-blind transport", place=16),
    TsamRow("tsam_side", "the side adapter, with ordered transport", place=17, priority=1),
]
_ROWS = {method.name: method for method in _TSAM_ROWS}
METHODS = [
    *_TSAM_ROWS,
    OnMotion("motion_side", "the side adapter, starting from motion", place=21, adapter="side_only"),
    OnMotion("motion_tsam", "TSAM's adapters, starting from motion", place=22),
]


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
        found = (row for method in methods if method.is_chosen(setup) for row in method.variants(setup, ()))
        return [row for row in found if not row.left_out]

    return rows


def _experiment(
    name: str, caption: str, rows: Callable[[PlanningContext], list[Variant]], **options: Any
) -> Experiment:
    return Experiment(name, caption, rows, f"{_FIGURES}:{name}_figure", **options)


_MATCHED = _main_rows("frozen", "otam", "tsam", "tsam_side", "side_only", "ordered_only")
_MAIN = _main_rows("frozen", "tsam", "tsam_side")
_TRANSPORTING = _main_rows("tsam", "tsam_side")
EXPERIMENTS = [
    _experiment("components", "What each component adds (TSAM, Table 2).", components),
    _experiment("reversal", "Accuracy when clips are played backwards (TSAM, Table 3).", _MATCHED, against_itself=True),
    _experiment("adapters", "Accuracy by the number of adapters (TSAM, Fig. 5).", adapters),
    _experiment(
        "transfer",
        "Trained on one dataset and tested on another, unless it saw that one's test clips (TSAM, Fig. 4).",
        _MAIN,
        across_datasets=True,
    ),
    _experiment("tsne", "Test clips under t-SNE (TSAM, Fig. 6).", _MAIN, has_table=False),
    _experiment("transport", "A transport plan between the frames of two clips.", _TRANSPORTING, has_table=False),
]


def _departure(record: Mapping[str, Any]) -> str:
    return "" if record["settings"].get("n_way", _WAYS) == _WAYS else f"is not tested on {_WAYS}-way episodes"


PAPER = Paper(
    "TSAM",
    "Li et al., Frame Order Matters (arXiv 2408.12475)",
    backbones=dict.fromkeys(("ssv2_small", "ssv2_full", "hmdb51", "ucf101", "kinetics100"), _BACKBONES),
    folder=Path(__file__).with_name("quoted"),
    tables={"": ("table1",)},
    ablations={"components": ("table2", "1shot"), "reversal": ("table3", "1shot")},
    departure=_departure,
)
