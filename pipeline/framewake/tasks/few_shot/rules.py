"""What few-shot recognition asks of its data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from framewake.datasets.draw import MIN_CLASSES
from framewake.datasets.labels import several_labels
from framewake.datasets.listing import counted, examples
from framewake.datasets.manifest import SPLITS, Item, Manifest
from framewake.datasets.published import BENCHMARKS
from framewake.datasets.rules import REDRAW, Layout, Rules
from framewake.datasets.tree import Tree
from framewake.tasks.few_shot.benchmarks import CLIP_NAMES, is_action_benchmark, objection, read_action_benchmark
from framewake.tasks.few_shot.lists import read_few_shot_lists

_LISTS = "few-shot-lists"


class FewShotRules(Rules):
    splits_by_class = True

    @property
    def layout(self) -> str | None:
        return _LISTS if self.dataset.splits and self.dataset.layout in (None, *CLIP_NAMES) else self.dataset.layout

    def layouts(self, lists: Path | None = None) -> dict[str, Layout]:
        layouts = {
            _LISTS: Layout("videos named by lists", partial(read_few_shot_lists, folder=lists), takes_splits=True)
        }
        for name in CLIP_NAMES:
            read, fits = partial(read_action_benchmark, benchmark=name), partial(is_action_benchmark, benchmark=name)
            layouts[name] = Layout("the benchmark's clips by class", read, fits)
        return layouts

    def recognise(self, tree: Tree, fitting: list[str], former: str) -> tuple[list[str], list[str]]:
        """Adding or deleting a class must not swap a drawn split for a shipped one, or the reverse."""
        refused = {}
        for name in fitting:
            reason = name != former and objection(tree, name, self.dataset.episodes.n_way)
            if reason or former.endswith("-folders"):
                refused[name] = (
                    f"The clips are named like {BENCHMARKS[name].title}'s, but its class split is not used: "
                    f"{reason or 'they already have a split'}. --layout {name} asks for it."
                )
        return [name for name in fitting if name not in refused], list(refused.values())

    def notes(self, items: Sequence[Item]) -> Iterator[str]:
        classes = Counter(split for split, _ in {(item.split, item.label) for item in items})
        yield f"Classes: {', '.join(f'{classes[split]:,} {split}' for split in SPLITS)}."

    def warnings(self, items: Sequence[Item]) -> Iterator[str]:
        return several_labels({item.label for item in items})

    def problems(self, manifest: Manifest) -> Iterator[str]:
        homes = Counter(label for label, _ in {(item.label, item.split) for item in manifest.items})
        if shared := [label for label, count in homes.items() if count > 1]:
            remedy = "use --layout merged-folders" if manifest.layout.endswith("folders") else "give no split"
            yield (
                f"few-shot splits must not share classes, but these are in more than one: {examples(shared)}. "
                f"Keep each class in one split, or {remedy} to have whole classes drawn."
            )
        yield from super().problems(manifest)
        dataset = self.dataset
        sizes = {split: Counter(item.label for item in manifest.items if item.split == split) for split in SPLITS}
        n_way, shots = dataset.episodes.n_way, max(dataset.episodes.shots)
        if not sizes["test"] and not dataset.split.test:
            yield "few-shot episodes need test classes, and split.test is 0. Raise it."
        if len(sizes["test"]) < n_way:
            yield (
                f"{n_way}-way episodes need {n_way} test classes, but the test split has {len(sizes['test'])}. "
                f"Add classes, or lower tsam.n_way. {REDRAW if manifest.drawn else ''}"
            )
        if len(sizes["train"]) < MIN_CLASSES:
            yield f"the train split has {counted(len(sizes['train']), 'class')}, and an episode needs two. Add classes."
        capped = any(limit <= shots for limit in dataset.class_limits.values())
        for split, counts in sizes.items():
            if small := sorted(label for label, count in counts.items() if count <= shots):
                others = f" Also too small: {examples(small[1:])}." if small[1:] else ""
                yield (
                    f"the {split} class '{small[0]}' has {counted(counts[small[0]], 'clip')}, but a "
                    f"{shots}-shot episode needs {shots + 1} of each class.{others} "
                    f"{'Raise max_per_class' if capped else 'Add clips, remove the class'}, or lower tsam.shots."
                )
