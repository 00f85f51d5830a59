import gc

import pytest
from filelock import FileLock

import framewake  # noqa: F401  (it turns ONNX Runtime's telemetry off, which a test may import before it)

gc.set_threshold(20_000)  # with torch and transformers loaded, each full search for cycles is slow


@pytest.fixture
def without_bf16(monkeypatch):
    """For exact comparisons with an fp32 store, by calls that take the hardware's fastest type."""
    monkeypatch.setattr("framewake.device._native_precisions", lambda device: ("fp32",))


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


@pytest.fixture(scope="session")
def trained(once, model):
    """`trained(kind)` is a workspace whose dataset `d` has a row for every method of its task."""

    from framewake.methods.registry import methods_for
    from support import task_media
    from support.in_process import build, write_params

    def workspace(kind):
        def make(root):
            entry = getattr(task_media, kind)(root / "media") | {"backbone": f"hf:{model}"}
            methods = [name for name in methods_for(entry["task"]) if name != "estimator"]
            if "estimator" in methods_for(entry["task"]):
                entry["estimators"] = {"forest": {"class": "sklearn.ensemble.ExtraTreesClassifier", "n_estimators": 5}}
            build(write_params(root, d=entry | {"methods": methods}))

        return once(f"every-method-{kind}", make)

    return workspace


@pytest.fixture(autouse=True)
def _own_cache_folder(tmp_path_factory, monkeypatch):
    """An exported run keeps encoded examples in the user's cache."""
    monkeypatch.setattr("framewake.api.trained.user_cache_path", lambda name: tmp_path_factory.mktemp(name))
