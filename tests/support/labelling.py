"""Unlabelled, synthetic features in a workspace. A file's name tells its true class."""

import numpy as np

from framewake.api.dataset import encoded_pairs
from framewake.api.labelling import Labelling
from framewake.plan.workspace import Workspace
from framewake.steps.imports import import_features
from framewake.store.exchange import Record, write_hdf5


def clusters(sizes, noise=0.5, channels=32, seed=0):
    generator = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    centres = generator.normal(size=(len(sizes), channels))
    return (centres[classes] + noise * generator.normal(size=(len(classes), channels))).astype(np.float32), classes


def unlabelled_workspace(root, sizes=(40, 40, 40), noise=0.5):
    root.mkdir(parents=True, exist_ok=True)
    (root / "params.yaml").write_text("seq: {epochs: 1}\n")
    rows = enumerate(zip(*clusters(sizes, noise), strict=True))
    write_hdf5(root / "rows.h5", (Record(f"{'abcdefgh'[k]}{n}.jpg", {"clean": row}, {}) for n, (row, k) in rows), {})
    (root / "given.csv").write_text("\n".join(["path,label", *(f"{name}," for name in names(sizes))]))
    import_features(Workspace(root), "d", root / "rows.h5", "images", labels=root / "given.csv", stride=1)
    return root


def names(sizes):
    return [f"{'abcdefgh'[k]}{n}.jpg" for n, k in enumerate(np.repeat(np.arange(len(sizes)), sizes))]


def opened(root):
    found = Labelling(encoded_pairs(Workspace(root), "d")[0])
    found.read_labels()
    found.features = found.stored_features()
    return found


def label_truly(found, rows):
    assert found.change([(found.items[row].id, "", found.items[row].id[0]) for row in rows]) == []
