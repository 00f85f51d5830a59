import math

import numpy as np
import pytest
import torch
from scipy import ndimage
from torchvision.transforms.v2.functional import adjust_hue

from framewake.errors import FramewakeError
from framewake.extract.augment import augment
from framewake.extract.crops import seeded_crop
from framewake.extract.preview import augmented_sheet
from framewake.extract.schedules import AugmentStep, schedule
from framewake.params import AugmentSettings
from support.encoding import broken_job, smooth_picture


def picture(seed=0, side=64):
    return torch.from_numpy(np.array(smooth_picture(seed, side, side))).permute(2, 0, 1)[None] / 255


@pytest.mark.parametrize("seed", range(4))
def test_the_warp_equals_scipy_with_reflection(seed):
    zoom, turn, shear, right, down = np.random.default_rng(seed).uniform(-1, 1, 5) * [0.2, math.pi, 0.5, 0.2, 0.2]
    image = picture(seed)
    ours = augment(image, AugmentStep(zoom=zoom, rotation=math.degrees(turn), shear=shear, right=right, down=down))
    rotation = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
    backward = np.linalg.inv((1 + zoom) * rotation @ [[1, shear], [0, 1]])[::-1, ::-1]  # scipy puts rows first
    offset = 31.5 - backward @ (31.5 + 64 * np.array([down, right]))
    theirs = [ndimage.affine_transform(plane, backward, offset, mode="reflect") for plane in image[0].numpy()]
    np.testing.assert_allclose(ours[0], np.clip(theirs, 0, 1), atol=0.02)


def test_quarter_turns_whole_pixel_moves_and_flips_lose_nothing():
    image = torch.rand(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(augment(image, AugmentStep(rotation=90)), image.rot90(-1, (2, 3)))
    torch.testing.assert_close(augment(image, AugmentStep(right=0.25))[..., 4:], image[..., :-4])
    assert augment(image, AugmentStep(flip=1)).equal(image.flip(3))
    torch.testing.assert_close(augment(image, AugmentStep(flip=0.25)), 0.75 * image + 0.25 * image.flip(3))


def test_colour_changes_follow_their_definitions():
    image = picture(side=8)
    grey = (image * torch.tensor([0.299, 0.587, 0.114])[:, None, None]).sum(1, keepdim=True)
    np.testing.assert_allclose(augment(image, AugmentStep(brightness=0.3)), (1.3 * image).clamp(0, 1), atol=1e-5)
    np.testing.assert_allclose(augment(image, AugmentStep(contrast=-0.3)), 0.7 * image + 0.3 * grey.mean(), atol=1e-3)
    np.testing.assert_allclose(augment(image, AugmentStep(saturation=-0.5)), (image + grey) / 2, atol=1e-3)


@pytest.mark.parametrize("shift", [-0.5, -0.05, 0.01, 0.3])
def test_the_hue_shift_equals_torchvision(shift):
    images = torch.rand(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    images[1] = (2 * images[1]).round() / 2  # greys, and ties between channels
    torch.testing.assert_close(augment(images, AugmentStep(hue=shift)), adjust_hue(images, shift))


@pytest.mark.parametrize(("side", "sigma", "radius"), [(224, 2.0, 5), (112, 1.0, 3)])
def test_blur_equals_scipy_and_scales_with_the_image(side, sigma, radius):
    image = torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(0))
    expected = ndimage.gaussian_filter(image.numpy(), sigma, mode="mirror", radius=radius, axes=(2, 3))
    np.testing.assert_allclose(augment(image, AugmentStep(blur=2.0)), expected, atol=1e-5)


def test_cutout_is_a_black_square_inside_the_image():
    expected = torch.ones(1, 3, 20, 20)
    expected[..., :5, 15:] = 0
    assert augment(torch.ones(1, 3, 20, 20), AugmentStep(cutout=0.25, cutout_x=1, cutout_y=0)).equal(expected)


@pytest.mark.parametrize("side", [8, 33])
@pytest.mark.parametrize("kind", ["paper", "authors_code"])
def test_the_widest_ranges_keep_pixels_valid_and_images_independent(kind, side):
    fields = AugmentSettings.model_json_schema()["properties"]
    widest = {name: field["maximum"] for name, field in fields.items() if field.get("type") == "number"}
    images = torch.cat([picture(0, side), picture(1, side) / 3])
    before = images.clone()
    for index in range(8):
        for step in schedule(AugmentSettings(kind=kind, steps=3, **widest), index):
            result = augment(images, step)
            assert result.shape == images.shape and result.min() >= 0 and result.max() <= 1 + 1e-5
            torch.testing.assert_close(result[1:], augment(images[1:], step))
    assert images.equal(before)


@pytest.mark.parametrize("flip", [False, True])
def test_clip_views_are_mirrored_only_on_request(flip):
    ramp = torch.linspace(0, 1, 48).expand(2, 3, 32, 48)
    views = [seeded_crop(ramp, content_hash="clip", view=view, shape=(32, 32), flip=flip) for view in range(1, 20)]
    assert {bool(view[0, 0, 0, 0] > view[0, 0, 0, -1]) for view in views} == {False, flip}


def test_the_sheet_shows_each_step_of_each_schedule(tmp_path):
    paths = [tmp_path / f"{seed}.png" for seed in range(2)]
    for seed, path in enumerate(paths):
        smooth_picture(seed, 24, 24).save(path)
    settings = AugmentSettings(schedules=3, steps=4)
    sheet = augmented_sheet(paths, settings, 24, timeout=60)
    assert sheet.shape == (2, 3, 4, 24, 24, 3) and sheet.dtype == np.uint8
    expected = augment(picture(1, 24), schedule(settings, 2)[3])[0].permute(1, 2, 0)
    np.testing.assert_allclose(sheet[1, 2, 3], 255 * expected, atol=0.51)
    with pytest.raises(FramewakeError, match=r"page\.jpg"):
        augmented_sheet([broken_job(tmp_path, "page.jpg").path], settings, 24, timeout=60)
