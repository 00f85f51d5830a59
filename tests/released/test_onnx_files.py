"""ONNX files that release 0.2.1 exported from its archived workspace. Never regenerate them."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from framewake import FramewakeError, load_predictor

FOLDER = Path(__file__).with_name("v2")


def test_they_answer_as_they_did_and_name_the_remedy_for_what_they_lack(tmp_path):
    with tarfile.open(FOLDER / "workspace.tar.xz") as archive:
        photo, part = (archive.extractfile(f"media/{name}").read() for name in ("pics/test/cat/8.png", "parts/9.png"))
    pics, parts = (load_predictor(FOLDER / name) for name in ("pics.onnx", "parts.onnx"))
    *twins, strip = pics.predict([photo, photo, np.zeros((1, 9000), np.uint8)])
    for answer in twins:
        expected = {"path": answer.path, "label": "dog", "probability": 0.543442, "unfamiliar": None}
        assert answer.rows == [pytest.approx(expected, abs=1e-4)]
    assert "times as long" in strip.error
    assert next(parts.predict(part)).rows == [pytest.approx({"path": "<0>", "score": 0.019168, "alarm": 1}, abs=1e-5)]
    with pytest.raises(FramewakeError, match="Export it again"):
        parts.predict(part, maps=tmp_path)
    with pytest.raises(FramewakeError, match="repeat any export"):
        pics.predict(photo, unknown=True)
