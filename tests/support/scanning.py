"""Tiny datasets for scanning, which hashes files but decodes none, so any bytes will do."""

from framewake.datasets.scan import scan
from framewake.files import HashCache
from framewake.params import DatasetParams
from framewake.tasks import rules_of

FRAMES = 100


def write(root, *paths):
    """Create files whose content is their own path, so that no two are equal."""
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(path.encode(errors="surrogateescape"))
    return root


def write_classes(root, classes, size, suffix=".jpg", start=0):
    return write(root, *(f"{label}/{number}{suffix}" for label in classes for number in range(start, start + size)))


def write_manifest(root, text, suffix=".jpg"):
    """A CSV, with a file for each first cell that ends in `suffix`."""
    write(root, *(cell for line in text.splitlines() if (cell := line.split(",")[0]).endswith(suffix)))
    (root / "manifest.csv").write_text(text, encoding="utf-8")
    return root / "manifest.csv"


def scanned(
    source, task="images", *, previous=None, hashes=None, count_frames=None, workspace=None, labels=None, **keys
):
    keys = {key: str(value) if key in ("splits", "scenarios") else value for key, value in keys.items()}
    return scan(
        rules_of(DatasetParams(task=task, **keys)),
        source,
        workspace or source.parent / "workspace",
        previous=previous,
        labels=labels,
        hashes=hashes or HashCache(),
        count_frames=count_frames or (lambda paths: [FRAMES] * len(paths)),
    )


def table(manifest):
    return {item.id: (item.label, item.split) for item in manifest.items}


def told(manifest):
    """All that the user reads."""
    return "\n".join((*manifest.notes, *manifest.warnings))
