"""Paired intervals on the differences between scores."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from framewake.intervals import percentile_interval
from framewake.report.table_runs import Measure, TableRun, grouped, measures_of

HIGHER, LOWER, WITHIN_NOISE, NO_INTERVAL = "higher", "lower", "within noise", "no interval"
REVERSED = "_reversed_"  # as in the metric 1shot_reversed_queries
ROUNDING = 1e-9  # equal scores that were summed in another order must not count as a difference


@dataclass(frozen=True)
class Difference:
    """`measure` minus `against`, in the metric's units."""

    measure: Measure
    against: Measure
    value: float
    interval: tuple[float, float] | None

    @property
    def verdict(self) -> str:
        if self.interval is None:
            return NO_INTERVAL
        low, high = self.interval
        return HIGHER if low > ROUNDING else LOWER if high < -ROUNDING else WITHIN_NOISE


def difference(measure: Measure | None, against: Measure | None) -> Difference | None:
    """None where either score is absent. Replicates pair up only if both resampled the same number of test units."""
    if measure is None or against is None or measure.value is None or against.value is None:
        return None
    interval = None
    if measure.n_test == against.n_test and measure.replicates is not None and against.replicates is not None:
        interval = percentile_interval(measure.replicates - against.replicates)
    return Difference(measure, against, measure.value - against.value, interval)


def method_differences(entries: Iterable[TableRun]) -> list[Difference]:
    """Each later entry minus each earlier one, for every score of a whole test set."""
    whole = [measure for measure in measures_of(entries) if not measure.part]
    groups = grouped(whole, lambda measure: (measure.entry.dataset, measure.entry.backbone, measure.metric))
    pairs = (pair for measures in groups.values() for pair in combinations(measures, 2))
    return [found for earlier, later in pairs if (found := difference(later, earlier))]


def backbone_differences(entries: Iterable[TableRun]) -> list[Difference]:
    """Each later backbone of a dataset minus each earlier one, method by method."""
    headline = [measure for measure in measures_of(entries) if measure.headline]
    groups = grouped(headline, lambda measure: (measure.entry.dataset, measure.entry.method, measure.metric))
    pairs = (pair for measures in groups.values() for pair in combinations(measures, 2))
    return [found for earlier, later in pairs if (found := difference(later, earlier))]


def reversal_change(measure: Measure) -> Difference | None:
    """A score on reversed clips minus the same run's score on the same episodes, played forwards."""
    forwards, is_reversed, _ = measure.metric.partition(REVERSED)
    return difference(measure, measure.entry.measure(forwards)) if is_reversed else None
