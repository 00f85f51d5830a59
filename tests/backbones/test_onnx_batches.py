"""An ONNX export leaves the batch open, so no backbone may read its size as a plain number."""

import onnxruntime
import pytest
import torch

from framewake.api.onnx_file import _traced, _Whole
from framewake.recipe import BlockSummaries, FeatureRequest, Recipe, Stills
from framewake.tasks.answers import Head
from support.pieces import loaded, probe_in_process

SPECS = [
    *(f"timm:{name}" for name in ("test_resnet", "test_convnext", "test_vit3", "test_efficientnet")),
    "timm:swin_tiny_patch4_window7_224",
    "timm:eva02_tiny_patch14_224",
    "open_clip:RN50",
]


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS)
def test_a_backbone_takes_batches_of_any_size(spec, monkeypatch):
    monkeypatch.setattr("framewake.backbones.describe._probe", probe_in_process)
    backbone = loaded(f"{spec}@random", 224)
    needs = {"features": FeatureRequest(Recipe(backbone.info, Stills()), "features")}
    if backbone.info.depth:
        needs["blocks"] = FeatureRequest(Recipe(backbone.info, Stills(), BlockSummaries(1)), "blocks")
    whole, pixels = (
        _Whole(backbone, needs, Head(dict, {})).eval(),
        torch.linspace(-2, 2, 9 * 224**2).view(3, 3, 224, 224),
    )
    session = onnxruntime.InferenceSession(_traced(whole, pixels[:2], list(needs)).SerializeToString())
    for some in (pixels, pixels[:1]):
        for ours, expected in zip(session.run(None, {"normalised": some.numpy()}), whole(some).values(), strict=True):
            torch.testing.assert_close(torch.tensor(ours), expected, rtol=1e-2, atol=1e-2)
