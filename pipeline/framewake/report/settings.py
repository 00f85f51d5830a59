"""The settings as the report shows them. It is made to be sent on, so it names no folder of this machine."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from framewake.params import DatasetParams
from framewake.params.dataset import SharedSections
from framewake.report.table_runs import TableRun

# The folders of a path that starts at the root, at a home or above the workspace; also within a backbone's spec.
_IN_A_VALUE = re.compile(r"(?:^|(?<=[:=]))(?:~[^/]*|\.\.)?/(?:.*/)?(?=[^/])")
_IN_A_SENTENCE = re.compile(r"(?<![^\s(])(?:[A-Za-z]:)?/(?:[^\s/]+/)+|(?<=')(?:[A-Za-z]:)?[/\\][^']*[/\\](?=[^']*')")


def without_folders(sentence: str) -> str:
    """A message whose absolute paths are cut to their last part."""
    return _IN_A_SENTENCE.sub("…/", sentence)


def dataset_settings(dataset: DatasetParams) -> dict[str, str]:
    """The entry's own keys, and any other that is not at its default. The runs list their methods' settings."""
    own = DatasetParams.model_fields.keys() - SharedSections.model_fields.keys() | {"split"}
    changed = dataset.model_dump(mode="json", exclude_defaults=True)
    return dict(sorted(_flattened(changed | dataset.model_dump(mode="json", include=own)).items()))


def run_settings(group: Sequence[TableRun], key: str) -> dict[str, dict[str, list[str]]]:
    """One part of the runs' records, as name -> value -> the methods that have that value."""
    names: dict[str, dict[str, list[str]]] = {}
    for entry in group:
        for name, value in _flattened(entry.run.record[key]).items():
            names.setdefault(name, {}).setdefault(value, []).append(entry.method)
    return dict(sorted(names.items()))


def _flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in _cut(values).items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            flat[f"{prefix}{name}"] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return flat


def _cut(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _cut(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_cut, value))
    return _IN_A_VALUE.sub("…/", value) if isinstance(value, str) else value
