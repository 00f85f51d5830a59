"""The example of CONTRIBUTING.md, as the one new file in a copy of the package."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.neighbors import NearestCentroid

import framewake
from support import task_media
from support.in_process import write_params

COMMANDS = """
from framewake.cli import application
for command in ("step scan", "step extract d", "step train d", "step table", "step report",
                "predict d media/test/owl/9.png --method nearest_mean"):
    assert not application()(command.split(), standalone_mode=False)
"""


def test_one_file_reaches_the_table_the_report_and_predict(tmp_path, model):
    package = shutil.copytree(Path(framewake.__file__).parent, tmp_path / "package/framewake")
    [example] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(), re.S)
    (package / "methods/nearest_mean.py").write_text(example)
    root = tmp_path / "study"
    own = {"backbone": f"hf:{model}", "methods": ["baseline", "nearest_mean"], "nearest_mean": {"temperature": 0.5}}
    write_params(root, d=task_media.images(root / "media") | own)

    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    done = subprocess.run([sys.executable, "-c", COMMANDS], cwd=root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    store = framewake.open_store(next(root.glob("features/d/*.zarr")))
    features, (splits, labels, _) = store.to_xarray().features.values, np.array([i.split("/") for i in store.ids]).T
    oracle = NearestCentroid().fit(features[splits == "train"], labels[splits == "train"])
    rows = {row["method"]: row for row in csv.DictReader((root / "results/table1.csv").read_text().splitlines())}
    accuracy = 100 * oracle.score(features[splits == "test"], labels[splits == "test"])
    assert abs(float(rows["nearest_mean"]["value"]) - accuracy) < 0.06
    assert "the nearest class mean" in (root / "results/report.html").read_text()
    [answer] = csv.DictReader(done.stdout.splitlines())
    assert [answer["label"]] == oracle.predict(features[[store.ids.index("test/owl/9.png")]]).tolist()
    [record] = root.glob("runs/main/d/nearest_mean-*/run.json")
    assert json.loads(record.read_text())["settings"] == {"temperature": 0.5}
