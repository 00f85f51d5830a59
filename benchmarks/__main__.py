"""make bench DATA=DIR [ONLY="name ..."] [REPEATS=3]. Prints a line of JSON for each measurement."""

import argparse
import json
import sys
from importlib import import_module
from pathlib import Path

# Each group's module and function, and which of the options it takes.
GROUPS = {
    "seq": ("seq.measure", "repeats"),
    "tsam": ("tsam.measure", "repeats"),
    "scan": ("scan.measure", "repeats"),
    "scale": ("scale.measure", "repeats"),
    "rows": ("rows.measure_imported",),
    "audit_scale": ("rows.measure_audited",),
    "stage1": ("stage1.measure", "data", "scratch", "repeats"),
    "bf16": ("stage1.measure_bf16", "data"),
    "patchcore": ("anomalies.measure_patchcore", "data", "scratch"),
    "seq_search": ("seq_trial.search", "data"),
    "seq_trial": ("seq_trial.measure", "work"),
    "images": ("images.measure", "work"),
    "tags": ("tags.measure", "data", "scratch"),
    "anomalies": ("anomalies.measure", "work"),
    "actions": ("actions.measure", "work"),
    "recordings": ("recordings.measure", "work"),
    "readings": ("readings.measure", "data"),
    "audit": ("audit.measure", "work"),
    "suggest": ("labelling.measure", "work"),
    "page": ("page.measure", "scratch"),
    "safety": ("safety.measure", "work"),
    "serving": ("serving.measure", "work"),
    "experiments": ("cache.measure_experiments", "work", "repeats"),
    "int8": ("cache.measure_int8", "work"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("only", nargs="*", help=f"any of {', '.join(GROUPS)}")
parser.add_argument("--data", type=Path, help="the folder of the datasets")
parser.add_argument("--work", type=Path, required=True, help="the workspace of `make results`")
parser.add_argument("--repeats", type=int, default=3)
arguments = parser.parse_args()
if unknown := set(arguments.only) - set(GROUPS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")

work = arguments.work.absolute()
given = {"repeats": arguments.repeats, "scratch": work / "environments"}
given |= {"data": arguments.data.absolute()} if arguments.data else {}
given |= {"work": work} if (work / "features").is_dir() else {}
remedies, agreed = {"data": "DATA=DIR", "work": "`make results DATA=DIR` first"}, True
for group in arguments.only or GROUPS:
    function, *options = GROUPS[group]
    if lacking := [remedies[option] for option in options if option not in given]:
        print(f"Not measured: {group} needs {lacking[0]}.", file=sys.stderr)
        continue
    module, _, name = function.partition(".")
    lines = getattr(import_module(f"benchmarks.{module}"), name)(*(given[option] for option in options))
    for name, line in lines.items() if isinstance(lines, dict) else lines:
        shown = {key: float(f"{value:.6g}") if isinstance(value, float) else value for key, value in line.items()}
        print(json.dumps({"name": name} | shown, default=float), flush=True)
        agreed &= bool(line.get("agrees", True))
sys.exit(0 if agreed else "A result does not agree with its peer's.")
