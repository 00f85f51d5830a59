"""A variant's settings, as the training code reads them."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict

MIN_BATCHES = 10  # in an epoch; a small dataset would otherwise end its training after a few dozen steps
LEAST_EPOCHS, _CONVERGED_STEPS = 10, 360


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
        content = (
            self.inputs,
            self.schedules,
            self.include_clean,
            self.shuffled,
            self.from_end,
            self.supervision,
            self.normalize,
            self.feature_scale,
        )
        return (self.first_seed, *shape, *content)
