"""Which columns of a table hold the path, the label and the group, also in tables that were written for other tools."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from framewake.datasets.filenames import VIDEO_SUFFIXES, is_media, suffix
from framewake.datasets.layouts.manifest_lines import read_bare_rows, read_json_rows
from framewake.datasets.listing import Listing, examples
from framewake.datasets.names import split_named
from framewake.datasets.rules import Rules
from framewake.datasets.sheets import DELIMITERS, Header, Row, first_lines, read_rows, read_sheet_text
from framewake.datasets.tags import NO_TAG, USE_TAGS, tag_label
from framewake.errors import FramewakeError

COLUMNS = ("path", "label", "split", "group", "scenario", "anomaly_start", "anomaly_end", "mask")
_SAMPLE = 1000  # rows whose cells are used to tell the columns apart
_MEDIA = "(?:image|img|photo|picture|video|clip|frame)"
# In order of preference: beside `filename`, `id` is only a row's number.
_PATH_NAMES = (
    "path",
    rf"(?:{_MEDIA}_?)?(?:file_?)?paths?",
    rf"(?:{_MEDIA}_?)?(?:file_?(?:name)?s?|fname)",
    r"frames?_?(?:dir|folder)",
    r"(?:image|img|photo|picture|video|clip)s?(?:_?name)?",
    rf"(?:{_MEDIA}|file|isic)_?id",
    "id|id_code|name|frame|dir|folder",
)
_LABEL_NAMES = (
    "label",
    "labels|label_?name|class_?name|category_?name",
    "class|classes|category|target|tags?|breed|species|diagnosis|dx|action",
    "(?:label|class|category)_?id",
)
_SPLIT_NAMES = re.compile("splits|(?:sub|data_?)?set|partition|usage|phase|stage|mode|type")
_NEVER_LABELS = re.compile(
    r"|index|unnamed:_0|(?:.*_)?(?:text|caption|prompt|description|url|license|licence|width|height|date|time)s?"
    r"|(?:total|num|n)_?frames|frame_?count|frames|duration"
)
_ID = "_?(?:id|uid|no|nr|num|number|name)"
SOURCE_NAME = re.compile(
    "(?:source_|original_)?(?:patient|subject|participant|person|individual|signer|speaker|actor|driver|writer|lesion"
    f"|case|study|series|exam|visit|slide|specimen|video|youtube|clip|recording|session|sequence|seq|burst|track)"
    f"(?:{_ID})?|groups|group{_ID}"
)
# Files that share one of these may be closely related, or not at all.
_POSSIBLE_SOURCE = re.compile(rf".*_(?:id|uid)|(?:camera|scene|site|location|hospital|user)(?:{_ID})?")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]*[1-9].*")
_FLAG = re.compile(r"[01](?:[.,]0+)?(?:e\+?0+)?|0e-0?1|true|false|", re.IGNORECASE)
_TAG_FLAG = re.compile(rf"{_FLAG.pattern}|yes|no|x|-1(?:[.,]0+)?", re.IGNORECASE)
_MARKS = ("1", "t", "y", "x")
_NEVER_TAGS = re.compile("split|group|id|index|unnamed:_0|k?fold|is_(?:train|val|valid|test)")


def read_table(
    path: Path, listing: Listing, rules: Rules, *, stills: bool, needs_labels: bool
) -> tuple[list[str], Iterator[Row]]:
    """The columns and rows of a CSV, a file of JSON lines or a list with no header, under framewake's column names.

    `listing` is told how they were read.
    """
    text, labelled, has_tags = read_sheet_text(path), rules.has_labels, rules.has_tags
    if suffix(path.name) == ".jsonl":
        header, rows = read_json_rows(path, text, NO_TAG if has_tags else "", _SAMPLE)
    elif found := _header(text):
        header, rows = found, read_rows(path, text, found)
    else:
        return read_bare_rows(path, text, listing.notes, stills=stills, labelled=labelled, needs_labels=needs_labels)
    sample = list(islice(rows, _SAMPLE))
    cells = {name: [row[name] for row in sample] for name in header.columns if name}
    columns, rows = header.columns, chain(sample, rows)

    roles = {_path_column(path, cells, stills=stills): "path"}
    others = [name for name in cells if name not in roles and labelled]
    if "split" not in cells and len(splits := [name for name in others if _holds_splits(name, cells[name])]) == 1:
        roles[splits[0]] = "split"
    unused = {name: cells[name] for name in others if name not in roles}
    others = [name for name in unused if not _NEVER_LABELS.fullmatch(name)]
    named = _best(others, ("label", "tags?", *_LABEL_NAMES) if has_tags else _LABEL_NAMES)
    free = [name for name in others if name not in COLUMNS and _may_hold_classes(name, cells[name])]
    if flags := _tag_columns(unused, named, free) if has_tags else _class_columns(sample, others, named):
        classes = {name: header.written[header.columns.index(name)] for name in flags}
        rows = (_with_marks(row, classes, has_tags) for row in rows)
        columns = ["label", *(name for name in columns if name not in flags)]
        kind = "tags" if has_tags else "classes"
        listing.notes.append(f"Read the 0/1 columns as {kind}: {examples(classes.values())}.")
    else:
        choices, listing.label_is_guess = named or free, not named
        if len(choices) == 1:
            roles[choices[0]] = "label"
        elif choices:
            listing.label_fault = FramewakeError(
                f"{path} has no column 'label'. It may be any of {examples(choices)}: "
                "rename the one that holds each file's class to label."
            )
    if renamed := {old: new for old, new in roles.items() if old != new}:
        columns = [renamed.get(name, name) for name in columns]
        rows = (row.renamed(renamed) for row in rows)
        told = " and ".join(f"'{old}' as the {new}" for old, new in renamed.items())
        listing.notes.append(f"Read the column {told}.")
    return columns, rows


def may_name_group(column: str) -> bool:
    return bool(SOURCE_NAME.fullmatch(column) or _POSSIBLE_SOURCE.fullmatch(column))


def _header(text: str) -> Header | None:
    """The line that names the columns. A title may stand above it."""
    lines = list(first_lines(text, DELIMITERS + " "))
    first_file = next((line.number for line in lines if any(map(is_media, line.columns))), len(lines))
    own = (line for line in lines if {"path", "label"} <= set(line.columns) and not any(map(is_media, line.columns)))
    # The words of a title are not columns.
    above = [line for line in lines if line.delimiter != " " and line.number < first_file]
    wide = [line for line in above if sum(map(bool, line.columns)) > 1]
    return next(
        chain(
            own,
            (line for line in wide if _best(line.columns, _PATH_NAMES)),
            (line for line in wide if _best(line.columns, _LABEL_NAMES) and line.number == first_file - 1),
            (line for line in above if _best(line.columns, _PATH_NAMES)),
        ),
        None,
    )


def _best(columns: list[str], patterns: tuple[str, ...]) -> list[str]:
    """The columns that match the first pattern that any of them matches."""
    return next(filter(None, ([name for name in columns if re.fullmatch(each, name)] for each in patterns)), [])


def _path_column(path: Path, cells: dict[str, list[str]], *, stills: bool) -> str:
    """A column that holds file names wins, whatever it is called. The video that a still came from is not its path."""
    if "path" in cells:
        return "path"
    firsts = {name: next(filter(None, values), "") for name, values in cells.items() if name != "mask"}
    own = [
        name
        for name, first in firsts.items()
        if not (stills and (suffix(first) in VIDEO_SUFFIXES - {".gif"} or re.match("video|clip", name)))
    ]
    for names in (own, list(firsts)):
        files = [name for name in names if is_media(firsts[name])]
        found = _best(files or names, _PATH_NAMES) or files
        if len(found) > 1:
            raise FramewakeError(f"{path} may list its files in any of {examples(found)}. Rename that one to path.")
        if found:
            return found[0]
    raise FramewakeError(f"{path} has no column 'path'. Give that name to the column that lists the files.")


def _holds_splits(name: str, values: list[str]) -> bool:
    splits = {split_named(value) for value in values if value}
    return None not in splits and len(splits) > (0 if _SPLIT_NAMES.fullmatch(name) else 1)


def _holds_flags(values: list[str], flag: re.Pattern[str] = _FLAG, share: float = 0.8) -> bool:
    """A few other cells, such as a total, are then reported with their line."""
    filled = [value for value in values if value.lower() not in ("", "na", "nan")]
    return sum(bool(flag.fullmatch(value)) for value in filled) > share * len(filled)


def _may_hold_classes(name: str, values: list[str]) -> bool:
    """Not a file's source, a second file, a measurement, or a value that each file has to itself."""
    filled = list(filter(None, values))
    if not filled or may_name_group(name) or (len(set(filled)) == len(filled) and (name == "id" or len(filled) > 9)):
        return False
    return not any(is_media(value) or _FRACTION.fullmatch(value) for value in filled)


