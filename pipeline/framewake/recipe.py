"""Everything that decides the value of a stored feature, and nothing else."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from framewake.errors import FramewakeError
from framewake.files import hash_value
from framewake.params import AugmentSettings, DatasetParams

Kind = Literal["trajectories", "frames", "tokens", "text"]
# Raise it when the same recipe would give other features, so that no old row is served beside new ones.
ALGORITHM_VERSION = 1
KEY_LENGTH = 12


class BackboneInfo(BaseModel):
    """What is known of a backbone without loading it."""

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

    @property
    def shape(self) -> tuple[int, int]:
        """The input's height and width."""
        return self.size, self.width or self.size

    @property
    def depth(self) -> int:
        """The number of blocks that tokens can be cached in front of."""
        return max(len(self.token_shapes) - 1, 0)


class Recipe(BaseModel):
    """Hashes to the key in a store's path. Fields that a kind of store does not use are None."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Kind
    backbone: BackboneInfo
    algorithm: int = ALGORITHM_VERSION
    augment: dict[str, Any] | None = None  # trajectories: AugmentSettings without the number of schedules
    stride: int | None = None  # frames: every n-th frame, unless `frames` is set
    frames: int | None = None  # frames and tokens: this many evenly spaced frames
    whole_frame: bool | None = None  # frames: squeezed to a square, in place of the centre crop
    cut: int | None = None  # tokens: the index of the block that they enter
    flip: bool | None = None  # tokens: whether extra views may be mirrored
    storage: Literal["int8", "fp16"] | None = None  # tokens

    def identity(self) -> dict[str, Any]:
        """The fields that the key is a hash of."""
        identity = self.model_dump(mode="json", exclude_none=True, exclude={"backbone": {"name"}})
        if self.kind == "text":
            identity["backbone"] = {key: identity["backbone"][key] for key in ("weights", "architecture", "activation")}
        return identity

    @property
    def key(self) -> str:
        return hash_value(self.identity())[:KEY_LENGTH]

    @property
    def store_name(self) -> str:
        return f"{self.kind}-{self.key}.zarr"

    @property
    def augment_settings(self) -> AugmentSettings:
        return AugmentSettings.model_validate(self.augment)


def media_recipe(dataset: DatasetParams, backbone: BackboneInfo) -> Recipe:
    """The recipe of the store that holds a dataset's images or videos."""
    if dataset.resize:
        if dataset.resize < backbone.size:
            raise FramewakeError(
                f"`resize` is {dataset.resize}, less than the input size of {backbone.size}. Raise it."
            )
        backbone = backbone.model_copy(update={"resize": dataset.resize})
    if dataset.task == "images":
        augment = dataset.augment.model_dump(mode="json", exclude={"schedules"})
        return Recipe(kind="trajectories", backbone=backbone, augment=augment)
    if dataset.task == "anomaly":
        video = dataset.video
        return Recipe(
            kind="frames",
            backbone=backbone,
            frames=video.frames,
            stride=None if video.frames else video.stride,
            whole_frame=video.whole_frame or None,
        )
    clips = dataset.clips
    cut = max(backbone.depth - clips.cached_blocks, 0)
    return Recipe(
        kind="tokens", backbone=backbone, frames=clips.frames, cut=cut, flip=clips.flip, storage=clips.storage
    )
