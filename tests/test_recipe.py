import pytest

from framewake import FramewakeError
from framewake.recipe import Recipe, Texts
from support.stores import INFO, recipes_of


def key(task, backbone=INFO, **settings):
    return tuple(recipe.key for recipe in recipes_of(task, backbone, **settings))


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("images", {"augment": {"schedules": 9}, "path": "/elsewhere", "seq": {"gamma": 1}, "clips": {"frames": 2}}),
        ("anomaly", {"max_per_class": 2, "augment": {"steps": 2}, "split": {"seed": 4}}),
        ("actions", {"clips": {"views": 3}, "tsam": {"adapters": 1}, "descriptions": "other.yaml"}),
    ],
)
def test_a_key_ignores_what_changes_no_feature(task, settings):
    assert key(task, INFO.model_copy(update={"name": "moved"}), **settings) == key(task)


def test_a_key_follows_all_that_changes_a_feature():
    models = ({}, {"weights": "other"}, {"activation": "quick_gelu"}, {"size": 16}, {"mean": (0, 0, 0)})
    images = ({"resize": 40}, *({"augment": a} for a in ({"steps": 2}, {"seed": 1}, {"zoom": 0}, {"flip": False})))
    clips = ({}, {"frames": 2}, {"cached_blocks": 1}, {"storage": "fp16"}, {"flip": True})
    keys = [
        *(key("images", INFO.model_copy(update=model)) for model in models),
        *(key("images", **settings) for settings in images),
        *(key("anomaly", video=video) for video in ({}, {"stride": 2}, {"frames": 2})),
        *(key("anomaly", video={"stride": 3}, crop=crop) for crop in ("centre", "whole")),
        *(key("actions", clips=settings) for settings in clips),
    ]
    assert len(set(keys)) == len(keys)


def test_a_clean_feature_depends_on_no_method_and_no_task():
    assert key("images")[0] == key("images", augment={"steps": 2})[0] == key("none", medium="image")[0]
    assert key("actions")[0] == key("actions", clips={"cached_blocks": 1, "storage": "fp16"})[0] == key("videos")[0]


def test_texts_are_shared_between_input_sizes():
    smaller = INFO.model_copy(update={"size": 16})
    assert Recipe(smaller, Texts()).key == Recipe(INFO, Texts()).key


def test_a_crop_larger_than_the_picture_is_refused():
    with pytest.raises(FramewakeError, match="Raise it"):
        key("images", resize=16)
