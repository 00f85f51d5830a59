"""Which runs params.yaml asks for, and where they lie.

A run's folder is named by a hash of everything that it depends on, so a run that exists is current.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from framewake.backbones.describe import resolve_spec
from framewake.datasets import Manifest
from framewake.files import hash_value
from framewake.methods.base import Variant
from framewake.methods.registry import experiments
from framewake.methods.training import TrainingData, backbone_loader
from framewake.plan.resolve import IMPORTED, ResolvedDataset, without_skipped
from framewake.plan.split import FinalSplit, final_split
from framewake.plan.stores import backbone_stores
from framewake.plan.workspace import MAIN, Workspace
from framewake.recipe import KEY_LENGTH, FeatureRequest, Recipe
from framewake.store import FeatureSet, FeatureStore
from framewake.store.ledger import read_attributes
from framewake.store.runs import Run, is_run
from framewake.store.schema import FORMAT_VERSION


@dataclass(frozen=True)
class WantedRun:
    variant: Variant
    folder: Path
    trained_in: Path | None = None  # another dataset's run, whose model this one only tests

    @property
    def rule(self) -> str:
        """The Snakefile's rule that trains it, or "" for the last one, by when any run that it builds on exists."""
        return "" if self.variant.members or self.variant.left_out else self.variant.method.trained_by

    def needs_retest(self) -> bool:
        """Whether it is trained, and was tested under other `decision_settings`."""
        if not (keys := self.variant.method.decision_settings) or self.variant.left_out or not is_run(self.folder):
            return False
        return any(Run(self.folder).record["settings"][key] != getattr(self.variant.settings, key) for key in keys)


class DatasetBackbone:
    """One dataset as one backbone sees it."""

    def __init__(self, workspace: Workspace, resolved: ResolvedDataset, spec: str) -> None:
        self.workspace, self.resolved, self.spec, self.info = workspace, resolved, spec, resolved.backbones[spec]
        self.setup = resolved.setups[spec]
        self.stores = {store.recipe: store for store in backbone_stores(workspace, resolved, spec)}
        self._opened: dict[Recipe, FeatureStore] = {}

    @cached_property
    def split(self) -> FinalSplit:
        return final_split(self.workspace, self.resolved)

    @cached_property
    def manifest(self) -> Manifest:
        """The scan's manifest in its final split, less the files that extraction could not read."""
        reasons = (read_attributes(store.path / "skipped") for store in self.stores.values())
        manifest = self.split.applied_to(self.resolved.manifest)
        return without_skipped(manifest, {key: why for some in reasons for key, why in some.items()})

    def holds(self, need: FeatureRequest) -> bool:
        store = self.stores.get(need.recipe)
        return store is not None and store.views >= (need.views if need.views > 1 or not need.is_input else 0)

    @property
    def audited_tokens(self) -> FeatureRequest | None:
        """The tokens that an audit of tags reads beside the pooled features, where they are stored."""
        need = self.setup.tokens(self.info.depth)
        return need if self.manifest.has_tags and self.holds(need) else None

    def open(self, recipe: Recipe) -> FeatureStore:
        if recipe not in self._opened:
            self._opened[recipe] = FeatureStore(self.workspace.features(self.resolved.name) / recipe.store_name)
        return self._opened[recipe]

    @cached_property
    def data(self) -> TrainingData:
        """What stage 2 is given."""
        resolved, workspace = self.resolved, self.workspace
        spec = self.spec if self.spec == IMPORTED else resolve_spec(self.spec, workspace.root)
        settings = workspace.params.extract
        backbone, device = backbone_loader(spec, self.setup.pooled.recipe.backbone, settings.precision), settings.device
        return TrainingData(
            resolved.name,
            resolved.dataset,
            self.manifest,
            self.open,
            backbone,
            device,
            resolved.descriptions,
            workspace.masks(resolved.name),
            self.split.folds,
        )

    def pooled(self) -> FeatureSet:
        """Every item, with the need `features`."""
        return self.data.features({"features": self.setup.pooled})

    @cached_property
    def _data_hash(self) -> str:
        """The scan's split counts too where files have moved, as it says which of them have views."""
        if not (self.split.moved or self.split.folds):
            return self.manifest.items_hash
        return hash_value([self.manifest.items_hash, self.split.key, self.split.folds])

    def depends_on(self, variant: Variant) -> dict[str, object]:
        """What a run depends on besides its settings, in parts, so that `plan` can name the one that changed."""
        task, needs = self.setup.task, variant.needs
        parts: dict[str, object] = {name: need.recipe.key for name, need in needs.items()}
        if any(need.recipe.is_text for need in needs.values()):
            parts["descriptions"] = hash_value(self.resolved.descriptions)
        return parts | {
            "views": max((need.views for need in needs.values()), default=0),
            "files, labels or splits": self._data_hash,
            "protocol": task.protocol(self.resolved.dataset),
            "members": [self.run(member).folder.name for member in variant.members],
            "version": [variant.method.version, task.version, FORMAT_VERSION],
        }

    def run(self, variant: Variant, group: str = MAIN, *more: object) -> WantedRun:
        settings = variant.settings.model_dump(mode="json", exclude=set(variant.method.decision_settings))
        key = hash_value([variant.name, settings, variant.left_out, self.depends_on(variant), *more])[:KEY_LENGTH]
        return WantedRun(variant, self.workspace.runs(group, self.resolved.name) / f"{variant.name}-{key}")

    def runs(self, group: str = MAIN) -> list[WantedRun]:
        """The runs of the main table or of an experiment, which shares the main table's where they are the same."""
        main = [self.run(variant) for variant in self.resolved.variants[self.spec]]
        if group == MAIN or not main:
            return main
        variants = experiments()[group].variants(self.setup)
        if not all(self.holds(need) for variant in variants for need in variant.needs.values()):
            return []  # an experiment encodes nothing
        shared = {run.folder for run in main}
        return [self.run(each) if self.run(each).folder in shared else self.run(each, group) for each in variants]


