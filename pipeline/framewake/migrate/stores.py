"""Stores of formats 1 and 2. Two kinds held what are now several stores, and the others have not changed."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from framewake.console import warn
from framewake.recipe import OUTDATED_FEATURES, Augmented, Pooled, Recipe, Stills, Tokens
from framewake.store import FeatureStore
from framewake.store.editor import StoreEditor
from framewake.store.ledger import Coverage, Ledger, Shard, file_fault, read_attributes, read_header
from framewake.store.reader import Layout
from framewake.store.schema import Array, Table, table_of

OUTDATED = "outdated-"  # starts the key of a row that no file will ask for again


class Part(NamedTuple):
    """One of today's stores within an old one."""

    recipe: Recipe
    table: str  # as the old store names it
    main: str  # the old name of its main array, which also starts those of its scales and moments

    def old_name(self, array: Array) -> str:
        return array.name.replace(self.new_table.arrays[0].name, self.main)

    @property
    def new_table(self) -> Table:
        return table_of(self.recipe)


def parts_of(values: dict[str, Any]) -> list[Part]:
    """From the recipe in an old store or run."""
    if values["kind"] == "tokens":
        tokens = Recipe.from_json(values | {"kind": "patches", "sampling": values.get("sampling", "clips")})
        outputs = replace(tokens, output=Tokens(tokens.backbone.depth, values["storage"]))
        table = table_of(tokens).name
        pooled = replace(tokens, output=Pooled())
        return [Part(tokens, table, "tokens"), Part(outputs, table, "outputs"), Part(pooled, table, "features")]
    if values["kind"] == "trajectories" and "sampling" not in values:
        views = Recipe.from_json(values | {"sampling": "augmented"})
        assert isinstance(views.sampling, Augmented)
        clean = Recipe(
            views.backbone, Stills(crop=views.sampling.crop, value_range=views.sampling.value_range), algorithm=1
        )
        return [Part(clean, "clean", "clean"), Part(views, "trajectories", "trajectories")]
    recipe = Recipe.from_json(values)
    return [Part(recipe, table_of(recipe).name, table_of(recipe).arrays[0].name)]


@dataclass(frozen=True)
class _JointRecipe(Recipe):
    """The recipe of an old store with several parts."""

    values: Any = field(default=None, compare=False)

    @property
    def kind(self) -> str:
        return str(self.values["kind"])

    def to_json(self) -> dict[str, Any]:
        return dict(self.values)


def _any_layout(values: dict[str, Any]) -> Layout:
    parts, found = parts_of(values), dict[str, Table]()
    for part in parts:
        own = {"token": "output_token", "width": "output_width"} if part.main == "outputs" else {}
        arrays = {array.name: array for array in found[part.table].arrays} if part.table in found else {}
        for array in part.new_table.arrays:
            axes = {own.get(axis, axis): size for axis, size in array.axes.items()}
            arrays[part.old_name(array)] = replace(array, name=part.old_name(array), axes=axes)
        found[part.table] = replace(part.new_table, name=part.table, arrays=tuple(arrays.values()))
    first = parts[0].recipe
    joint = _JointRecipe(first.backbone, first.sampling, first.output, first.algorithm, values)
    return joint if len(parts) > 1 else first, list(found.values())


def open_store(path: Path | str) -> FeatureStore:
    """Open the store at `path`, a folder named `<kind>-<key>.zarr`. Nothing is written."""
    if (store := read_store(path)).recipe.is_outdated:
        warn(f"{path} holds {OUTDATED_FEATURES}. `framewake run` encodes them again, into another store.")
    return store


def read_store(path: Path | str) -> FeatureStore:
    """A store of any format, for commands that say themselves whether it is outdated."""
    return FeatureStore(path, _any_layout)


def take_over(
    old: Path, backup: Path, editor_of: Callable[[Path, Recipe], StoreEditor], rekey: Callable[[str], str]
) -> None:
    """Link an old store's shards into today's stores, and delete it. It can be repeated after a kill.

    No shard is rewritten. `rekey` gives each content hash its new form, and `backup` is the old store's.
    """
    values = read_header(old)["recipe"]
    _, tables = _any_layout(values)
    shards = [(old, slot, shard) for table in tables for slot, shard in Ledger(old, table).sound().items()]
    shards += [(folder, 0, shard) for folder in sorted(backup.glob("[0-9a-f]*")) if (shard := Shard.load(folder))]
    for part in parts_of(values):
        stored: dict[Recipe, Coverage] = {}
        for recipe, shard, files in _renamed(part, shards, rekey):
            editor = editor_of(old.with_name(recipe.store_name), recipe)
            if recipe not in stored:
                stored[recipe] = Coverage(editor.create().sound().values())
                _copy_lists(old, editor, rekey)
            if not all(map(stored[recipe].holds, shard.spans)):
                editor.link(shard, files)
                stored[recipe].add(shard.spans)
    shutil.rmtree(backup, ignore_errors=True)
    (old / "zarr.json").unlink()  # first, so that what a kill leaves is not taken for a store
    shutil.rmtree(old)


def _renamed(
    part: Part, shards: list[tuple[Path, int, Shard]], rekey: Callable[[str], str]
) -> Iterator[tuple[Recipe, Shard, dict[str, Path]]]:
    """The part's share of each whole shard, with its files by the names of today's arrays."""
    table = part.new_table
    for folder, slot, shard in (each for each in shards if each[2].table == part.table):
        sizes = {array.name: shard.files[part.old_name(array)] for array in table.arrays}
        files = [folder / replace(array, name=part.old_name(array)).shard_file(slot) for array in table.arrays]
        if any(file_fault(file, size, None) for file, size in zip(files, sizes.values(), strict=True)):
            continue  # the next run encodes its rows again
        keys = (span.key.partition("/") for span in shard.spans)
        spans = tuple(
            span._replace(key=rekey(key) + slash + view)
            for span, (key, slash, view) in zip(shard.spans, keys, strict=True)
        )
        recipe = part.recipe
        if recipe.is_outdated and recipe.backbone.int8 and shard.precision != "int8":  # a GPU's rows were right
            recipe = replace(recipe, algorithm=recipe.algorithm + 1)
        yield recipe, Shard(table.name, shard.precision, spans, sizes), dict(zip(sizes, files, strict=True))


def _copy_lists(old: Path, editor: StoreEditor, rekey: Callable[[str], str]) -> None:
    ids = {item_id: rekey(content).removeprefix(OUTDATED) for item_id, content in read_attributes(old / "ids").items()}
    editor.record("ids", ids, merge=True)
    skipped = {rekey(content): reason for content, reason in read_attributes(old / "skipped").items()}
    if skipped := {content: reason for content, reason in skipped.items() if not content.startswith(OUTDATED)}:
        editor.record("skipped", skipped, merge=True)
