"""What a dataset's entry in params.yaml refers to today: its files, backbones and class descriptions."""

import filecmp
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from framewake import __version__
from framewake.backbones.describe import describe, local_weights
from framewake.backbones.spec import LATEST, is_auto
from framewake.console import say
from framewake.datasets import Manifest
from framewake.datasets.checks import check_manifest
from framewake.datasets.descriptions import class_texts
from framewake.datasets.filenames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix
from framewake.datasets.layouts.manifest_csv import read_manifest_csv
from framewake.datasets.medium import detect_medium
from framewake.datasets.rules import Rules
from framewake.datasets.scan import relabelled, scan
from framewake.errors import FramewakeError, suggest
from framewake.files import file_stamp, hash_value, read_derived, read_json, replacing, write_cache, write_json
from framewake.methods.base import MOST_UNASKED_BYTES, PlanningContext, Variant
from framewake.methods.registry import main_variants
from framewake.params import DatasetParams
from framewake.params.dataset import FIXED_MEDIA
from framewake.plan.probes import count_frames, usual_shape
from framewake.plan.value_ranges import found_range
from framewake.plan.workspace import PARAMS, Workspace
from framewake.recipe import BackboneInfo, FeatureRequest
from framewake.store.schema import FORMAT_VERSION, table_of
from framewake.tasks import rules_of, task_of

DEMO_PREFIX = "demo:"
IMPORTED = "imported"  # stands for the path and the backbone of features that `framewake import` brought in
MANIFEST, _INPUTS = "manifest.json", "inputs.json"


@dataclass(frozen=True)
class ResolvedDataset:
    """It is saved in data/manifests/, where DVC versions it and later steps read it."""

    name: str
    entry: DatasetParams  # as params.yaml has it
    manifest: Manifest
    backbones: dict[str, BackboneInfo]  # by spec
    stamps: dict[str, list[object]]  # by spec: the size and local files that the description was made from
    descriptions: dict[str, list[str]]  # by label
    learned: dict[str, Any] = field(default_factory=dict)  # the keys that the entry leaves to the data

    @cached_property
    def dataset(self) -> DatasetParams:
        return _with(self.entry, self.learned)

    @property
    def made_from(self) -> list[str]:
        """All that the user can change of what a run is made from."""
        return [self.entry.fingerprint, self.manifest.items_hash]

    @cached_property
    def setups(self) -> dict[str, PlanningContext]:
        return {spec: PlanningContext.of(self.dataset, info, self.manifest) for spec, info in self.backbones.items()}

    @cached_property
    def variants(self) -> dict[str, list[Variant]]:
        """The rows of the main table, by spec."""
        if self.manifest.awaits_labels:
            return {spec: [] for spec in self.setups}
        try:
            return {spec: main_variants(setup) for spec, setup in self.setups.items()}
        except FramewakeError as error:
            raise FramewakeError(f"Dataset '{self.name}': {error}") from None

    @cached_property
    def hashes(self) -> Callable[[frozenset[str]], dict[str, str]]:
        """Splits → the content hashes of their items, by id. Stores share these, as each may hold a million."""
        items = self.manifest.items
        return cache(lambda splits: {item.id: item.hash for item in items if item.split in splits})

    def needs(self, spec: str) -> list[FeatureRequest]:
        """The pooled features, and all that the rows read."""
        read = (need for row in self.variants[spec] for need in row.needs.values())
        return [self.setups[spec].pooled, *read, *self.needs_of_unlabelled(spec)]

    def needs_of_unlabelled(self, spec: str) -> list[FeatureRequest]:
        """The pooled features, and what the default methods predict from unless its store would be very large.

        So neither a new label nor a prediction encodes the file again, and listing another method does not either.
        """
        setup, rows = self.setups[spec], self.variants[spec]
        if self.manifest.awaits_labels:
            with suppress(FramewakeError):
                rows = main_variants(setup)
        read = (need for row in rows if row.method.default and not row.members for need in row.needs.values())
        files = len(self.manifest.items)
        small = (need for need in read if table_of(need.recipe).size(files) <= MOST_UNASKED_BYTES)
        return [setup.pooled, *(need for need in small if need.is_input)]

    def _inputs(self) -> dict[str, object]:
        return {
            "format_version": FORMAT_VERSION,
            "framewake": __version__,  # so that DVC runs every stage after an upgrade, which may change a method
            "path": self.dataset.path,
            "learned": self.learned,
            "learned_for": _shape_keys(self.entry),
            "backbones": {
                spec: info.model_dump(mode="json", exclude_none=True) for spec, info in self.backbones.items()
            },
            "stamps": self.stamps,
            "descriptions": self.descriptions,
            # DVC runs a dataset's stages when this file changes, whichever section of params.yaml the cause is in.
            "fingerprint": self.entry.fingerprint,
        }

    def save(self, workspace: Workspace, *, as_import: bool = False) -> None:
        folder = workspace.manifests(self.name)
        self.manifest.save(folder / MANIFEST)
        write_json(folder / _INPUTS, self._inputs())
        for file in (MANIFEST, _INPUTS) if as_import else ():
            with replacing(workspace.imported(self.name) / file) as copy:
                shutil.copyfile(folder / file, copy)

    def is_saved(self, workspace: Workspace) -> bool:
        saved = read_derived(workspace.manifests(self.name) / _INPUTS)
        return saved == self._inputs() and saved_manifest(workspace, self.name) == self.manifest


