"""A trained run on disk: its record as JSON, weights as safetensors and predictions as HDF5."""

import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from framewake import __version__
from framewake.errors import DamagedFileError, FramewakeError
from framewake.files import hash_file, read_derived, read_json, replacing, write_json
from framewake.intervals import percentile_interval
from framewake.recipe import FeatureRequest
from framewake.store.ledger import file_fault
from framewake.store.schema import FORMAT_VERSION

RECORD, WEIGHTS, PREDICTIONS = "run.json", "weights.safetensors", "predictions.h5"
_REMEDY = "In a workspace, delete its folder and use `framewake run`. Elsewhere, copy the run again."


@dataclass(frozen=True)
class Score:
    """One figure of a run, in the units of the table: percent, unless the metric's name gives another."""

    metric: str
    value: float | None  # None leaves the cell empty, and `note` then gives the reason
    seeds: int
    n_test: int
    replicates: np.ndarray | None = None  # from framewake.intervals, in the units of `value`
    note: str = ""
    part: str = ""  # "" is the whole test set; otherwise such as "type:Assault" or "scenario:shop"
    headline: bool = True  # whether it belongs in the main table


@dataclass(frozen=True)
class Saved:
    """A fitted model as plain values. `weights` and `chosen` are all that loading it gets."""

    weights: dict[str, np.ndarray] = field(default_factory=dict)
    chosen: dict[str, Any] = field(default_factory=dict)  # JSON: what was selected, and what a prediction needs

    def under(self, part: str) -> dict[str, np.ndarray]:
        """The weights that are named `<part>/...`, by the rest of their names."""
        return {key.partition("/")[2]: value for key, value in self.weights.items() if key.startswith(f"{part}/")}


@dataclass(frozen=True)
class RunResult:
    """What training and testing one variant gave."""

    scores: list[Score]
    validation: float | None = None  # in percent; `best` is chosen by it
    chosen: dict[str, Any] = field(default_factory=dict)
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # name -> (step, value) points
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    predictions: dict[str, np.ndarray] = field(default_factory=dict)  # numbers or text
    outputs: str = ""  # a hash of the model's raw outputs on test data: the same computation has the same one
    left_out: str = ""  # why there is no model
    margin: float = 0.0  # the points by which `validation` may trail the top row's through luck
    notes: list[str] = field(default_factory=list)  # what fitting had to say
    folds: list[dict[str, Any]] = field(default_factory=list)  # each fold's `validation` and `allowance`


def save_run(folder: Path, result: RunResult, about: dict[str, Any]) -> None:
    """Write a run. `about` joins its record, which goes last: a folder with no record is not a run."""
    import h5py
    from safetensors.numpy import save

    with replacing(folder / WEIGHTS) as partial:
        weights = {name: np.array(value, order="C") for name, value in result.weights.items()}
        partial.write_bytes(save(weights, metadata={"format_version": str(FORMAT_VERSION)}))
    with replacing(folder / PREDICTIONS) as partial, h5py.File(partial, "w", locking=False) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        replicates = {f"replicates/{n}": s.replicates for n, s in enumerate(result.scores) if s.replicates is not None}
        for name, value in (result.predictions | replicates).items():
            is_text = value.dtype.kind in "UO"
            file[name] = value.astype(object).astype(h5py.string_dtype()) if is_text else value
    record = {
        "format_version": FORMAT_VERSION,
        "framewake": __version__,
        "scores": [score_record(score) for score in result.scores],
        "validation": result.validation,
        "allowance": result.margin,
        "notes": result.notes,
        "folds": result.folds,
        "chosen": result.chosen,
        "curves": result.curves,
        "outputs": result.outputs,
        "left_out": result.left_out,
        "files": {name: [(folder / name).stat().st_size, hash_file(folder / name)] for name in (WEIGHTS, PREDICTIONS)},
    }
    shutil.rmtree(folder / "checkpoint", ignore_errors=True)
    write_json(folder / RECORD, about | record)


def score_record(score: Score) -> dict[str, Any]:
    interval = None if score.replicates is None else percentile_interval(score.replicates)
    record = {key: value for key, value in vars(score).items() if key != "replicates"}
    value = None if score.value is None else float(score.value)
    return record | {"value": value, "ci95": interval and (interval[1] - interval[0]) / 2}


def is_run(folder: Path) -> bool:
    """Whether a folder holds a whole run. One with a file cut short does not, and so is trained again."""
    record = read_derived(folder / RECORD)
    if not (isinstance(record, dict) and record and all((folder / name).is_file() for name in (WEIGHTS, PREDICTIONS))):
        return False
    return not any(file_fault(folder / name, expected, None) for name, expected in record.get("files", {}).items())


@dataclass(frozen=True)
class Run:
    """A saved run. features/README.md lists the fields of its record."""

    folder: Path

    @cached_property
    def record(self) -> dict[str, Any]:
        record: dict[str, Any] | None = read_json(self.folder / RECORD, remedy=_REMEDY)
        if record is None:
            raise FramewakeError(f"{self.folder} holds no {RECORD}, so it is not a run. Use `framewake run` to train.")
        if record["format_version"] > FORMAT_VERSION:
            raise FramewakeError(f"{self.folder} was written by a newer framewake. Upgrade framewake to read it.")
        return record

    @cached_property
    def needs(self) -> dict[str, FeatureRequest]:
        """What its model reads, by name."""
        return {name: FeatureRequest.from_json(need) for name, need in self.record["needs"].items()}

    def saved(self) -> Saved:
        return Saved(self.weights(), self.record["chosen"])

    def weights(self) -> dict[str, np.ndarray]:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            return load_file(self._checked(WEIGHTS))
        except SafetensorError:
            raise DamagedFileError(self.folder / WEIGHTS, _REMEDY) from None

    def prediction(self, name: str) -> np.ndarray | None:
        """One array of the predictions file, or None where the run saved none of that name."""
        import h5py

        with h5py.File(self._predictions, "r", locking=False) as file:
            if name not in file:
                return None
            array = file[name]
            return np.asarray(array.asstr()[()], dtype=str) if h5py.check_string_dtype(array.dtype) else array[()]

    def replicates(self, score_index: int) -> np.ndarray | None:
        return self.prediction(f"replicates/{score_index}")

    @cached_property
    def _predictions(self) -> Path:
        return self._checked(PREDICTIONS)

    def _checked(self, name: str) -> Path:
        expected = self.record["files"].get(name)
        if expected and file_fault(self.folder / name, expected, hash_file):
            raise DamagedFileError(self.folder / name, _REMEDY)
        return self.folder / name
