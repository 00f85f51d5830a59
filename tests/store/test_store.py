import itertools
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from framewake import FramewakeError, open_store
from framewake.files import hash_file
from framewake.store import Rows, StoreWriter, as_stored, row_key
from framewake.store.editor import StoreEditor
from framewake.store.ledger import Coverage, Ledger
from framewake.store.quantise import dequantise, quantise
from framewake.store.reuse import copy_rows, find_reusable
from framewake.store.schema import FORMAT_VERSION, table_of
from framewake.store.shard_reader import ShardReader
from support.stores import (
    FRAMES,
    IMAGES,
    TOKENS,
    TRAJECTORIES,
    clip_rows,
    image_row,
    noise,
    video_rows,
    view_rows,
    write_store,
)


@pytest.fixture
def clips(tmp_path):
    return write_store(tmp_path / "s.zarr", TOKENS, map(clip_rows, range(40)), items=40)


def stored_as(storage):
    return replace(TOKENS, output=replace(TOKENS.output, storage=storage))


def keys(numbers):
    return [row_key(f"h{n}", 0) for n in numbers]


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("storage", ["int8", "fp16"])
def test_clips_come_back_in_the_order_asked_for(tmp_path, storage):
    recipe = stored_as(storage)
    store = open_store(write_store(tmp_path / "s.zarr", recipe, map(clip_rows, range(40))))
    order = [39, 2, 33, 2, 0]
    for name in ("tokens", "frame", "time"):
        found = store.read(name, keys(order))
        np.testing.assert_allclose(found, np.concatenate([clip_rows(n).arrays[name] for n in order]), atol=0.02)
        np.testing.assert_array_equal(found[:1], as_stored(recipe, clip_rows(39))[name])


def test_later_writers_add_items_and_schedules(tmp_path):
    path = write_store(tmp_path / "s.zarr", TRAJECTORIES, [*view_rows(2, 1), *view_rows(1, 1)])
    write_store(path, TRAJECTORIES, [*view_rows(0, 2), list(view_rows(2, 2))[-1]], items=4)
    store = open_store(path)
    assert store.ids == ["000", "001", "002"]
    np.testing.assert_array_equal(store["002"]["trajectories"], [noise([2, k], 3, 6) for k in range(2)])
    assert store["001"]["trajectories"].shape == (1, 3, 6)
    dataset = store.to_xarray()
    assert dataset.trajectories.dims == ("item", "schedule", "step", "channel")
    np.testing.assert_array_equal(dataset.trajectories.sel(item="002", schedule=1, step=2), noise([2, 1], 3, 6)[2])
    assert dataset.trajectories.sel(item="001", schedule=1).isnull().all()


def test_an_image_has_one_row(tmp_path):
    store = open_store(write_store(tmp_path / "s.zarr", IMAGES, map(image_row, (2, 1, 0)), items=3))
    np.testing.assert_array_equal(store["001"]["features"], noise(1, 6))
    np.testing.assert_array_equal(store.to_xarray().features.sel(item=["002", "000"]), [noise(2, 6), noise(0, 6)])


def test_a_video_is_absent_until_every_position_is_stored(tmp_path):
    path = write_store(tmp_path / "s.zarr", FRAMES, [video_rows(0, 700, 0, 300), video_rows(0, 700, 400)], items=1)
    assert open_store(path).ids == []
    with pytest.raises(FramewakeError, match="no complete row"):
        open_store(path).read_frames("features", "h0")
    store = open_store(write_store(path, FRAMES, [video_rows(0, 700, 300, 400)]))
    np.testing.assert_array_equal(store["000"]["features"], noise(0, 700, 6))
    np.testing.assert_array_equal(store.read_frames("frame", "h0", np.arange(298, 302)), [1192, 1196, 1200, 1204])


def test_xarray_reads_nothing_until_it_is_indexed(clips):
    (clips / "tokens/c.1.0.0.0").unlink()
    dataset = open_store(clips).to_xarray()
    assert dataset.tokens.shape == (40, 1, 2, 5, 8)
    np.testing.assert_allclose(dataset.tokens[3], clip_rows(3).arrays["tokens"], atol=0.02)
    with pytest.raises(FramewakeError, match=r"c\.1\.0\.0\.0"):
        dataset.tokens.load()


@pytest.mark.filterwarnings("error")
def test_plain_zarr_and_xarray_read_a_store(clips):
    group = zarr.open_group(clips, mode="r")
    assert len(group.members(max_depth=None)) == 5 + 4
    key, *_ = group["ledger/clips.1"].attrs["spans"][2]
    assert key == f"{group['ids'].attrs['034']}/0"
    mean, deviation = group["tokens_moments"][34].astype("f4")
    tokens = group["tokens"][34] * group["tokens_scale"][34].astype("f4")[..., None] * deviation + mean
    np.testing.assert_allclose(tokens, clip_rows(34).arrays["tokens"][0], atol=0.02)
    assert xarray.open_zarr(clips, consolidated=False).tokens.dims == ("clips_row", "step", "token", "width")


