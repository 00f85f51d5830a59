"""What would fail after encoding, found before it."""

from framewake.datasets.listing import examples
from framewake.datasets.manifest import Manifest
from framewake.datasets.rules import Rules
from framewake.datasets.tags import NO_TAG
from framewake.errors import FramewakeError


def check_manifest(name: str, manifest: Manifest, rules: Rules) -> None:
    """Raise an error that names the first problem, and its remedy."""
    if manifest.awaits_labels:
        return
    if manifest.empty_classes:
        raise FramewakeError(
            f"Dataset '{name}': these classes have no usable file: {examples(manifest.empty_classes)}. "
            "Add files to them, or remove their folders or rows."
        )
    for problem in rules.problems(manifest):
        raise FramewakeError(f"Dataset '{name}': {problem}".rstrip())


def labels_advice(name: str, manifest: Manifest) -> str:
    """What to do next with a dataset that awaits labels."""
    state = "Too few files have a label" if manifest.classes() else "No file has a label"
    example = next(item.id for item in manifest.items if not item.label)
    needed = (
        f"two files with a tag and two without it, as `cat;dog` or `{NO_TAG}`:"
        if manifest.has_tags
        else "two files of each of two classes: sort them into a folder for each class, or"
    )
    return (
        f"{state} yet, so the files are encoded and nothing is trained. Label at least {needed} "
        f"list them in labels/{name}.csv under the header "
        f"path,label, with paths such as '{example}'. Then use `framewake run`. "
        f"Or label them in the browser: `framewake explore {name}`."
    )
