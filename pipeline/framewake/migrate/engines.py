"""Replacing the files for Snakemake and DVC that an earlier release wrote, unless the user has edited them."""

import hashlib
from contextlib import suppress
from pathlib import Path

from framewake.console import say
from framewake.files import HASH_LENGTH, write_text
from framewake.workflow import engine_files

# SHA-256 of each file as 0.1.0 wrote it, and as 0.2.0 and 0.2.1 did. The other engine files have never changed.
_RELEASED = {
    "dvc.yaml": ("a3831fe1a68248484373066f3f916410", "65ae038af6325130a5b761d2854c5b2c"),
    "experiments/dvc.yaml": ("19bfb813cc5aa21c57d52c3989a3bc9e", "29b4d20fa9265f87e57a1fd8c543f07d"),
    "profiles/slurm/config.yaml": ("93996f6ab5bfb64cfcec0c0566cc2178", "4e6da9490d56c47f132ba6fdebcf691a"),
}


def upgrade_engine_files(root: Path) -> None:
    """An old file that stays still works, so one that is absent or cannot be written is no error."""
    replaced = []
    for name, hashes in _RELEASED.items():
        with suppress(OSError):
            content = (root / name).read_bytes().replace(b"\r\n", b"\n")  # git may have changed the line ends
            if hashlib.sha256(content).hexdigest()[:HASH_LENGTH] in hashes:
                write_text(root / name, engine_files()[name])
                replaced.append(name)
    if replaced:
        say(f"Updated {', '.join(replaced)}, which an earlier framewake wrote.")
