"""SEQ's rows and experiments, as settings to train with, and its published figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

from framewake.datasets import NORMAL, Item
from framewake.datasets.listing import examples
from framewake.errors import FramewakeError
from framewake.methods.base import Experiment, Method, PlanningContext, Variant
from framewake.methods.normal_rows import NEEDS_VIDEO, NormalRow, NormalSettings
from framewake.methods.papers import Paper, PaperBackbone
from framewake.methods.seq.settings import LEARNING_RATES, LEAST_EPOCHS, SeqSettings, Training, converging_epochs
from framewake.recipe import Clips, FeatureRequest

SECTIONS = {"seq": SeqSettings}

_OPTIMISER = {"seeds", "batch_size", "weight_decays", "normalize", "feature_scale"}
_ALIGNMENT = {"gamma", "supports", "barycenter_iterations", "exemplar_terms"}
_CLASSIFIER, _SCORER = "framewake.methods.seq.classifier:SeqHeads", "framewake.methods.seq.anomaly:SeqScorer"
_FIGURES = "framewake.methods.seq.figures"
_CLIP_VIT = PaperBackbone(r"open_clip:ViT-B-16-quickgelu/openai")


@dataclass(frozen=True, eq=False)
class SeqRow(Method):
    """A linear head with some of SEQ's parts."""

    inputs: Literal["clean", "unordered", "ordered"] = "ordered"
    align: bool = False
    default: bool = True
    trained_by: str = "train_seq"

    def settings(self, setup: PlanningContext) -> Training:
        seq = setup.dataset.section(SeqSettings)
        terms = {"ce_weight", "smooth_weight"} if self.inputs == "ordered" else set()
        values = seq.model_dump(include=_OPTIMISER | terms | (_ALIGNMENT if self.align else set()))
        return Training(**values, **self.sequences(setup, seq), inputs=self.inputs)

    def sequences(self, setup: PlanningContext, seq: SeqSettings) -> dict[str, Any]:
        """The settings that depend on where sequences come from."""
        raise NotImplementedError


class ClassRow(SeqRow):
    """An image's trajectories are augmented. A clip's one trajectory is its frames."""

    def sequences(self, setup: PlanningContext, seq: SeqSettings) -> dict[str, Any]:
        epochs = seq.epochs or converging_epochs(sum(item.split == "train" for item in setup.items), seq.batch_size)
        rates = {"learning_rates": seq.learning_rates or LEARNING_RATES["classes"], "epochs": epochs}
        rates["light_folds"] = not seq.model_fields_set & {"seeds", "batch_size"}
        if self.inputs == "clean":
            return rates
        schedules, cached, key = _cached_steps(setup)
        if (seq.steps or cached) > cached:
            raise FramewakeError(f"seq.steps is {seq.steps}, but {key} caches only {cached}. Lower seq.steps.")
        return rates | {"schedules": schedules, "steps": seq.steps or cached, "include_clean": seq.include_clean}

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        if self.inputs == "clean" or isinstance(setup.pooled.recipe.sampling, Clips):
            return {"features": setup.pooled}
        return {"features": setup.pooled, "trajectories": setup.trajectories}

    def unsupported_reason(self, setup: PlanningContext) -> str:
        return "" if self.inputs == "clean" or _cached_steps(setup)[0] else "augment.schedules is 0"


@dataclass(frozen=True, eq=False)
class AnomalyRow(SeqRow):
    """Sequences are windows of a video's stored frames."""

    scorer: Literal["head", "deviation"] = "head"
    decision_settings: tuple[str, ...] = ("threshold",)
    priority: int = -1  # alone, it would miss the kinds of anomaly that it has not seen

    def sequences(self, setup: PlanningContext, seq: SeqSettings) -> dict[str, Any]:
        bags = {"bag_windows"} if seq.supervision == "mil" else set()
        values = seq.model_dump(include={"supervision", "top_k", "calibrate", "threshold"} | bags)
        rates = seq.learning_rates or LEARNING_RATES["anomalies"]
        values["epochs"] = seq.epochs or LEAST_EPOCHS
        return values | {"learning_rates": rates, "steps": seq.window, "scorer": self.scorer}

    def unsupported_reason(self, setup: PlanningContext) -> str:
        training = [item for item in setup.items if item.split == "train"]
        supervision = setup.dataset.section(SeqSettings).supervision
        if reason := unsupported_supervision(training, supervision, setup.task.medium):
            return reason
        return NEEDS_VIDEO if self.inputs == "ordered" and not setup.pooled.recipe.has_frame_rows else ""


