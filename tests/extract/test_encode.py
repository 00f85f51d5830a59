import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from threading import Barrier

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

from framewake import device
from framewake.backbones.describe import describe
from framewake.backbones.load import load_text_tower
from framewake.errors import FramewakeError
from framewake.extract import encode as encode_module
from framewake.extract.augment import augment
from framewake.extract.crops import framed
from framewake.extract.runner import default_batch_frames
from framewake.extract.schedules import schedule
from framewake.extract.streams import count_streams
from framewake.extract.text import encode_texts
from framewake.files import HashCache
from framewake.params import ExtractSettings
from framewake.store import Skipped, text_key
from support.encoding import assert_same_rows, broken_job, encoded, image_job, recipe_for, video_job
from support.models import CONTEXT, tiny_siglip
from support.stores import INFO


@pytest.fixture
def library(model_folder, backbone):
    """Picture files through torchvision's usual preprocessing and transformers' own forward."""
    from transformers import Dinov2Model

    model, info = Dinov2Model.from_pretrained(model_folder).eval(), backbone.info
    resize = transforms.Resize(info.resize, transforms.InterpolationMode.BICUBIC)
    prepare = transforms.Compose([resize, transforms.CenterCrop(info.size), transforms.ToTensor()])

    @torch.no_grad()
    def forward(paths, change=lambda images: images, prepare=prepare):
        images = change(torch.stack([prepare(Image.open(path)) for path in paths]))
        return model(transforms.Normalize(info.mean, info.std)(images), output_hidden_states=True)

    return forward


@pytest.fixture(params=[1, 3])
def threads(request):
    """A CPU's threads decide whether passes run side by side."""
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


def watch_batches(backbone, largest=np.inf):
    """The sizes of the passes that succeed, on a device with room for `largest` frames."""
    sizes, features = [], backbone.features

    def limited(pixels):
        if len(pixels) > largest:
            raise torch.OutOfMemoryError("out of memory")
        sizes.append(len(pixels))
        return features(pixels)

    backbone.features = limited
    return sizes


def test_trajectories_equal_the_library_on_each_step_of_the_clean_crop(tmp_path, backbone, library):
    recipe = recipe_for(backbone, "images", augment={"steps": 3})
    wanted = [(True, (0, 1)), (True, ()), (False, (5,)), (True, (1,))]
    jobs = [image_job(tmp_path, n, clean=clean, views=views) for n, (clean, views) in enumerate(wanted)]
    rows = encoded(backbone, recipe, jobs, batch_frames=3)
    assert [row.key for row in rows] == ["image0", "image0/0", "image0/1", "image1", "image2/5", "image3", "image3/1"]

    arrays = {row.key: row.arrays for row in rows}
    for job in jobs:
        if job.clean:
            np.testing.assert_allclose(arrays[job.hash]["features"], library([job.path]).pooler_output, atol=5e-3)
        for view in job.views:
            steps = schedule(recipe[1].sampling.augment, view)
            expected = library([job.path], lambda image, steps=steps: torch.cat([augment(image, s) for s in steps]))
            trajectory = arrays[f"{job.hash}/{view}"]["trajectories"][0]
            np.testing.assert_allclose(trajectory, expected.pooler_output, atol=5e-3)
            assert np.abs(trajectory[0] - trajectory[-1]).max() > 0.05


def test_batches_are_full_across_files_and_do_not_change_the_values(tmp_path, backbone, threads):
    recipe = recipe_for(backbone, "images", augment={"steps": 2})
    jobs = [image_job(tmp_path, n, clean=True, views=(0,) * (n % 2)) for n in range(9)]
    alone = encoded(backbone, recipe, jobs, batch_frames=1)
    sizes, counted = watch_batches(backbone), []
    assert_same_rows(encoded(backbone, recipe, jobs, counted.append, batch_frames=5), alone)
    assert sorted(sizes, reverse=True) == counted == [5, 5, 5, 2]


def test_a_step_that_equals_the_clean_image_is_encoded_once(tmp_path, backbone):
    off = ["flip", "zoom", "rotation", "shear", "translation", "brightness", "contrast", "saturation", "hue", "blur"]
    recipe = recipe_for(backbone, "images", augment={"steps": 3, "cutout": 0, **dict.fromkeys(off)})
    sizes = watch_batches(backbone)
    clean, *views = encoded(backbone, recipe, [image_job(tmp_path, 0, clean=True, views=(0, 1))])
    assert sum(sizes) == 1 and len(views) == 2
    assert all((view.arrays["trajectories"] == clean.arrays["features"]).all() for view in views)


