import pytest

from framewake.errors import FramewakeError
from framewake.params import TsamSettings
from framewake.methods.tsam.spec import EXPERIMENTS, main_variants
from support.actions import action_params
from support.stores import INFO


def settings(info=INFO, **tsam):
    return {variant.method: variant.settings for variant in main_variants(action_params(**tsam), info)}


def test_every_setting_reaches_a_run():
    assert set(TsamSettings.model_fields) - set().union(*settings().values()) == {"methods"}


@pytest.mark.parametrize(
    ("edit", "stale"),
    [
        ({"adapters": 2}, set()),  # the default, written out
        ({"adapters": 1}, {"tsam", "tsam_no_text"}),
        ({"order_weights": (0, 5)}, {"tsam_side", "ordered_only"}),
        ({"motion_weights": (1,)}, {"tsam_side", "ordered_only"}),
        ({"steps": 7}, {"tsam", "tsam_no_text", "tsam_side", "side_only"}),
        ({"entropy": 0.2}, {"tsam", "tsam_no_text", "tsam_side", "side_only", "ordered_only"}),
    ],
)
def test_an_edit_changes_only_the_runs_that_depend_on_it(edit, stale):
    before = settings()
    assert {method for method, values in settings(**edit).items() if values != before[method]} == stale


def test_text_settings_do_not_matter_without_a_text_tower():
    info = INFO.model_copy(update={"has_text": False})
    assert settings(info) == settings(info, fusion_weights=(0.1,), concatenate_descriptions=True)


def test_methods_choose_the_rows():
    assert list(settings(methods=("tsam_side", "frozen", "frozen"))) == ["tsam_side", "frozen"]


def test_adapters_need_cached_blocks():
    with pytest.raises(FramewakeError, match="only the last 2 of the 2 blocks"):
        settings(adapters=3)
    with pytest.raises(FramewakeError, match="cannot be split into blocks"):
        settings(INFO.model_copy(update={"token_shapes": ()}))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_experiments_train_nothing_that_the_main_table_has(name):
    main, variants = settings(), EXPERIMENTS[name](action_params(), INFO)
    assert len({variant.method for variant in variants}) == len(variants) > 1
    for variant in variants:
        assert main.get(variant.method) == variant.settings or variant.method not in main
        assert variant.method in main or (name in ("components", "adapters") and variant.settings not in main.values())
