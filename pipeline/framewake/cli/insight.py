"""Commands that look into a dataset through its stored features."""

from typing import Annotated

import typer

from framewake.cli.app import app
from framewake.cli.display import csv_printer
from framewake.plan.workspace import Workspace

Dataset = Annotated[str, typer.Argument(help="A dataset that is encoded.")]


@app.command()
def audit(dataset: Dataset) -> None:
    """Find doubtful labels, near-duplicates and outliers, and list them in results/audit/DATASET/.

    It encodes nothing, and changes none of your files.

    \b
    Example:
      framewake audit pets
    """
    from framewake.steps import audit as steps

    steps.audit(Workspace.find(), dataset)


@app.command()
def search(
    dataset: Dataset,
    query: Annotated[str, typer.Argument(help="A picture or a video, an item's id, or else words.")],
    top_k: Annotated[int, typer.Option(min=1, help="The items to list.")] = 10,
    backbone: Annotated[str | None, typer.Option(metavar="SPEC", help="Where the dataset has several.")] = None,
) -> None:
    """List the items that are most like a query, as CSV on standard output. Words need a backbone that reads text.

    \b
    Examples:
      framewake search pets new.jpg
      framewake search cctv "a person on a bicycle" --top-k 3
    """
    from framewake.api import search as api

    rows = api.search(Workspace.find(), dataset, query, top_k, backbone)
    print_row = csv_printer(list(rows[0]))
    for row in rows:
        print_row(row)


@app.command()
def suggest(
    dataset: Dataset, count: Annotated[int, typer.Option(min=1, metavar="N", help="The files to list.")] = 20
) -> None:
    """List the unlabelled files that are most worth a label, as CSV on standard output.

    They cover the dataset first, and then go where a quick model is unsure. Add their labels to labels/DATASET.csv,
    and ask again: no run is needed in between. `guess` is empty until two classes have a label.

    \b
    Example:
      framewake suggest pets --count 50
    """
    from framewake.api import labelling

    rows = labelling.suggest(Workspace.find(), dataset, count)
    print_row = csv_printer(("path", "guess", "probability"))
    for row in rows:
        print_row(row)
