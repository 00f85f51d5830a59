"""What decides the value of a stored feature: a backbone, the pictures that it sees, and what is kept of its pass."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

from framewake.datasets import SPLITS, Split
from framewake.files import hash_value
from framewake.params import AugmentSettings, Crop

KEY_LENGTH = 12
OUTDATED_FEATURES = "outdated features, which an earlier framewake may have computed wrongly"
_NOT_IN_KEY = {"name", "revision"}  # they say where the weights are, and the hash says what they are


class BackboneInfo(BaseModel):
    """What is known of a backbone without loading it. A new field must default to None, which stays out of keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str  # the spec, with a local path cut to its last part; a label for people, and no part of a key
    weights: str  # the content hash of the weights, or "random"
    architecture: str  # the library's model name, or a hash of the model's configuration
    activation: str
    size: int  # the side of the input
    resize: int  # the short side before the centre crop to `size`
    interpolation: Literal["bicubic", "bilinear"]
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    channels: int  # of the read-out
    token_shapes: tuple[tuple[int, int], ...]  # (tokens, width) entering each block, then leaving the last
    has_text: bool
    width: int | None = None  # of an input that is not square; `size` is then its height
    int8: Literal[True] | None = None  # whether stage 1 may use int8 matrix multiplication
    revision: str | None = None  # the hub's commit that holds the weights; no part of a key

    @classmethod
    def unknown(cls, name: str, channels: int) -> "BackboneInfo":
        """For features that come from elsewhere, of whose model nothing is known but their length."""
        names = dict.fromkeys(("name", "weights", "architecture", "activation"), name)
        pixels = {"size": 0, "resize": 0, "interpolation": "bilinear", "mean": (0, 0, 0), "std": (1, 1, 1)}
        return cls.model_validate(names | pixels | {"channels": channels, "token_shapes": (), "has_text": False})

    @property
    def shape(self) -> tuple[int, int]:
        """The input's height and width."""
        return self.size, self.width or self.size

    @property
    def speed_grid(self) -> tuple[int, int]:
        """The rows and columns of the patches whose speeds are measured."""
        return max(round(self.shape[0] / 14), 1), max(round(self.shape[1] / 14), 1)

    @property
    def is_vit(self) -> bool:
        """Whether it is a transformer whose tokens keep their number from the patches to the read-out."""
        return len(set(self.token_shapes)) == 1 and "swin" not in self.architecture

    @property
    def depth(self) -> int:
        """The number of blocks that tokens can be cached in front of."""
        return max(len(self.token_shapes) - 1, 0)


@dataclass(frozen=True)
class Pictures:
    """What every sampling of media has. A sampling says which pictures of a file the backbone sees."""

    crop: Crop = field(default="centre", kw_only=True)
    # Black and white. A range that the scan found also names the type of number that it is for.
    value_range: tuple[float, float] | tuple[float, float, Literal["integers", "floats"]] | None = field(
        default=None, kw_only=True
    )


@dataclass(frozen=True)
class Stills(Pictures):
    """The image as it is."""


@dataclass(frozen=True)
class Augmented(Pictures):
    """A trajectory of augmented pictures for each schedule. The number of schedules is no part of it."""

    augment: AugmentSettings

    def __post_init__(self) -> None:
        ranges = self.augment.model_dump(exclude={"schedules"})
        object.__setattr__(self, "augment", AugmentSettings.model_validate(ranges))


@dataclass(frozen=True)
class Strided(Pictures):
    """Every `stride`-th frame of a video, with a row for each."""

    stride: int


@dataclass(frozen=True)
class Spaced(Pictures):
    """Up to `frames` evenly spaced frames of a video, with a row for each."""

    frames: int


@dataclass(frozen=True)
class Clips(Pictures):
    """`frames` evenly spaced frames in one row. Views after the first are seeded crops, which `flip` may mirror."""

    frames: int
    flip: bool = False


@dataclass(frozen=True)
class Texts:
    """Class descriptions, for the text tower."""

    crop = value_range = None  # no fields, and so in no key


Sampling = Stills | Augmented | Strided | Spaced | Clips | Texts


@dataclass(frozen=True)
class Pooled:
    """`features` (C,): the backbone's own read-out."""


@dataclass(frozen=True)
class Tokens:
    """`tokens` (N, W) after `cut` blocks. At the backbone's depth they leave the last block."""

    cut: int
    storage: Literal["int8", "fp16"] = "int8"


@dataclass(frozen=True)
class BlockSummaries:
    """`blocks` (count, 2, W): of each of the last blocks' layer-normed tokens, the first and the mean of the rest."""

    count: int


@dataclass(frozen=True)
class Speeds:
    """`speeds` (rows, columns) of a video's patches since the stored frame before, in patches. It needs no backbone."""


Output = Pooled | Tokens | BlockSummaries | Speeds  # what is kept of the backbone's pass over one picture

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
        if self.sampling.crop != "centre":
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


@dataclass(frozen=True)
class FeatureRequest:
    """An array of a store, for the items of some splits."""

    recipe: Recipe
    array: str
    views: int = 0  # of each training item: its schedules, or its clip views with the centred one
    splits: tuple[Split, ...] = SPLITS

    @property
    def is_input(self) -> bool:
        """Whether a model is given it to predict from. Texts and training-only arrays serve `fit` alone."""
        return "test" in self.splits and not self.recipe.is_text

    def to_json(self) -> dict[str, Any]:
        return {"recipe": self.recipe.to_json(), "array": self.array, "views": self.views, "splits": list(self.splits)}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "FeatureRequest":
        return cls(Recipe.from_json(values["recipe"]), values["array"], values["views"], tuple(values["splits"]))


def _name(types: dict[str, Any], value: object) -> str:
    return next(name for name, known in types.items() if type(value) is known)


def _built(part: type, values: dict[str, Any]) -> Any:
    return TypeAdapter(part).validate_python({f.name: values[f.name] for f in fields(part) if f.name in values})