def test_the_authors_trajectories_start_from_a_crop_of_the_whole_picture(tmp_path, backbone, library):
    recipe = recipe_for(backbone, "images", augment={"kind": "authors_code", "steps": 2})
    jobs, info = [image_job(tmp_path, n, clean=True, views=(0,)) for n in (0, 1)], backbone.info
    resize = transforms.Resize(info.resize, transforms.InterpolationMode.BICUBIC)
    whole = transforms.Compose([resize, transforms.ToTensor()])
    for job, row in zip(jobs, encoded(backbone, recipe, jobs)[1::2], strict=True):
        steps = schedule(recipe[1].sampling.augment, 0, job.hash)

        def change(image, steps=steps):
            return torch.cat([augment(image, step, info.shape) for step in steps])

        expected = library([job.path], change, whole).pooler_output
        np.testing.assert_allclose(row.arrays["trajectories"][0], expected, atol=5e-3)


def test_bf16_all_leaves_no_block_in_fp32(tmp_path, backbone, monkeypatch):
    monkeypatch.setattr(device, "_native_precisions", lambda _: ("bf16", "fp32"))
    recipe = recipe_for(backbone, "actions", clips={"frames": 2, "cached_blocks": 3})
    jobs = [video_job(tmp_path, 0, 2, views=(0,))]
    exact, guarded, plain = (
        encoded(backbone, recipe, jobs, precision=p)[0].arrays for p in ("fp32", "bf16", "bf16_all")
    )
    assert np.abs(guarded["tokens"] - exact["tokens"]).max() < 1e-5 < np.abs(plain["tokens"] - exact["tokens"]).max()
    assert backbone.exact_blocks == 1


@pytest.mark.parametrize("task", ["images", "anomaly", "actions"])
def test_an_unreadable_file_is_reported_in_its_place(tmp_path, backbone, task):
    recipe, wanted = recipe_for(backbone, task, clips={"frames": 2}), {"clean": True, "views": (0,)}
    good = [
        image_job(tmp_path, n, **wanted) if task == "images" else video_job(tmp_path, n, 2, **wanted) for n in (0, 1)
    ]
    bad = [broken_job(tmp_path, f"{n}.{'jpg' if task == 'images' else 'mp4'}", **wanted) for n in "abcd"]
    jobs = [bad[0], bad[1], good[0], bad[2], good[1], bad[3]]
    rows = encoded(backbone, recipe, jobs, batch_frames=2)
    order = [row.hash if isinstance(row, Skipped) else row.key.split("/")[0] for row in rows]
    assert list(dict.fromkeys(order)) == [job.hash for job in jobs]
    assert [row.hash for row in rows if isinstance(row, Skipped) and row.reason] == [job.hash for job in bad]
    assert_same_rows([row for row in rows if not isinstance(row, Skipped)], encoded(backbone, recipe, good))


def test_a_video_resumes_with_the_positions_that_are_absent(tmp_path, backbone, library):
    recipe = recipe_for(backbone, "anomaly", video={"stride": 2, "whole_frame": False})
    job = video_job(tmp_path, 0, 15, length=15)
    sizes = watch_batches(backbone)
    rows = encoded(backbone, recipe, [replace(job, present=frozenset({0, 1, 4}))])
    assert [(row.first, row.arrays["frame"].tolist(), row.last) for row in rows] == [
        (2, [4, 6], False),
        (5, [10, 12, 14], True),
    ]
    assert sizes == [5]
    for row in rows:
        expected = library([job.path / f"{frame}.png" for frame in row.arrays["frame"]]).pooler_output
        np.testing.assert_allclose(row.arrays["features"], expected, atol=1e-4)


@pytest.mark.parametrize("sampling", [{"stride": 2}, {"frames": 3}])
def test_a_whole_frame_is_squeezed_into_the_square(tmp_path, backbone, library, sampling):
    recipe = recipe_for(backbone, "anomaly", video=sampling | {"whole_frame": True})
    job = video_job(tmp_path, 0, 6, length=6)
    (row,) = encoded(backbone, recipe, [job])
    paths = [job.path / f"{frame}.png" for frame in row.arrays["frame"]]
    resize = transforms.Resize([backbone.info.size] * 2, transforms.InterpolationMode.BICUBIC)
    squeezed = library(paths, prepare=transforms.Compose([resize, transforms.ToTensor()])).pooler_output
    np.testing.assert_allclose(row.arrays["features"], squeezed, atol=1e-4)
    assert (squeezed - library(paths).pooler_output).abs().max() > 0.05


