"""`framewake serve`, asked as its clients ask."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from fastapi.testclient import TestClient

from framewake import FramewakeError, load_predictor
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.plan.workspace import Workspace
from framewake.runtime.answers import Answerer, Options
from framewake.runtime.batcher import Batcher
from framewake.web import serve
from support.answers import close_to
from support.media import write_image

ONNX = Path(__file__).parents[1] / "released/v2/pics.onnx"


@contextmanager
def client_of(predictor, **options):
    defaults = Options(**options)
    with Batcher(predictor, defaults) as batcher, TestClient(serve.application(predictor, batcher, defaults)) as client:
        yield client


def lines(answers):
    return [close_to(row | {"path": ""} for row in answer.rows) for answer in answers]


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("images", {"top_k": 2}),
        ("videos", {"intervals": True, "threshold": 0}),
        ("anomalous_stills", {}),
        ("anomalous_videos", {}),
        ("actions", {}),
        ("tags", {}),
    ],
)
def test_concurrent_requests_get_the_command_s_lines_and_a_bad_one_fails_alone(trained, kind, query):
    root = trained(kind)
    predictor, files = Predictor(chosen_run(Workspace(root), "d")), sorted(root.glob("media/**/[689].*"))[:5]
    options = {"support": root / "media/val"} if kind == "actions" else {}
    bodies = [b"<html>", *(file.read_bytes() for file in files)]
    with client_of(predictor, **options) as client, ThreadPoolExecutor(6) as pool:
        bad, *good = pool.map(lambda body: client.post("/predict", content=body, params=query), bodies)
    assert (bad.status_code, bad.json()) == (422, {"detail": "Cannot read the file: it is a web page."})
    assert [each.json() for each in good] == lines(predictor.predict(files, **query, **options))


def test_each_refusal_names_its_cause(tmp_path, monkeypatch):
    monkeypatch.setitem(serve.MOST_BYTES, "image", 10**5)
    body = (file := write_image(tmp_path / "a.png")).read_bytes()
    cases = [
        ({"content": b""}, 422, "empty"),
        ({"content": body[:200]}, 422, "damaged"),
        ({"content": str(file)}, 422, "not an image"),
        ({"files": {"file": body}}, 422, "not a form"),
        ({"content": bytes(10**5 + 1)}, 413, "0.1 MB"),
        ({"content": iter(3 * [bytes(50_000)])}, 413, "0.1 MB"),
        ({"content": body, "params": {"intervals": True}}, 400, "does not apply"),
        ({"content": body, "params": {"keep": "nan"}}, 400, "between 0 and 1"),
        ({"content": body, "params": {"top_k": 0}}, 422, "top_k"),
        ({"content": body, "headers": {"Content-Type": "application/json"}}, 200, "probability"),
    ]
    with client_of(load_predictor(ONNX)) as client:
        for request, status, words in cases:
            answer = client.post("/predict", **request)
            assert answer.status_code == status and words in answer.text, request
        links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", client.get("/").text)
        assert len(links) >= 3 and all(link.startswith("/") and client.get(link).is_success for link in links)


class Echo:
    """A model that answers with each file's text, once `go` is set."""

    medium = "image"

    def __init__(self):
        self.go, self.batches = threading.Event(), []
        self.go.set()

    def answerer(self, options):
        return Answerer(list)

    def each(self, files, answerer, apart):
        self.batches.append(len(files))
        self.go.wait(60)
        for text in (file.read_text("latin-1") for file in files):
            if text == "fail":
                raise FramewakeError("The disk /secret failed.")
            yield [{"label": text}]


def test_waiting_requests_are_batched_and_past_the_queue_s_length_refused(monkeypatch):
    monkeypatch.setattr(serve, "MOST_WAITING", 8)
    model, texts = Echo(), [*"abcd", "fail", *"efg"]
    with Batcher(model, Options()) as batcher, TestClient(serve.application(model, batcher, Options())) as client:
        model.go.clear()
        with ThreadPoolExecutor(8) as pool:
            while batcher.unanswered:
                time.sleep(0.01)
            asked = []
            for text in texts:
                asked.append(pool.submit(client.post, "/predict", content=text))
                while batcher.unanswered < len(asked):
                    time.sleep(0.01)
            refused, health = client.post("/predict", content="h"), client.get("/health")
            model.go.set()
    assert (refused.status_code, refused.headers["retry-after"], health.status_code) == (503, "1", 200)
    failed = asked.pop(texts.index("fail")).result()
    assert failed.status_code == 500 and "secret" not in failed.text
    assert [each.result().json()[0]["label"] for each in asked] == list("abcdefg") and max(model.batches) > 2


def test_the_command_needs_its_key_loads_no_torch_and_outlives_its_decoders(tmp_path):
    body, environment = write_image(tmp_path / "a.png").read_bytes(), os.environ | {"FRAMEWAKE_KEY": "sesame"}
    command = [sys.executable, "-X", "importtime", "-m", "framewake", "serve", ONNX, "--port", "0"]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment, text=True) as process,
    ):
        try:
            address = urlsplit(process.stdout.readline().strip())

            def ask(method, path, body=None, **headers):
                connection = http.client.HTTPConnection(address.netloc, timeout=60)
                connection.request(method, path, body, headers)
                answer = connection.getresponse()
                return answer.status, json.load(answer)

            assert (address.hostname, address.query) == ("127.0.0.1", "key=sesame")
            assert ask("GET", "/health") == (200, {"status": "ok"}) and ask("POST", "/predict", body)[0] == 401
            assert ask("POST", "/predict?key=sesame", **{"Content-Length": str(10**10)})[0] == 413
            first = ask("POST", "/predict?key=sesame", body)
            for decoder in psutil.Process(process.pid).children():
                decoder.kill()
                while decoder.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)
            assert ask("POST", "/predict", body, Authorization="Bearer sesame") == first and first[0] == 200
        finally:
            process.send_signal(signal.SIGTERM)
    assert not re.search(r" torch\n|Traceback", (tmp_path / "log").read_text())


def test_any_other_address_gets_a_key(monkeypatch):
    keys = []
    monkeypatch.setattr(serve.server, "run", lambda app, listener, key, public: keys.append(key))
    for is_loopback in (True, False):
        monkeypatch.setattr(serve.server, "is_loopback", lambda listener, answer=is_loopback: answer)
        serve.serve(str(ONNX), None, Options(), "127.0.0.1", 0)
    assert keys[0] is None and len(keys[1]) > 20
