"""Downloads, from a server on loopback that holds small synthetic copies of the benchmarks."""

import json
import shutil
import threading
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from benchmarks import paper
from framewake.datasets.downloads import DOWNLOADS, RemoteFile
from framewake.errors import FramewakeError
from framewake.plan.resolve import current_manifest
from framewake.plan.workspace import Workspace
from framewake.steps.download import download

BREEDS = ("n02085620-Chihuahua", "n02085782-Japanese_spaniel")
DOGS = {split: [f"{breed}/{breed[:9]}_{n}.jpg" for breed in BREEDS] for n, split in enumerate(("train", "test"))}
BOX = "<object><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
PARAMS = "datasets:\n  dogs: {task: images, split: {val: 0}}  # mine\n  flowers102: {task: images}\n"


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    """Each dog is a green box on red, and one is a PNG that is named .jpg, as in the real set."""
    raw, served = tmp_path_factory.mktemp("raw"), tmp_path_factory.mktemp("served")
    for n, name in enumerate(DOGS["train"] + DOGS["test"]):
        photo = Image.new("RGB" if n else "RGBA", (120, 80), "red")
        photo.paste((0, 200 + 10 * n, 0), (64, 16, 112, 48))
        photo.save(made(raw / "Images" / name), "JPEG" if n else "PNG", subsampling=0)
        boxes = BOX.format(64, 16, 112, 48) + BOX.format(0, 0, 30, 30)
        size = "<size><width>120</width><height>80</height></size>"
        made(raw / "Annotation" / name[:-4]).write_text(f"<annotation>{size}{boxes}</annotation>")
    for split, names in DOGS.items():
        savemat(made(raw / "lists" / f"{split}_list.mat"), {"file_list": np.array(names, object)[:, None]})
    for n in range(1, 7):
        Image.new("RGB", (8, 8), (40 * n, 0, 0)).save(made(raw / "jpg" / f"image_{n:05}.jpg"))
    made(raw / "UCF101" / "v_Archery_g01_c01.avi").write_bytes(b"clip")
    savemat(served / "imagelabels.mat", {"labels": [1, 78] * 3})
    savemat(served / "setid.mat", {"trnid": [1, 2], "valid": [3, 4], "tstid": [5, 6]})
    for name, kind, folder in [
        ("images.tar", "tar", "Images"),
        ("annotation.tar", "tar", "Annotation"),
        ("102flowers.tgz", "gztar", "jpg"),
        ("UCF101_videos.zip", "zip", "UCF101"),
    ]:
        shutil.move(shutil.make_archive(raw / "archive", kind, raw, folder), served / name)
    shutil.make_archive(served / "lists", "tar", raw / "lists")
    return {file.name: file.read_bytes() for file in served.iterdir()}


@pytest.fixture(autouse=True)
def server(archives, monkeypatch):
    """It replaces every real address. A file in `cut` breaks off after that many bytes, and is then refused."""
    state = SimpleNamespace(files=dict(archives), asked=[], cut={}, ranges=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, start = self.path[1:], int(self.headers.get("Range", "bytes=0-")[6:-1]) * state.ranges
            state.asked.append((name, start))
            if start and name in state.cut:
                return self.send_error(403)
            self.send_response(206 if start else 200)
            size = len(state.files[name])
            self.send_header("Content-Length", str(size - start))
            if start:
                self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
            self.end_headers()
            self.wfile.write(state.files[name][start : state.cut.get(name)])

        def log_message(self, *_):
            pass

    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 100)
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        for name, known in DOWNLOADS.items():
            contents = {f"http://127.0.0.1:{http.server_port}/{file.name}": archives[file.name] for file in known.files}
            files = tuple(RemoteFile(url, len(data), sha256(data).hexdigest()) for url, data in contents.items())
            monkeypatch.setitem(DOWNLOADS, name, replace(known, files=files))
        yield state
        http.shutdown()


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    return Workspace(tmp_path)


