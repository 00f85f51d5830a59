"""What timm and open_clip share: both build a model from a name, and then take its weights."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from framewake.backbones.base import Backbone, TextTower
from framewake.backbones.geometry import Shape
from framewake.backbones.spec import Spec
from framewake.backbones.weights import seeded
from framewake.errors import FramewakeError


@dataclass(frozen=True)
class ModelCard:
    """A model that its library knows and whose files are at hand, before it is built."""

    architecture: str
    files: list[Path]
    size: int  # that it was trained at
    resize: float  # the short side before the crop to that size
    interpolation: str
    mean: Sequence[float]
    std: Sequence[float]
    build: Callable[[Shape], Backbone]
    build_text: Callable[[], TextTower] | None = None
    try_tokenizer: Callable[[], object] = lambda: None
    caution: str | None = None  # said once, when the backbone is described


def find_card(spec: Spec) -> ModelCard:
    return import_module(f"framewake.backbones.{spec.library}_models").find_card(spec)


def unknown_model(spec: Spec, name: str, known: Iterable[str], listing: str) -> FramewakeError:
    nearest = get_close_matches(name, list(known), n=1)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else f"{listing} gives the names."
    return FramewakeError(f"{spec.library} has no model '{name}', and there is no such local path. {hint}")


class _SkipInitialisation(TorchFunctionMode):
    """Drops in-place operations on parameters. Drawing weights that a file then replaces takes seconds."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        target, name = args[0] if args else kwargs.get("tensor"), getattr(func, "__name__", "")
        if isinstance(target, nn.Parameter) and name.endswith("_") and not name.endswith("__"):
            return target
        return func(*args, **kwargs)


def building(spec: Spec) -> AbstractContextManager[Any]:
    """Build a model in this block. Unless the spec is random, `assign_weights` must follow."""
    return seeded() if spec.random else _SkipInitialisation()


def assign_weights(spec: Spec, model: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Give the model exactly these weights, without copying them."""
    wanted = model.state_dict()
    problems = [f"'{name}' is missing" for name in wanted if name not in tensors and "num_batches_tracked" not in name]
    for name, tensor in tensors.items():
        if name not in wanted:
            problems.append(f"the model has no '{name}'")
        elif tensor.shape != wanted[name].shape:
            problems.append(f"'{name}' has shape {tuple(tensor.shape)}, not {tuple(wanted[name].shape)}")
    if problems:
        raise misfit(spec, f"{problems[0]}, among {len(problems)} differences")
    model.load_state_dict(wanted | {name: value.to(wanted[name].dtype) for name, value in tensors.items()}, assign=True)


def misfit(spec: Spec, detail: str) -> FramewakeError:
    return FramewakeError(
        f"The weights of {spec.label} do not fit its architecture: {detail}. Name the one that they were trained in."
    )