def saved_manifest(workspace: Workspace, name: str) -> Manifest | None:
    """A command asks several times, and a million items take seconds to read: so the last one read is kept."""
    file = workspace.manifests(name) / MANIFEST
    return _loaded_manifest(file, file_stamp(file)) if file.is_file() else None


@lru_cache(maxsize=1)
def _loaded_manifest(file: Path, _stamp: str) -> Manifest:
    return Manifest.load(file)


def last_import(workspace: Workspace, name: str) -> Manifest | None:
    """As with media, what was imported here counts. Where nothing was, as in a clone, the saved manifest serves."""
    own, saved = workspace.imported(name) / MANIFEST, workspace.manifests(name) / MANIFEST
    if own.is_file() and not (saved.is_file() and filecmp.cmp(own, saved, shallow=False)):
        return Manifest.load(own)
    return saved_manifest(workspace, name)


def _saved_inputs(workspace: Workspace, name: str) -> dict[str, Any]:
    """Damaged, they are worked out again from the media and the model. Without those, the damage is an error."""
    path, file = workspace.dataset(name).path or "", workspace.manifests(name) / _INPUTS
    if path == IMPORTED and (own := read_derived(workspace.imported(name) / _INPUTS)):
        return dict(own)
    if path != IMPORTED and (path.startswith(DEMO_PREFIX) or _source(workspace, path).exists()):
        return dict(read_derived(file, {}))
    return dict(read_json(file, {}, remedy="Restore it with `dvc checkout --force`, or import the features again."))


def saved_dataset(workspace: Workspace, name: str, *, exact: bool = True) -> ResolvedDataset:
    """What the scan step saved. Unless `exact`, only the path and the backbones must be the same today."""
    dataset = workspace.dataset(name)
    manifest, inputs = saved_manifest(workspace, name), read_derived(workspace.manifests(name) / _INPUTS)
    if not (
        manifest
        and inputs
        and (manifest.task, inputs["path"]) == (dataset.task, dataset.path)
        and all(_fits(inputs["stamps"].get(spec), _with(dataset, inputs["learned"])) for spec in dataset.backbone)
        and (not exact or inputs["fingerprint"] == dataset.fingerprint)
    ):
        raise FramewakeError(f"'{name}' is new or has changed in {PARAMS} since the last scan. Use `framewake run`.")
    backbones = {spec: BackboneInfo(**inputs["backbones"][spec]) for spec in dataset.backbone}
    learned = _open_keys(dataset, inputs["learned"])
    return ResolvedDataset(name, dataset, manifest, backbones, inputs["stamps"], inputs["descriptions"], learned)


def _open_keys(entry: DatasetParams, values: dict[str, Any]) -> dict[str, Any]:
    """Those of the values that the entry leaves to the data."""
    return {key: value for key, value in values.items() if getattr(entry, key) is None}


def _with(entry: DatasetParams, learned: dict[str, Any]) -> DatasetParams:
    keys = _open_keys(entry, learned).items()
    return entry.model_copy(update={key: tuple(value) if isinstance(value, list) else value for key, value in keys})


