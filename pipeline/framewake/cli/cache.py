"""Commands that look at and look after the stores."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from framewake.cli.app import Json, app
from framewake.cli.display import show_columns, show_store, show_stores, size
from framewake.plan.workspace import Workspace

Store = Annotated[str | None, typer.Argument(help="A store's path, name or key, or a dataset. By default, all.")]


@app.command()
def inspect(store: Store = None, as_json: Json = False) -> None:
    """List all stores. For a dataset or a store, show each recipe, shapes, size, state, skipped files and runs."""
    from framewake.steps.inspect import describe_store, find_stores

    stores = [describe_store(path) for path in find_stores(store)]
    if as_json:
        print(json.dumps(stores[0] if store and len(stores) == 1 else stores, indent=2))
        return
    if not store or len(stores) > 1:
        show_stores(stores)
    for each in stores if store else ():
        print(end="\n" * (len(stores) > 1))
        show_store(each)


@app.command()
def verify(
    store: Store = None,
    live: Annotated[bool, typer.Option("--live", help="Also encode a sample again, and compare.")] = False,
) -> None:
    """Check every checksum. The exit status is 1 if a store is damaged or outdated."""
    from framewake.steps.verify import verify_stores

    raise typer.Exit(0 if verify_stores(store, live=live) else 1)


@app.command()
def gc(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")] = False,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="Only forget which files were unreadable, so that they are tried again.")
    ] = False,
) -> None:
    """Show the stores and runs that params.yaml does not refer to, and delete them on confirmation."""
    from framewake.steps.gc import delete, forget_skipped, unreferenced
    from framewake.steps.inspect import folder_bytes

    workspace = Workspace.find()
    if skipped:
        forget_skipped(workspace)
        print("The next run tries the skipped files again.")
        return
    sizes = {path: folder_bytes(path) for path in unreferenced(workspace)}
    if not sizes:
        print("Everything is in use.")
        return
    show_columns((workspace.relative(path), size(count)) for path, count in sizes.items())
    if not yes:
        print(f"Delete these, and free {size(sum(sizes.values()))}? [y/N] ", end="", flush=True)
    if yes or sys.stdin.readline().strip().lower() in ("y", "yes"):
        for path in delete(workspace, list(sizes)):
            print(f"Kept {workspace.relative(path)}, which is in use again.")
        print("Deleted what is not in use. `dvc gc --workspace` frees DVC's own copies.")
    else:
        print("Nothing was deleted.")


@app.command()
def export(
    source: Annotated[str, typer.Argument(metavar="DATASET", help="A dataset, or for features also a store.")],
    target: Annotated[Path, typer.Argument(help="An .h5 file, an .onnx file, or a new folder.")],
    run: Annotated[bool, typer.Option("--run", help="Export the trained run, to predict elsewhere.")] = False,
    method: Annotated[str | None, typer.Option(help="Export this method's run, and not the best one.")] = None,
    support: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Actions: save these example clips with the run, encoded.")
    ] = None,
    subset: Annotated[str | None, typer.Option(help="ONNX: the head to use, where a dataset has several.")] = None,
) -> None:
    """Write features as HDF5 or as a folder of npy files, or a trained run as a folder or as one ONNX file.

    \b
    Examples:
      framewake export pets pets.h5
      framewake export pets pets-npy
      framewake export pets pets-model --run
      framewake export pets pets.onnx --run
    """
    from framewake.runtime.predictor import is_onnx
    from framewake.steps.export import export_features, export_model

    if run or method or support or subset or is_onnx(target):
        export_model(Workspace.find(), source, target, method=method, support=support, subset=subset)
    else:
        export_features(source, target)


@app.command("import")
def import_(
    name: Annotated[str, typer.Argument(help="The new dataset's name.")],
    source: Annotated[Path, typer.Argument(help="An .h5 file, or a folder of .npy files.")],
    task: Annotated[Literal["images", "tags", "anomaly"], typer.Option(help="What to learn from it.")],
    labels: Annotated[Path | None, typer.Option(help="A manifest CSV, or the dataset's folder.")] = None,
    stride: Annotated[int, typer.Option(min=1, help="Anomaly: the frames behind each feature.")] = 1,
) -> None:
    """Make a dataset of features from another tool, to train SEQ heads on.

    \b
    Example:
      framewake import msad_i3d ~/msad/i3d --task anomaly --labels msad.csv --stride 16
    """
    from framewake.steps.imports import import_features

    import_features(Workspace.find(), name, source, task, labels=labels, stride=stride)
