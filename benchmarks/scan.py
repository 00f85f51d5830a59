"""How scanning scales with ten times the files, and how many a second scan reads."""

import gc
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from framewake import files
from framewake.datasets import Manifest
from framewake.datasets.checks import check_manifest
from framewake.datasets.scan import scan
from framewake.params import DatasetParams
from framewake.tasks import rules_of

CLASSES, FILE_BYTES = 100, 1024
DATASET = DatasetParams(task="images")


def write_dataset(folder: Path, size: int) -> None:
    """Class folders of synthetic files. A scan decodes no image, so they need only differ."""
    for label in range(CLASSES):
        (folder / f"class{label}").mkdir(parents=True)
    for number in range(size):
        (folder / f"class{number % CLASSES}" / f"{number}.jpg").write_bytes(b"%*d" % (FILE_BYTES, number))


def timed_scan(folder: Path, state: Path) -> float:
    """Seconds for all that a command does: load the saved state, scan, check and save."""
    saved = state / "manifest.json"
    gc.collect()
    start = time.perf_counter()
    with files.HashCache(state / "hashes.json") as hashes:
        previous = Manifest.load(saved) if saved.exists() else None
        manifest = scan(
            rules_of(DATASET), folder, state, previous=previous, hashes=hashes, count_frames=lambda paths: []
        )
    check_manifest("synthetic", manifest, rules_of(DATASET))
    manifest.save(saved)
    return time.perf_counter() - start


def measure(repeats: int, small: int = 20_000, large: int = 200_000) -> dict[str, dict[str, float]]:
    """The best of `repeats` first scans of each size, their ratio, and what a second scan of the larger reads."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        seconds: dict[int, list[float]] = {small: [], large: []}
        for size in seconds:
            write_dataset(root / str(size), size)
        for repeat in range(repeats):  # in turns, so that a busy spell slows both sizes
            for size, times in seconds.items():
                times.append(timed_scan(root / str(size), root / f"state-{size}-{repeat}"))
        with patch.object(files, "hash_file", wraps=files.hash_file) as hash_file:
            second = timed_scan(root / str(large), root / f"state-{large}-0")
    line = {
        "small_files": small,
        "large_files": large,
        "small_seconds": min(seconds[small]),
        "large_seconds": min(seconds[large]),
        "ratio": min(seconds[large]) / min(seconds[small]),
        "second_scan_seconds": second,
        "second_scan_files_read": hash_file.call_count,
    }
    return {"scan": line}
