"""Turned and mirrored copies of synthetic pictures."""

from collections import defaultdict

import numpy as np
from PIL import Image

import framewake
from framewake.audit.turned_copies import rings, turned_copies
from support.in_process import build, write_params


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (7, 9, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((90, 64), Image.Resampling.BICUBIC)


def copies(image):
    mirrored = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return [image, mirrored.rotate(-25), image.rotate(90, expand=True), image.rotate(180).resize((135, 96))]


def pairs_of(pictures, labels):
    return turned_copies(np.stack([rings(np.asarray(each)) for each in pictures]), labels)


def test_every_copy_is_paired_with_its_own_picture_alone():
    pairs = pairs_of([copy for seed in range(30) for copy in copies(picture(seed))], ["a"] * 120)
    assert (pairs[:, 0] // 4 == pairs[:, 1] // 4).all() and set(pairs.flat) == set(range(120))


def test_a_turn_that_changes_the_class_links_nothing():
    assert not len(pairs_of([copy for seed in range(30) for copy in copies(picture(seed))], list("abcd") * 30))


def test_like_parts_and_blank_pictures_are_no_copies():
    noise = np.random.default_rng(0).normal(0, 8, (60, 64, 90, 3))
    parts = [(np.asarray(picture(0)) + each).clip(0, 255).astype(np.uint8) for each in noise]
    assert not len(pairs_of([*parts, *[np.full((64, 64, 3), 9, np.uint8)] * 5], ["a"] * 65))


def test_a_drawn_split_keeps_copies_together(tmp_path, model):
    for seed in range(20):
        (folder := tmp_path / "media" / "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
        for letter, copy in zip("wxyz", copies(picture(seed)), strict=True):
            copy.save(folder / f"{letter}{seed:02}{letter}.png")
    entry = {"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["logistic"]}
    build(write_params(tmp_path, d=entry))
    dataset, splits = framewake.open_dataset("d", tmp_path), defaultdict(set)
    for item_id, split in zip(dataset.ids, dataset.splits, strict=True):
        splits[item_id[3:5]].add(split)
    assert set(map(frozenset, splits.values())) == {frozenset([split]) for split in ("train", "val", "test")}