def unsupported_supervision(training: Sequence[Item], supervision: str, medium: str) -> str:
    """Under `auto`, why the rows are left out. A supervision that the user chose and cannot have is an error."""
    untimed = [item.id for item in training if item.label != NORMAL and not item.intervals]
    no_anomaly = all(item.label == NORMAL for item in training)
    no_normal = all(item.label != NORMAL for item in training)
    if supervision == "auto":
        if no_anomaly:
            return "it learns from anomalies, and the training data has none"
        return "without intervals it needs normal training videos" if untimed and no_normal else ""
    if no_anomaly:
        raise FramewakeError(
            f"seq.supervision is {supervision}, but the train split has no abnormal {medium}. "
            "Add some, labelled with their type of anomaly, or set it to auto for this dataset."
        )
    if supervision == "frames" and untimed:
        raise FramewakeError(
            f"seq.supervision is frames, but these training videos have no interval: {examples(untimed)}. "
            "Give their intervals, or set it to video or mil."
        )
    if supervision != "frames" and no_normal:
        raise FramewakeError(
            f"training on video-level labels needs videos labelled '{NORMAL}', and the train split has none. "
            "Add some, or give every training video its intervals and leave seq.supervision at auto."
        )
    return ""


class NormalWindows(NormalSettings):
    gamma: float
    supports: int


class NormalSeqRow(NormalRow):
    def settings(self, setup: PlanningContext) -> NormalWindows:
        alignment = setup.dataset.section(SeqSettings).model_dump(include={"gamma", "supports"})
        return NormalWindows(**super().settings(setup).model_dump(), **alignment)


def _cached_steps(setup: PlanningContext) -> tuple[int, int, str]:
    """Each item's trajectories, their steps, and the key that sets those."""
    if isinstance(sampling := setup.pooled.recipe.sampling, Clips):
        return 1, sampling.frames, "clips.frames"
    return setup.dataset.augment.schedules, setup.dataset.augment.steps, "augment.steps"


_BASELINE = "a linear head on single images or frames"
_VIEWS = "the same head on augmented views, in no order"
_TRAJECTORIES = "sequences, with cross-entropy and smoothness"
_SEQ = "SEQ: sequences aligned to class exemplars"
_DEVIATION = "SEQ, scored by the distance from a normal exemplar"
METHODS: list[Method] = [
    ClassRow("baseline", _BASELINE, ("images", "videos"), _CLASSIFIER, 10, inputs="clean"),
    ClassRow("views", _VIEWS, ("images",), _CLASSIFIER, 11, default=False, inputs="unordered"),
    ClassRow("trajectories", _TRAJECTORIES, ("images",), _CLASSIFIER, 12),
    # Through this row the ensemble learns from the augmented views. A clip has none.
    ClassRow("seq", _SEQ, ("images",), _CLASSIFIER, 13, priority=1, align=True, joins_ensemble=True),
    ClassRow("seq", _SEQ, ("videos",), _CLASSIFIER, 13, priority=1, align=True),
    AnomalyRow("baseline", _BASELINE, ("anomaly",), _SCORER, 10, inputs="unordered"),
    AnomalyRow("trajectories", _TRAJECTORIES, ("anomaly",), _SCORER, 12),
    AnomalyRow("seq", _SEQ, ("anomaly",), _SCORER, 13, align=True),
    AnomalyRow("seq_deviation", _DEVIATION, ("anomaly",), _SCORER, 14, default=False, align=True, scorer="deviation"),
    NormalSeqRow(
        "seq_normal",
        "soft-DTW distance to exemplars of normal trajectories",
        model="framewake.methods.seq.normal:NormalSeqScorer",
        place=22,
        control="nearest_smoothed",
        priority=1,
        windowed=True,
    ),
]


def _rows(setup: PlanningContext, *names: str, kind: type[SeqRow] = SeqRow) -> list[Variant]:
    """All of these rows, or none."""
    methods = (m for m in METHODS if m.name in names and setup.dataset.task in m.tasks and isinstance(m, kind))
    rows = [row for method in methods for row in method.variants(setup, ()) if not row.left_out]
    return rows if len(rows) == len(names) else []


def _changed(row: Variant, changes: dict[str, Any], tags: dict[str, Any]) -> Variant:
    return replace(row, settings=row.settings.model_copy(update=changes), tags=tags)


def ablation(setup: PlanningContext) -> list[Variant]:
    """Each term of eq. 15 on and off, less the case with no term at all."""
    variants = []
    for seq in _rows(setup, "seq"):
        assert isinstance(seq.method, SeqRow)
        unaligned = replace(seq, name="trajectories", settings=replace(seq.method, align=False).settings(setup))
        for align, cross_entropy, smoothness in list(product((True, False), repeat=3))[:-1]:
            off = {name: 0.0 for name, on in (("ce_weight", cross_entropy), ("smooth_weight", smoothness)) if not on}
            tags = {"alignment": align, "cross_entropy": cross_entropy, "smoothness": smoothness}
            variants.append(_changed(seq if align else unaligned, off, tags))
    return variants


