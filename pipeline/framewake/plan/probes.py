"""What a scan must open files to learn. Each content is asked about once, whether by `add`, `plan` or a run."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from framewake.datasets import Manifest
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import read_derived, write_cache
from framewake.plan.workspace import Workspace, available_cores

FRAME_COUNTS = "frame_counts.json"
_MEASURED_FILES = 9


def count_frames(workspace: Workspace, contents: Mapping[Path, str]) -> Iterator[int | UnreadableFileError]:
    """The length of each video, which must hold the content of this hash."""
    from framewake.media import pool

    cache = workspace.state / FRAME_COUNTS
    known = read_derived(cache, {})
    unknown = [path for path, content in contents.items() if content not in known]
    timeout = workspace.params.extract.decode_timeout
    counted = pool.count_frames(unknown, workers=available_cores(), timeout=timeout, contents=contents)
    fresh = {}
    try:
        for path, content in contents.items():
            answer = known[content] if content in known else next(counted)
            fresh[content] = answer = answer.reason if isinstance(answer, UnreadableFileError) else answer
            yield UnreadableFileError(path, answer) if isinstance(answer, str) else answer
    finally:
        write_cache(cache, known | fresh)


def usual_shape(workspace: Workspace, manifest: Manifest) -> tuple[int, int]:
    """The height and width of the file whose proportions are the median of a sample's."""
    from framewake.media import read_clip, read_image

    shapes = []
    for path in (workspace.root / manifest.root / item.id for item in manifest.split("train")[:_MEASURED_FILES]):
        with suppress(FramewakeError):  # extraction reports it
            shapes.append((read_image(path) if manifest.medium == "image" else read_clip(path, 1)[0]).shape[:2])
    height, width = sorted(shapes, key=lambda shape: shape[1] / shape[0])[len(shapes) // 2] if shapes else (224, 224)
    return height, width
