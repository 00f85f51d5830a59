"""The commands of docs/tutorials.md, as they are printed, on small synthetic data and real DINOv2 weights."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.media import picture, write_image, write_video
from support.study import Study

PAGE = (Path(__file__).parents[2] / "docs/tutorials.md").read_text()
SCRIPTS, [NOTEBOOK] = (re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) for language in ("sh", "python"))
pytestmark = pytest.mark.slow


def photos(root):
    for n in range(10):
        write_image(root / "photos" / ("beagle", "pug")[n % 2] / f"{n}.jpg", seed=n)
    write_image(root / "new-photos/unknown.jpg", seed=99)
    return "pets/labels.csv", "path,label,probability,unfamiliar"


def gestures(root):
    for n in range(12):
        scene = picture(n) * np.eye(3, dtype=np.uint8)[n % 2]  # a model that is unsure of the class gives no interval
        frames = [np.roll(scene, 2 * step, axis=1) for step in range(8)]
        write_video(root / "gestures" / ("wave", "clap")[n % 2] / f"{n}.mp4", frames)
    shutil.copy(root / "gestures/wave/0.mp4", root / "recording.mp4")
    return "signals/found.csv", "path,start_frame,end_frame,start_time,end_time,score,label"


def parts(root):
    for n in range(8):
        write_image(root / f"good-parts/IMG_{n}.jpg", picture(0) // 2 + n)
    write_image(root / "new-parts/today.jpg", seed=1)
    return "line/alarms.csv", "path,score,alarm,map"


def unlabelled(root):
    photos(root)
    return "archive/similar.csv", "path,similarity"


def cctv(root):
    def scene(n):
        frames = [picture(0) + n for _ in range(16)]
        for frame in frames[4:12] if n % 2 else ():
            frame[8:24, 16:32] = 0  # the intruder
        return frames

    for n in range(10):
        write_video(root / f"cctv/{n}.mp4", scene(n))
    rows = [f"{n}.mp4,intruder,5,12" if n % 2 else f"{n}.mp4,normal,," for n in range(10)]
    (root / "cctv/manifest.csv").write_text("\n".join(["path,label,anomaly_start,anomaly_end", *rows]))
    write_video(root / "new-cctv/night.mp4", scene(11))
    return "watch/alarms.csv", "path,start_frame,end_frame,start_time,end_time,score,map"


def clips(root):
    for n in range(72):
        write_video(root / f"clips/action{n % 12}/{n}.mp4", 8, seed=n)
    for n, place in enumerate(("examples/stir", "examples/pour", "new-clips")):
        write_video(root / place / "a.mp4", 8, seed=100 + n)
    # `init` keeps this file. It only shortens the training.
    (root / "moves").mkdir()
    (root / "moves/params.yaml").write_text("tsam: {steps: 2, side_steps: 2, validate_every: 2}\nclips: {frames: 2}\n")
    return "moves/actions.csv", "path,label,probability,unfamiliar"


@pytest.mark.parametrize(
    ("script", "prepare"),
    list(zip(SCRIPTS, (photos, gestures, parts, cctv, clips, unlabelled), strict=True)),
    ids=lambda v: getattr(v, "__name__", ""),
)
def test_a_tutorial_ends_in_a_report_and_predictions(script, prepare, tmp_path):
    answers, header = prepare(tmp_path)
    Study(tmp_path).run("bash", "-e", "-c", script)
    lines = (tmp_path / answers).read_text().splitlines()
    assert (lines[0], len(lines) > 1) == (header, True)
    assert (tmp_path / answers).with_name("results").joinpath("report.html").is_file()
    if prepare is photos:
        assert re.search("beagle|pug", Study(tmp_path / "pets").run("python", "-c", NOTEBOOK).stdout)
