"""Which stores a dataset's methods need, and what those lack."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from framewake.datasets import SPLITS, UNLABELLED, Item
from framewake.errors import FramewakeError
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.split import final_manifest
from framewake.plan.value_ranges import other_ranges
from framewake.plan.workspace import Workspace
from framewake.recipe import Augmented, FeatureRequest, Recipe, Speeds
from framewake.store import Job, text_key
from framewake.store.jobs import job_for, job_rows, stored_test
from framewake.store.ledger import Coverage, Ledger, read_attributes, read_header
from framewake.store.reuse import ReusedRows, find_reusable
from framewake.store.schema import table_of


@dataclass(frozen=True)
class WantedStore:
    """A store that params.yaml asks for."""

    spec: str
    recipe: Recipe
    path: Path
    ids: dict[str, str]  # id -> content hash
    views: int  # of each training item
    splits: frozenset[str]

    def views_of(self, item: Item) -> int:
        return self.views if item.split == "train" else 0


@dataclass
class MissingRows:
    """The work that would complete a store."""

    store: WantedStore
    jobs: list[Job] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    rows: int = 0
    faults: list[str] = field(default_factory=list)
    reused: list[ReusedRows] = field(default_factory=list)  # what other datasets hold, and no job need encode
    outdated: bool = False  # its ids or metadata need writing, or shards wait in the backup

    @property
    def sources(self) -> list[str]:
        """The datasets whose rows are reused."""
        return sorted({reused.store.parent.name for reused in self.reused})

    @property
    def bytes(self) -> int:
        return table_of(self.store.recipe).size(self.rows)

    def __bool__(self) -> bool:
        return bool(self.jobs or self.texts or self.faults or self.reused or self.outdated)


def frames_to_encode(all_missing: Iterable[MissingRows]) -> int:
    """A frame that several stores lack goes through the backbone once, and speeds do not need it at all."""
    frames: Counter[tuple[str, Path, bool]] = Counter()
    for missing in (each for each in all_missing if not isinstance(each.store.recipe.output, Speeds)):
        table = table_of(recipe := missing.store.recipe)
        for job in missing.jobs:
            place = (missing.store.spec, job.path, isinstance(recipe.sampling, Augmented))
            frames[place] = max(frames[place], job_rows(recipe, job) * table.frames_per_row)
    return frames.total()


def backbone_stores(workspace: Workspace, resolved: ResolvedDataset, spec: str) -> list[WantedStore]:
    """The stores of all that the rows read. The first holds the pooled features."""
    return stores_for(workspace, resolved, spec, resolved.needs(spec))


def stores_for(
    workspace: Workspace, resolved: ResolvedDataset, spec: str, needs: Iterable[FeatureRequest]
) -> list[WantedStore]:
    by_recipe: dict[Recipe, list[FeatureRequest]] = {}
    for need in needs:
        by_recipe.setdefault(need.recipe, []).append(need)
    stores, of_unlabelled = [], {need.recipe for need in resolved.needs_of_unlabelled(spec)}
    for recipe, some in by_recipe.items():
        splits = frozenset(split for need in some for split in need.splits)
        if recipe in of_unlabelled:
            splits |= {UNLABELLED}
        if recipe.is_text:
            ids = {text: text_key(text) for texts in resolved.descriptions.values() for text in texts}
        elif splits.issuperset(SPLITS) or any(need.views for need in some):  # views go by the scan's split
            ids = resolved.hashes(splits)
        else:
            ids = {item.id: item.hash for item in final_manifest(workspace, resolved).items if item.split in splits}
        path = workspace.features(resolved.name) / recipe.store_name
        stores.append(WantedStore(spec, recipe, path, ids, max(need.views for need in some), splits))
    return stores


def wanted_stores(workspace: Workspace, resolved: ResolvedDataset) -> list[WantedStore]:
    return [store for spec in resolved.backbones for store in backbone_stores(workspace, resolved, spec)]


def store_index(workspace: Workspace, resolved: ResolvedDataset) -> dict[str, object]:
    """features/<dataset>/index.json: the stores that the current settings use."""
    return {"stores": [store.path.name for store in wanted_stores(workspace, resolved)]}


def missing_rows(
    workspace: Workspace, resolved: ResolvedDataset, store: WantedStore, part: int | None = None
) -> MissingRows:
    """Compare a store with the manifest. A shard is read again only if its file has changed since the last look.

    `part` keeps the work to one of `extract.jobs` shares. A file's share follows from its content, so a retried job
    takes the same files. The texts are in the first share.
    """
    editor = workspace.editor(store.path, store.recipe)
    has_ids = editor.has_ids(store.ids)  # first, so that a large store's ids and ledger are not in memory together
    ledger = Ledger(store.path, editor.table)
    with workspace.shard_hashes(store.path) as hashes:
        faults = ledger.faults(hashes)
        sound = [shard for slot, shard in ledger.sound().items() if slot not in faults]
        restorable = editor.backup.restorable(sound, hashes)
    missing = MissingRows(store, faults=list(faults.values()))
    missing.outdated = bool(
        restorable or read_header(store.path) != editor.header() or not has_ids or ledger.metadata_faults()
    )
    coverage = Coverage(sound + restorable)
    _list_work(missing, coverage, workspace, resolved, part)
    if missing.jobs or missing.texts:
        missing.reused = _reusable(workspace, resolved, missing, coverage)
    if missing.reused:
        _list_work(missing, coverage, workspace, resolved, part)
    return missing


def _list_work(
    missing: MissingRows, coverage: Coverage, workspace: Workspace, resolved: ResolvedDataset, part: int | None
) -> None:
    store, skipped = missing.store, read_attributes(missing.store.path / "skipped")
    missing.jobs, missing.rows = [], 0
    if store.recipe.is_text:
        texts = [] if part else sorted(store.ids.items())
        missing.texts = [text for text, key in texts if not coverage.is_complete(key)]
        missing.rows = len(missing.texts)
        return
    is_stored, root = stored_test(store.recipe, coverage), workspace.root / resolved.manifest.root
    wanted: dict[str, Item] = {}  # by content; a training item, which has views, stands for its copies
    for item in resolved.manifest.items:
        is_lacking = item.id in store.ids and not is_stored(item.hash, store.views_of(item))
        if is_lacking and (item.split == "train" or item.hash not in wanted):
            wanted[item.hash] = item
    # In the order that training reads, so that a batch of rows comes from few shards.
    for item in sorted(wanted.values(), key=lambda item: ((*SPLITS, UNLABELLED).index(item.split), item.hash)):
        if item.hash not in skipped and (part is None or int(item.hash, 16) % workspace.params.extract.jobs == part):
            path, views = root / item.id, store.views_of(item)
            if job := job_for(store.recipe, item.hash, path, views=views, length=item.frames, stored=coverage):
                missing.jobs.append(job)
                missing.rows += job_rows(store.recipe, job)


def _reusable(
    workspace: Workspace, resolved: ResolvedDataset, missing: MissingRows, coverage: Coverage
) -> list[ReusedRows]:
    """Look in the stores of this recipe that other datasets have, or had under an earlier name.

    The dataset's own stores under another `value_range` give the rows of the files that read the same.
    """
    store, found = missing.store, list[ReusedRows]()
    paths = [path for path in sorted(workspace.features("").glob(f"*/{store.path.name}")) if path != store.path]
    others: list[tuple[Path, Recipe, Callable[[str], bool]]] = [(path, store.recipe, bool) for path in paths]
    others += other_ranges(workspace, resolved.name, resolved.manifest, store.recipe)
    wanted = {key for job in missing.jobs for key in job.keys} if others else set()
    wanted |= {store.ids[text] for text in missing.texts}
    for path, recipe, is_same in others:
        same = {key for key in wanted if is_same(key.partition("/")[0])}
        with workspace.shard_hashes(path) as hashes:
            precision = "auto" if store.recipe.is_text else workspace.params.extract.precision
            found += find_reusable(Ledger(path, table_of(recipe)), same, coverage, hashes, precision)
    return found


def missing_masks(workspace: Workspace, resolved: ResolvedDataset) -> list[Item]:
    """The test items whose masks have no copy beside the stores."""
    masks = workspace.masks(resolved.name)
    tested = (item for item in final_manifest(workspace, resolved).items if item.mask and item.split == "test")
    return [item for item in tested if not masks.has(item.mask_hash)]


def check_media(resolved: ResolvedDataset, missing: MissingRows) -> None:
    absent = next((job.path for job in missing.jobs if not job.path.exists()), None)
    if absent:
        raise FramewakeError(
            f"{len(missing.jobs)} files of '{resolved.name}' need encoding, but the media are not here ({absent}). "
            "Correct the dataset's path, or fetch the features with `dvc pull`; import imported features again."
        )
