from dataclasses import astuple, replace

import numpy as np
import pytest
from pydantic import ValidationError

from framewake.extract.schedules import CLEAN, schedule
from framewake.params import AugmentSettings
from support.stores import recipes_of

KINDS = ["paper", "authors_code"]
RANGES = ["zoom", "rotation", "shear", "translation", "brightness", "contrast", "saturation", "hue", "blur", "cutout"]
OPERATIONS = [["flip"], ["zoom"], ["rotation"], ["shear"], ["right", "down"], ["blur"], ["cutout"]]
OPERATIONS += [["brightness", "contrast", "saturation", "hue"]]


def bank(name, count=300, **settings):
    """One parameter's values, (schedules, steps)."""
    settings = AugmentSettings(steps=5, **settings)
    return np.array([[getattr(step, name) for step in schedule(settings, index)] for index in range(count)])


def recipe(**augment):
    return recipes_of("images", augment=augment)[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_schedule_depends_on_the_seed_and_its_number_alone(kind):
    settings = AugmentSettings(kind=kind)
    assert schedule(settings, 3) == schedule(AugmentSettings(kind=kind, schedules=50), 3)
    assert len({schedule(AugmentSettings(kind=kind, seed=seed), k) for seed in range(3) for k in range(3)}) == 9


def test_the_draws_that_stored_features_were_made_with_do_not_move():
    # If this fails on purpose, raise the recipe's algorithm.
    assert bank("rotation", 2)[:, [0, -1]].round(2).tolist() == [[5.41, -7.41], [6.82, 8.75]]
    assert bank("crop_area", 2, kind="authors_code")[:, -1].round(2).tolist() == [0.81, 0.45]


@pytest.mark.parametrize("kind", KINDS)
def test_five_steps_hold_the_schedules_of_fewer(kind):
    five = schedule(AugmentSettings(kind=kind, steps=5), 1)
    for steps, kept in [(1, five[:1]), (2, five[::4]), (3, five[::2])]:
        assert schedule(AugmentSettings(kind=kind, steps=steps), 1) == kept


@pytest.mark.parametrize("name", [*(name for name in RANGES if name != "translation"), "right", "down"])
def test_the_paper_moves_every_parameter_on_a_line_within_its_range(name):
    values, limit = bank(name), getattr(AugmentSettings(), name, AugmentSettings().translation)
    np.testing.assert_allclose(values, np.linspace(values[:, 0], values[:, -1], 5).T, atol=1e-12)
    assert (values[:, 0] != values[:, -1]).all()
    assert 0.95 * limit < values.max() <= limit
    assert values.min() == pytest.approx(0 if name in ("blur", "cutout") else -limit, abs=0.05 * limit)


def test_the_paper_mirrors_half_of_the_steps_and_never_blends():
    flips = bank("flip")
    assert set(flips.flat) == {0, 1} and flips.mean() == pytest.approx(0.5, abs=0.08)


def test_the_authors_code_moves_one_operation_from_no_change():
    values = [np.stack([bank(name, kind="authors_code") for name in names]) for names in OPERATIONS]
    moves = np.array([np.ptp(operation, axis=2).any(axis=0) for operation in values])
    starts_on, ends_on = (np.array([operation[..., t].any(axis=0) for operation in values]) for t in (0, -1))
    assert (moves.sum(axis=0) == 1).all() and moves.any(axis=1).all()
    assert not (moves & starts_on).any()
    np.testing.assert_allclose(ends_on.mean(axis=1), 0.5, atol=0.1)
    assert set(values[0].flat) == {0, 0.25, 0.5, 0.75, 1}  # the flip is a cross-fade


@pytest.mark.parametrize("off", [None, 0])
def test_turning_an_operation_off_leaves_the_others_as_they_were(off):
    expected = [replace(step, rotation=0, flip=0) for step in schedule(AugmentSettings(), 0)]
    assert list(schedule(AugmentSettings(rotation=off, flip=off), 0)) == expected
    for kind in KINDS:
        nothing = AugmentSettings(kind=kind, flip=off, **dict.fromkeys(RANGES, off))
        uncropped = {replace(step, crop_area=0, crop_aspect=0, crop_x=0, crop_y=0) for step in schedule(nothing, 0)}
        assert uncropped == {CLEAN} and not any(astuple(CLEAN))


def test_the_authors_code_draws_a_crop_for_each_image_as_torchvision_does():
    settings = AugmentSettings(kind="authors_code")
    drawn = [schedule(settings, 0, f"image{n}") for n in range(500)]
    assert all(len({(step.crop_area, step.crop_x) for step in steps}) == 1 for steps in drawn)
    areas, aspects = np.array([(steps[0].crop_area, steps[0].crop_aspect) for steps in drawn]).T
    np.testing.assert_allclose(np.quantile(areas, [0, 0.5, 1]), [0.08, 0.54, 1], atol=0.04)
    np.testing.assert_allclose(np.quantile(aspects, [0, 0.5, 1]), [3 / 4, 1, 4 / 3], atol=0.03)
    assert schedule(AugmentSettings(), 0, "image0") == schedule(AugmentSettings(), 0, "image1")


def test_a_range_comes_from_its_key_then_the_strength_then_the_kind():
    assert AugmentSettings(kind="authors_code").rotation == 180
    assert AugmentSettings(kind="authors_code", strength="mild").rotation == AugmentSettings().rotation
    mixed = AugmentSettings(strength="strong", rotation=5)
    assert (mixed.rotation, mixed.shear) == (5, 0.5)


def test_a_recipe_holds_the_ranges_and_not_their_name():
    strong = recipe(strength="strong")
    assert (
        strong.key
        == recipe(**strong.to_json()["augment"]).key
        != recipe().key
        == recipe(strength="mild", schedules=9).key
    )
    assert recipe(blur=None).key == recipe(blur=0).key
    assert schedule(strong.sampling.augment, 0) == schedule(AugmentSettings(strength="strong"), 0)


@pytest.mark.parametrize("bad", [{"zoom": 1}, {"hue": -0.1}, {"strength": "wild"}, {"rotate": 5}, {"zoom": [0.8, 1.2]}])
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        AugmentSettings(**bad)
