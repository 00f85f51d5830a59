"""What a backbone is, found without loading torch into this process."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from framewake.backbones.hf_config import describe_hf
from framewake.backbones.sources import Source, weights_hash
from framewake.backbones.spec import RANDOM, Spec, parse_spec
from framewake.errors import FramewakeError
from framewake.files import HashCache
from framewake.recipe import BackboneInfo


def describe(
    spec: str, size: int | None, hashes: HashCache, root: Path, width: int | None = None, revision: str | None = None
) -> BackboneInfo:
    """Describe a backbone at `size` px (by default its own), and download its files if they are not cached.

    With `width`, `size` is the input's height. `revision` is a commit on the hub, or LATEST.
    """
    parsed = replace(parse_spec(spec, root), revision=revision)
    if parsed.library == "hf":
        source = Source(parsed)
        facts = describe_hf(parsed, source, size, width)
        files = source.weights()
    else:
        facts = _probe(parsed, size, width)
        files = [Path(file) for file in facts.pop("files")]
    facts["revision"] = files[0].parent.name if files and not parsed.path else None  # the cache's folder of a commit
    return BackboneInfo(name=parsed.label, weights=weights_hash(files, hashes) if files else RANDOM, **facts)


def _probe(spec: Spec, size: int | None, width: int | None) -> dict[str, Any]:
    arguments = json.dumps([str(spec), spec.revision, size, width])
    # -P keeps a folder named timm in the user's workspace from hiding the library.
    command = [sys.executable, "-P", "-m", "framewake.backbones.probe", arguments]
    finished = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if finished.returncode:
        raise FramewakeError(
            f"Building the backbone {spec.label} failed with exit status {finished.returncode}. "
            "See the messages above; with none, it probably ran out of memory."
        )
    facts = json.loads(finished.stdout.splitlines()[-1])
    if "error" in facts:
        raise FramewakeError(facts["error"])
    return facts


def resolve_spec(spec: str, root: Path) -> str:
    """The spec with its local path made absolute, as `load_backbone` takes it."""
    return str(parse_spec(spec, root))


def local_weights(spec: str, root: Path) -> list[Path]:
    """The user's own files that `describe` reads: the weights and the settings beside them. Empty for a hub's model."""
    parsed = parse_spec(spec, root)
    if parsed.path is None:
        return []
    source = Source(parsed)
    settings = ("config.json", "preprocessor_config.json", "processor_config.json", "open_clip_config.json")
    return source.weights() + ([] if parsed.name else [path for name in settings if (path := source.find(name))])
