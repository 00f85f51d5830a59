"""Commands that put a model to work: on new files, or on class descriptions."""

from pathlib import Path
from typing import Annotated

import typer

from framewake.cli.app import app
from framewake.cli.display import csv_printer
from framewake.console import say
from framewake.plan.workspace import Workspace


@app.command()
def predict(
    dataset: Annotated[str, typer.Argument(help="A trained dataset, or an exported run's folder, such as ./pets.")],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Images, videos, or folders of them.")],
    top_k: Annotated[int, typer.Option(min=1, help="The labels to give for each file.")] = 1,
    support: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Actions: a folder of example clips for each class.")
    ] = None,
    text: Annotated[bool, typer.Option(help="Actions: use the class names too, if the backbone reads text.")] = True,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Videos: find the anomalies or the actions in a long recording.")
    ] = False,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help="The score that raises an alarm, or the least probability of an action."),
    ] = None,
    maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Anomaly: write a heat map for each still or alarm here.")
    ] = None,
    unknown: Annotated[bool, typer.Option("--unknown", help="Leave the label empty where `unfamiliar` is 1.")] = False,
    keep: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of known classes' files to keep as familiar. By default 0.95."),
    ] = None,
    method: Annotated[str | None, typer.Option(help="Use this method's run, and not the best one.")] = None,
    subset: Annotated[str | None, typer.Option(help="Images: the head to use, where a dataset has several.")] = None,
) -> None:
    """Label new files with the run that was best on validation data, as CSV on standard output.

    The last column of a label, `unfamiliar`, is 1 for a file that is unlike all that the model has learned from.
    An unreadable file is named on standard error, the others are answered, and the exit status is 1.

    \b
    Examples:
      framewake predict pets new-photos --top-k 3
      framewake predict cctv night.mp4 --intervals --maps alarms
      framewake predict gestures clip.mp4 --support examples
    """
    from framewake.api.predictor import Predictor
    from framewake.api.trained import find_run
    from framewake.tasks.answers import Options

    trained = find_run(dataset, method)
    predictor = Predictor(trained)
    say(f"Using {trained.run.record['method']} on {trained.run.record['backbone']}.")
    options = Options(top_k, support, text, intervals, subset, threshold, maps, unknown, keep)
    answers, columns = predictor.answers(files, options), predictor.columns(options)
    print_row, failed = csv_printer(columns), False
    for answer in answers:
        if answer.error:
            say(f"Cannot read {answer.path}: {answer.error}")
            failed = True
        for row in answer.rows:
            print_row(row)
    raise typer.Exit(int(failed))


@app.command()
def evaluate(
    dataset: Annotated[str, typer.Argument(help="A trained dataset, or an exported run's folder, such as ./pets.")],
    path: Annotated[Path, typer.Argument(help="A labelled folder or CSV, in any layout that `add` reads.")],
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For confusion.csv and mistakes.csv. By default under results/evaluations."),
    ] = None,
    support: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Actions: a folder of example clips for each class.")
    ] = None,
    text: Annotated[bool, typer.Option(help="Actions: use the class names too, if the backbone reads text.")] = True,
    threshold: Annotated[
        float | None, typer.Option(metavar="X", help="Anomaly: the score that raises an alarm.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="Use this method's run, and not the best one.")] = None,
    subset: Annotated[str | None, typer.Option(help="Images: the head to use, where a dataset has several.")] = None,
) -> None:
    """Score a model on other labelled files, as CSV on standard output. Nothing is trained.

    Scores are in percent, and `ci95` is half the width of the 95% interval. Files that the model has learned from are
    left out. An unreadable file is named on standard error, the others are scored, and the exit status is 1.

    \b
    Examples:
      framewake evaluate pets photos-from-june
      framewake evaluate ./pets-model labels.csv --output june
    """
    from framewake.api.trained import find_run
    from framewake.rounding import DECIMALS
    from framewake.steps import evaluate as step
    from framewake.store.runs import score_record
    from framewake.tasks.answers import Options

    trained = find_run(dataset, method)
    say(f"Using {trained.run.record['method']} on {trained.run.record['backbone']}.")
    output = output or trained.home / "results" / "evaluations" / Path(dataset).resolve().name / path.resolve().name
    options = Options(support=support, text=text, subset=subset, threshold=threshold)
    scores, failed = step.evaluate(trained, path, options, output)
    for name, reason in failed.items():
        say(f"Cannot read {name}: {reason}")
    print_row = csv_printer(("metric", "value", "ci95", "n"))
    for score in map(score_record, scores):
        figures = {name: None if score[name] is None else f"{score[name]:z.{DECIMALS}f}" for name in ("value", "ci95")}
        print_row({"metric": score["metric"], "n": score["n_test"]} | figures)
        if score["value"] is None:
            say(f"{score['metric']}: {score['note']}.")
    raise typer.Exit(int(bool(failed)))


@app.command()
def corpus(
    dataset: Annotated[str, typer.Argument(help="An action dataset.")],
    model: Annotated[str, typer.Option(help="A transformers chat model, or the endpoint's name for one.")] = (
        "HuggingFaceTB/SmolLM2-135M-Instruct"
    ),
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server's base URL.")] = None,
    count: Annotated[int | None, typer.Option(help="Descriptions for each class. By default 3.")] = None,
    prompt: Annotated[str | None, typer.Option(help="What to ask, with {name} and {count} in it.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds to wait for the endpoint. By default 120.")] = None,
) -> None:
    """Have a language model describe each class that the dataset's corpus file lacks. Your edits are kept.

    An endpoint's key comes from the environment variable OPENAI_API_KEY.

    \b
    Examples:
      framewake corpus gestures
      framewake corpus gestures --model NAME --endpoint http://localhost:8000/v1
    """
    from framewake.steps.corpus import describe_classes

    given = {"endpoint": endpoint, "count": count, "prompt": prompt, "timeout": timeout}
    options = {name: value for name, value in given.items() if value is not None}
    describe_classes(Workspace.find(), dataset, model=model, **options)
