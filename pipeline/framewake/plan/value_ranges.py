"""The black and white of a dataset's files of more than 8 bits. Each file's values are looked at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import Any

from framewake.console import say, tracked, warn
from framewake.cores import available_cores
from framewake.datasets import Manifest
from framewake.datasets.listing import examples
from framewake.files import read_derived, write_cache
from framewake.plan.workspace import Workspace
from framewake.recipe import Pictures, Recipe
from framewake.store.ledger import read_attributes


def found_range(workspace: Workspace, name: str, manifest: Manifest, previous: Sequence[Any] | None) -> list | None:
    """Black, white and the type of number; None for 8-bit files alone. Without the media, `previous` stands."""
    known = read_derived(cache := _cache(workspace, name, manifest), {})
    root = workspace.root / manifest.root
    unknown = {item.hash: root / item.id for item in manifest.items if item.hash not in known}
    if not all(path.exists() for path in unknown.values()):
        return list(previous) if previous else None
    if unknown:
        write_cache(cache, known := known | _look_into(workspace, unknown, stills=manifest.medium == "image"))
    if not (deep := {item.id: known[item.hash] for item in manifest.items if known[item.hash]}):
        return None
    from framewake.media.levels import Spread
    from framewake.media.value_ranges import dataset_range

    spreads = {item_id: Spread(*values) for item_id, values in deep.items()}
    found, outside = dataset_range(spreads, (previous[0], previous[1], previous[2]) if previous else None)
    if found and unknown and list(found) != previous:
        say(f"{name}: in files of more than 8 bits, {found[0]:g} is black and {found[1]:g} is white (`value_range`).")
    if outside and unknown:
        warn(f"{name}: these files' values lie far outside the others', and are clipped: {examples(outside)}.")
    return list(found) if found else None


def other_ranges(
    workspace: Workspace, name: str, manifest: Manifest, recipe: Recipe
) -> Iterator[tuple[Path, Recipe, Callable[[str], bool]]]:
    """The dataset's stores that differ from `recipe` in their range alone, each with its recipe.

    With each comes a test of whether a file, by its hash, is known to give the same pixels under both ranges.
    """
    if not isinstance(sampling := recipe.sampling, Pictures):
        return
    for path in sorted(workspace.features(name).glob(f"{recipe.kind}-*.zarr")):
        theirs = read_attributes(path).get("recipe", {}).get("value_range")
        other = replace(recipe, sampling=replace(sampling, value_range=tuple(theirs) if theirs else None))
        if other.store_name == path.name != recipe.store_name:
            known = read_derived(_cache(workspace, name, manifest), {})
            yield path, other, partial(_is_same, known, (theirs, sampling.value_range))


def _is_same(known: dict[str, Any], ranges: tuple[Any, Any], content: str) -> bool:
    from framewake.media.levels import Spread, covers, own_range

    if not known.get(content):
        return content in known
    spread = Spread(*known[content])
    return len({tuple((each if covers(each, spread.numbers) else own_range(spread))[:2]) for each in ranges}) == 1


def _cache(workspace: Workspace, name: str, manifest: Manifest) -> Path:
    return workspace.state / "hashes" / f"values-{manifest.medium}-{name}.json"


def _look_into(workspace: Workspace, paths: dict[str, Path], *, stills: bool) -> dict[str, Any]:
    """By hash, the fields of each file's Spread. None stands for 8 bits, and for a file that extraction will skip."""
    from framewake.media.levels import Spread
    from framewake.media.pool import ask_each
    from framewake.media.value_ranges import may_be_deep, still_spread, video_spread

    found: dict[str, Any] = dict.fromkeys(paths)
    asked = {content: path for content, path in paths.items() if not stills or may_be_deep(path)}
    limits: dict[str, Any] = {"workers": available_cores(), "timeout": workspace.params.extract.decode_timeout}
    answers = ask_each(still_spread if stills else video_spread, asked.values(), {}, **limits)
    for content, answer in zip(tracked("Looking into files", asked, "files"), answers, strict=True):
        found[content] = astuple(answer) if isinstance(answer, Spread) else None
    return found
