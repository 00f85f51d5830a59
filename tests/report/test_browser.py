"""The report in Chromium, which must be on PATH (Debian's package is `chromium`)."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from PIL import Image

from framewake.params import Params
from framewake.report.page import write_report
from support.reports import anomaly_result, entry, every_task, manifest, thumbnail

pytestmark = pytest.mark.slow

WIDTHS = (320, 768, 1400)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--virtual-time-budget=5000",
    "--dump-dom",
]
# Frames inherit this policy, so whatever a page tries to load is refused, and reported to the probe.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'nonce-probe'"
PROBE = """<script nonce="probe">
const loads = [];
addEventListener("securitypolicyviolation", event => loads.push(event.blockedURI));
addEventListener("load", () => {
  document.querySelectorAll("details").forEach(details => details.open = true);
  setTimeout(() => {
    const page = document.documentElement;
    const images = [...document.images].map(image => image.naturalWidth > 0);
    const found = {loads, images, overflow: page.scrollWidth - page.clientWidth};
    parent.document.querySelector("output").append(JSON.stringify(found) + "\\n");
  }, 1000);
});
</script>"""


def in_browser(page, folder):
    """What the page loads and how far it overflows, at each width. Frames can be narrower than a window can."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "This test needs Chromium on PATH."
    source = html.escape(page.replace("<head>", f"<head>{PROBE}", 1))
    frames = "".join(f'<iframe width="{width}" height="800" srcdoc="{source}"></iframe>' for width in WIDTHS)
    policy = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    harness = folder / "harness.html"
    harness.write_text(f"<!DOCTYPE html>{policy}<output></output>{frames}", encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [chromium, *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}", harness.as_uri()]
    document = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True).stdout
    found = [json.loads(line) for line in re.search("<output>(.*?)</output>", document, re.S)[1].splitlines()]
    assert len(found) == len(WIDTHS)
    return found


def test_the_report_loads_nothing_and_fits_every_width(tmp_path):
    labels = [f"n{n:08}-Staffordshire_bullterrier" for n in range(118)] + ["W" * 200, "<img src=label.png>"]
    videos = manifest("anomaly", ["normal", *labels[-11:]], benchmark="msad", warnings=("W" * 200,))
    entries = every_task(tmp_path, labels)
    entries.append(entry(tmp_path, videos, "seq", anomaly_result(videos, 0.5), dataset="W" * 64, backbone="W" * 100))
    Image.new("RGB", (3000, 300)).save(tmp_path / "pets.png")
    options = {"audits": {}, "figures": [tmp_path / "pets.png"], "thumbnail": thumbnail, "notes": ["W" * 200]}
    params = Params(datasets={"pets": {"task": "images", "path": "W" * 500}})
    write_report(entries, tmp_path / "report.html", params=params, **options)
    for found in in_browser((tmp_path / "report.html").read_text(encoding="utf-8"), tmp_path):
        assert (found["loads"], found["overflow"]) == ([], 0)
        assert len(found["images"]) > 24
        assert all(found["images"])


def test_the_probe_notices_a_page_that_loads_or_overflows(tmp_path):
    page = '<!DOCTYPE html><head></head><img src="absent.png"><div style="width: 2000px; height: 1px"></div>'
    for found in in_browser(page, tmp_path):
        assert found["loads"]
        assert found["overflow"] > 0
        assert found["images"] == [False]