def parts(setup: PlanningContext) -> list[Variant]:
    """From `baseline` to `seq`, each row one change from the row before; then SEQ without its order.

    The last two rows are the comparison that the authors' loader offers, in which no clean image trains.
    """
    if not (rows := _rows(setup, "baseline", "views", "trajectories", "seq", kind=ClassRow)):
        return []
    baseline, views, trajectories, seq = rows
    steps: list[tuple[str, Variant, dict[str, Any], str]] = [
        ("baseline", baseline, {}, "the clean feature alone"),
        ("views", views, {}, "augmented views too"),
        ("seq_averaged", trajectories, {"smooth_weight": 0.0}, "one cross-entropy for a whole trajectory"),
        ("trajectories", trajectories, {}, "smoothness"),
        ("seq_aligned", seq, {"exemplar_terms": False}, "alignment with an exemplar"),
        ("seq", seq, {}, "the exemplar's own terms"),
        ("seq_shuffled", seq, {"shuffled": True}, "the steps shuffled"),
        ("one_frame", views, {"steps": 1, "from_end": True, "include_clean": False}, "one augmented frame alone"),
        ("seq_no_clean", seq, {"include_clean": False}, "SEQ in place of that frame"),
    ]
    return [replace(_changed(row, changes, {"change": change}), name=name) for name, row, changes, change in steps]


def sweeps(setup: PlanningContext) -> list[Variant]:
    """Fig. 4, and the length of a sequence: `seq` with one setting changed at a time."""
    return [
        _changed(seq, {setting: value}, {"setting": setting, "value": value})
        for seq in _rows(setup, "seq")
        for setting, values in setup.dataset.section(SeqSettings).sweeps.model_dump().items()
        for value in (sorted({*values, getattr(seq.settings, setting)}) if values else ())
        if not (setting == "steps" and isinstance(seq.method, ClassRow) and value > _cached_steps(setup)[1])
    ]


EXPERIMENTS = [
    Experiment("ablation", "The score with each term of the loss on and off.", ablation, f"{_FIGURES}:ablation_figure"),
    Experiment("parts", "From a linear head to SEQ, one change at a time.", parts, f"{_FIGURES}:parts_figure"),
    Experiment("sweeps", "The score as one setting changes (SEQ, Fig. 4).", sweeps, f"{_FIGURES}:sweeps_figure"),
    Experiment(
        "augmentations",
        "Augmented sequences of training images (SEQ, Fig. 2).",
        lambda setup: [],
        f"{_FIGURES}:sheet_figure",
        has_table=False,
        reads_runs=False,
    ),
    Experiment(
        "head_weights",
        "The weights of the linear heads (SEQ, Fig. 5).",
        lambda setup: _rows(setup, "baseline", "seq", kind=ClassRow),
        f"{_FIGURES}:head_weights_figure",
        has_table=False,
    ),
    Experiment(
        "anomaly_scores",
        "Anomaly scores over time, against the true intervals (SEQ, Fig. 6).",
        lambda setup: _rows(setup, "baseline", "seq", kind=AnomalyRow),
        f"{_FIGURES}:anomaly_scores_figure",
        has_table=False,
    ),
]


def _departure(record: Mapping[str, Any]) -> str:
    uses_frame_labels = record["chosen"].get("supervision") == "frames"
    return "is trained on frame labels, which the paper's protocol withholds" if uses_frame_labels else ""


PAPER = Paper(
    "SEQ",
    "Ding et al., Learning Time in Static Classifiers (arXiv 2511.12321)",
    backbones={
        "cars": (PaperBackbone(r"timm:vit_large_patch14_clip_224\.openai_ft_in1k"),),
        # The paper says ViT-B/16 on ImageNet-1K, and its code normalises as DeiT does. The choice is our inference.
        "dogs": (PaperBackbone(r"timm:deit_base_patch16_224(\.fb_in1k)?"),),
        "flowers102": (_CLIP_VIT,),
        # CLE-ViT's weights have no hub name, so the name of the user's file has to vouch for them.
        "soyaging": (PaperBackbone(r"(?i)timm:swin_base[^=]*=.*cle[-_]?vit.*", size=448),),
        "msad": (_CLIP_VIT,),
    },
    folder=Path(__file__).with_name("quoted"),
    tables={"": ("table1", "table2"), "type": ("table2",), "scenario": ("table3",)},
    ablations={"ablation": ("ablation", "accuracy")},
    departure=_departure,
)
