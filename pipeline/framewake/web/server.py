"""Listening on a port, and who may ask. `explore` and `serve` share this."""

import errno
import secrets
import socket
from collections.abc import Callable, Sequence
from ipaddress import ip_address

import uvicorn
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from framewake.errors import FramewakeError

LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 3


def new_key() -> str:
    return secrets.token_urlsafe(24)


def listen(host: str, port: int) -> socket.socket:
    """The port 0 takes any that is free."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = "another program has that port" if error.errno == errno.EADDRINUSE else error.strerror
        raise FramewakeError(f"Cannot listen on {host}:{port}: {cause}. Give another --port or address.") from None
    # Connections inherit this. Without it, a short answer waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def run(
    app: ASGIApp,
    listener: socket.socket,
    key: str | None,
    *,
    public: Sequence[str] = (),
    on_address: Callable[[str], object] = lambda address: None,
) -> None:
    """Print the address, and answer until Ctrl-C. Paths that start with one of `public` need no key."""
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}/" + (f"?key={key}" if key else "")
    print(address, flush=True)
    on_address(address)
    config = uvicorn.Config(
        Guard(app, key, local=is_loopback(listener), public=public),
        log_level="error",
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    uvicorn.Server(config).run([listener])


class Guard:
    """Refuses other sites and, with a key, other users. The key comes as `?key=` or as a bearer token.

    It is never a cookie, which a browser would also send to every other port of this machine.
    """

    def __init__(self, app: ASGIApp, key: str | None, *, local: bool = True, public: Sequence[str] = ()) -> None:
        self._app, self._key, self._local, self._public = app, key, local, tuple(public)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(HTTPConnection(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> JSONResponse | None:
        host = request.headers.get("host", "")
        # A site can point its own name at this machine. The port is free, as an SSH tunnel may change it.
        if self._local and not _names_loopback(host):
            return JSONResponse({"detail": f"The Host header names another machine. Use {LOOPBACK} or localhost."}, 403)
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return JSONResponse({"detail": "Pages of other sites may not use this server."}, 403)
        if self._key is None or request.scope["path"].startswith(self._public):
            return None
        given = request.query_params.get("key") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if secrets.compare_digest(given.encode(), self._key.encode()):
            return None
        detail = "The key is missing or wrong. Use the whole address that the command printed when it started."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def _names_loopback(host: str) -> bool:
    name = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
    try:
        return name.lower() == "localhost" or ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return False
