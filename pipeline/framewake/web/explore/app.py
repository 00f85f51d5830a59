"""The page's routes. Files are named by their ids, and lists of files give rows of the current `generation`."""

import os
import shutil
import sys
import webbrowser
from collections.abc import AsyncIterator
from contextlib import suppress
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Lock, Thread
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.background import BackgroundTask

from framewake.api.alarms import Alarms, alarms_of
from framewake.api.labelling import Change
from framewake.console import say
from framewake.datasets.filenames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix
from framewake.errors import FramewakeError, UnreadableFileError, explain
from framewake.plan.workspace import Workspace
from framewake.steps.inspect import describe_store
from framewake.web import server
from framewake.web.explore import browse, finish, inside, pictures, review
from framewake.web.explore.session import Session

STATIC = Path(__file__).with_name("static")
UPLOAD_LIMIT = 200_000_000  # bytes
_PAGE_HEADERS = {
    # The map's WebGL library compiles its draw calls as functions.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; script-src 'self' 'unsafe-eval'; "
    "worker-src blob:; style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_PICTURE_HEADERS = {"Cache-Control": "private, max-age=3600"}


class Explorer(Session):
    """With what the routes keep between requests."""

    def __init__(self, root: Path, name: str, scratch: Path) -> None:
        super().__init__(root, name)
        self.scratch, self.trial = scratch, finish.Trial()
        self.alarms: Alarms | None = None
        self.models, self.audits, self.maps = Lock(), Lock(), Lock()  # slow work, which two tabs should not double


def _explorer(request: Request) -> Explorer:
    found: Explorer = request.app.state.explorer
    return found


async def _upload(request: Request, name: str = "") -> AsyncIterator[Path]:
    """The body as a file, for the time of the request. Of its name, only a known ending is used."""
    too_large = HTTPException(413, f"The file is over the limit of {UPLOAD_LIMIT // 10**6} MB. Use the command line.")
    if int(request.headers.get("content-length", 0)) > UPLOAD_LIMIT:
        raise too_large
    with TemporaryDirectory(dir=_explorer(request).scratch) as folder:
        path = Path(folder, "dropped" + suffix(name) * (suffix(name) in IMAGE_SUFFIXES | VIDEO_SUFFIXES))
        with path.open("wb") as file:
            async for piece in request.stream():
                if file.write(piece) and file.tell() > UPLOAD_LIMIT:
                    raise too_large
        yield path


Here = Annotated[Explorer, Depends(_explorer)]
Upload = Annotated[Path, Depends(_upload)]
Side = Annotated[int, Query(ge=16, le=1024)]
api = APIRouter(prefix="/api")  # long lists go out as `JSONResponse`, which FastAPI does not walk through again


@api.get("/status")
def status(here: Here) -> Response:
    return JSONResponse(here.status())


@api.get("/files")
def files(here: Here) -> Response:
    with here.current() as found:
        generation, pair = here.generation, found.pair
    return JSONResponse(
        {
            "generation": generation,
            "name": here.name,
            "task": pair.resolved.dataset.task,
            "backbone": pair.info.name,
            "labelsFile": pair.workspace.relative(found.file.path),
            "isVideo": pair.setup.task.medium == "video",
            "takesLabels": found.rules.has_labels,
            "hasTags": found.rules.has_tags,
            "hasAlarms": found.rules.has_normal_class,
            "hasText": any(info.has_text for info in pair.resolved.backbones.values()),
            "hasMedia": pictures.has_media(found),
            "uploadLimit": UPLOAD_LIMIT,
            "ids": [item.id for item in found.items],
            "splits": [item.split for item in found.items],
        }
    )


@api.get("/labels")
def labels(here: Here) -> Response:
    """Labels and guesses are places in `names`, which starts with "". The label -1 marks an excluded file."""
    with here.current() as found:
        names, guesses = {"": 0}, found.guesses
        given, guessed = (
            [names.setdefault(label, len(names)) for label in column.tolist()]
            for column in (found.labels, guesses.labels[:, 0])
        )
        answer = {"generation": here.generation, "revision": here.revision, "names": list(names), "guesses": guessed}
        answer |= {"labels": np.where(found.excluded, -1, given).tolist(), "estimate": found.estimate()}
        answer |= {
            "confidences": (100 * guesses.probabilities[:, 0]).astype(int).tolist(),
            "fair": int(found.fair.sum()),
        }
        answer |= {"unfamiliar": np.flatnonzero(guesses.unfamiliar).tolist(), "leftOut": found.before_exclusion()}
    return JSONResponse(answer)


@api.post("/labels")
def save_labels(here: Here, changes: Annotated[list[Change], Body(embed=True)]) -> Response:
    """It answers only once the labels are on the disk."""
    with here.current() as found:
        return JSONResponse({"refused": found.change(changes)})


@api.post("/suggestions")
def suggestions(
    here: Here, count: Annotated[int, Body(ge=1, le=500)], skipped: Annotated[list[str], Body()]
) -> Response:
    with here.current() as found:
        return JSONResponse(found.screenful(count, [found.row_of[each] for each in skipped if each in found.row_of]))


@api.get("/guesses")
def guesses(here: Here, id: str) -> Response:
    with here.current() as found:
        row = here.row(id)[1]
        ranked = zip(found.guesses.labels[row].tolist(), found.guesses.probabilities[row].tolist(), strict=True)
        return JSONResponse([{"label": label, "probability": share} for label, share in ranked if label])


@api.get("/picture")
def picture(here: Here, id: str, side: Side = 192, frame: Annotated[int | None, Query(ge=0)] = None) -> Response:
    return Response(pictures.thumbnail(*here.row(id), side, frame), headers=_PICTURE_HEADERS, media_type="image/jpeg")


@api.get("/clip")
def clip(here: Here, id: str) -> Response:
    return Response(pictures.animation(*here.row(id)), headers=_PICTURE_HEADERS, media_type="image/webp")


@api.get("/map")
def feature_map(here: Here) -> Response:
    with here.maps:
        return JSONResponse(browse.feature_map(here.labelling, here.state / "map.json"))


@api.get("/similar")
def similar(here: Here, id: str) -> Response:
    return JSONResponse(browse.like_item(*here.row(id)))


@api.post("/similar")
def similar_to_upload(here: Here, path: Upload) -> Response:
    with here.models:
        return JSONResponse(browse.like_file(here.labelling, path))


@api.get("/words")
def words(here: Here, text: Annotated[str, Query(min_length=1, max_length=1000)]) -> Response:
    with here.models:
        return JSONResponse(browse.like_words(here.labelling, text))


@api.get("/doubts")
def doubts(here: Here) -> Response:
    with here.audits:
        return JSONResponse(review.doubts(here.labelling, here.state))


@api.get("/duplicates")
def duplicates(here: Here) -> Response:
    with here.audits:
        return JSONResponse(review.duplicates(here.labelling, here.state))


@api.post("/dismiss")
def dismiss(here: Here, key: Annotated[str, Body(max_length=64)], undo: Annotated[bool, Body()]) -> None:
    review.dismiss(here.state, key, undo=undo)


@api.get("/alarms")
def alarms(here: Here) -> Response:
    here.alarms = alarms_of(here.workspace, here.name)
    return JSONResponse(review.alarms(here.alarms, here.labelling))


@api.get("/heat")
def heat(here: Here, id: str, side: Side = 192) -> Response:
    found, row = here.row(id)
    drawn = review.heat_map(here.alarms or alarms_of(here.workspace, here.name), found, row, side)
    return Response(drawn, headers=_PICTURE_HEADERS, media_type="image/jpeg")


@api.post("/threshold")
def save_threshold(here: Here, value: Annotated[float, Body(gt=0, lt=1, embed=True)]) -> None:
    """The run that follows trains nothing, and gives the model its new threshold."""
    (here.alarms or alarms_of(here.workspace, here.name)).save(here.workspace, here.name, value)
    here.jobs.start(train=True)


@api.get("/stores")
def stores(here: Here) -> Response:
    workspace, wanted = here.workspace, [store.path for store in here.labelling.pair.stores.values()]
    found = []
    for path in sorted(workspace.features(here.name).glob("*.zarr"), key=lambda path: (path not in wanted[:1], path)):
        try:
            about = describe_store(path)
            about["current"] |= path in wanted  # the index is written only once encoding has ended
        except FramewakeError as error:
            about = {"error": str(error)}
        found.append(about | {"path": workspace.relative(path)})
    return JSONResponse(found)


@api.get("/path")
def path(here: Here, id: str) -> Response:
    with here.models:
        return JSONResponse(inside.path_in_feature_space(*here.row(id)))


@api.get("/tokens")
def tokens(here: Here, id: str) -> Response:
    with here.models:
        return JSONResponse(inside.token_colours(*here.row(id)))


@api.post("/job")
def start_job(here: Here, train: Annotated[bool, Body(embed=True)]) -> None:
    here.jobs.start(train=train)


@api.post("/stop")
def stop_job(here: Here) -> None:
    here.jobs.stop()


@api.get("/model")
def model(here: Here) -> Response:
    return JSONResponse(finish.summary(here.workspace, here.name))


@api.post("/predict")
def predict(here: Here, path: Upload) -> Response:
    with here.models:
        return JSONResponse(here.trial.answer(here.workspace, here.name, path))


@api.post("/export")
def export(here: Here, onnx: Annotated[bool, Body(embed=True)]) -> Response:
    folder = Path(mkdtemp(dir=here.scratch))
    file = finish.export(here.workspace, here.name, folder, as_onnx=onnx)
    return FileResponse(file, filename=file.name, background=BackgroundTask(shutil.rmtree, folder))


def application(explorer: Explorer) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.explorer = explorer
    app.include_router(api)
    app.add_route("/", lambda request: FileResponse(STATIC / "index.html", headers=_PAGE_HEADERS))
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (FramewakeError, OSError, MemoryError):
        app.add_exception_handler(kind, _explained)
    return app


def _explained(request: Request, error: Any) -> Response:
    message = f"Cannot read the file: {error.reason}." if isinstance(error, UnreadableFileError) else explain(error)
    return JSONResponse({"detail": message}, 400 if isinstance(error, FramewakeError) else 507)


def explore(workspace: Workspace, name: str, port: int, *, browser: bool) -> None:
    workspace.dataset(name)
    with server.listen(server.LOOPBACK, port) as listener, TemporaryDirectory(prefix="framewake-") as scratch:
        explorer = Explorer(workspace.root, name, Path(scratch))
        opener = explorer.state / f"open-{os.getpid()}.html"

        def started(address: str) -> None:
            say("Open that address in a browser. Labels are saved as you go. Ctrl-C ends the server.")
            Thread(target=explorer.follow, daemon=True).start()
            if browser:
                Thread(target=_open_browser, args=(address, opener), daemon=True).start()

        try:
            server.run(application(explorer), listener, server.new_key(), public=["/static/"], on_address=started)
        finally:
            explorer.closed.set()
            explorer.jobs.stop()
            with suppress(OSError):
                opener.unlink()


def _open_browser(address: str, opener: Path) -> None:
    """Through a private file, since every user of a machine can read a program's arguments."""
    if sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        with suppress(OSError):
            opener.parent.mkdir(parents=True, exist_ok=True)
            with open(opener, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={escape(address)}">')
            webbrowser.open(opener.as_uri())
