"""The page's server, asked in this process."""

import io
import json
import shutil
import stat

import pytest
from PIL import Image
from starlette.testclient import TestClient

from framewake.api.alarms import alarms_of
from framewake.api.trained import chosen_run
from framewake.audit import tags
from framewake.plan.workspace import Workspace
from framewake.steps.audit import audit_of
from framewake.web.explore import app, jobs, review
from framewake.web.server import Guard
from support.in_process import build, dataset_backbone, write_params
from support.labelling import unlabelled_workspace
from support.page import write_kinds
from support.study import Study


def client(root):
    explorer = app.Explorer(root, "d", root)
    explorer.closed.set()
    explorer.follow()
    guarded = Guard(app.application(explorer), "key", public=["/static/"])
    return TestClient(guarded, "http://127.0.0.1", headers={"authorization": "Bearer key"})


def test_only_the_page_s_own_code_needs_no_key(tmp_path):
    asker, routes = client(unlabelled_workspace(tmp_path)), ["/", *(route.path for route in app.api.routes)]
    assert "default-src 'self'" in asker.get("/").headers["content-security-policy"]
    asker.headers.clear()
    assert {asker.request(method, route).status_code for route in routes for method in ("GET", "POST")} == {401}
    assert asker.get("/static/page.js").status_code == asker.get("/static/LICENSES.txt").status_code == 200
    assert asker.get("/static/%2e%2e/app.py").status_code == 404


def test_only_the_dataset_s_own_files_are_served(trained):
    root = trained("images")
    asker = client(root)
    assert Image.open(io.BytesIO(asker.get("/api/picture?id=train/cat/0.png&side=32").content)).size == (48, 32)
    for name in ("../params.yaml", "train/../train/cat/0.png", root / "media/train/cat/0.png"):
        for route in ("picture", "clip", "heat", "path", "tokens", "similar", "guesses"):
            assert "has no file" in asker.get(f"/api/{route}", params={"id": str(name)}).json()["detail"]


def test_an_upload_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(app, "UPLOAD_LIMIT", 10)
    asker = client(unlabelled_workspace(tmp_path))
    for body in (b"x" * 11, iter([b"x" * 6] * 2)):
        assert asker.post("/api/predict", content=body).status_code == 413
    assert not list(tmp_path.glob("*/dropped*"))


@pytest.mark.parametrize("kind", ["images", "videos", "anomalous_videos"])
def test_all_but_the_pictures_works_without_the_media(tmp_path, trained, monkeypatch, kind):
    monkeypatch.setattr("framewake.web.explore.pictures._root", lambda labelling: tmp_path / "absent")
    asker = client(shutil.copytree(trained(kind), tmp_path / "copy"))
    files = asker.get("/api/files").json()
    item = {"id": files["ids"][files["splits"].index("train")]}
    assert not files["hasMedia"] and asker.get("/api/picture", params=item).status_code == 400
    for route in ("labels", "map", "doubts", "duplicates", "stores", "model", "similar", "guesses"):
        assert asker.get(f"/api/{route}", params=item).status_code == 200, route
    assert {step["picture"] for step in asker.get("/api/path", params=item).json()["steps"]} == {None}
    tokens = asker.get("/api/tokens", params=item).json()
    assert tokens["stored"] and len(tokens["colours"]) == tokens["rows"] * tokens["columns"]


@pytest.mark.parametrize("methods", [None, ["patches"], ["baseline"]])
def test_the_slider_counts_the_alarms_that_predict_raises(tmp_path, trained, methods):
    root = shutil.copytree(trained("anomalous_stills"), tmp_path / "copy")
    if methods:
        Workspace(root).save_dataset("d", {"methods": methods})
        build(root)
    before = alarms_of(Workspace(root), "d")
    for stop in (0, len(before.values) - 1):
        before.save(Workspace(root), "d", float(before.values[stop]))
        build(root)
        files = [trained("anomalous_stills") / "media" / name for name in before.ids]
        raised = [line.endswith(",1") for line in Study(root).call("predict", "d", *files).stdout.splitlines()[1:]]
        assert raised == (before.levels <= stop).tolist()
        (misses, _), (false_alarms, _) = before.errors()
        assert (
            misses[stop] == (before.abnormal > raised).sum() and false_alarms[stop] == (before.abnormal < raised).sum()
        )
        assert chosen_run(Workspace(root), "d").run.record["method"] == before.run.record["method"]


