"""Opening a model by its name. An ONNX file needs little of framewake, so the rest is imported only for a run."""

from pathlib import Path

from framewake.errors import FramewakeError
from framewake.runtime.predictor import BasePredictor, is_onnx


def load_predictor(folder: Path | str) -> BasePredictor:
    """Load a folder or an ONNX file that `framewake export DATASET PATH --run` wrote."""
    if is_onnx(folder):
        from framewake.runtime.onnx_predictor import OnnxPredictor

        return OnnxPredictor(Path(folder))
    from framewake.api.predictor import Predictor
    from framewake.api.trained import exported_run

    return Predictor(exported_run(Path(folder)))


def open_model(name: str, method: str | None = None, *, reads_stores: bool = True) -> BasePredictor:
    """A dataset's run, or an export."""
    if is_onnx(name):
        if method:
            raise FramewakeError("An ONNX file holds one run. Leave out --method.")
        return load_predictor(name)
    from framewake.api.predictor import Predictor
    from framewake.api.trained import find_run

    return Predictor(find_run(name, method), reads_stores=reads_stores)
