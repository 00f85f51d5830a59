"""Build the tables of reproduction/ in a workspace of their own. `make paper` runs this."""

import argparse
import io
import json
import shutil
import subprocess
import sys
from contextlib import redirect_stderr
from pathlib import Path

from ruamel.yaml import YAML

from framewake.console import say
from framewake.datasets.downloads import DOWNLOADS
from framewake.errors import FramewakeError, explain
from framewake.files import hash_value, write_text
from framewake.params import read_yaml
from framewake.plan.workspace import MAIN, PARAMS, Workspace
from framewake.steps import download
from framewake.steps.init import init_workspace
from framewake.steps.results import saved_pairs
from framewake.store.runs import Run

SETTINGS = Path(__file__).parents[1] / "reproduction" / PARAMS
MEDIA, EXPERIMENT = "media", "parts"
TARGETS = ("results/table1.csv", EXPERIMENT)
KEPT = (
    "table1.csv",
    "table1.md",
    "differences.csv",
    f"{EXPERIMENT}.csv",
    f"{EXPERIMENT}.md",
    f"figures/{EXPERIMENT}/*",
)


def prepare(work: Path, data: Path | None) -> None:
    """Make the workspace, and link the data as `media`. With no data, download what can be downloaded."""
    if data and not data.is_dir():
        raise FramewakeError(f"{data} is not a folder. Give the folder of the datasets: make paper DATA=DIR")
    params, media, heading = work / PARAMS, work / MEDIA, SETTINGS.read_bytes().splitlines()[0]
    if (params.exists() and not params.read_bytes().startswith(heading)) or (media.exists() and not media.is_symlink()):
        raise FramewakeError(f"{work} holds other work, which would be overwritten. Give another folder: WORK=DIR")
    if not params.exists():
        write_text(params, SETTINGS.read_text("utf-8"))
    with redirect_stderr(io.StringIO()):  # its advice is for a workspace with no datasets
        init_workspace(work, "empty")
    if data or not media.is_symlink():  # a second call without DATA continues with the data of the first
        media.unlink(missing_ok=True)
        media.symlink_to(data.resolve() if data else download.FOLDER)
    settings = read_yaml(SETTINGS, typ="rt")
    if media.readlink() == Path(download.FOLDER):
        folders = {Path(entry["path"]).name for entry in settings["datasets"].values()}
        download.download(Workspace(work), [name for name in DOWNLOADS if name in folders])
    for name, entry in settings["datasets"].items():
        if absent := [entry[key] for key in ("path", "splits") if key in entry and not (work / entry[key]).exists()]:
            say(f"Skipping {name}: there is no {(work / absent[0]).resolve()}.")
            entry["path"] = None
    if not any(entry["path"] for entry in settings["datasets"].values()):
        raise FramewakeError(f"{media.resolve()} holds none of the datasets. {SETTINGS} names their folders.")
    YAML().dump(settings, text := io.StringIO())
    write_text(params, text.getvalue())


def collect(work: Path, target: Path) -> None:
    """Copy the tables and figures, with the settings and the hashes of the data, weights and features behind them."""
    shutil.rmtree(target, ignore_errors=True)
    write_text(target / "hashes.json", json.dumps(hashes(Workspace(work)), indent=1, sort_keys=True) + "\n")
    shutil.copy(work / PARAMS, target)
    for file in (file for pattern in KEPT for file in (work / "results").glob(pattern)):
        (copy := target / file.relative_to(work / "results")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def hashes(workspace: Workspace) -> dict[str, dict]:
    """By dataset and backbone. The hash of the data covers each file's content, label and split, but not its name."""
    found: dict[str, dict] = {}
    for pair in saved_pairs(workspace):
        runs = {group: [run.folder for run in pair.runs(group)] for group in (MAIN, EXPERIMENT)}
        found.setdefault(pair.resolved.name, {})[pair.info.name] = {
            "files": len(pair.manifest.items),
            "data": hash_value(sorted((item.hash, item.label, item.split) for item in pair.manifest.items)),
            "weights": pair.info.weights,
            "stores": sorted(recipe.store_name for recipe in pair.stores),
            "runs": {group: [folder.name for folder in folders] for group, folders in runs.items()},
            "versions": Run(runs[MAIN][0]).record["versions"],
        }
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the workspace to make, or to continue")
    parser.add_argument("--data", type=Path, help="the folder of the datasets")
    parser.add_argument("--cores", default="all")
    arguments = parser.parse_args()
    work = arguments.work.expanduser().resolve()
    try:
        prepare(work, arguments.data and arguments.data.expanduser())
        # Snakemake takes datasets in any order. In that of params.yaml, the later ones find all their features stored.
        for target in (*(f"features/{name}/index.json" for name in Workspace(work).active), *TARGETS):
            if subprocess.run(
                [sys.executable, "-m", "snakemake", "--cores", arguments.cores, target], cwd=work
            ).returncode:
                raise FramewakeError(f"{target} was not built; see above. The same command continues from here.")
        collect(work, work / "results" / "reproduction")
    except (FramewakeError, OSError) as error:
        sys.exit(f"Error: {explain(error)}")
    say(f"Compare the results with the committed ones: diff -r {SETTINGS.parent} {work / 'results' / 'reproduction'}")


if __name__ == "__main__":
    main()
