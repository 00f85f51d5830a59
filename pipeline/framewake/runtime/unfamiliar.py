"""The column `unfamiliar`, from how strange each file is beside the labelled ones."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from framewake.errors import FramewakeError
from framewake.runtime.answers import Options, Row
from framewake.runtime.thresholds import threshold_at

KEPT_SHARE = 0.95  # of new files of the known classes
LEVELS = {"distant": 0.75, "unfamiliar": KEPT_SHARE}  # two metrics, each with the share of known files under its limit
_LEAST_EXCESS, _CHANCE = 0.2, 0.001  # a share is clearly larger where it is so much more, and luck is as unlikely
_AGAIN = "Train it again with `framewake run`, and repeat any export."


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How strange the files of the known classes are."""

    threshold: np.ndarray  # (), which keeps KEPT_SHARE
    held_out: np.ndarray = field(default_factory=lambda: np.empty(0))  # the strangeness of known files

    def of_file(self, values: np.ndarray) -> float:
        """One file's strangeness. An ONNX file has worked it out already."""
        return float(values.item())

    def limit(self, keep: float) -> float:
        """The strangeness that this share of new known files stays under."""
        return float(self.threshold) if keep == KEPT_SHARE else threshold_at(self.held_out, 1 - keep)

    def by_metric(self) -> dict[str, float]:
        return {metric: self.limit(keep) for metric, keep in LEVELS.items() if len(self.held_out) or keep == KEPT_SHARE}


class Screening:
    """The limits at work on some new files. A run that was saved with none leaves `unfamiliar` empty."""

    def __init__(self, gate: Limits | None, options: Options) -> None:
        keep = KEPT_SHARE if options.keep is None else options.keep
        if not 0 < keep < 1:
            raise FramewakeError(f"--keep is a share between 0 and 1, and not {keep:g}. For 90%, give 0.9.")
        if (options.unknown and not gate) or (keep != KEPT_SHARE and not (gate and len(gate.held_out))):
            option = "--unknown" if keep == KEPT_SHARE else "--keep"
            raise FramewakeError(f"This run lacks the distances that {option} needs. {_AGAIN}")
        self._gate, self._declines = gate, options.unknown
        self._limit, self._limits = (gate.limit(keep), gate.by_metric()) if gate else (np.inf, {})
        self._files, self._far = 0, Counter[str]()

    def declines(self, values: np.ndarray) -> bool:
        """Whether `--unknown` takes the label from a file."""
        return self._declines and self._gate is not None and self._gate.of_file(values) > self._limit

    def rows(self, rows: list[Row], values: np.ndarray) -> list[Row]:
        """One file's rows with the column `unfamiliar`."""
        if not self._gate:
            return [row | {"unfamiliar": None} for row in rows]
        strangeness = self._gate.of_file(values)
        self._files += 1
        self._far.update(metric for metric, limit in self._limits.items() if strangeness > limit)
        if (is_unfamiliar := strangeness > self._limit) and self._declines:
            rows = [rows[0] | {"label": ""}]
        return [row | {"unfamiliar": int(is_unfamiliar)} for row in rows]

    def remark(self, tested: Mapping[str, float]) -> str:
        """A warning about the files so far. `tested` has the run's scores by metric."""
        if not self._gate:
            return f"This run cannot tell unfamiliar files, so that column is empty. {_AGAIN}"
        for metric in reversed(self._limits):
            usual, far = tested.get(metric, 100 - 100 * LEVELS[metric]) / 100, self._far[metric]
            if clearly_more(far, self._files, max(usual, 1 - LEVELS[metric])):
                return (
                    f"These files lie further from the training data than the test files did: {far / self._files:.0%} "
                    f"of them are {metric}, against {usual:.0%}. The table's score will not hold for them. Label some "
                    "and use `framewake evaluate`, or add them to the dataset."
                )
        return ""


def clearly_more(count: int, total: int, share: float) -> bool:
    """Whether so many files are clearly more than this share of all."""
    if count <= (share + _LEAST_EXCESS) * total or share**count >= _CHANCE:  # the chance is no less than that
        return False
    from scipy.special import bdtrc  # it loads more slowly than one picture is answered

    return bool(bdtrc(count - 1, total, share) < _CHANCE)