def flip_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 50] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_bit, lambda f: f.unlink(), lambda f: f.write_bytes(f.read_bytes()[:-9])])
@pytest.mark.parametrize("file", ["tokens/c.1.0.0.0", "tokens_scale/c.1.0.0"])
def test_damage_names_the_shard_and_costs_only_its_rows(clips, damage, file):
    damage(clips / file)
    with pytest.raises(FramewakeError, match=file):
        open_store(clips).read("tokens", keys(range(40)))
    assert len(StoreEditor(clips, TOKENS).repair(hash_file)) == 1
    assert open_store(clips).ids == [f"{n:03}" for n in range(32)]


def test_a_changed_ledger_entry_never_serves_another_row(clips):
    entry = clips / "ledger/clips.0/zarr.json"
    entry.write_text(entry.read_text().replace('"h2/0"', '"h3/0"'))
    with pytest.raises(FramewakeError, match=r"clips\.0"):
        open_store(clips)["003"]


def test_shards_return_after_a_checkout_removes_them(clips):
    before = open_store(clips).read("tokens", keys(range(40)))
    shutil.rmtree(clips)
    StoreEditor(clips, TOKENS).repair(hash_file)
    np.testing.assert_array_equal(open_store(clips).read("tokens", keys(range(40))), before)
    assert Ledger(clips, table_of(TOKENS)).metadata_faults() == []


def add_images(path, numbers, precision="fp32"):
    with StoreWriter(path, IMAGES, precision) as writer:
        for n in numbers:
            writer.add(image_row(n))
    return path


def clean_rows(store, numbers):
    expected = [noise(n, 6) for n in numbers]
    np.testing.assert_array_equal(store.read("features", [f"h{n}" for n in numbers]), expected)


def test_thirty_small_additions_make_the_store_that_one_large_one_makes(tmp_path):
    for start in range(0, 150, 5):
        often = add_images(tmp_path / "often/s.zarr", range(start, start + 5))
    once = add_images(tmp_path / "once/s.zarr", range(150))
    assert [(f.relative_to(often), c) for f, c in sorted(snapshot(often).items())] == [
        (f.relative_to(once), c) for f, c in sorted(snapshot(once).items())
    ]
    assert len(list(tmp_path.glob("often/.framewake/s.zarr/*/zarr.json"))) == 1  # and no earlier shard is kept
    np.testing.assert_array_equal(zarr.open_array(often / "features")[:], [noise(n, 6) for n in range(150)])


def test_another_store_s_full_shards_are_linked_and_the_rest_is_copied(tmp_path):
    videos = [video_rows(0, 600), video_rows(1, 50), video_rows(2, 30)]
    other = write_store(tmp_path / "other/s.zarr", FRAMES, videos)
    path = write_store(tmp_path / "own/s.zarr", FRAMES, [video_rows(0, 600, 0, 100)], items=3)
    stored = Coverage(Ledger(path, table_of(FRAMES)).sound().values())
    found = list(find_reusable(Ledger(other, table_of(FRAMES)), {"h0", "h2"}, stored, hash_file, "auto"))
    copy_rows(found, path, FRAMES, tmp_path / "backup")
    store = open_store(path)
    assert store.ids == ["000", "002"]
    for name in store.ids:
        np.testing.assert_equal(store[name], videos[int(name)].arrays)
    assert (path / "features/c.2.0").samefile(other / "features/c.1.0")


def test_rows_of_two_precisions_share_no_shard(tmp_path):
    for n, precision in enumerate(["fp32", "bf16", "fp32", "bf16"]):
        path = add_images(tmp_path / "s.zarr", [n], precision)
    found = [(s.precision, [span.key for span in s.spans]) for s in Ledger(path, table_of(IMAGES)).sound().values()]
    assert found[:2] == [("fp32", ["h0", "h2"]), ("bf16", ["h1", "h3"])]


def test_a_store_that_is_open_can_be_read_while_it_grows(clips):
    store = open_store(clips)
    before = {name: store.read(name, keys([39])) for name in ("tokens", "time")}
    write_store(clips, TOKENS, map(clip_rows, range(40, 45)))
    for name, values in before.items():
        np.testing.assert_array_equal(store.read(name, keys([39])), values)


def test_a_checkout_of_a_shard_s_earlier_state_loses_no_row(tmp_path):
    path = add_images(tmp_path / "s.zarr", range(5))
    shutil.copytree(path, tmp_path / "committed")
    later = snapshot(add_images(path, range(5, 9)))
    shutil.rmtree(path)
    shutil.copytree(tmp_path / "committed", path)
    assert StoreEditor(path, IMAGES).repair(hash_file) == []
    assert snapshot(path) == later