def test_a_short_anomaly_video_gives_each_frame_once(tmp_path, backbone):
    jobs = [video_job(tmp_path, 0, 3, length=3), video_job(tmp_path, 1, 8, length=8)]
    rows = encoded(backbone, recipe_for(backbone, "anomaly", video={"frames": 4}), jobs)
    assert [row.arrays["frame"].tolist() for row in rows] == [[0, 1, 2], [1, 3, 5, 7]]


def test_a_long_video_is_stored_while_it_is_still_being_decoded(tmp_path, backbone, monkeypatch):
    decode_all, events = encode_module.decode_all, []

    def watched(*args, **kwargs):
        for result in decode_all(*args, **kwargs):
            events.append("decoded")
            yield result

    monkeypatch.setattr(encode_module, "decode_all", watched)
    recipe, job = recipe_for(backbone, "anomaly", video={"stride": 1}), video_job(tmp_path, 0, 200, length=200)
    frames, ends = [], []
    for _, rows in encode_module.encode(backbone, {recipe[0]: [job]}, ExtractSettings(device="cpu", batch_frames=7)):
        assert rows.first == len(frames)
        frames += rows.arrays["frame"].tolist()
        ends.append(rows.last)
        events.append("stored")
    assert frames == list(range(200)) and ends == [False] * (len(ends) - 1) + [True]
    assert "decoded" in events[events.index("stored") :]


def test_tokens_equal_the_library_at_the_cut(tmp_path, backbone, library, threads):
    recipe = recipe_for(backbone, "actions", clips={"frames": 3, "cached_blocks": 1})
    jobs = [video_job(tmp_path, n, 9, views=(0, 1)) for n in (0, 1)]
    rows = encoded(backbone, recipe, jobs, batch_frames=4)
    assert [row.key for row in rows] == ["video0/0", "video0/1", "video1/0", "video1/1"]
    for job, row in zip(jobs, rows[::2], strict=True):
        expected = library([job.path / f"{frame}.png" for frame in (1, 4, 7)])
        assert row.arrays["frame"].tolist() == [[1, 4, 7]]
        np.testing.assert_allclose(row.arrays["tokens"][0], expected.hidden_states[3], atol=1e-4)
        np.testing.assert_allclose(row.arrays["outputs"][0], expected.hidden_states[4], atol=1e-4)
        np.testing.assert_allclose(row.arrays["features"][0], expected.pooler_output, atol=1e-4)


def test_a_clip_view_depends_on_content_and_number_and_is_one_crop_for_all_frames(tmp_path, backbone):
    recipe = recipe_for(backbone, "actions", clips={"frames": 3})
    job = video_job(tmp_path, 0, 3, still=True, views=(0, 1, 2))
    rows = encoded(backbone, recipe, [job, replace(job, hash="other", views=(2,))], batch_frames=2)
    features = np.concatenate([row.arrays["features"] for row in rows])
    assert np.abs(features - features[:, :1]).max() < 1e-4
    assert torch.pdist(torch.from_numpy(features[:, 0])).min() > 0.05
    assert_same_rows(encoded(backbone, recipe, [replace(job, views=(2,))]), rows[2:3])


def test_the_batch_halves_until_it_fits(tmp_path, backbone, capsys, threads):
    recipe = recipe_for(backbone, "images", augment={"steps": 2})
    jobs = [image_job(tmp_path, n, clean=True, views=(0,)) for n in range(7)]
    expected = encoded(backbone, recipe, jobs)
    sizes, counted = watch_batches(backbone, largest=5), []
    assert_same_rows(encoded(backbone, recipe, jobs, counted.append, batch_frames=16), expected)
    assert max(sizes) in (4, 5) and sum(sizes) == sum(counted) == 21
    if threads == 1:  # side by side, the last 5 frames may start before the batch is halved
        assert sizes == [4, 4, 4, 4, 4, 1]
    assert "Going on with 4" in capsys.readouterr().err


def test_no_room_for_one_frame_is_an_error(tmp_path, backbone, threads):
    watch_batches(backbone, largest=0)
    with pytest.raises(FramewakeError, match=r"single frame.*smaller size"):
        encoded(backbone, recipe_for(backbone, "images"), [image_job(tmp_path, 0, clean=True, views=(0,))])


