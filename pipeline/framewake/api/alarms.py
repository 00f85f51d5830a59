"""What an anomaly model would miss and falsely report on its test files, for each value of its threshold's setting."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from framewake.api.dataset import encoded_pairs
from framewake.api.trained import chosen_run
from framewake.datasets import NORMAL
from framewake.errors import FramewakeError
from framewake.params import read_yaml
from framewake.plan.workspace import PARAMS, Workspace
from framewake.runtime.thresholds import threshold_at
from framewake.store.runs import Run
from framewake.tasks.results import saved_arrays

_RATES = [float(f"{rate:.2g}") for rate in np.geomspace(1e-4, 0.8, 60)]
_PROBABILITIES = (np.arange(1, 100) / 100).tolist()


@dataclass(frozen=True)
class Alarms:
    """Arrays over frames hold all test files end to end. A still is one frame."""

    run: Run
    setting: str  # its key in params.yaml
    values: np.ndarray  # (V,) of that setting, from the fewest alarms to the most
    saved: int  # the place of today's value
    thresholds: np.ndarray | None  # (V,) on `scores`; None where several scorers each have their own
    ids: np.ndarray
    abnormal: np.ndarray  # by file
    parts: list[slice]  # each file's frames
    scores: np.ndarray
    levels: np.ndarray  # the place of the first value at which a frame raises an alarm, or V
    truth: np.ndarray | None  # by frame, where the data gives it

    @cached_property
    def heat(self) -> list[np.ndarray] | None:
        """Each file's heat map, and the frame that it is of."""
        return saved_arrays(self.run, "worst_heat", "worst_frame")

    def errors(self) -> list[tuple[np.ndarray, int]]:
        """The misses `(V,)` among so many abnormal frames or files, and the false alarms among so many normal ones."""
        by_file = np.array([self.levels[part].min() for part in self.parts])
        levels, truth = (by_file, self.abnormal) if self.truth is None else (self.levels, self.truth.astype(bool))
        found, false = (np.bincount(levels[some], minlength=len(self.values) + 1).cumsum() for some in (truth, ~truth))
        return [(found[-1] - found[:-1], int(found[-1])), (false[:-1], int(false[-1]))]

    def save(self, workspace: Workspace, name: str, value: float) -> None:
        section, key = self.setting.split(".")
        own = read_yaml(workspace.root / PARAMS, typ="rt")["datasets"][name].get(section) or {}
        own[key] = value
        workspace.save_dataset(name, {section: own})


def alarms_of(workspace: Workspace, name: str) -> Alarms:
    """Of the run that `predict` uses. A combined one raises an alarm where any of its members does."""
    run, pairs = chosen_run(workspace, name).run, encoded_pairs(workspace, name)
    if not (arrays := saved_arrays(run, "id", "label", "offsets", "score")):
        raise FramewakeError(f"'{name}' has no test files to count alarms on. Add some, with and without anomalies.")
    variants = ((pair, each.variant) for pair in pairs for each in pair.runs() if each.folder == run.folder)
    members = [Run(pair.run(member).folder) for pair, variant in variants for member in variant.members] or [run]
    normal_scores = [member.weights().get("held_out", np.empty(0)) for member in members]
    by_rate = any(map(len, normal_scores))
    key = "false_alarm_rate" if by_rate else "threshold"
    if not by_rate and key not in members[0].record["settings"]:
        raise FramewakeError("One normal picture gives no threshold to move. Add more, and train again.")
    [(section, saved)] = [(name, getattr(part, key)) for name, part in pairs[0].resolved.dataset if hasattr(part, key)]
    values = sorted({*(_RATES if by_rate else _PROBABILITIES), saved}, reverse=not by_rate)
    levels = []
    for member, normal in zip(members, normal_scores, strict=True):
        fixed = member.record["chosen"]["threshold"]
        thresholds = np.array([threshold_at(normal, v) if len(normal) else fixed if by_rate else v for v in values])
        levels.append(np.searchsorted(-thresholds, -np.asarray(member.prediction("score"), np.float64)))
    ids, labels, offsets, scores = arrays
    return Alarms(
        run,
        f"{section}.{key}",
        np.array(values),
        values.index(saved),
        thresholds if len(members) == 1 else None,
        ids,
        labels != NORMAL,
        [slice(*ends) for ends in pairwise(offsets.tolist())],
        scores,
        np.min(levels, axis=0),
        run.prediction("truth"),
    )