def resolve_dataset(workspace: Workspace, name: str, manifest: Manifest | None = None) -> ResolvedDataset:
    """Look at the models and, with no `manifest`, at the files. Refuse now whatever would fail after encoding."""
    entry = workspace.dataset(name)
    if any(map(is_auto, entry.backbone)):
        raise FramewakeError(
            f"'{name}' has `backbone: auto`, but a run needs a named backbone, so that it can be repeated. "
            f"This tries some, and writes its choice in place of auto: {trial_command(workspace, name)}"
        )
    saved, manifest = _saved_inputs(workspace, name), manifest or current_manifest(workspace, name)
    learned = {} if entry.task in FIXED_MEDIA else _open_keys(entry, {"medium": manifest.medium})
    dataset = _with(entry, learned)
    if dataset.path != IMPORTED:
        check_skipped(name, manifest, workspace.params.extract.max_skipped)
    check_manifest(name, manifest, rules_of(dataset))
    task_of(dataset).check(dataset, manifest)

    # The input's shape is learned once, so that new files do not encode the others again.
    has_same_path = saved.get("path") == entry.path
    earlier = saved.get("learned", {}) if has_same_path else {}
    if has_same_path and saved.get("learned_for") in (None, _shape_keys(entry)):
        learned = _open_keys(entry, earlier) | learned
    else:
        infos = [_backbone(workspace, spec, dataset, saved)[0] for spec in dataset.backbone]
        shape = task_of(dataset).input_shape(dataset, infos, lambda: usual_shape(workspace, manifest))
        learned |= _open_keys(entry, shape)
    learned.pop("value_range", None)
    if entry.value_range is None and entry.path != IMPORTED:
        levels = found_range(workspace, name, manifest, earlier.get("value_range"))
        learned |= {"value_range": levels} if levels else {}

    dataset, backbones, stamps = _with(entry, learned), {}, {}
    for spec in dataset.backbone:
        backbones[spec], stamps[spec] = _backbone(workspace, spec, dataset, saved)
    if len({info.name for info in backbones.values()}) < len(dataset.backbone):
        raise FramewakeError(f"Two backbones of '{name}' have the same name. Remove one, or rename its folder.")
    resolved = ResolvedDataset(name, entry, manifest, backbones, stamps, {}, learned)
    if any([need.recipe.is_text for spec in backbones for need in resolved.needs(spec)]):  # noqa: C419 (it checks all)
        return replace(resolved, descriptions=class_texts(name, dataset, manifest, workspace.root))
    return resolved


def trial_command(workspace: Workspace, name: str) -> str:
    dataset = workspace.dataset(name)
    path = dataset.path or ""
    source = path if path.startswith(DEMO_PREFIX) else str(_source(workspace, path))
    return f"framewake add {name} {shlex.quote(source)} --task {dataset.task} --backbone auto"


def _shape_keys(entry: DatasetParams) -> str:
    """A hash of the keys that the input's shape is learned under."""
    keys = {"task", "medium", "backbone", "size", "width", "crop", "resize"}
    return hash_value([entry.model_dump(mode="json", include=keys), entry.video.whole_frame])


def check_skipped(name: str, manifest: Manifest, limit: float) -> None:
    skipped, total = len(manifest.skipped), len(manifest.skipped) + len(manifest.items)
    if skipped > max(limit * total, 1 if limit else 0):
        examples = "".join(f"\n  {item_id}: {reason}" for item_id, reason in sorted(manifest.skipped.items())[:10])
        raise FramewakeError(
            f"{skipped} of the {total} files of '{name}' cannot be read, which is more than {limit:.0%}. "
            f"Replace or remove them, or raise `extract.max_skipped`.{examples}"
        )


def without_skipped(manifest: Manifest, reasons: dict[str, str]) -> Manifest:
    """Move the items whose content hash is in `reasons` to the list of skipped files."""
    if not reasons:
        return manifest
    skipped = {item.id: reasons[item.hash] for item in manifest.items if item.hash in reasons}
    items = tuple(item for item in manifest.items if item.hash not in reasons)
    return replace(manifest, items=items, skipped=manifest.skipped | skipped)


