"""Settings of TSAM: the user's, and one variant's design."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from framewake.heads.motion.settings import MotionDesign
from framewake.params import EpisodeSettings

RowName = Literal["frozen", "otam", "zero_shot", "tsam", "tsam_no_text", "tsam_side", "side_only", "ordered_only"]
Share = Annotated[float, Field(ge=0, le=1)]


class TsamSettings(EpisodeSettings):
    """How TSAM is trained and tested."""

    methods: tuple[RowName, ...] = ()
    """Rows of TSAM's family, in place of the default rows. A dataset's own `methods` are rows too."""

    adapters: PositiveInt | None = None
    """How many of the last blocks take an adapter. By default all that are cached (`clips.cached_blocks`)."""
    perceiver: Literal["sequential", "simple"] = "sequential"
    """`sequential` scans the frames in order (Fig. 3b). `simple` has learned queries that see all at once (Fig. 3a)."""
    temporal_token: bool = True
    """Give the adapters a learned token, which each passes on to the next."""
    reduction: PositiveInt = 4
    """An adapter has this many times fewer channels than the backbone (eq. 1)."""
    temporal_weight: NonNegativeFloat = 1.0
    """The weight of each frame's temporal projection in the state (β in eq. 2)."""
    adapter_weight: PositiveFloat = 1.0
    """The weight of an adapter's result in its block's output (α in eq. 3)."""

    fusion_weights: tuple[Share, ...] = Field(default=(0.8, 0.0, 0.5, 0.9, 0.95, 1.0), min_length=1)
    """Candidates for the few-shot share of a 1-shot prediction (λ in eq. 9); k shots multiply its odds by k. The first
    stands unless one clearly beats it."""

    entropy: PositiveFloat = 0.1
    """The weight of the transport plan's entropy (λ in eq. 6)."""
    marginal_penalty: PositiveFloat = 1.0
    """The price of moving more or less than a frame's mass (τ in eq. 6)."""
    mass: Literal["similarity", "uniform"] = "similarity"
    """A frame's mass: its similarity to the other clip's mean, or the same for all."""
    sinkhorn_iterations: int = Field(default=20, ge=1, le=20_000)
    """Iterations of the transport solver. Raise it in proportion when you lower `entropy`."""
    order_weights: tuple[NonNegativeFloat, ...] = Field(default=(0.0, 4.0), min_length=1)
    """Candidates for ordered matching in `tsam_side`. The first stands unless one clearly beats it."""
    motion_weights: tuple[PositiveFloat, ...] = Field(default=(1.0, 2.0, 3.0), min_length=1)
    """Candidates, under ordered matching, for the factor on each frame's difference from its clip's mean."""
    logit_scale: PositiveFloat = 10.0
    """The starting value of the learned factor between distances and logits (eq. 8)."""

    seeds: int = Field(default=1, ge=1, le=100)
    """Trainings of each method. A figure is their mean, and the best on validation classes is saved."""
    steps: NonNegativeInt = 200
    """The most training steps, of one episode each."""
    side_steps: NonNegativeInt | None = None
    """The same for the side adapter, whose steps are cheap. It is validated as many times. By default 5 × `steps`."""
    clips_per_class: int = Field(default=3, ge=2)
    """Clips of each class in a training step. Each serves as support and as query."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    """The paper uses SGD; AdamW needs fewer steps."""
    learning_rate: PositiveFloat | None = None
    """By default 0.05 for SGD and 5e-4 for AdamW, which gets 5e-5 where the backbone has a text tower, and inside a
    ResNet or Swin."""
    side_learning_rate: PositiveFloat | None = None
    """The same for the side adapter. By default `learning_rate`."""
    averaging: float = Field(default=0.0, ge=0, lt=1)
    """Validate and keep a moving average of the weights, over about this share of the steps so far. 0 averages none."""
    side_averaging: float | None = Field(default=0.3, ge=0, lt=1)
    """The same for the side adapter. Null takes `averaging`."""
    weight_decay: NonNegativeFloat = 0.0
    """The optimiser's weight decay."""
    gradient_clip: PositiveFloat = 1.0
    """The largest norm of a step's gradient."""

    validate_every: PositiveInt = 10
    """Training steps between validations."""
    patience: PositiveInt = 4
    """Training stops after this many validations in which the best accuracy rose by no more than `min_gain`."""
    min_gain: NonNegativeFloat = 1.0
    """Points of validation accuracy, beyond the noise, that a choice must gain to replace the simpler one."""
    caution: NonNegativeFloat = 1.5
    """The standard errors of that gain that count as noise. With this and `min_gain` at 0, the best choice wins."""

    @field_validator("methods")
    @classmethod
    def _once_each(cls, values: tuple) -> tuple:
        return tuple(dict.fromkeys(values))


_PROTOCOL = {"encoder", "matcher", "n_way", "shots", "episodes", "episode_seed", "logit_scale"}
_VALIDATION = {"validation_episodes", "validation_clips"}
_SELECTION = {"min_gain", "caution"}
_TEXT = {"text", "concatenate_descriptions"}
_TRANSPORT = {"entropy", "marginal_penalty", "mass", "sinkhorn_iterations", "order_weights"}
_ADAPTER = {"perceiver", "temporal_token", "reduction", "temporal_weight", "adapter_weight"}
_TRAINING = {
    *("seeds", "steps", "clips_per_class", "optimizer", "learning_rate", "weight_decay", "gradient_clip"),
    *("validate_every", "patience", "averaging"),
}


@dataclass(frozen=True)
class Choice:
    """The weights that are chosen on validation classes."""

    order_weight: float = 0.0
    motion_weight: float = 1.0
    fusion_weight: float = 1.0


class Design(TsamSettings):
    """The user's settings, with the parts that make a method."""

    encoder: Literal["frozen", "blocks", "side"] = "frozen"
    """Where frame features come from: the store, adapters inside the last blocks, or an adapter beside them."""
    matcher: Literal["mean", "otam", "transport", "text"] = "transport"
    """How a query meets a class. `text` is zero-shot, and uses no support clip."""
    text: Literal["never", "training", "always"] = "never"
    """When class descriptions are used."""

    def changed(self, **changes: Any) -> "Design":
        return self.model_copy(update=changes)

    def essentials(self) -> "Design":
        """With defaults where the result does not depend on a setting, so that editing it leaves the run current."""
        keys = _PROTOCOL | _VALIDATION
        if self.matcher == "transport":
            keys |= _TRANSPORT | _SELECTION | ({"motion_weights"} if any(self.order_weights) else set())
        if self.text != "never":
            keys |= _TEXT if self.matcher == "text" else _TEXT | _SELECTION | {"fusion_weights"}
        if self.encoder != "frozen":
            keys |= _ADAPTER | _TRAINING | _SELECTION
        if self.encoder == "blocks":
            keys |= {"adapters"}
        return Design(**self.model_dump(include=keys))


class AdaptedDesign(MotionDesign):
    """An adapter that starts from `motion`."""

    adapter: Design
