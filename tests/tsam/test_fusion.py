import pytest

from framewake.methods.tsam.selection import default_choice
from framewake.methods.tsam.settings import Design


@pytest.mark.parametrize(("weight", "n_shot", "expected"), [(0.8, 1, 0.8), (0.8, 5, 20 / 21), (0, 5, 0), (1, 5, 1)])
def test_shots_multiply_the_few_shot_odds(weight, n_shot, expected):
    design = Design(text="always", fusion_weights=(weight,))
    assert default_choice(design, n_shot).fusion_weight == pytest.approx(expected, abs=1e-6)
