import pytest

from framewake.errors import FramewakeError
from framewake.methods.base import PlanningContext
from framewake.methods.registry import main_variants
from framewake.methods.tsam.settings import TsamSettings
from framewake.methods.tsam.spec import EXPERIMENTS
from support.actions import action_params
from support.stores import INFO


def settings(info=INFO, **tsam):
    return {
        variant.name: variant.settings for variant in main_variants(PlanningContext(action_params(**tsam), info, []))
    }


def test_every_setting_reaches_a_run():
    reached = set().union(*(design.model_fields_set for design in settings().values()))
    assert set(TsamSettings.model_fields) - reached == {"methods", "side_steps", "side_learning_rate", "side_averaging"}
    own, side = (settings(side_steps=160, side_learning_rate=0.1)[row] for row in ("tsam", "tsam_side"))
    assert [(each.steps, each.validate_every, each.learning_rate) for each in (own, side)] == [
        (16, 8, 5e-3),
        (160, 80, 0.1),
    ]


@pytest.mark.parametrize(
    ("is_vit", "has_text", "in_blocks", "beside"),
    [(True, False, None, None), (False, False, 5e-5, None), (True, True, 5e-5, 5e-5), (False, True, 5e-5, 5e-5)],
)
def test_the_rate_is_lower_beside_text_and_inside_a_resnet(is_vit, has_text, in_blocks, beside):
    shapes = ((5, 8), (5, 8), (5, 8) if is_vit else (3, 4))
    info = INFO.model_copy(update={"token_shapes": shapes, "has_text": has_text})

    def rates(**tsam):
        return [settings(info, **tsam)[row].learning_rate for row in ("tsam", "tsam_side")]

    assert rates(learning_rate=None) == [in_blocks, beside]
    assert rates(learning_rate=None, optimizer="sgd") == [None, None]
    assert rates(learning_rate=0.1) == [0.1, 0.1]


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
    assert list(settings(methods=("tsam_side", "frozen", "frozen"))) == ["frozen", "tsam_side"]


def test_a_method_that_is_listed_in_either_place_is_a_row():
    rows = settings(methods=("otam",), entry={"methods": ["frozen", "tsam_side"]})
    assert list(rows) == ["frozen", "otam", "tsam_side"]


def test_the_default_rows_are_the_control_tsam_and_what_best_needs():
    assert list(settings(methods=())) == ["frozen", "tsam", "motion"]


def test_adapters_need_cached_blocks():
    with pytest.raises(FramewakeError, match="only the last 2 of the 2 blocks"):
        settings(adapters=3)
    rows = main_variants(PlanningContext(action_params(), INFO.model_copy(update={"token_shapes": ()}), []))
    left_out = {row.name for row in rows if "split into blocks" in row.left_out}
    assert left_out == {"tsam", "tsam_no_text", "tsam_side", "side_only"}


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_experiments_train_nothing_that_the_main_table_has(experiment):
    name, main, variants = experiment.name, settings(), experiment.variants(PlanningContext(action_params(), INFO, []))
    assert len({variant.name for variant in variants}) == len(variants) > 1
    for variant in variants:
        assert main.get(variant.name) == variant.settings or variant.name not in main
        assert variant.name in main or (name in ("components", "adapters") and variant.settings not in main.values())