def current_manifest(workspace: Workspace, name: str) -> Manifest:
    """Scan the media. Where they are absent, as in a clone that pulled the features, the saved manifest serves."""
    dataset, labels = workspace.dataset(name), workspace.root / "labels" / f"{name}.csv"
    if (path := dataset.path or "") == IMPORTED:
        if not (imported := last_import(workspace, name)):
            raise FramewakeError(f"The imported features of '{name}' are absent. Use `dvc pull` or `framewake import`.")
        return relabelled(imported, rules_of(dataset), labels)
    previous, source, rules = saved_manifest(workspace, name), _source(workspace, path), rules_of(dataset)
    has_same_path = _saved_inputs(workspace, name).get("path") == path
    known = previous if has_same_path and previous and previous.task == dataset.task else None
    if known and not _has_media(workspace, known, source, rules):
        say(f"{name}: the media are not at {path}, so the files, labels and splits of the last scan serve.")
        return relabelled(known, rules, labels)
    if not source.exists():
        raise FramewakeError(f"The path of '{name}' does not exist: {source}. Correct it in {PARAMS}, or add it again.")
    if not dataset.medium and dataset.task not in FIXED_MEDIA:
        medium = (known and known.medium) or detect_medium(rules, source, workspace.root)
        rules = rules_of(_with(dataset, {"medium": medium}))
    with workspace.hashes(f"media-{name}") as hashes:
        count = partial(count_frames, workspace)
        return scan(rules, source, workspace.root, previous=previous, hashes=hashes, count_frames=count, labels=labels)


def _source(workspace: Workspace, path: str) -> Path:
    """The folder or manifest CSV that a dataset's `path` names."""
    return _demo(workspace, path) if path.startswith(DEMO_PREFIX) else workspace.root / Path(path).expanduser()


def _has_media(workspace: Workspace, previous: Manifest, source: Path, rules: Rules) -> bool:
    """Whether there is anything to scan. A clone may hold the manifest CSV, or an empty folder, and no media."""
    if not source.exists() or any((workspace.root / previous.root / item.id).exists() for item in previous.items):
        return source.exists()
    # Every file may have been renamed or converted.
    if source.is_dir():
        return any(suffix(file.name) in IMAGE_SUFFIXES | VIDEO_SUFFIXES for file in source.rglob("*.*"))
    listing = read_manifest_csv(source, rules, stills=previous.medium == "image")
    return any((source.parent / entry.id).exists() for entry in listing.entries)


def _demo(workspace: Workspace, path: str) -> Path:
    name = path.removeprefix(DEMO_PREFIX)
    folder = workspace.root / "data" / "demo" / name
    marker = folder.with_suffix(".json")
    with workspace.lock("demo"):
        if not (folder.is_dir() and read_derived(marker)):
            from framewake.media.demo import DEMOS, write_demo

            if name not in DEMOS:
                raise FramewakeError(f"There is no demo dataset '{name}'. {suggest(name, DEMOS)}")
            write_json(marker, workspace.relative(write_demo(name, folder)))
    return workspace.root / str(read_json(marker))


def _input_size(dataset: DatasetParams) -> object:
    """The first part of a backbone's stamp."""
    return [dataset.size, dataset.width] if dataset.width else dataset.size


def _fits(stamp: list[object] | None, dataset: DatasetParams) -> bool:
    return stamp is not None and stamp[0] in (IMPORTED, _input_size(dataset))


def _backbone(
    workspace: Workspace, spec: str, dataset: DatasetParams, saved: dict[str, Any]
) -> tuple[BackboneInfo, list[object]]:
    """A hub model is described once and then pinned; local weights are described again when their files change."""
    pinned, pinned_stamp = saved.get("backbones", {}).get(spec), saved.get("stamps", {}).get(spec)
    if spec == IMPORTED and pinned and pinned_stamp:
        return BackboneInfo(**pinned), pinned_stamp
    with workspace.hashes("weights") as hashes:
        try:
            stamp: list[object] = [_input_size(dataset), *map(hashes, local_weights(spec, workspace.root))]
        except FramewakeError:
            if not pinned_stamp or not _fits(pinned_stamp, dataset):
                raise
            stamp = pinned_stamp  # a clone without the weights can still train heads
        # Where its folder is absent, `hf:model` reads as a hub's name, which has no files to stamp.
        if pinned and pinned_stamp and stamp in (pinned_stamp, pinned_stamp[:1]):
            return BackboneInfo(**pinned), pinned_stamp
        revision = (pinned or {}).get("revision", LATEST)  # another input size keeps the model
        cache = workspace.state / "backbones" / f"{hash_value([spec, stamp, revision])}.json"
        if not (described := read_derived(cache)):
            info = describe(spec, dataset.size, hashes, workspace.root, dataset.width, revision)
            write_cache(cache, described := info.model_dump(mode="json", exclude_none=True))
    return BackboneInfo(**described), stamp
