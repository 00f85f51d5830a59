"""A Hugging Face model's shape and preprocessing, read from its JSON files without torch or transformers."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from framewake.backbones.geometry import input_fields, input_shape, patch_grid, warn_if_shrunk_siglip
from framewake.backbones.sources import Source
from framewake.backbones.spec import Spec
from framewake.console import warn
from framewake.errors import FramewakeError
from framewake.files import hash_value

# transformers' names for activations, and ours.
ACTIVATIONS = {"gelu": "gelu", "gelu_pytorch_tanh": "gelu_tanh", "gelu_new": "gelu_tanh", "quick_gelu": "quick_gelu"}

# A config.json may leave out whatever equals transformers' default. The tests compare these with the library's.
_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "image_size": 224}
_DINOV2 = {"hidden_act": "gelu", "layer_norm_eps": 1e-6}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "dinov2": {**_DINOV2, "patch_size": 14},
    "dinov2_with_registers": {**_DINOV2, "patch_size": 16, "num_register_tokens": 4},
    "vit": {"hidden_act": "gelu", "layer_norm_eps": 1e-12, "patch_size": 16},
    "siglip": {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6, "patch_size": 16},
    "clip": {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5, "patch_size": 32, "projection_dim": 512},
}
_HALF = (0.5, 0.5, 0.5)
_CLIP_PROCESSOR = {
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
    "resample": 3,
    "do_center_crop": True,
    "crop_size": 224,
}
_PROCESSOR_DEFAULTS: dict[str, dict[str, Any]] = {
    "vit": {"image_mean": _HALF, "image_std": _HALF, "resample": 2},
    "siglip": {"image_mean": _HALF, "image_std": _HALF, "resample": 3},
}
_PILLOW_FILTERS = {0: "nearest", 2: "bilinear"}


@dataclass(frozen=True)
class VisionConfig:
    """The entries of config.json that decide the features, under transformers' names."""

    family: str
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    image_size: int
    patch_size: int
    hidden_act: str
    layer_norm_eps: float
    num_register_tokens: int = 0
    use_swiglu_ffn: bool = False
    projection_dim: int | None = None

    @property
    def activation(self) -> str:
        return "swiglu" if self.use_swiglu_ffn else ACTIVATIONS[self.hidden_act]


def vision_config(spec: Spec, config: dict[str, Any]) -> VisionConfig:
    family = str(config.get("model_type")).removesuffix("_vision_model")
    if family not in _DEFAULTS:
        raise FramewakeError(
            f"The backbone {spec.label} has model type '{family}', and hf: takes {', '.join(_DEFAULTS)}. "
            "For ResNets and other architectures use timm:, as in timm:resnet50.a1_in1k."
        )
    # Older CLIP files hold vision_config_dict, which overrides vision_config.
    vision = (config.get("vision_config") or config) | (config.get("vision_config_dict") or {})
    values = {**_BASE, **_DEFAULTS[family], **vision, "family": family}
    values["projection_dim"] = config.get("projection_dim", 512) if family == "clip" else None
    chosen = VisionConfig(**{field.name: values[field.name] for field in fields(VisionConfig) if field.name in values})
    square = isinstance(chosen.image_size, int) and isinstance(chosen.patch_size, int)
    if chosen.hidden_act not in ACTIVATIONS or not square or values.get("num_channels", 3) != 3:
        raise FramewakeError(
            f"The backbone {spec.label} is not supported: hf: takes models with square RGB input "
            f"and one of the activations {', '.join(ACTIVATIONS)}. Choose another backbone."
        )
    return chosen


def tokenizer_folder(source: Source) -> str | None:
    """The folder that holds the model's tokenizer, if it has one."""
    if not source.find("tokenizer_config.json"):
        return None
    sentencepiece = source.settings("tokenizer_config.json").get("tokenizer_class") == "SiglipTokenizer"
    return str(source.require("spiece.model" if sentencepiece else "tokenizer.json").parent)


def describe_hf(spec: Spec, source: Source, size: int | None, width: int | None) -> dict[str, Any]:
    """The fields of BackboneInfo, apart from the name and the weights."""
    raw = source.settings("config.json")
    config = vision_config(spec, raw)
    saved = source.settings("preprocessor_config.json", "processor_config.json")
    processor = {"size": 224, **_PROCESSOR_DEFAULTS.get(config.family, _CLIP_PROCESSOR)}
    processor |= {key: value for key, value in saved.get("image_processor", saved).items() if value is not None}
    # A processor with no crop squashes the picture to a square. We keep its proportions and crop the long side.
    native_resize = _side(processor["size"])
    native = _side(processor["crop_size"]) if processor.get("do_center_crop") else native_resize
    shape = input_shape(size, width, native)
    rows, columns = patch_grid(spec, shape, config.patch_size, native)
    if config.family == "siglip":
        warn_if_shrunk_siglip(spec, shape, native)
    tokens = rows * columns + config.num_register_tokens + (config.family != "siglip")
    has_text = raw["model_type"] in ("siglip", "clip")
    if has_text and not tokenizer_folder(source):
        warn(f"{spec.label} has no tokenizer_config.json, so its text tower is not used.")
        has_text = False
    normalised = processor.get("do_normalize", True)
    return {
        "architecture": f"{config.family}-{hash_value(asdict(config))[:12]}",
        "activation": config.activation,
        **input_fields(shape, native, native_resize, _PILLOW_FILTERS.get(processor["resample"], "bicubic")),
        "mean": processor["image_mean"] if normalised else (0, 0, 0),
        "std": processor["image_std"] if normalised else (1, 1, 1),
        "channels": config.projection_dim or config.hidden_size,
        "token_shapes": [(tokens, config.hidden_size)] * (config.num_hidden_layers + 1),
        "has_text": has_text,
    }


def _side(size: Any) -> int:
    return int(size if isinstance(size, int) else size.get("shortest_edge") or size["height"])
