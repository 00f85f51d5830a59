"""The facts about a backbone that planning and recipes need."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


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
