import os
import subprocess
import sys

import pytest

SCRIPT = """
import numpy as np
from framewake.backbones import int8_linear, int16_layers
from framewake.ops import dtw_cpu
from framewake.tasks import ranking

int8_linear.gelu(row := np.array([-9, 9], np.float32))
print(*abs(row).round(2))
"""


@pytest.mark.parametrize("can_write", [True, False])
def test_kernels_run_with_or_without_a_place_to_keep_them(tmp_path, can_write):
    (tmp_path / "file").touch()
    cache = tmp_path / ("cache" if can_write else "file/cache")
    only_there = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | only_there, text=True)
    assert printed == "0.0 9.0\n" and any(tmp_path.rglob("*gelu*")) == can_write
