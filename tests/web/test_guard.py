"""Who may ask a server. The requests go to the application in this process."""

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from framewake import FramewakeError
from framewake.web.server import LOOPBACK, Guard, listen


def status(path="/?key=secret", key="secret", local=True, **headers):
    app = Guard(PlainTextResponse("answer"), key, local=local, public=["/static/"])
    return TestClient(app, base_url="http://127.0.0.1:8000").get(path, headers=headers).status_code


def test_the_key_is_needed_wherever_a_path_is_not_public():
    assert [status(), status("/", authorization="Bearer secret"), status("/static/a.js")] == [200] * 3
    assert [status("/"), status("/?key=other"), status("/?key=é"), status("/", cookie="key=secret")] == [401] * 4
    assert status("/", key=None) == 200


@pytest.mark.parametrize("host", ["localhost:9000", "localhost", "127.0.0.1:1", "[::1]:8000", "[::1]"])
def test_a_tunnel_may_use_any_port_and_name_of_loopback(host):
    assert status(host=host, origin=f"http://{host}") == 200


@pytest.mark.parametrize("host", ["example.invalid", "127.0.0.1.example.invalid:8000", "localhost.invalid", ""])
def test_other_host_names_are_refused_on_loopback(host):
    assert [status(host=host), status(host=host, key=None), status(host=host, local=False)] == [403, 403, 200]


@pytest.mark.parametrize("origin", ["http://example.invalid", "http://127.0.0.1:8001", "null"])
def test_other_origins_are_refused(origin):
    assert status(origin=origin) == status(origin=origin, key=None) == 403


def test_a_port_in_use_is_named():
    with listen(LOOPBACK, 0) as first, pytest.raises(FramewakeError, match="another program has that port"):
        listen(LOOPBACK, first.getsockname()[1])
