"""The state of a training, in one safetensors file that outlives an interruption."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from framewake.console import warn
from framewake.files import replacing
from framewake.methods.tsam.network import Network


@dataclass
class History:
    """What a training has done so far."""

    losses: list[float] = field(default_factory=list)  # one for each step
    validations: list[tuple[int, float]] = field(default_factory=list)  # (step, accuracy), from step 0
    best_step: int = 0  # the best checkpoint after step 0; 0 while there is none
    best_weights: dict[str, np.ndarray] = field(default_factory=dict)
    best_frames: torch.Tensor = field(default_factory=lambda: torch.empty(0))  # the validation clips as it saw them
    average: dict[str, torch.Tensor] = field(default_factory=dict)  # of the weights, where they are averaged

    @property
    def curves(self) -> dict[str, list[tuple[float, float]]]:
        curves = {"loss": list(enumerate(self.losses, 1)), "validation": self.validations}
        return {name: [(step, value) for step, value in points] for name, points in curves.items() if points}


def save_checkpoint(path: Path, model: Network, optimizer: torch.optim.Optimizer, history: History) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    tensors |= {f"best/{name}": torch.from_numpy(value) for name, value in history.best_weights.items()}
    tensors |= {f"average/{name}": value for name, value in history.average.items()}
    tensors["frames/best"] = history.best_frames
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.{index}/{name}": value for name, value in state.items()}
    record = json.dumps([history.losses, history.validations, history.best_step])
    with replacing(path) as partial:
        partial.write_bytes(
            save({name: value.cpu().contiguous() for name, value in tensors.items()}, {"history": record})
        )


def load_checkpoint(path: Path, model: Network, optimizer: torch.optim.Optimizer) -> History:
    """Put a saved state into `model` and `optimizer`. With none, the history is empty."""
    if not path.is_file():
        return History()
    groups: dict[str, dict[str, torch.Tensor]] = {"best": {}, "average": {}}
    try:
        with safe_open(path, "pt") as file:
            losses, validations, best_step = json.loads(file.metadata()["history"])
            for key in file.keys():  # noqa: SIM118 (the file is not iterable)
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except SafetensorError:
        warn(f"The checkpoint {path} is damaged, so its training starts again.")
        return History()
    model.load_state_dict(groups.pop("model"))
    best_weights = {name: value.numpy() for name, value in groups.pop("best").items()}
    best_frames = groups.pop("frames")["best"].to(model.device)
    average = {name: value.to(model.device) for name, value in groups.pop("average").items()}
    state = {int(group.removeprefix("optimizer.")): values for group, values in groups.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return History(losses, list(map(tuple, validations)), best_step, best_weights, best_frames, average)
