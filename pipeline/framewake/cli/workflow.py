"""Commands that set up and run a workspace."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from framewake.cli.app import Json, app
from framewake.cli.display import show_plan
from framewake.cli.scores import read_scores, show_scores
from framewake.params import Medium, Task
from framewake.plan.workspace import Workspace


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The workspace to make.")],
    preset: Annotated[Literal["demo", "paper", "empty"], typer.Option(help="What params.yaml starts with.")] = "empty",
) -> None:
    """Make a workspace for Snakemake and DVC. Files that you wrote or edited are kept.

    \b
    Example:
      framewake init study --preset demo
    """
    from framewake.steps.init import init_workspace

    init_workspace(folder, preset)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="The dataset's name in params.yaml and in tables.")],
    path: Annotated[Path, typer.Argument(help="A dataset's folder, or a manifest CSV.")],
    task: Annotated[Task, typer.Option(help="What to learn from it.")],
    medium: Annotated[
        Medium | None, typer.Option(help="For anomaly and none: whether the files are stills. By default, as found.")
    ] = None,
    backbone: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="By default hf:facebook/dinov2-small. Repeat to compare. `auto` tries several on a sample.",
        ),
    ] = None,
    size: Annotated[int | None, typer.Option(metavar="PX", help="The input size. By default the backbone's.")] = None,
    splits: Annotated[Path | None, typer.Option(metavar="PATH", help="A split list, or a folder of lists.")] = None,
    layout: Annotated[str | None, typer.Option(help="The layout to read, for a folder that fits several.")] = None,
    int8: Annotated[bool | None, typer.Option(help="Encode in int8, which speeds up a ViT on a CPU.")] = None,
) -> None:
    """Check a dataset and enter it in params.yaml.

    For a name that is there, the given keys are updated.

    \b
    Examples:
      framewake add pets ~/pets --task images --size 112
      framewake add cars ~/cars --task images --backbone auto
      framewake add cctv clips/manifest.csv --task anomaly
      framewake add hmdb ~/hmdb51 --task actions --backbone hf:google/siglip-base-patch16-224
    """
    from framewake.steps.add import add_dataset

    add_dataset(
        Workspace.find(),
        name,
        path,
        task,
        medium=medium,
        backbones=backbone,
        size=size,
        splits=splits,
        layout=layout,
        int8=int8,
    )


@app.command()
def download(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="flowers102, dogs or ucf101. By default, each that has no path yet."),
    ] = None,
) -> None:
    """Download benchmarks into data/downloads/, after printing their sizes and terms. A stopped download resumes.

    A dataset of the same name that has no path in params.yaml gets this one. Dogs are cropped to their boxes.

    \b
    Example:
      framewake init study --preset paper && cd study
      framewake download flowers102 dogs
    """
    from framewake.steps import download as steps

    steps.download(Workspace.find(), names or [])


@app.command()
def plan(as_json: Json = False) -> None:
    """Show what a run would do, why, and what it would encode."""
    from framewake.plan.status import Plan

    summary = Plan(Workspace.find()).summary()
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        show_plan(summary)


@app.command(context_settings={"ignore_unknown_options": True})
def run(targets: Annotated[list[str] | None, typer.Argument(metavar="[TARGET]...")] = None) -> None:
    """Build the table and the report, or the given targets.

    A target is `extract` (stage 1 alone), `audit`, `all` (every experiment and figure too), an experiment's name, or
    a table under results/. Options that follow the targets go to Snakemake.

    \b
    Examples:
      framewake run
      framewake run ablation sweeps
      framewake run extract --resources encoder=4
    """
    from framewake.steps.run import run_targets

    workspace = Workspace.find()
    before = read_scores(workspace)
    status = run_targets(workspace, targets or [])
    if status == 0 and not targets:
        show_scores(workspace, before)
    raise typer.Exit(status)


@app.command(hidden=True)
def step(
    name: str,
    dataset: Annotated[str, typer.Argument()] = "",
    part: int | None = None,
    rule: str = "",
    in_workflow: bool = False,
) -> None:
    """Run one step of the graph. Snakemake and DVC call this."""
    from framewake.steps.dispatch import run_step

    run_step(Workspace.find(), name, dataset, part=part, rule=rule, in_workflow=in_workflow)


@app.command()
def explore(
    dataset: Annotated[str, typer.Argument(help="A dataset of params.yaml. It needs no labels, and no run.")],
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="By default any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a local page to label, browse and review a dataset, and to train and download its model.

    The first line of standard output is the page's address, with its key. Files that lack features are encoded
    meanwhile. Labels are saved in labels/DATASET.csv.

    \b
    Examples:
      framewake explore pets
      framewake explore pets --port 8765 --no-browser
    """
    from framewake.web.explore.app import explore

    explore(Workspace.find(), dataset, port, browser=browser)


@app.command(hidden=True)
def explore_job(dataset: str, train: bool = False) -> None:
    """Encode or train for the page."""
    from framewake.web.explore.jobs import work

    work(Workspace.find(), dataset, train=train)