def test_the_file_of_a_shard_s_earlier_state_is_never_served(tmp_path):
    path = add_images(tmp_path / "s.zarr", range(5))
    earlier = (path / "features/c.0.0").read_bytes()
    (add_images(path, range(5, 9)) / "features/c.0.0").write_bytes(earlier)
    with pytest.raises(FramewakeError, match="fails its checksum"):
        open_store(path).read("features", ["h8"])


@pytest.mark.parametrize("failing", range(1, 4))
def test_a_crash_while_a_shard_grows_loses_none_of_its_earlier_rows(tmp_path, monkeypatch, failing):
    path, rename, calls = add_images(tmp_path / "s.zarr", range(5)), Path.replace, itertools.count(1)

    def crash(partial, target):
        if path in target.parents and next(calls) >= failing:
            raise SystemExit
        return rename(partial, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", crash)
        add_images(path, range(5, 9))
    StoreEditor(path, IMAGES).repair(hash_file)
    clean_rows(open_store(path), range(5))


def test_an_open_shard_is_saved_from_time_to_time(tmp_path, monkeypatch):
    monkeypatch.setattr("framewake.store.writer.SAVE_SECONDS", 0)
    with StoreWriter(tmp_path / "s.zarr", IMAGES) as writer:
        for n in range(3):
            writer.add(image_row(n))
            clean_rows(open_store(tmp_path / "s.zarr"), range(n + 1))
    assert len(Ledger(tmp_path / "s.zarr", table_of(IMAGES)).shards) == 1


def test_a_group_can_use_all_that_a_writer_makes(tmp_path):
    usual = os.umask(0o002)
    try:
        add_images(tmp_path / "shared/s.zarr", range(2))
    finally:
        os.umask(usual)
    assert [path for path in (tmp_path / "shared").rglob("*") if path.stat().st_mode & 0o060 != 0o060] == []


def test_any_rows_read_as_plain_zarr_reads_them(clips):
    group, order = zarr.open_group(clips, mode="r"), np.random.default_rng(0).integers(40, size=99)
    table = table_of(TOKENS)
    reader = ShardReader(clips, table, Ledger(clips, table).sound())
    for array in table.arrays:
        np.testing.assert_array_equal(reader.read(array, order), group[array.name][:][order], strict=True)
        assert reader.read(array, order[:0]).shape == (0, *array.shape)


def test_a_newer_store_is_refused_and_untouched(clips):
    header = json.loads((clips / "zarr.json").read_text())
    header["attributes"]["format_version"] = FORMAT_VERSION + 1
    (clips / "zarr.json").write_text(json.dumps(header))
    before = snapshot(clips)
    for use in (open_store, lambda path: write_store(path, TOKENS, [clip_rows(50)])):
        with pytest.raises(FramewakeError, match="Upgrade framewake"):
            use(clips)
    assert snapshot(clips) == before


def test_parallel_writers_lose_no_row(tmp_path):
    path = tmp_path / "s.zarr"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: write_store(path, TOKENS, map(clip_rows, range(part, 160, 4))), range(4)))
    expected = np.concatenate([clip_rows(n).arrays["tokens"] for n in range(160)])
    np.testing.assert_allclose(open_store(path).read("tokens", keys(range(160))), expected, atol=0.02)


def test_finished_rows_outlive_an_error(tmp_path):
    with pytest.raises(FramewakeError, match="not finite"), StoreWriter(tmp_path / "s.zarr", IMAGES) as writer:
        writer.add(image_row(0))
        writer.add(Rows("h1", {"features": np.full((1, 6), np.inf, "f4")}))
    np.testing.assert_array_equal(open_store(tmp_path / "s.zarr").read("features", ["h0"]), noise(0, 1, 6))


def test_fp16_overflow_is_an_error():
    rows = clip_rows(0)
    rows.arrays["tokens"][0, 0, 0, 0] = 7e4
    with pytest.raises(FramewakeError, match="too large"):
        as_stored(stored_as("fp16"), rows)


@given(st.integers(0, 999), st.floats(0, 300), st.floats(-300, 300))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_int8_error_is_small_in_every_channel_whatever_its_scale(seed, spread, offset):
    tokens = noise(seed, 2, 4, 9, 16)
    tokens[..., 0] = tokens[..., 0] * spread + offset
    error = np.abs(dequantise(*quantise(tokens)) - tokens)[..., 1:]
    assert error.max() < 0.03


def test_the_size_estimate_is_close(tmp_path):
    recipe = replace(TOKENS, backbone=TOKENS.backbone.model_copy(update={"token_shapes": ((50, 96),) * 3}))
    rows = [clip_rows(n) for n in range(40)]
    for piece in rows:
        piece.arrays.update(tokens=noise(0, 1, 2, 50, 96))
    real = sum(map(len, snapshot(write_store(tmp_path / "s.zarr", recipe, rows)).values()))
    assert table_of(recipe).size(40) == pytest.approx(real, rel=0.03)


def test_reading_loads_no_torch(clips):
    code = "import sys, framewake; framewake.open_store(sys.argv[1])['000']; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, clips]).returncode == 0