def _class_columns(sample: list[Row], columns: list[str], named: list[str]) -> list[str]:
    """A 0/1 column named like `target` is the label itself, unless it is one of several that exclude each other."""
    flags = [name for name in columns if _holds_flags([row[name] for row in sample])]
    if len(flags) < 2 or "label" in named or not set(named) <= set(flags):
        return []
    is_one_hot = all(sum(row[name].lower().startswith(_MARKS) for name in flags) == 1 for row in sample)
    return flags if is_one_hot or not named else []


def _tag_columns(cells: dict[str, list[str]], named: list[str], free: list[str]) -> list[str]:
    """A tag may have any name, such as `person` or `text`. A rare one's column may be blank in the whole sample."""
    columns = {name: values for name, values in cells.items() if not _NEVER_TAGS.fullmatch(name)}
    flags = [name for name, values in columns.items() if _holds_flags(values, _TAG_FLAG, 0.5)]
    if {"label", "labels", "tags"} & set(named) or not set(named) <= set(flags) or (free and not flags):
        return []
    return [name for name, values in columns.items() if name in flags or not (any(values) or _is_no_label(name))]


def _is_no_label(name: str) -> bool:
    return name in COLUMNS or bool(_NEVER_LABELS.fullmatch(name) or re.fullmatch("(?:note|comment)s?", name))


