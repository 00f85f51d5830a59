"""The report's small pictures. Those of the last report are kept, as the next one shows nearly the same files."""

from base64 import b64decode, b64encode
from contextlib import suppress

from framewake import __version__
from framewake.errors import FramewakeError
from framewake.files import file_stamp, hash_value, read_derived, write_cache
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace
from framewake.tasks.answers import HeatMap


class Thumbnails:
    def __init__(self, workspace: Workspace, pairs: list[DatasetBackbone]) -> None:
        self._pairs = {pair.resolved.name: pair for pair in reversed(pairs)}
        self._file = workspace.state / "thumbnails.json"
        self._earlier, self._shown = read_derived(self._file, {}), dict[str, str]()

    def __call__(self, dataset: str, item_id: str, side: int, seen: HeatMap | None = None) -> bytes | None:
        """A JPEG, or None where the file is not at hand."""
        pair = self._pairs[dataset]
        path, settings = pair.workspace.root / pair.manifest.root / item_id, pair.resolved.dataset
        with suppress(FramewakeError, OSError):
            if seen or path.is_dir():  # a folder's stamp does not follow its frames
                return _drawn(pair, item_id, side, seen)
            key = hash_value(
                [__version__, str(path), file_stamp(path), side, settings.has_stills, settings.value_range]
            )
            self._shown[key] = self._earlier.get(key) or b64encode(_drawn(pair, item_id, side, None)).decode()
            return b64decode(self._shown[key])
        return None

    def save(self) -> None:
        write_cache(self._file, self._shown)


def _drawn(pair: DatasetBackbone, item_id: str, side: int, seen: HeatMap | None) -> bytes:
    from framewake.media.thumbnails import as_jpeg, small_picture

    path, settings = pair.workspace.root / pair.manifest.root / item_id, pair.resolved.dataset
    frame = seen.frame if seen else None
    pixels = small_picture(path, side, still=settings.has_stills, frame=frame, value_range=settings.value_range)
    if seen:
        from framewake.runtime.heat_maps import heat_picture

        pixels = heat_picture(pixels, seen.heat, seen.strength, pair.setup.pooled.recipe)
    return as_jpeg(pixels, side)