def with_backbones(workspace: Workspace, resolved: ResolvedDataset) -> list[DatasetBackbone]:
    return [DatasetBackbone(workspace, resolved, spec) for spec in resolved.backbones]


def runs_of(group: str, pairs: list[DatasetBackbone]) -> list[tuple[DatasetBackbone, WantedRun]]:
    """The runs of the main table or of an experiment, each with the dataset that it is tested on."""
    if group == MAIN or not experiments()[group].across_datasets:
        return [(pair, run) for pair in pairs for run in pair.runs(group)]
    found = []
    for source in (pair for pair in pairs if pair.workspace.params.transfer.train_on in (None, pair.resolved.name)):
        others = (pair for pair in pairs if pair.resolved is not source.resolved)
        seen = {item.hash for item in source.setup.items}
        for target in (pair for pair in others if pair.setup.task == source.setup.task):
            # SSv2-Full trains on test clips of SSv2-Small. What a dataset shares with its own test split is no news.
            own = {item.hash for item in source.manifest.split("test")}
            if any(item.hash in seen and item.hash not in own for item in target.manifest.split("test")):
                continue
            for trained in source.runs(group):
                if all(target.holds(replace(need, views=0)) for need in trained.variant.needs.values()):
                    variant = replace(trained.variant, tags={"trained_on": source.resolved.name})
                    tested = target.run(variant, group, variant.tags, trained.folder.name)
                    found.append((target, replace(tested, trained_in=trained.folder)))
    return found


def run_indexes(pairs: list[DatasetBackbone]) -> dict[str, dict[str, object]]:
    """The files in runs/main/<dataset>/ that list runs, by name.

    index.json has all that are behind the last table, with the entry and files that they came from. Each of the
    Snakefile's earlier training rules has a file for its own.
    """

    def listed(rule: str) -> dict[str, object]:
        runs = {pair.info.name: [run for run in pair.runs() if rule in ("", run.rule)] for pair in pairs}
        return {"runs": {name: {run.variant.name: run.folder.name for run in some} for name, some in runs.items()}}

    rules = {run.rule for pair in pairs for run in pair.runs() if run.rule}
    whole = listed("") | {"made_from": pairs[0].resolved.made_from if pairs else None}
    return {f"{rule}.json": listed(rule) for rule in rules} | {"index.json": whole}