@pytest.mark.parametrize(("precision", "remedy"), [("fp32", "download"), ("bf16", "extract.precision to 'fp32'")])
def test_features_that_are_not_finite_are_an_error(tmp_path, backbone, monkeypatch, precision, remedy):
    monkeypatch.setattr(device, "_native_precisions", lambda _: ("bf16", "fp32"))
    backbone.features = lambda pixels: torch.tensor([[1.0, torch.inf]] * len(pixels))
    with pytest.raises(FramewakeError, match=remedy):
        encoded(backbone, recipe_for(backbone, "images"), [image_job(tmp_path, 0, clean=True)], precision=precision)


def test_bf16_is_close_to_fp32_and_comes_back_as_float32(tmp_path, backbone, monkeypatch):
    monkeypatch.setattr(device, "_native_precisions", lambda _: ("bf16", "fp32"))
    recipe = recipe_for(backbone, "actions", clips={"frames": 2, "cached_blocks": 1})
    jobs = [video_job(tmp_path, 0, 2, views=(0,))]
    (exact,), (half,) = (encoded(backbone, recipe, jobs, precision=precision) for precision in ("fp32", "auto"))
    for name in ("tokens", "outputs", "features"):
        one, other = torch.from_numpy(exact.arrays[name]), torch.from_numpy(half.arrays[name])
        assert other.dtype == torch.float32 and not one.equal(other)
        assert torch.cosine_similarity(one, other, dim=-1).min() > 0.999


def test_rows_keep_their_order_when_a_later_pass_ends_first(tmp_path, backbone, threads):
    recipe, jobs = recipe_for(backbone, "images"), [image_job(tmp_path, n, clean=True) for n in range(2 * threads)]
    expected = encoded(backbone, recipe, jobs)
    features, turns, side_by_side = backbone.features, count(), Barrier(threads, timeout=60)

    def first_is_last(pixels):
        assert torch.get_num_threads() == 1
        turn = next(turns)
        side_by_side.wait()
        time.sleep(0.2 * (turn == 0))
        return features(pixels)

    backbone.features = first_is_last
    assert_same_rows(encoded(backbone, recipe, jobs, batch_frames=1), expected)
    with ThreadPoolExecutor() as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == threads


@pytest.mark.parametrize("task", ["anomaly", "actions"])
def test_frames_are_cropped_on_one_pass_s_share_of_the_threads(tmp_path, backbone, threads, task, monkeypatch):
    seen = set()

    def counting(*arguments):
        seen.add(torch.get_num_threads())
        return framed(*arguments)

    monkeypatch.setattr("framewake.extract.row_builders.framed", counting)
    encoded(backbone, recipe_for(backbone, task), [video_job(tmp_path, 0, 8, views=(0,))])
    assert seen == {1} and torch.get_num_threads() == threads


def test_streams_leave_few_threads_idle():
    assert [count_streams(threads) for threads in (1, 2, 7, 8, 10, 12, 14, 64)] == [1, 2, 7, 8, 5, 6, 7, 8]
    assert all(threads % count_streams(threads) <= 0.12 * threads for threads in range(1, 257))


def test_no_jobs_give_no_rows(backbone):
    assert encoded(backbone, recipe_for(backbone, "images"), []) == []


def test_the_default_batch_shrinks_as_the_model_grows():
    cpu = torch.device("cpu")
    shapes = [(65, 384), (197, 768), (257, 1024), (5000, 1536)]
    infos = [INFO.model_copy(update={"token_shapes": (shape,)}) for shape in shapes]
    sizes = [default_batch_frames(info, cpu, threads=2) for info in infos]
    assert sizes == sorted(set(sizes), reverse=True) and sizes[-1] == 1
    assert sizes[1] < default_batch_frames(infos[1], cpu, 16) < default_batch_frames(infos[1], torch.device("cuda"), 2)


def test_each_distinct_text_gets_one_row_with_the_tokens_cut(tmp_path):
    spec = tiny_siglip(tmp_path)
    tower = load_text_tower(spec, describe(spec, None, HashCache(), tmp_path))
    texts = [f"text {n}" for n in range(40)] + ["a" * (CONTEXT + 4)]
    rows = list(encode_texts(tower, texts + texts[:3]))
    assert [row.key for row in rows] == [text_key(text) for text in texts]
    assert [row.arrays["cut_tokens"].item() for row in rows] == [0] * 40 + [5]
    np.testing.assert_allclose(rows[35].arrays["features"], tower.encode([texts[35]])[0], atol=1e-5)

    next(tower.parameters()).fill_(torch.nan)
    with pytest.raises(FramewakeError, match="not finite"):
        list(encode_texts(tower, texts))
