"""Asks a language model to describe each class that a corpus file lacks."""

from collections.abc import Callable, Iterable
from pathlib import Path

from framewake.console import progress, warn
from framewake.corpus.document import CorpusFile
from framewake.corpus.endpoint import Endpoint
from framewake.corpus.replies import descriptions_in
from framewake.datasets.descriptions import BUILTIN_FOLDER, match_entries, readable_name
from framewake.errors import FramewakeError

DEFAULT_PROMPT = (
    'Write {count} different short sentences that describe what is seen in a video of the action "{name}". '
    "Mention the movement, the objects and the place. Put each sentence on its own line, and write nothing else."
)
MAX_COUNT, MAX_TIMEOUT = 20, 3600
_WASTED_REQUESTS = 3  # replies that add nothing, before a class is given up
_EMPTY_IN_A_ROW = 3  # this many classes with no description show that the model gives none
_TOKENS_A_DESCRIPTION = 48

Ask = Callable[[str], tuple[str, bool]]  # a prompt to the reply, and whether the model finished it


def write_corpus(
    path: Path,
    labels: Iterable[str],
    *,
    model: str,
    endpoint: str | None = None,
    count: int = 3,
    prompt: str = DEFAULT_PROMPT,
    timeout: float = 120.0,
) -> list[str]:
    """Add `count` descriptions for each label that the file does not list, and return the labels that were added.

    `model` is a transformers model's name or folder. With `endpoint`, the base URL of an OpenAI-compatible server, it
    is that server's name for a model. Each class is saved as it is done, and nothing in the file is ever changed.
    """
    _check(path, model, count, prompt, timeout)
    labels, prompt = list(dict.fromkeys(labels)), prompt.replace("{count}", str(count))
    file = CorpusFile(path, model=model, prompt=prompt)
    done = match_entries(labels, file.entries())
    pending = [label for label in labels if label not in done]
    if not pending:
        return []
    ask = _local_model(model, count) if endpoint is None else Endpoint(endpoint, model, timeout).ask
    added, failed, in_a_row = [], [], 0
    with progress("Describing", len(pending), "classes") as advance:
        for label in pending:
            descriptions = _describe(ask, prompt.replace("{name}", readable_name(label)), count)
            in_a_row = 0 if descriptions else in_a_row + 1
            if not descriptions:
                failed.append(label)
            elif label not in match_entries(labels, file.entries()):  # the user may have written it meanwhile
                file.add(label, descriptions)
                added.append(label)
                if len(descriptions) < count:
                    warn(f"{model} gave only {len(descriptions)} of {count} descriptions for '{label}'.")
            advance(1)
            if in_a_row == _EMPTY_IN_A_ROW:
                break
    if failed:
        raise FramewakeError(
            f"{model} gave no usable description for {', '.join(map(repr, failed))}. "
            f"{len(added)} of {len(pending)} classes were added to {path}. "
            "Run the command again for the rest, with another model if need be, or write them in that file."
        )
    return added


def _check(path: Path, model: str, count: int, prompt: str, timeout: float) -> None:
    if path.resolve().parent == BUILTIN_FOLDER.resolve():
        raise FramewakeError(
            f"{path} ships with framewake, and is not written to. Remove `descriptions` from the dataset in "
            "params.yaml to write a corpus of your own; copy this file to corpus/<dataset>.yaml to start from it."
        )
    if not model.strip():
        raise FramewakeError("Name the language model that writes the descriptions.")
    if not 1 <= count <= MAX_COUNT:
        raise FramewakeError(f"The number of descriptions a class must be from 1 to {MAX_COUNT}, not {count}.")
    if not 0 < timeout <= MAX_TIMEOUT:
        raise FramewakeError(f"The timeout must be above 0 and at most {MAX_TIMEOUT} seconds, not {timeout}.")
    if "{name}" not in prompt:
        raise FramewakeError("The prompt must hold {name}, which stands for the class.")


def _local_model(model: str, count: int) -> Ask:
    from framewake.backbones.language_model import LanguageModel  # loads torch

    return LanguageModel(model, max_tokens=(count + 1) * _TOKENS_A_DESCRIPTION).ask


def _describe(ask: Ask, prompt: str, count: int) -> list[str]:
    """Asks again while replies are empty or short: a small model gives one sentence however many are asked for."""
    found: dict[str, str] = {}
    wasted = 0
    while len(found) < count and wasted < _WASTED_REQUESTS:
        before = len(found)
        for text in descriptions_in(*ask(prompt)):
            found.setdefault(text.casefold(), text)
        wasted += len(found) == before
    return list(found.values())[:count]
