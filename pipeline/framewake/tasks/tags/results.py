"""A tagger's saved predictions. `label`, `predicted` and `probability` are `(tags, n)`."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from framewake.datasets.tags import NO_TAG, tag_label
from framewake.store.runs import Score
from framewake.tasks.answers import Row
from framewake.tasks.results import Mistake, Results, saved_arrays, worst
from framewake.tasks.tags.scores import TAG, scores

Answers = Mapping[str, np.ndarray]
_ARRAYS = ("id", "classes", "label", "predicted", "probability")


class TagResults(Results):
    def rows(self) -> Iterator[Row]:
        """With a column for each tag's probability."""
        if answers := self._answers:
            columns = [f"probability:{tag}" for tag in answers["classes"]]
            for row, probabilities in zip(file_rows(answers), answers["probability"].T, strict=True):
                yield row | {name: f"{value:.9g}" for name, value in zip(columns, probabilities, strict=True)}

    def mistakes(self) -> list[Mistake]:
        """The files with the surest wrong answers."""
        if not (answers := self._answers):
            return []
        severity, files, mistakes = severities(answers), list(file_rows(answers)), []
        for n in worst(severity.max(axis=0)):
            tag = severity[:, n].argmax()
            answer = f"{'missed' if answers['label'][tag, n] else 'also tagged'} {answers['classes'][tag]}"
            mistakes.append(Mistake(files[n]["path"], files[n]["label"], answer, f"{severity[tag, n]:.0%} sure"))
        return mistakes

    def by_tag(self) -> list[Row]:
        chosen = self.run.record["chosen"]
        return tag_table(self.run.record["scores"], chosen["classes"], chosen["thresholds"]) if self._answers else []

    def chance(self, metric: str) -> float | None:
        """Random scores have about a tag's share of the files as their average precision."""
        if metric != "map" or not self._answers or not (shares := self._answers["label"].mean(axis=1)).any():
            return None
        return 100 * float(shares[shares > 0].mean())

    def untested(self) -> list[str]:
        return self._answers["classes"][~self._answers["label"].any(axis=1)].tolist() if self._answers else []

    def without(self, ids: Collection[str]) -> list[Score]:
        if not (answers := self._answers):
            return []
        kept = np.array([path not in ids for path in answers["id"]])
        rest = {name: values if name == "classes" else values[..., kept] for name, values in answers.items()}
        return scores(rest, self.manifest.items)[:1]

    @cached_property
    def _answers(self) -> Answers:
        return dict(zip(_ARRAYS, saved_arrays(self.run, *_ARRAYS) or (), strict=False))


def file_rows(answers: Answers) -> Iterator[Row]:
    """`label` holds only the tags that the model knows."""
    tags = answers["classes"]
    for path, has, given in zip(answers["id"], answers["label"].T, answers["predicted"].T, strict=True):
        label, predicted = (tag_label([NO_TAG, *tags[marks].tolist()]) for marks in (has, given))
        yield {"path": str(path), "label": label, "predicted": predicted, "correct": int(label == predicted)}


def severities(answers: Answers) -> np.ndarray:
    """`(tags, n)`: how sure each wrong answer is, and 0 for a right one."""
    return np.asarray((answers["label"] != answers["predicted"]) * np.abs(answers["label"] - answers["probability"]))


def tag_table(found: Iterable[Mapping[str, Any]], tags: Sequence[str], thresholds: Sequence[float]) -> list[Row]:
    """A row for each tag that was scored, from the records of scores. The lowest average precision comes first."""
    limits, rows = dict(zip(tags, thresholds, strict=True)), dict[str, Row]()
    for score in (score for score in found if score["part"].startswith(TAG)):
        tag = score["part"].removeprefix(TAG)
        row = rows.setdefault(tag, {"tag": tag, "files": score["n_test"], "threshold": limits[tag]})
        row[score["metric"]] = float(score["value"])
    return sorted(rows.values(), key=lambda row: row["ap"])