def test_a_rejected_finding_stays_away(tmp_path):
    asker = client(unlabelled_workspace(tmp_path))
    changes = [[name, "", "b" if name == "a0.jpg" else name[0]] for name in asker.get("/api/files").json()["ids"]]
    asker.post("/api/labels", json={"changes": changes})
    [doubt] = asker.get("/api/doubts").json()
    assert (doubt["row"], doubt["suggested"]) == (0, "a")
    asker.post("/api/dismiss", json={"key": doubt["key"], "undo": False})
    assert client(tmp_path).get("/api/doubts").json() == []


def audited_odds(root, folder):
    """The log-odds of each labelled file, as the last audit saved them."""
    return json.loads((Workspace(root).state / folder / "d/labels.json").read_text())["odds"]


def test_the_page_audits_tags_as_the_command_does_and_reads_tokens_once(tmp_path, trained, monkeypatch):
    root, read, mean_patches = shutil.copytree(trained("tags"), tmp_path / "copy"), [], tags.mean_patches
    assert audit_of(dataset_backbone(root, "d")).doubts
    monkeypatch.setattr(tags, "mean_patches", lambda data: read.append(len(data)) or mean_patches(data))
    review._patch_means.cache_clear()
    asker = client(root)
    asker.get("/api/doubts")
    assert audited_odds(root, "explore") == pytest.approx(audited_odds(root, "audit"), abs=0.01)
    asker.post("/api/labels", json={"changes": [["1.png", "red", "green"]]})
    asker.get("/api/doubts")
    assert audited_odds(root, "explore") != pytest.approx(audited_odds(root, "audit"), abs=0.01)
    assert read == [50]


def test_the_page_audits_tags_before_their_tokens_are_stored(tmp_path, trained):
    root = shutil.copytree(trained("tags"), tmp_path / "copy")
    pair = dataset_backbone(root, "d")
    shutil.rmtree(pair.stores[pair.audited_tokens.recipe].path)
    assert client(root).get("/api/doubts").status_code == 200
    assert len(audited_odds(root, "explore")) == 50


def test_the_key_stays_out_of_the_browser_s_arguments(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setenv("DISPLAY", "none")
    monkeypatch.setattr("webbrowser.open", opened.append)
    app._open_browser("http://127.0.0.1:1/?key=secret", file := tmp_path / "open.html")
    assert opened == [file.as_uri()] and "secret" in file.read_text() and stat.S_IMODE(file.stat().st_mode) == 0o600


def test_the_page_scans_and_encodes_only_what_it_lacks(tmp_path, model, monkeypatch):
    monkeypatch.setattr(jobs, "_SAVE_SECONDS", 60.0)
    write_kinds(media := tmp_path / "media", each=3)
    write_params(tmp_path, d={"task": "none", "path": "media", "backbone": f"hf:{model}"})

    def steps():
        found = jobs._lacking(Workspace(tmp_path), "d")
        jobs.work(Workspace(tmp_path), "d", train=False)
        return found

    assert [steps(), steps()] == [["scan", "extract"], []]
    assert "takes no labels" in client(tmp_path).post("/api/labels", json={"changes": [["a0.png", "", "a"]]}).text
    Workspace(tmp_path).save_dataset("d", {"task": "images"})
    assert steps() == ["scan", "extract"]
    client(tmp_path).post(
        "/api/labels", json={"changes": [["a0.png", "", "a"], ["a1.png", "", "b"], ["a1.png", "b", None]]}
    )
    assert steps() == [] and client(tmp_path).get("/api/labels").json()["leftOut"] == {"1": "b"}
    (media / "b0.png").unlink()
    assert steps() == ["scan"]
    (media / "b1.png").rename(media / "renamed.png")
    assert steps() == ["scan", "extract"] and client(tmp_path).get("/api/status").json()["encoded"] == 7
