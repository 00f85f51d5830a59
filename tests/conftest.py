import pytest
from filelock import FileLock

import framewake  # noqa: F401  (it turns ONNX Runtime's telemetry off, which a test may import before it)


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """`once(name, build)` gives a folder that `build` has filled, once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent

    def built(name, build):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / f"{name}.done").exists():
                build(shared / name)
                (shared / f"{name}.done").touch()
        return shared / name

    return built


@pytest.fixture(scope="session")
def model(once):
    def build(folder):
        from support.models import tiny_siglip

        tiny_siglip(folder)

    return once("tiny-model", build)
