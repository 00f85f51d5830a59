"""Commands that put a model to work: on new files, or on class descriptions."""

from pathlib import Path
from typing import Annotated

import typer

from framewake.cli.app import app
from framewake.cli.display import csv_printer
from framewake.console import say

Model = Annotated[str, typer.Argument(help="A trained dataset, or an export, such as ./pets or pets.onnx.")]
Support = Annotated[Path | None, typer.Option(metavar="DIR", help="Actions: a folder of example clips for each class.")]
Text = Annotated[bool, typer.Option(help="Actions: use the class names too, if the backbone reads text.")]
Method = Annotated[str | None, typer.Option(help="Use this method's run, and not the best one.")]
Subset = Annotated[str | None, typer.Option(help="Images: the head to use, where a dataset has several.")]


@app.command()
def predict(
    dataset: Model,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Images, videos, or folders of them.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write here, and go on from where this file stops.")
    ] = None,
    top_k: Annotated[int, typer.Option(min=1, help="The labels to give for each file.")] = 1,
    support: Support = None,
    text: Text = True,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Videos: find the anomalies or the actions in a long recording.")
    ] = False,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help="The score of an alarm, or the least probability of an action or a tag."),
    ] = None,
    maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Anomaly: write a heat map for each still or alarm here.")
    ] = None,
    unknown: Annotated[bool, typer.Option("--unknown", help="Leave the label empty where `unfamiliar` is 1.")] = False,
    keep: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of known classes' files to keep as familiar. By default 0.95."),
    ] = None,
    method: Method = None,
    subset: Subset = None,
) -> None:
    """Label new files with the run that was best on validation data, as CSV on standard output.

    The last column of a label, `unfamiliar`, is 1 for a file that is unlike all that the model has learned from.
    An unreadable file is named on standard error, the others are answered, and the exit status is 1.

    \b
    Examples:
      framewake predict pets new-photos --top-k 3
      framewake predict pets.onnx archive --output labels.csv
      framewake predict cctv night.mp4 --intervals --maps alarms
      framewake predict gestures clip.mp4 --support examples
    """
    from framewake.api.models import open_model
    from framewake.runtime.answers import Options

    predictor, failed = open_model(dataset, method), False
    say(f"Using {predictor.title}.")
    options = Options(top_k, support, text, intervals, subset, threshold, maps, unknown, keep)
    if output:
        from framewake.steps.predict import predict_into

        answers, print_row = predict_into(output, predictor, files, options), None
    else:
        answers, print_row = predictor.answers(files, options), csv_printer(predictor.columns(options))
    for answer in answers:
        if answer.error:
            say(f"Cannot read {answer.path}: {answer.error}")
            failed = True
        if print_row:
            for row in answer.rows:
                print_row(row)
    raise typer.Exit(int(failed))


@app.command()
def serve(
    dataset: Model,
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on. Any other needs a key.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="With 0, any that is free.")] = 8000,
    support: Support = None,
    text: Text = True,
    method: Method = None,
    subset: Subset = None,
) -> None:
    """Answer over HTTP: POST a file's bytes to /predict, and get the lines of `predict` as JSON.

    The first line of standard output is the address, with any key. A browser shows the OpenAPI page there.

    \b
    Example:
      framewake serve pets.onnx &
      curl --data-binary @new.jpg 'http://127.0.0.1:8000/predict?top_k=3'
    """
    from framewake.runtime.answers import Options
    from framewake.web import serve as web

    web.serve(dataset, method, Options(support=support, text=text, subset=subset), host, port)


@app.command()
def evaluate(
    dataset: Annotated[str, typer.Argument(help="A trained dataset, or an exported run's folder, such as ./pets.")],
    path: Annotated[Path, typer.Argument(help="A labelled folder or CSV, in any layout that `add` reads.")],
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the two CSV files of details. By default under results/evaluations."),
    ] = None,
    support: Support = None,
    text: Text = True,
    threshold: Annotated[
        float | None, typer.Option(metavar="X", help="The score of an alarm, or the least probability of a tag.")
    ] = None,
    method: Method = None,
    subset: Subset = None,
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
    from framewake.plan.workspace import Workspace
    from framewake.steps.corpus import describe_classes

    given = {"endpoint": endpoint, "count": count, "prompt": prompt, "timeout": timeout}
    options = {name: value for name, value in given.items() if value is not None}
    describe_classes(Workspace.find(), dataset, model=model, **options)
