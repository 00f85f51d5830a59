"""The shards' backup on a file system with no hard links, such as exFAT or a Windows share."""

import errno
import shutil

import numpy as np

from framewake.files import can_link, hash_file
from framewake.store import FeatureStore
from framewake.store.editor import StoreEditor
from support.stores import FRAMES, video_rows, write_store


def test_shards_return_after_a_checkout_without_hard_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    assert can_link(tmp_path) and not any(tmp_path.iterdir())
    monkeypatch.setattr("os.link", refuse)
    assert not can_link(tmp_path)
    store = write_store(tmp_path / "s.zarr", FRAMES, [video_rows(0, 9)], items=1)
    for _ in range(2):
        assert StoreEditor(store, FRAMES).repair(hash_file) == []
        shutil.rmtree(store)
        StoreEditor(store, FRAMES).repair(hash_file)
        restored = FeatureStore(store).read_frames("features", "h0")
        np.testing.assert_array_equal(restored, video_rows(0, 9).arrays["features"])
