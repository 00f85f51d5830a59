"""Which row is `best`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from framewake.methods.registry import find_method
from framewake.store.runs import Run

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Standing:
    """What a row is chosen by."""

    priority: int  # its method's
    validation: float | None  # in percent
    margin: float  # the points by which it may trail another row through the luck of the validation files
    left_out: bool = False

    @classmethod
    def of(cls, run: Run) -> "Standing":
        record = run.record
        priority = record.get("priority", find_method(record["task"], record["model"]).priority)
        return cls(priority, record["validation"], record.get("allowance", 0), bool(record["left_out"]))


def best_of(choices: Iterable[Choice], standing: Callable[[Choice], Standing]) -> Choice:
    """The row of the highest priority, among those that no other clearly beats. The first wins a tie.

    The highest of several scores on a few validation files is mostly luck. A method's priority records how it has
    done on other datasets. The margin shrinks as the validation data grows, and the priority then matters less.
    """
    rows = [(choice, standing(choice)) for choice in choices]
    rows = [row for row in rows if not row[1].left_out] or rows
    rows = [row for row in rows if row[1].priority >= 0] or rows
    top = max(own.validation or 0 for _, own in rows)
    close = [(choice, own) for choice, own in rows if (own.validation or 0) + own.margin >= top - 1e-9]
    return max(close, key=lambda row: (row[1].priority, round(row[1].validation or 0, 9)))[0]
