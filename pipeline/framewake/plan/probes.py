"""What a scan must open files to learn. Each content is asked about once, whether by `add`, `plan` or a run."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from framewake.console import progress
from framewake.errors import UnreadableFileError
from framewake.files import read_derived, write_cache
from framewake.plan.workspace import Workspace, available_cores

FRAME_COUNTS = "frame_counts.json"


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


def newly_read(workspace: Workspace, name: str, root: Path, ids: Mapping[str, str]) -> set[str]:
    """Of these hashes, each with a file's id, those that release 0.1.0 read otherwise."""
    stills = workspace.dataset(name).has_stills
    cache = workspace.state / "hashes" / f"read-as-{'image' if stills else 'video'}-{name}.json"
    known = read_derived(cache, {})
    if unknown := [content for content in ids if content not in known]:
        from framewake.media import former
        from framewake.media.pool import ask_each

        with progress("Looking into files", len(unknown), "files") as advance:
            asked = {}
            for content in unknown:
                if stills and former.is_plain_still(root / ids[content]):
                    known[content] = 0
                    advance(1)
                else:
                    asked[content] = root / ids[content]
            question, timeout = (
                former.still_differs if stills else former.video_differs,
                workspace.params.extract.decode_timeout,
            )
            answers = ask_each(question, asked.values(), {}, workers=available_cores(), timeout=timeout)
            for content, answer in zip(asked, answers, strict=True):
                known[content] = int(answer is True)  # extraction reports a file that cannot be read
                advance(1)
        write_cache(cache, known)
    return {content for content in ids if known[content]}
