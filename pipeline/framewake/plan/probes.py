"""What a scan or a split must open files to learn. Each content is asked about once, by whichever command."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from framewake.console import progress
from framewake.cores import available_cores
from framewake.datasets import Manifest
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import read_derived, replacing, write_cache
from framewake.plan.workspace import Workspace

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


def picture_rings(workspace: Workspace, name: str, manifest: Manifest) -> dict[str, np.ndarray]:
    """What turned copies are found by, for each content. They lie beside the stores, for a clone that has no media."""
    from framewake.audit.turned_copies import ANGLES, RINGS, SHORT_SIDE, rings
    from framewake.media.pool import decode_all
    from framewake.media.requests import ImageRequest

    file, layout = workspace.features(name) / "rings.npy", [("hash", "S32"), ("rings", np.uint8, (RINGS, ANGLES))]
    known = {}
    with suppress(OSError, ValueError, EOFError):  # absent or damaged, it is made again
        known = {content.decode(): values for content, values in np.load(file)}
    paths = {item.hash: workspace.root / manifest.root / item.id for item in manifest.items if item.hash not in known}
    if wanted := [content for content, path in paths.items() if path.is_file()]:
        requests = (ImageRequest(paths[content], short_side=SHORT_SIDE) for content in wanted)
        timeout = workspace.params.extract.decode_timeout
        with progress("Looking for turned copies", len(wanted), "files") as advance:
            for place, decoded in decode_all(requests, workers=available_cores(), timeout=timeout):
                if not isinstance(decoded, UnreadableFileError):
                    known[wanted[place]] = rings(decoded.pixels[0])
                advance(1)
        with replacing(file) as partial, partial.open("wb") as output:
            np.save(output, np.array(sorted(known.items()), layout))
    return known
