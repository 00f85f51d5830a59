"""Settings of SEQ heads."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from framewake.params.base import Section

# The frames of a video are so alike that a head soon learns the training videos by heart, so it starts slower.
LEARNING_RATES = {"classes": (0.03, 0.1, 0.01), "anomalies": (3e-4, 3e-3)}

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
