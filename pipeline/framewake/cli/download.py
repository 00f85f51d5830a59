"""The command that downloads benchmarks."""

from typing import Annotated

import typer

from framewake.cli.app import app
from framewake.plan.workspace import Workspace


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
