"""Settings of stage 1."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from framewake.params.base import Section


class ExtractSettings(Section):
    """How the machine encodes. No key here is part of a recipe, so changing one encodes nothing again."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where both stages compute. `auto` takes an NVIDIA or Apple GPU where there is one."""
    precision: Literal["auto", "fp32", "bf16", "bf16_all", "fp16", "int16"] = "auto"
    """The backbone's arithmetic. `auto` takes bf16 on a GPU or a CPU with AMX, and int16 on most other x86 CPUs.
    `bf16` keeps a ViT's first blocks in fp32, and `bf16_all` does not: it is twice as fast on a CPU with AMX, and
    slightly less exact."""
    batch_frames: PositiveInt | None = None
    """Frames in one pass of the backbone. By default it suits the device and the model."""
    jobs: PositiveInt = 1
    """Independent jobs that share each dataset's encoding under Snakemake."""
    max_skipped: float = Field(default=0.1, ge=0, le=1)
    """The share of a dataset that may be unreadable before the run stops."""
    decode_timeout: PositiveFloat = 120
    """Seconds that a decoder may go without output before its file is skipped."""


class VideoSettings(Section):
    """Which frames of an anomaly video are encoded."""

    stride: PositiveInt = 4
    """Encode every n-th frame."""
    frames: PositiveInt | None = None
    """Encode this many evenly spaced frames of each video instead."""
    whole_frame: bool = False
    """The same as the dataset's `crop: whole`."""


class ClipSettings(Section):
    """What is cached of a clip."""

    frames: PositiveInt = Field(default=8, le=256)
    """Evenly spaced frames of each clip."""
    cached_blocks: PositiveInt = 4
    """Tokens are cached where they enter the last n blocks, so up to n blocks can take an adapter."""
    views: PositiveInt = 2
    """Views of each clip that an adapter trains on: the plain one, then seeded crops."""
    flip: bool = False
    """Let the extra views mirror a clip. Leave it off where classes name directions."""
    storage: Literal["int8", "fp16"] = "int8"
    """The type of the stored tokens."""
