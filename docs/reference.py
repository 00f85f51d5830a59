"""Writes cli.md and params.md from the code. A test checks that they are current."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

from framewake.cli import application
from framewake.methods.registry import schema
from framewake.params.base import Section
from framewake.params.file import PredictSettings

PARAMS_HEAD = """# params.yaml

Every key but a dataset's `task` is optional, and an unknown one is an error. Every section but `extract`, `predict`
and `transfer` applies to every dataset, and a dataset's entry can override them key by key.
The file is YAML 1.2 in UTF-8.

```yaml
seq: {seeds: 5}
datasets:
  pets:
    task: images
    path: /data/pets
    seq: {epochs: 40}
```
"""


def section(name: str, model: type[Section], *, nested: bool = True) -> list[str]:
    lines, inner = (
        [f"\n## {name}\n", " ".join(model.__doc__.split()), "\n| Key | Default | Meaning |\n|---|---|---|"],
        [],
    )
    for key, field in model.model_fields.items():
        if isinstance(field.default, Section):
            inner += section(f"{name}.{key}", type(field.default)) if nested else []
            continue
        meaning = " ".join(field.description.split())
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        if not all(f"`{choice}`" in meaning for choice in choices):
            meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
        default = "" if field.is_required() else f"`{json.dumps(field.default)}`".replace('"', "")
        lines.append(f"| `{key}` | {default} | {meaning} |")
    return lines + inner


def params_page() -> str:
    whole, dataset = schema()
    lines = [PARAMS_HEAD.rstrip(), *section("datasets.NAME", dataset, nested=False)]
    for name, field in whole.model_fields.items():
        lines += section(name, type(field.default)) if isinstance(field.default, Section) else []
    return "\n".join(lines + section("predict.NAME", PredictSettings)) + "\n"


def cli_page() -> str:
    lines = [
        "# Commands\n\nThey work anywhere inside a workspace. An error exits with status 1, and a wrong use with 2."
    ]
    for name, command in get_command(application()).commands.items():
        if not command.hidden:
            context = command.context_class(command, info_name=f"framewake {name}", terminal_width=116)
            lines.append(f"\n## {name}\n\n```text\n{command.get_help(context)}\n```")
    return "\n".join(lines) + "\n"


PAGES = {"params.md": params_page, "cli.md": cli_page}

if __name__ == "__main__":
    for page, text in PAGES.items():
        Path(__file__).with_name(page).write_text(text(), encoding="utf-8")
