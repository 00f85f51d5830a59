"""The default framing of clips, on synthetic frames."""

import numpy as np
import pytest

from framewake.extract.crops import focused


def clip(moves):
    """16:9, with a still red stripe in the left fifth, and a white square in the middle."""
    frames = np.full((6, 126, 224, 3), 90, np.uint8)
    frames[:, :, :44] = (255, 0, 0)
    for n, frame in enumerate(frames):
        frame[50:74, 88 + 5 * n * moves : 112 + 5 * n * moves] = 255
    return frames


def shares(frames):
    red, green, _ = frames.float().unbind(1)
    return [float(found.float().mean()) for found in ((red > 200) & (green < 50), green > 200)]


def test_what_moves_is_enlarged_and_what_stands_at_the_side_is_kept():
    framed = focused(clip(moves=True), (64, 64), (64, 64))
    stripe, square = shares(framed)
    assert framed.shape == (6, 3, 64, 64)
    assert stripe > 0.1 and square > 2 * 24**2 / (126 * 224)


def test_a_still_clip_is_resized_evenly():
    assert shares(focused(clip(moves=False), (64, 64), (64, 64))) == pytest.approx([44 / 224, 0.02], abs=0.012)


@pytest.mark.parametrize("seed", range(10))
def test_any_clip_fills_the_input(seed):
    generator = np.random.default_rng(seed)
    frames = np.zeros((3, *generator.integers(1, 90, 2), 3), np.uint8)
    frames[1, generator.integers(frames.shape[1]) :, : generator.integers(frames.shape[2]) + 1] = 255
    assert focused(frames, (14, 28), (14, 28)).shape == (3, 3, 14, 28)