def test_every_benchmark_arrives_in_its_paper_s_layout(workspace, server, capsys):
    download(workspace, [])
    said = capsys.readouterr().err
    assert said.index("UCF101: 0 MB") < said.index("ucf101/") < said.index("Unpacking")
    assert "framewake add ucf101 data/downloads/ucf101 --task actions" in said
    assert sorted(path.name for path in (workspace.root / "data/downloads").iterdir()) == sorted(DOWNLOADS)
    assert "# mine" in (workspace.root / "params.yaml").read_text()

    dogs, flowers = (current_manifest(Workspace(workspace.root), name) for name in ("dogs", "flowers102"))
    assert {item.id for item in dogs.items} == {f"cropped/{split}/{name}" for split in DOGS for name in DOGS[split]}
    assert all(item.id.split("/")[1] == item.split for item in dogs.items) and dogs.benchmark == "dogs"
    for item in dogs.items:
        pixels = np.asarray(Image.open(workspace.root / dogs.root / item.id))
        assert pixels.shape == (224, 224, 3) and pixels[..., 0].max() < 30 and pixels[..., 1].min() > 180
    assert flowers.classes() == ["lotus lotus", "pink primrose"]

    server.asked.clear()
    download(Workspace(workspace.root), [])
    assert not server.asked


def test_the_flowers_are_numbered_as_in_torchvision(workspace):
    from torchvision.datasets import Flowers102

    download(workspace, ["flowers102"])
    names = json.loads((workspace.root / "data/downloads/flowers102/cat_to_name.json").read_text())
    other = [(name, names[str(n)]) for n, name in enumerate(Flowers102.classes, 1) if name != names[str(n)]]
    assert len(names) == 102 and len(other) == 2 and all(theirs[:5] == ours[:5] for theirs, ours in other)


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_continues(workspace, server, ranges):
    server.cut["images.tar"] = 3000
    with pytest.raises(FramewakeError, match="Run the same command"):
        download(workspace, ["dogs"])
    server.cut.clear(), server.asked.clear()
    server.ranges = ranges
    download(workspace, ["dogs"])
    assert server.asked == [("images.tar", 3000 * ranges)]
    assert len(list(workspace.root.glob("data/downloads/dogs/cropped/*/*/*.jpg"))) == 4


def test_a_bad_checksum_leaves_nothing_unpacked_and_can_be_retried(workspace, server, archives):
    server.files["images.tar"] = archives["images.tar"][:-1] + b"!"
    with pytest.raises(FramewakeError, match=r"images\.tar has the checksum"):
        download(workspace, ["dogs"])
    left = {path.name for path in workspace.root.glob("data/downloads/**/*")}
    assert left == {".dogs.partial", "lists.tar", "annotation.tar"}
    assert (workspace.root / "params.yaml").read_text() == PARAMS
    server.files = archives
    download(workspace, ["dogs"])
    assert workspace.active == ["dogs"]


def test_a_dataset_that_has_a_path_keeps_it(workspace, server):
    workspace.save_dataset("dogs", {"path": "mine"})
    download(workspace, [])
    assert "images.tar" not in dict(server.asked)
    download(workspace, ["dogs"])
    assert Workspace(workspace.root).dataset("dogs").path == "mine"
    with pytest.raises(FramewakeError, match="cannot download 'cars'"):
        download(workspace, ["cars"])


def test_make_paper_downloads_only_without_data_and_skips_what_is_absent(tmp_path, server, capsys):
    paper.prepare(tmp_path / "first", None)
    paths = {Workspace(tmp_path / "first").dataset(name).path for name in Workspace(tmp_path / "first").active}
    assert paths == {"media/dogs", "media/flowers102"} and "UCF101_videos.zip" not in dict(server.asked)
    assert "Skipping jhmdb" in capsys.readouterr().err

    server.asked.clear()
    shutil.rmtree((data := tmp_path / "first" / "media") / "dogs")
    for given in (data, None):
        paper.prepare(tmp_path / "second", given)
        assert {name[:7] for name in Workspace(tmp_path / "second").active} == {"flowers"}
    assert not server.asked


def test_make_paper_leaves_another_workspace_alone(workspace):
    with pytest.raises(FramewakeError, match="holds other work"):
        paper.prepare(workspace.root, None)
    assert (workspace.root / "params.yaml").read_text() == PARAMS
