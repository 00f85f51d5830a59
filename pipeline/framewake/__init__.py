"""Encode once, experiment in seconds."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from framewake.errors import FramewakeError

if TYPE_CHECKING:
    from framewake.api.dataset import open_dataset
    from framewake.api.encode import encode
    from framewake.api.fit import fit
    from framewake.api.models import load_predictor
    from framewake.media import read_clip, read_image
    from framewake.migrate.stores import open_store

if sys.platform == "win32":  # the decoders and the rules need POSIX. Only an exit ends an import in one sentence
    sys.exit("On Windows, framewake needs WSL: run `wsl --install`, and install framewake there.")
# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # an operator that Apple's GPU lacks then runs on the CPU

__version__ = "0.3.0"
__all__ = ["FramewakeError", "encode", "fit", "load_predictor", "open_dataset", "open_store", "read_clip", "read_image"]

# Imported on first use, so that the command line and the Snakefile start at once.
_HOMES = {
    "encode": "api.encode",
    "fit": "api.fit",
    "load_predictor": "api.models",
    "open_dataset": "api.dataset",
    "open_store": "migrate.stores",
    "read_clip": "media",
    "read_image": "media",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'framewake' has no attribute {name!r}")
    return getattr(import_module(f"framewake.{_HOMES[name]}"), name)
