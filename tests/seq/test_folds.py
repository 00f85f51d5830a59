"""SEQ under cross-validation, where the images that the scan held out have no views."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from framewake.methods.cross_validation import cross_validated_runs
from support.seq import image_data, images, score, variants


def test_every_image_is_tested_once_and_a_fold_never_sees_its_own_labels(tmp_path):
    data, row = image_data(tmp_path, images()), variants("images", epochs=1)["trajectories"]
    data = replace(data, folds={item.id: 1 + n % 2 for n, item in enumerate(data.manifest.items)})
    [(_, result)] = cross_validated_runs(data, [row], lambda row: Path())
    assert sorted(result.predictions["id"]) == sorted(data.folds)
    assert score(result, "accuracy").value > 70 and score(result, "accuracy").seeds == 2  # as `seq.seeds` asks

    other = dict(zip("abcd", "bcda", strict=True))
    items = tuple(replace(i, label=other[i.label]) if data.folds[i.id] == 1 else i for i in data.manifest.items)
    [(_, changed)] = cross_validated_runs(
        replace(data, manifest=replace(data.manifest, items=items)), [row], lambda row: Path()
    )
    first = result.predictions["fold"] == 1
    np.testing.assert_array_equal(*(each.predictions["probability"][:, first] for each in (result, changed)))
    assert changed.folds[0] == result.folds[0]
