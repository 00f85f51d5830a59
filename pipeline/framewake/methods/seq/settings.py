"""Settings of SEQ heads: the user's, and one variant's as the training code reads them."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from framewake.params.base import Section

# The frames of a video are so alike that a head soon learns the training videos by heart, so it starts slower.
LEARNING_RATES = {"classes": (0.03, 0.1, 0.01), "anomalies": (3e-4, 3e-3)}
MIN_BATCHES = 10  # in an epoch; a small dataset would otherwise end its training after a few dozen steps
LEAST_EPOCHS, _CONVERGED_STEPS = 10, 360

Supports = Annotated[int, Field(ge=1, le=32)]
Steps = Annotated[int, Field(ge=1, le=64)]


class SweepSettings(Section):
    """The values that the `sweeps` experiment tries, one setting at a time. An empty list leaves a setting out."""

    ce_weight: tuple[NonNegativeFloat, ...] = (0.1, 1.0, 10.0)
    """Weights of the cross-entropy term."""
    smooth_weight: tuple[NonNegativeFloat, ...] = (0.0, 0.1, 1.0, 10.0)
    """Weights of the smoothness term."""
    gamma: tuple[NonNegativeFloat, ...] = (0.01, 0.1, 1.0)
    """Softnesses of the alignment."""
    supports: tuple[Supports, ...] = (1, 3, 5)
    """Sizes of the support set."""
    steps: tuple[Steps, ...] = (2, 3, 5)
    """Steps of a trajectory, up to the cached number, or stored frames in a window."""


class SeqSettings(Section):
    """How SEQ heads are trained."""

    seeds: int = Field(default=3, ge=1, le=100)
    """Heads trained for each row, with the seeds 0, 1, ... Figures are their mean."""
    epochs: PositiveInt | None = None
    """Passes over the training set, each of at least 10 batches. The best is chosen on validation data. By default 10,
    or for fixed classes as many more as make 360 steps."""
    batch_size: int = Field(default=64, ge=1, le=4096)
    """Query sequences in a training step."""
    learning_rates: tuple[PositiveFloat, ...] | None = Field(default=None, min_length=1, max_length=16)
    """AdamW's peak rates to choose from. The first serves where validation data cannot rank them. By default 0.03,
    0.1 and 0.01 for fixed classes, and 0.0003 and 0.003 for anomalies."""
    weight_decays: tuple[NonNegativeFloat, ...] = Field(default=(0.01,), min_length=1, max_length=16)
    """AdamW's weight decays to choose from. The first serves where validation data cannot rank them."""
    normalize: bool = True
    """Scale each feature to unit length before the head."""
    feature_scale: PositiveFloat = 10.0
    """Training features are centred, and scaled to this root-mean-square length."""

    ce_weight: NonNegativeFloat = 1.0
    """The weight of the cross-entropy term (α in eq. 15)."""
    smooth_weight: NonNegativeFloat = 0.1
    """The weight of the smoothness term (β in eq. 15)."""
    gamma: NonNegativeFloat = 0.1
    """The softness of soft-DTW (γ in eq. 9). 0 is hard DTW."""
    supports: Supports = 3
    """Sequences of the query's class that make its exemplar (N in eq. 10)."""
    barycenter_iterations: int = Field(default=3, ge=0, le=1000)
    """The most updates of an exemplar in a training step. 0 leaves it at the supports' mean."""
    exemplar_terms: bool = True
    """Apply the cross-entropy and smoothness terms to the exemplars too."""

    steps: Steps | None = None
    """Images: train on this many evenly spaced steps of each cached trajectory. By default, all of them."""
    include_clean: bool = True
    """Images: the rows that train on augmented features also get a cross-entropy term on the clean feature."""

    window: Steps = 8
    """Anomaly: stored frames in a training window."""
    supervision: Literal["auto", "frames", "video", "mil"] = "auto"
    """Anomaly: `frames` uses the intervals, `video` puts the video's label on every frame, and `mil` on its `top_k`
    highest frames. `auto` is `frames` where every abnormal training video has an interval, and else `video`."""
    top_k: PositiveInt = 3
    """Anomaly: the highest-scoring stored frames that stand for a video, in `mil` and in video-level scoring."""
    bag_windows: int = Field(default=4, ge=1, le=256)
    """Anomaly: windows, spread over one video, among whose frames `mil` takes the top k."""
    calibrate: bool = True
    """Anomaly: stretch and shift the chosen head's logit to fit the training frames, so that `threshold` suits it."""
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """Anomaly: the score at which a frame raises an alarm."""

    sweeps: SweepSettings = SweepSettings()
    """The values that the `sweeps` experiment tries."""


def converging_epochs(items: int, batch_size: int) -> int:
    """Enough epochs for a classifier's head to converge."""
    return max(math.ceil(_CONVERGED_STEPS / max(math.ceil(items / batch_size), MIN_BATCHES)), LEAST_EPOCHS)


class Training(BaseModel):
    """The fields are those of `SeqSettings`. One that a variant leaves out takes the value that turns it off."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    inputs: Literal["clean", "unordered", "ordered"]
    seeds: int
    epochs: int
    batch_size: int
    learning_rates: tuple[float, ...]
    weight_decays: tuple[float, ...]
    normalize: bool
    feature_scale: float
    first_seed: int = 0
    light_folds: bool = False  # under cross-validation it may train one seed, in smaller batches

    steps: int = 1
    schedules: int = 0
    include_clean: bool = False
    shuffled: bool = False  # each sequence takes its steps in an order of its own
    from_end: bool = False  # one step is the trajectory's last, which is the most augmented

    ce_weight: float = 1.0
    smooth_weight: float = 0.0
    supports: int = 0  # 0 leaves the alignment term out
    gamma: float = 0.0
    barycenter_iterations: int = 0
    exemplar_terms: bool = False

    supervision: Literal["auto", "frames", "video", "mil"] | None = None  # None for images
    top_k: int = 1
    bag_windows: int = 1
    calibrate: bool = False
    threshold: float = 0.5
    scorer: Literal["head", "deviation"] = "head"

    @property
    def grid(self) -> list[tuple[float, float]]:
        """The (learning rate, weight decay) pairs that train side by side. The first is the default."""
        return [(rate, decay) for rate in self.learning_rates for decay in self.weight_decays]

    def total_steps(self, epoch_size: int) -> int:
        """The batches of a whole training, where one pass over the data has `epoch_size` queries."""
        return self.epochs * max(math.ceil(epoch_size / self.batch_size), MIN_BATCHES)

    def of_head(self) -> "Training":
        """Without the scorer, which is applied to a head that is already trained."""
        return self.model_copy(update={"scorer": "head"})

    def batching(self) -> tuple[object, ...]:
        """Trainings that agree in this see the same batches, and can share one pass over the features."""
        shape = (self.seeds, self.epochs, self.batch_size, self.steps, self.supports, self.bag_windows)
        content = (self.inputs, self.schedules, self.include_clean, self.shuffled, self.from_end, self.supervision)
        return (self.first_seed, self.normalize, self.feature_scale, *shape, *content)
