import os
import shutil
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from huggingface_hub import constants, hf_hub_download
from safetensors.torch import load_file, save_file

from framewake.backbones.describe import describe, local_weights, resolve_spec
from framewake.backbones.load import load_backbone
from framewake.backbones.sources import cached_revision
from framewake.backbones.spec import LATEST
from framewake.errors import FramewakeError
from framewake.files import HashCache, hash_file
from framewake.recipe import Recipe, Stills
from support.models import tiny_dinov2
from support.pieces import described

UPLOADS = {}  # the commits of the hub on loopback, with their folders; the last is the newest
DESCRIBE = """
import sys
from pathlib import Path
from framewake.backbones.describe import describe
from framewake.errors import FramewakeError
from framewake.files import HashCache
for spec in sys.argv[1:]:
    try:
        print(describe(spec, None, HashCache(), Path.cwd()).weights)
    except FramewakeError as error:
        print(error)
assert "torch" not in sys.modules
"""


def describe_elsewhere(*specs, **environment):
    """The weights' hash or the error for each spec, from a process that must not load torch."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    command = [sys.executable, "-c", DESCRIBE, *specs]
    return subprocess.check_output(command, env=inherited | environment, text=True).splitlines()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    tiny_dinov2(folder)
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    return folder


@pytest.fixture
def hub(folder, tmp_path):
    """A hub on loopback that has lab/tiny. Yields its environment, and the names of the files that were asked for."""
    asked = []
    UPLOADS.clear()
    UPLOADS["a" * 40] = folder

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            *_, revision, name = self.path.split("/")
            commit = list(UPLOADS)[-1] if revision == "main" else revision
            file = UPLOADS.get(commit, folder / "gone") / name
            asked.append(file.name)
            known = self.path.startswith("/lab/tiny/resolve/")
            content = file.read_bytes() if known and file.is_file() else b""
            self.send_response(200 if content else 404)
            if not content:
                self.send_header(
                    "X-Error-Code",
                    "RepoNotFound" if not known else "EntryNotFound" if commit in UPLOADS else "RevisionNotFound",
                )
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        yield (
            {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
            asked,
        )
        server.shutdown()


def test_only_the_needed_files_are_downloaded_and_only_once(hub, folder):
    environment, asked = hub
    expected = [described(f"hf:{folder}").weights]
    assert describe_elsewhere("hf:lab/tiny", **environment) == expected
    assert "model.safetensors" in asked and "pytorch_model.bin" not in asked
    asked.clear()
    assert describe_elsewhere("hf:lab/tiny", **environment) == expected
    assert not asked


@pytest.fixture
def cache(hub, monkeypatch, tmp_path):
    """Points this process at the hub on loopback, and at an empty cache."""
    environment, _ = hub
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, environment[name])
    template = environment["HF_ENDPOINT"] + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", environment["HF_ENDPOINT"])
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return tmp_path / "hub"


def test_the_identity_does_not_depend_on_the_format_that_was_cached_first(cache, folder, monkeypatch, capsys):
    for name in ("config.json", "preprocessor_config.json", "pytorch_model.bin"):
        hf_hub_download("lab/tiny", name)
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        assert described("hf:lab/tiny").weights == hash_file(folder / "pytorch_model.bin")
        assert "cached pytorch_model.bin serves" in capsys.readouterr().err
    assert described("hf:lab/tiny").weights == hash_file(folder / "model.safetensors")


def test_features_of_the_other_format_find_their_weights(cache, hub, folder):
    info = described("hf:lab/tiny")
    older = info.model_copy(update={"weights": hash_file(folder / "pytorch_model.bin")})
    pixels = torch.ones(1, 3, *info.shape)
    assert torch.equal(*(load_backbone("hf:lab/tiny", pinned).features(pixels) for pinned in (older, info)))
    hub[1].clear()
    load_backbone("hf:lab/tiny", older)
    assert not hub[1]


def test_weights_in_the_shared_store_of_xet_are_not_hashed_again(cache, monkeypatch):
    info = described("hf:lab/tiny")
    blob = next(cache.glob(f"*/blobs/{info.weights}*"))
    blob.symlink_to(blob.rename(cache / ("f" * 64)))
    monkeypatch.setattr("framewake.backbones.sources.hash_file", lambda path: pytest.fail(f"hashed {path}"))
    assert load_backbone("hf:lab/tiny", info).info == info


def upload(folder, target, commit, scale):
    """Put the model on the hub again, with its weights multiplied."""
    target = shutil.copytree(folder, target / commit, ignore=shutil.ignore_patterns("*.bin"))
    if scale != 1:
        weights = load_file(folder / "model.safetensors")
        save_file({name: scale * value for name, value in weights.items()}, target / "model.safetensors")
    UPLOADS[commit * 40] = target


def latest(tmp_path):
    return describe("hf:lab/tiny", None, HashCache(), tmp_path, revision=LATEST)


def features(info):
    return load_backbone("hf:lab/tiny", info).features(torch.ones(1, 3, *info.shape))


def test_a_pinned_model_outlives_a_new_upload(cache, folder, tmp_path, monkeypatch):
    before = features(old := latest(tmp_path))
    upload(folder, tmp_path, "b", 2)
    new = latest(tmp_path)
    assert (old.revision, new.revision) == ("a" * 40, "b" * 40) and not torch.equal(features(new), before)

    unpinned = old.model_copy(update={"revision": None})
    assert torch.equal(features(unpinned), before) and cached_revision(old.weights) == old.revision
    shutil.rmtree(cache)  # as on another machine
    with pytest.raises(FramewakeError, match="not the ones"):
        features(unpinned)
    assert torch.equal(features(old), before) and latest(tmp_path) == new
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert torch.equal(features(old), before) and latest(tmp_path) == new


def test_another_commit_of_the_same_weights_keeps_the_stores(cache, folder, tmp_path):
    before = features(old := latest(tmp_path))
    upload(folder, tmp_path, "b", 1)
    new = latest(tmp_path)
    assert new.revision != old.revision and Recipe(new, Stills()).key == Recipe(old, Stills()).key
    del UPLOADS[old.revision]
    shutil.rmtree(cache)
    assert torch.equal(features(old), before)


def test_a_wrong_name_and_an_unreachable_hub_are_told_apart(hub):
    environment, _ = hub
    unknown, malformed = describe_elsewhere("hf:lab/tinny", "hf:no/such/folder", **environment)
    assert "was not found" in unknown and "was not found" in malformed
    (offline,) = describe_elsewhere("hf:lab/tiny", **environment, HF_HUB_OFFLINE="1")
    assert "could not be downloaded" in offline


@pytest.mark.slow
def test_a_library_that_needs_torch_runs_in_another_process():
    weights, error = describe_elsewhere("timm:test_vit@random", "timm:test_vitt")
    assert weights == "random"
    assert "Did you mean 'test_vit'" in error


@pytest.mark.parametrize(
    ("spec", "resolved"),
    [
        ("hf:facebook/dinov2-small", "hf:facebook/dinov2-small"),
        ("open_clip:RN50/openai@random", "open_clip:RN50/openai@random"),
        ("hf:models/lr=0.1", "hf:ROOT/models/lr=0.1"),
        ("hf:./absent@random", "hf:ROOT/absent@random"),
        ("timm:resnet50=runs/lr=0.1/last 1.pth", "timm:resnet50=ROOT/runs/lr=0.1/last 1.pth"),
    ],
)
def test_local_paths_start_at_the_workspace(spec, resolved, tmp_path):
    (tmp_path / "models" / "lr=0.1").mkdir(parents=True)
    resolved = resolved.replace("ROOT", str(tmp_path))
    assert resolve_spec(spec, tmp_path) == resolved == resolve_spec(resolved, tmp_path / "elsewhere")


@pytest.mark.parametrize("spec", ["dinov2", "hf:", "keras:resnet", "hf:a/b=c.bin", "timm:x=", "timm:x=y.pth@random"])
def test_a_malformed_spec_is_refused(spec, tmp_path):
    with pytest.raises(FramewakeError, match="does not name a backbone"):
        resolve_spec(spec, tmp_path)


def test_local_weights_are_the_files_that_decide_the_features(folder):
    names = {path.name for path in local_weights(f"hf:{folder.name}", folder.parent)}
    assert names == {"model.safetensors", "config.json", "preprocessor_config.json"}
    assert local_weights("hf:facebook/dinov2-small", folder) == []
