"""Plans and stores on a terminal. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from framewake.report.text import csv_line

_REASONS_SHOWN = 4
_UNITS = {"TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3}


def size(count: float) -> str:
    unit = next((unit for unit in ("TB", "GB", "MB") if count >= _UNITS[unit]), "kB")
    return f"{count / _UNITS[unit]:,.1f} {unit}"


def csv_printer(columns: Sequence[str]) -> Callable[[Mapping[str, object]], None]:
    """Print the header, and give what prints a row."""
    print(csv_line(columns), end="")
    return lambda row: print(csv_line([row[column] for column in columns]), end="")


def show_columns(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def show_plan(summary: dict[str, Any]) -> None:
    for note in summary["notes"]:
        print(note)
    if not summary["steps"]:
        print("Nothing to do: the table and the report are current.")
        return
    for step in summary["steps"]:
        print(f"{step['step']} {step['dataset'] or ''}".strip())
        for reason in step["reasons"][:_REASONS_SHOWN]:
            print(f"  {reason}")
        if len(step["reasons"]) > _REASONS_SHOWN:
            print(f"  and {len(step['reasons']) - _REASONS_SHOWN} more")
    print()
    costs = {**summary["datasets"], "in all": summary}
    show_columns(
        [("to encode", "files", "frames", "size")]
        + [(n, f"{c['items_to_encode']:,}", f"{c['frames_to_encode']:,}", size(c["bytes"])) for n, c in costs.items()]
    )


def _state(store: dict[str, Any]) -> str:
    state = "damaged" if store["faults"] else "complete" if store["complete"] else "incomplete"
    state += ", outdated: `framewake run` replaces it" * store["outdated"]
    return state + ("" if store["current"] else ", not used by the last run")


def show_stores(stores: list[dict[str, Any]]) -> None:
    if not stores:
        print("There are no stores yet. `framewake run extract` makes them.")
        return
    rows = [("store", "backbone", "items", "size", "state")]
    for store in stores:
        name, backbone = f"{store['dataset']}/{store['kind']}-{store['key']}.zarr", store["recipe"]["backbone"]
        model = f"{backbone['name']} @{backbone['size']}"
        rows.append((name, model, f"{store['items']:,}", size(store["bytes"]), _state(store)))
    show_columns(rows)


def show_store(store: dict[str, Any]) -> None:
    precisions = ", ".join(f"{count} in {precision}" for precision, count in store["shards_by_precision"].items())
    print(store["path"])
    show_columns(
        [
            ("items", f"{store['items']:,} of {store['items_expected']:,}: {_state(store)}"),
            ("size", size(store["bytes"])),
            ("shards", precisions or "none"),
            ("format", f"version {store['format_version']}"),
        ],
        "  ",
    )
    recipe = dict(store["recipe"])
    backbone = {f"backbone.{key}": value for key, value in recipe.pop("backbone").items() if key != "token_shapes"}
    augment = {f"augment.{key}": value for key, value in recipe.pop("augment", {}).items()}
    sections: dict[str, list[Any]] = {
        "Recipe": list((recipe | backbone | augment).items()),
        "Arrays": [
            (name, array["dtype"], " × ".join(map("{} {}".format, array["shape"], array["dimensions"])))
            for name, array in store["arrays"].items()
        ],
        "Damage": [(fault,) for fault in store["faults"]],
        "Skipped files": list(store["skipped"].items()),
        "Used by": [(run,) for run in store["used_by"]],
    }
    for title, rows in sections.items():
        if rows:
            print(title)
            show_columns(rows, "  ")
