import pytest

from framewake.methods.registry import methods_for
from support import task_media
from support.in_process import build, write_params


@pytest.fixture(scope="session")
def trained(once, model):
    """`trained(kind)` is a workspace whose dataset `d` has a row for every method of its task."""

    def workspace(kind):
        def make(root):
            entry = getattr(task_media, kind)(root / "media") | {"backbone": f"hf:{model}"}
            methods = [name for name in methods_for(entry["task"]) if name != "estimator"]
            if "estimator" in methods_for(entry["task"]):
                entry["estimators"] = {"forest": {"class": "sklearn.ensemble.ExtraTreesClassifier", "n_estimators": 5}}
            build(write_params(root, d=entry | {"methods": methods}))

        return once(f"every-method-{kind}", make)

    return workspace
