"""Everything that decides the value of a stored feature, and nothing else."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from framewake.files import hash_value
from framewake.recipe.backbone_info import BackboneInfo
from framewake.recipe.outputs import BlockSummaries, Output, Pooled, Speeds, Tokens
from framewake.recipe.sampling import Augmented, Clips, Sampling, Spaced, Stills, Strided, Texts

KEY_LENGTH = 12
OUTDATED_FEATURES = "outdated features, which an earlier framewake may have computed wrongly"
_NOT_IN_KEY = {"name", "revision"}  # they say where the weights are, and the hash says what they are

_SAMPLINGS = {sampling.__name__.lower(): sampling for sampling in (Stills, Augmented, Strided, Spaced, Clips)}
_OUTPUTS = {"pooled": Pooled, "patches": Tokens, "blocks": BlockSummaries, "speeds": Speeds}
# A store's kind is the name of its output, but for the pooled features of these samplings.
_POOLED_KINDS = {Augmented: "trajectories", Strided: "frames", Spaced: "frames", Texts: "text"}


@dataclass(frozen=True)
class Recipe:
    """A backbone, a sampling and an output. It hashes to the key in a store's path."""

    backbone: BackboneInfo
    sampling: Sampling
    output: Output = field(default_factory=Pooled)
    algorithm: int = 0  # the version of the code that computes the features; 0 stands for today's

    def __post_init__(self) -> None:
        object.__setattr__(self, "algorithm", self.algorithm or self._current_algorithm)

    @property
    def _current_algorithm(self) -> int:
        """Add a term when some recipes come to give other features, so that no old row is served beside new ones."""
        draws_by_image = isinstance(self.sampling, Augmented) and self.sampling.augment.kind == "authors_code"
        return 1 + draws_by_image + bool(self.backbone.int8)

    @property
    def is_outdated(self) -> bool:
        """Whether this framewake would compute other features than the one that made this recipe."""
        return self.algorithm < self._current_algorithm

    @property
    def kind(self) -> str:
        return (self.output == Pooled() and _POOLED_KINDS.get(type(self.sampling))) or _name(_OUTPUTS, self.output)

    @property
    def is_text(self) -> bool:
        return isinstance(self.sampling, Texts)

    @property
    def has_frame_rows(self) -> bool:
        """Whether a file has a row for each sampled frame, and so any number of rows."""
        return isinstance(self.sampling, Strided | Spaced)

    def seen(self, aspect: float) -> tuple[float, float]:
        """The shares of its height and width that the backbone sees of a picture with this width over height."""
        if getattr(self.sampling, "crop", None) != "centre":
            return 1.0, 1.0
        (height, width), margin = self.backbone.shape, self.backbone.size / self.backbone.resize
        narrower = width / height / aspect
        return margin * min(1 / narrower, 1), margin * min(narrower, 1)

    @cached_property
    def key(self) -> str:
        identity = self.to_json()
        kept = ("weights", "architecture", "activation") if self.is_text else identity["backbone"].keys() - _NOT_IN_KEY
        return hash_value(identity | {"backbone": {name: identity["backbone"][name] for name in kept}})[:KEY_LENGTH]

    @property
    def store_name(self) -> str:
        return f"{self.kind}-{self.key}.zarr"

    def to_json(self) -> dict[str, Any]:
        """One flat mapping. A field that is None is left out, so a new one changes no old key."""
        values: dict[str, Any] = {"kind": self.kind, "algorithm": self.algorithm}
        values |= vars(self.sampling) | vars(self.output)
        values["backbone"] = self.backbone.model_dump(mode="json", exclude_none=True)
        if self.kind not in ("frames", "text"):  # whose other fields tell their sampling
            values["sampling"] = _name(_SAMPLINGS, self.sampling)
        if isinstance(self.sampling, Augmented):
            values["augment"] = self.sampling.augment.model_dump(mode="json", exclude={"schedules"})
        if values.get("value_range"):
            values["value_range"] = list(values["value_range"])
        if (crop := values.pop("crop", "centre")) != "centre":
            values |= {"whole_frame": True} if crop == "whole" and self.kind == "frames" else {"crop": crop}
        return {name: value for name, value in values.items() if value is not None}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Recipe":
        """Raises ValueError, KeyError or TypeError where `values` is no recipe."""
        implied = {"text": Texts, "frames": Strided if "stride" in values else Spaced}
        sampling = implied.get(values["kind"]) or _SAMPLINGS[values["sampling"]]
        output = Pooled if values["kind"] in _POOLED_KINDS.values() else _OUTPUTS[values["kind"]]
        values = values | ({"crop": "whole"} if values.get("whole_frame") else {})
        backbone = BackboneInfo.model_validate(values["backbone"])
        return cls(backbone, _built(sampling, values), _built(output, values), values["algorithm"])


def _name(types: dict[str, Any], value: object) -> str:
    return next(name for name, known in types.items() if type(value) is known)


def _built(part: type, values: dict[str, Any]) -> Any:
    return TypeAdapter(part).validate_python({f.name: values[f.name] for f in fields(part) if f.name in values})
