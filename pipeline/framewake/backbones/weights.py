"""Reading weights files. Nothing in a file is ever executed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from zipfile import is_zipfile

import torch
from safetensors.torch import load_file
from torch import Tensor

from framewake.device import is_out_of_memory
from framewake.errors import FramewakeError

# Training scripts save the weights under one of these keys, beside the optimiser's state.
_CHECKPOINT_KEYS = ("state_dict_ema", "model_ema", "state_dict", "model")


def read_weights(files: Sequence[Path]) -> dict[str, Tensor]:
    """The files' tensors. They are mapped into memory, so one that is never used is never read."""
    return {name.removeprefix("module."): tensor for file in files for name, tensor in _read(file).items()}


def _read(file: Path) -> dict[str, Tensor]:
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        saved = torch.load(file, map_location="cpu", weights_only=True, mmap=is_zipfile(file))
        saved = next((saved[key] for key in _CHECKPOINT_KEYS if isinstance(saved.get(key), dict)), saved)
        return {name: tensor for name, tensor in saved.items() if isinstance(tensor, Tensor)}
    except Exception as error:  # a damaged pickle can raise nearly anything
        if is_out_of_memory(error):
            raise
        raise FramewakeError(
            f"Cannot read weights from {file}: it is damaged, or holds code or objects besides tensors, which are "
            "never loaded. Download it again, or save its state dict alone as a .safetensors file."
        ) from error


@contextmanager
def seeded() -> Iterator[None]:
    """A model that is built in this block has the same random weights every time. The caller's generator is kept."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield
