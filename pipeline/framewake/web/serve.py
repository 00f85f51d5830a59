"""`framewake serve`: a model behind HTTP. It takes a file's bytes, and never a path or a URL."""

import asyncio
import os
import re
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.requests import ClientDisconnect

from framewake import __version__
from framewake.api.models import open_model
from framewake.console import say, warn
from framewake.errors import FramewakeError, UnreadableFileError, explain
from framewake.runtime.answers import Options, Row
from framewake.runtime.batcher import Batcher, OptionError
from framewake.runtime.predictor import BasePredictor
from framewake.web import server

MOST_BYTES = {"image": 64 * 10**6, "video": 10**9}  # of one request
MOST_WAITING, MOST_HELD_BYTES, MOST_SILENT_SECONDS = 64, 4 * 10**9, 30
_PUBLIC = ("/health", "/docs", "/openapi.json", "/static-offline-docs/")  # they tell nothing of the model
_BODY = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"description": "An option does not suit the model."},
    413: {"description": "The file is too large."},
    422: {"description": "The file or an option cannot be read. `detail` names the cause."},
    503: {"description": "Too many files are waiting. Try again."},
}


def serve(name: str, method: str | None, options: Options, host: str, port: int) -> None:
    """Answer until Ctrl-C."""
    key = os.environ.get("FRAMEWAKE_KEY")
    if key and not re.fullmatch(r"[\w.~-]+", key, re.ASCII):
        raise FramewakeError("FRAMEWAKE_KEY goes into an address, so use only letters, digits and . _ ~ - in it.")
    with server.listen(host, port) as listener:
        key = key or (None if server.is_loopback(listener) else server.new_key())
        predictor = open_model(name, method, reads_stores=False)
        with Batcher(predictor, options) as batcher:
            say(f"Serving {predictor.title}. POST a file's bytes to /predict. Ctrl-C stops it.")
            server.run(application(predictor, batcher, options, has_key=bool(key)), listener, key, public=_PUBLIC)


def application(predictor: BasePredictor, batcher: Batcher, defaults: Options, *, has_key: bool = False) -> FastAPI:
    app = FastAPIOffline(redoc_url=None, title="framewake", version=__version__)
    uploads = _Uploads(batcher, MOST_BYTES[predictor.medium])
    key_field = [Depends(HTTPBearer(auto_error=False))] * has_key  # for the page; server.Guard checks the key

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """The model is loaded, and the server is answering."""
        return {"status": "ok"}

    @app.post("/predict", openapi_extra={"requestBody": _BODY}, responses=_REFUSALS, dependencies=key_field)
    async def predict(
        request: Request,
        top_k: Annotated[int, Query(ge=1, description="The labels to give.")] = 1,
        threshold: Annotated[
            float | None, Query(allow_inf_nan=False, description="The least score of an alarm, a tag or an action.")
        ] = None,
        intervals: Annotated[bool, Query(description="Find the anomalies or actions in a long recording.")] = False,
        unknown: Annotated[bool, Query(description="Leave the label empty where `unfamiliar` is 1.")] = False,
        keep: Annotated[float | None, Query(description="The share of known files to keep as familiar.")] = None,
    ) -> list[Row]:
        """The lines that `framewake predict` gives for the file in the body, as objects. `path` is empty."""
        options = replace(defaults, top_k=top_k, threshold=threshold, intervals=intervals, unknown=unknown, keep=keep)
        rows = await uploads.answer(request, options)
        return [{"path": ""} | {name: _as_printed(value) for name, value in row.items()} for row in rows]

    @app.exception_handler(OptionError)
    async def unsuitable(_: Request, error: OptionError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    async def failed(_: Request, error: Any) -> JSONResponse:
        warn(explain(error))  # it may name this machine's paths, so it is not for the client
        return JSONResponse({"detail": "The server could not answer. Its log names the cause."}, 500)

    for kind in (FramewakeError, OSError, MemoryError):
        app.add_exception_handler(kind, failed)
    return app


def _as_printed(value: object) -> object:
    return round(value, 6) if isinstance(value, float) else value


class _Uploads:
    """A body waits in a temporary file. So it takes no memory, and a decoder that it crashes is another process."""

    def __init__(self, batcher: Batcher, most_bytes: int) -> None:
        self._batcher, self._most_bytes, self._held_bytes = batcher, most_bytes, 0

    async def answer(self, request: Request, options: Options) -> list[Row]:
        self._check(int(request.headers.get("content-length", 0)))
        with NamedTemporaryFile(prefix="framewake-") as file:
            try:
                await self._receive(request, file)
                found = await asyncio.wrap_future(self._batcher.submit(Path(file.name), options))
            finally:
                self._held_bytes -= file.tell()
        if isinstance(found, UnreadableFileError):
            is_form = request.headers.get("content-type", "").startswith("multipart/")
            advice = " Send the file itself as the body, and not a form, as `curl --data-binary @FILE` does." * is_form
            raise HTTPException(422, f"Cannot read the file: {found.reason}.{advice}")
        return found

    async def _receive(self, request: Request, file: IO[bytes]) -> None:
        try:
            async with asyncio.timeout(MOST_SILENT_SECONDS) as patience:
                async for chunk in request.stream():  # it ends with an empty one, so the last check is fresh
                    self._check(file.tell() + len(chunk))
                    self._held_bytes += file.write(chunk)
                    patience.reschedule(asyncio.get_running_loop().time() + MOST_SILENT_SECONDS)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "The file stopped arriving. Send it again.", {"Connection": "close"}) from None
        file.flush()

    def _check(self, size: int) -> None:
        if size > self._most_bytes:
            limit = f"{self._most_bytes / 10**6:,g} MB"
            raise HTTPException(413, f"The file is over the limit of {limit}. Use `framewake predict` for it.")
        if self._batcher.unanswered >= MOST_WAITING or self._held_bytes >= MOST_HELD_BYTES:
            raise HTTPException(503, "Too many files are waiting. Try again shortly.", {"Retry-After": "1"})
