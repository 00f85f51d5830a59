"""`framewake explore` in Chromium, on synthetic features with 384 channels in 100 classes. Linux only."""

import io
import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import psutil
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from skimage.data import chelsea

from benchmarks.commands import BIN, DINO, ENVIRONMENT, timed
from benchmarks.rows import CLASSES, synthetic_features
from benchmarks.trials import Line
from framewake.plan.resolve import saved_dataset
from framewake.plan.stores import wanted_stores
from framewake.plan.workspace import Workspace
from framewake.store import Rows, StoreWriter

_ASK = """async ([route, body]) => {
  const init = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  const response = await fetch(`api/${route}${location.search}`, init ?? {});
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).encoded;
}"""
_SCROLL = """async () => {
  const grid = document.querySelector(".grid"), times = [];
  for (let n = 0; n < 180; n++) times.push(await new Promise(requestAnimationFrame)), grid.scrollBy(0, 30);
  return times.slice(1).map((time, n) => time - times[n]);
}"""


def _workspace(folder: Path, count: int) -> Path:
    """Every file is the same photo, with other bytes after its end. It is kept for the next measurement."""
    if (folder / "features/d/index.json").exists():
        return folder
    (folder / "media").mkdir(parents=True, exist_ok=True)
    Image.fromarray(chelsea()[::2, ::2]).save(photo := io.BytesIO(), "JPEG", quality=30)
    for n in range(count):
        (folder / f"media/{n}.jpg").write_bytes(photo.getvalue() + b"%d" % n)
    entry = {"task": "images", "path": "media", "backbone": DINO, "methods": ["logistic"]}
    (folder / "params.yaml").write_text(json.dumps({"datasets": {"d": entry}}))
    timed(folder, "framewake", "step", "scan")
    resolved = saved_dataset(Workspace(folder), "d")
    [store], features = wanted_stores(Workspace(folder), resolved), list(synthetic_features(count))
    with StoreWriter(store.path, store.recipe) as writer:
        for item in sorted(resolved.manifest.items, key=lambda item: item.hash):
            writer.add(Rows(item.hash, {"features": features[int(Path(item.id).stem)][None]}))
    timed(folder, "framewake", "step", "extract", "d")
    return folder


def _refits(page: Page, server: psutil.Process, files: range, count: int) -> dict[str, float]:
    """Label `files` at once, and then five more in turn: each is saved, and the guesses for all files are fetched."""

    def save(numbers: range) -> None:
        page.evaluate(_ASK, ["labels", {"changes": [[f"{n}.jpg", "", str(n % CLASSES)] for n in numbers]}])
        page.evaluate(_ASK, ["labels", None])

    def cost(work: Any, *arguments: object) -> tuple[float, float]:
        start, busy = time.perf_counter(), sum(server.cpu_times()[:2])
        work(*arguments)
        return time.perf_counter() - start, sum(server.cpu_times()[:2]) - busy

    save(files)
    costs = [cost(save, range(n, n + 1)) for n in range(files.stop, files.stop + 5)]
    screen = cost(page.evaluate, _ASK, ["suggestions", {"count": 28, "skipped": []}])
    line = {"files": count, "labelled": files.stop, "next_screen_seconds": screen[0], "next_screen_cpu": screen[1]}
    return line | {"seconds": median(wall for wall, _ in costs), "server_cpu": median(cpu for _, cpu in costs)}


def _scrolling(page: Page) -> dict[str, float]:
    """At 1,800 pixels a second. `busy_ms` is the CPU time of the page's own thread for each frame."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    frames = page.evaluate(_SCROLL)
    busy = next(
        each["value"] for each in tools.send("Performance.getMetrics")["metrics"] if each["name"] == "TaskDuration"
    )
    return {"frame_ms": median(frames), "p95_ms": quantiles(frames, n=20)[-1], "busy_ms": 1000 * busy / len(frames)}


def _rest(page: Page, address: str) -> None:
    """Leave the page but keep its address, so that it asks the server nothing by itself."""
    page.goto(address.replace("/?", "/static/LICENSES.txt?"))
    page.evaluate("address => history.replaceState(null, '', address)", address)


def _visit(page: Page, folder: Path, count: int) -> Iterator[Line]:
    shutil.rmtree(folder / "labels", ignore_errors=True)
    command, start = [BIN / "framewake", "explore", "d", "--no-browser"], time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        try:
            address, server = process.stdout.readline().strip(), psutil.Process(process.pid)
            listening = time.perf_counter()
            with page.expect_response(re.compile("api/picture")):
                page.goto(address)
            line = {"files": count, "seconds": time.perf_counter() - listening, "seconds_to_listen": listening - start}
            yield "page_first_pictures", line | {"server_cpu_since_start": sum(server.cpu_times()[:2])}
            _rest(page, address)
            while page.evaluate(_ASK, ["status", None]) < count or server.children():
                time.sleep(1)
            yield "page_label_to_guesses", _refits(page, server, range(500), count)
            page.goto(f"{address}#browse")
            page.reload()
            page.wait_for_selector("canvas[data-points]")
            yield "page_scrolling", {"files": count} | _scrolling(page)
            _rest(page, address)
            yield "page_label_to_guesses", _refits(page, server, range(505, round(0.9 * count)), count)
            page.evaluate(_ASK, ["duplicates", None])
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
            yield "page_memory", {"files": count, "peak_megabytes": int(peak) / 1000}
        finally:
            process.terminate()


def measure(scratch: Path, counts: tuple[int, ...] = (5000, 100_000)) -> Iterator[Line]:
    for count in counts:
        folder = _workspace(scratch / f"page-{count}", count)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 660})
            page.set_default_timeout(600_000)
            yield from _visit(page, folder, count)
