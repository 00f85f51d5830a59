"""Reading and editing params.yaml."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt, ValidationError, create_model, model_validator
from ruamel.yaml import YAML, YAMLError

from framewake.errors import FramewakeError, suggest
from framewake.params.base import Section
from framewake.params.dataset import DatasetParams, SharedSections
from framewake.params.encoding import ExtractSettings

MAX_YAML_BYTES = 4_000_000
# A name becomes a folder, a Snakemake wildcard and a DVC stage, so it may hold nothing that one of them interprets.
DATASET_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
_NOT_SHARED = {"extract", "transfer", "predict", "datasets"}


class TransferSettings(Section):
    """The experiment that trains on one action dataset and tests on the others."""

    train_on: str | None = None
    """The dataset to train on. By default, each in turn."""


class PredictSettings(Section):
    """Files for `framewake run predict` to answer, into `results/predict/NAME.csv`."""

    model: str
    """A dataset, or the path of an export."""
    path: str
    """A folder of files, at any depth."""
    method: str | None = None
    """Use this method's run, and not the best one."""
    top_k: PositiveInt = 1
    """The labels to give for each file."""
    intervals: bool = False
    """Find the anomalies or the actions in long recordings."""
    threshold: float | None = None
    """The least score of an alarm, a tag or an action."""
    support: Path | None = None
    """Actions: a folder of example clips for each class."""
    subset: str | None = None
    """Images: the head to use, where a dataset has several."""


class Params(SharedSections):
    """The whole of params.yaml."""

    extract: ExtractSettings = ExtractSettings()
    transfer: TransferSettings = TransferSettings()
    predict: dict[Annotated[str, Field(pattern=f"^{DATASET_NAME}$")], PredictSettings] = {}  # noqa: RUF012
    datasets: dict[str, DatasetParams] = {}  # noqa: RUF012 (pydantic copies defaults)

    def prediction(self, name: str) -> PredictSettings:
        if name not in self.predict:
            raise FramewakeError(f"params.yaml has no entry '{name}' under predict. {suggest(name, self.predict)}")
        return self.predict[name]

    @model_validator(mode="before")
    @classmethod
    def _share_sections(cls, values: Any) -> Any:
        datasets = (values.get("datasets") or {}) if isinstance(values, dict) else None
        if not isinstance(datasets, dict):
            return values
        for name in datasets:
            if not re.fullmatch(DATASET_NAME, str(name)):
                raise ValueError(f"the dataset name '{name}' may hold only ASCII letters, digits, '_' and '-'")
        shared = {key: values[key] for key in cls.model_fields.keys() - _NOT_SHARED if key in values}
        if isinstance(entries := values.get("predict") or {}, dict):  # a name may be a year, and the section empty
            values = {**values, "predict": {str(name): entry for name, entry in entries.items()}}
        return {**values, "datasets": {str(name): merged(shared, entry) for name, entry in datasets.items()}}


def params_schema(sections: Mapping[str, type[Section]]) -> tuple[type[Params], type[DatasetParams]]:
    """The classes of the whole file and of a dataset's entry, with the methods' sections as further fields."""
    added: dict[str, Any] = {name: (section, section()) for name, section in sections.items()}
    dataset: Any = create_model("DatasetParams", __base__=DatasetParams, __doc__=DatasetParams.__doc__, **added)
    return create_model("Params", __base__=Params, datasets=(dict[str, dataset], {}), **added), dataset


def merged(base: Any, override: Any) -> Any:
    """`base`, with the keys of `override` set at every depth."""
    if not isinstance(base, dict):
        return override
    if not isinstance(override, dict):
        return base if override is None else override
    return {key: merged(base.get(key), override[key]) if key in override else base[key] for key in base | override}


def read_yaml(path: Path, *, typ: str = "safe") -> Any:
    """Read YAML 1.2, as DVC does: `1e-3` is a number and `no` is text. `typ` is ruamel.yaml's."""
    if path.stat().st_size > MAX_YAML_BYTES:
        raise FramewakeError(f"{path} is larger than the limit of {MAX_YAML_BYTES:,} bytes. Is it the right file?")
    try:
        return YAML(typ=typ, pure=True).load(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FramewakeError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from error
    except YAMLError as error:
        raise FramewakeError(
            f"{path} is not valid YAML: {error}\n"
            "Indent with spaces, give each key once, and put a path with backslashes in single quotes."
        ) from error


def _validated(values: Any, path: Path, schema: type[Params]) -> Params:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A fault in a shared section shows in every dataset too; the first report is the one to act on.
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the top level"
        message = first["msg"].removeprefix("Value error, ")
        found = "" if isinstance(first["input"], dict) else f" (found {first['input']!r})"
        raise FramewakeError(f"{path}, at {where}: {message}{found}") from None


def load_params(path: Path, schema: type[Params]) -> Params:
    return _validated(read_yaml(path), path, schema)


def with_dataset(path: Path, name: str, entry: dict[str, Any], schema: type[Params]) -> tuple[Params, str]:
    """The settings, and the file's text with its comments kept, once a dataset has `entry`. None removes a key."""
    document = read_yaml(path, typ="rt") or {}
    if not document.get("datasets"):
        document["datasets"] = {}
    written = document["datasets"].setdefault(name, {})
    for key, value in entry.items():
        if value is None:
            written.pop(key, None)
        else:
            written[key] = value
    writer, text = YAML(), io.StringIO()
    writer.width = 4096  # folded paths are hard to edit
    writer.representer.add_representer(tuple, _on_one_line)
    writer.dump(document, text)
    return _validated(YAML(typ="safe", pure=True).load(text.getvalue()), path, schema), text.getvalue()


def _on_one_line(representer: Any, values: tuple) -> Any:
    return representer.represent_sequence("tag:yaml.org,2002:seq", list(values), flow_style=True)