def _with_marks(row: Row, classes: dict[str, str], has_tags: bool) -> Row:
    """The row with its 0/1 cells as one label. -1 is refused: it means absent in some sets, and unsure in others."""
    flag, kind = (_TAG_FLAG, "tag") if has_tags else (_FLAG, "class")
    is_labelled = not all(map(row.is_blank, classes))  # R writes NA throughout an unlabelled line
    odd = [name for name in classes if not flag.fullmatch(row[name]) or row[name].startswith("-")]
    if odd and is_labelled:
        raise row.error(f"{classes[odd[0]]} is '{row[odd[0]]}', in a column that marks a {kind}. Write 0 or 1.")
    marked = [label for name, label in classes.items() if row[name].lower().startswith(_MARKS)]
    if has_tags:
        marked = [tag_label([NO_TAG, *marked])] * is_labelled
    elif len(marked) > 1:
        raise row.error(
            f"it marks several classes: {examples(marked)}. A file has one class: remove any column that is not "
            f"a class. {USE_TAGS}"
        )
    elif is_labelled and not marked:
        raise row.error(
            "it marks no class. If such files are a class of their own, add a column for it. "
            f"If they have no label yet, leave their cells empty. {USE_TAGS}"
        )
    cells = {name: cell for name, cell in row.cells.items() if name not in classes}
    return Row(row.path, row.line, cells | {"label": "".join(marked)})
