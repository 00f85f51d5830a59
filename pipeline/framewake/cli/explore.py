"""The command that opens the page."""

from typing import Annotated

import typer

from framewake.cli.app import app
from framewake.plan.workspace import Workspace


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
