"""The text that names a backbone: LIBRARY:NAME, LIBRARY:PATH or LIBRARY:NAME=FILE, each with an optional @random."""

import os
from dataclasses import dataclass
from pathlib import Path

from framewake.errors import FramewakeError

LIBRARIES = ("hf", "timm", "open_clip")
RANDOM = "random"
LATEST = "main"  # the revision that is asked of the hub even where an earlier one is cached
_SUFFIX = f"@{RANDOM}"


@dataclass(frozen=True)
class Spec:
    library: str
    name: str  # a hub's or the library's name for the model; empty where `path` brings its own configuration
    path: Path | None  # a model's folder, or a weights file; absolute as parsed
    random: bool
    weights: str | None = None  # the hash that the weights must have, once the model has been described
    revision: str | None = None  # a commit on the hub, or LATEST. With None, whatever is cached serves

    def __str__(self) -> str:
        # The dot keeps a relative path a path where the folder is absent, as in a clone.
        return self._text(os.path.join(os.curdir, self.path) if self.path else "")

    @property
    def label(self) -> str:
        """The spec with its path cut to the last part."""
        return self._text(self.path.name if self.path else "")

    def _text(self, path: str) -> str:
        return f"{self.library}:{'='.join(filter(None, (self.name, path)))}{_SUFFIX if self.random else ''}"


def is_auto(text: str) -> bool:
    """Whether it asks for a trial of backbones, in place of naming one."""
    return text.strip().lower() == "auto"


def parse_spec(text: str, root: Path) -> Spec:
    """Read a spec whose relative paths start at `root`. The paths need not exist."""
    library, _, rest = text.removesuffix(_SUFFIX).partition(":")
    random = text.endswith(_SUFFIX)
    if library not in LIBRARIES or not rest:
        raise FramewakeError(
            f"'{text}' does not name a backbone. Start with hf:, timm: or open_clip:, as in hf:facebook/dinov2-small, "
            "timm:resnet50.a1_in1k, open_clip:ViT-B-16-quickgelu/openai or hf:./my-model."
        )
    if rest.startswith((".", "~")) or os.path.isabs(rest) or os.path.exists(root / rest):
        return Spec(library, "", _absolute(rest, root), random)
    name, separator, file = rest.partition("=")
    if separator and (library == "hf" or random or not name or not file):
        raise FramewakeError(
            f"'{text}' does not name a backbone. NAME=FILE takes both parts and no {_SUFFIX}, "
            "and is for timm: and open_clip:. For hf:, give the model's folder."
        )
    return Spec(library, name, _absolute(file, root) if file else None, random)


def _absolute(path: str, root: Path) -> Path:
    # Links stay unresolved: a file in a hub's cache is a link, and its configuration lies beside the link.
    return Path(os.path.abspath(root / os.path.expanduser(path)))
