"""What one variant is made of, and which settings its result depends on."""

from dataclasses import dataclass
from typing import Any, Literal

from framewake.heads.motion.settings import MotionDesign
from framewake.methods.tsam.settings import TsamSettings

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
