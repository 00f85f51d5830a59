import json

import pytest
import timm
import torch
from safetensors.torch import save_file

from framewake.backbones.geometry import size_step, token_grid
from framewake.errors import FramewakeError
from support.models import scramble
from support.pieces import assert_close, check_pieces, described, loaded, probe_in_process, random_pixels

VIT = {"embed_dim": 32, "depth": 3, "num_heads": 2, "patch_size": 8}
SWIN = {"embed_dim": 8, "depths": [1, 1, 2, 2], "num_heads": [1, 1, 2, 2], "window_size": 2}
MODELS = {
    "vit": ("vit_base_patch16_224", VIT),
    "clip": ("vit_large_patch14_clip_quickgelu_224", VIT),
    "dinov2-registers": ("vit_small_patch14_reg4_dinov2", VIT),
    "siglip": ("vit_base_patch16_siglip_gap_224", VIT),
    "qk-norm": ("vit_base_patch16_224", {**VIT, "qk_norm": True}),
    "deit": ("deit_tiny_distilled_patch16_224", VIT),
    "eva02": ("eva02_tiny_patch14_224", VIT),
    "dinov3": ("vit_small_patch16_dinov3", VIT),
    "resnet": ("resnet50", {"layers": [1, 1, 1, 2], "channels": [8, 8, 16, 16]}),
    "swin": ("swin_base_patch4_window7_224", SWIN),
}


@pytest.fixture(autouse=True)
def _in_process(monkeypatch):
    monkeypatch.setattr("framewake.backbones.describe._probe", probe_in_process)


def save(folder, architecture, arguments):
    """A folder as timm publishes them, for 64 px, and the arguments that build its model at another size."""
    fixed = timm.get_pretrained_cfg(architecture).fixed_input_size
    model = timm.create_model(architecture, num_classes=5, **arguments, **({"img_size": 64} if fixed else {}))
    save_file(scramble(model).state_dict(), folder / "model.safetensors")
    preprocessing = {"input_size": [3, 64, 64], "crop_pct": 0.8, "num_classes": 5}
    config = {"architecture": architecture, "model_args": arguments, "pretrained_cfg": preprocessing}
    (folder / "config.json").write_text(json.dumps(config))
    return fixed


def library_model(folder, architecture, arguments):
    source = {"file": str(folder / "model.safetensors"), "custom_load": False, "num_classes": 5}
    return timm.create_model(architecture, True, pretrained_cfg_overlay=source, num_classes=0, **arguments).eval()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("size", "width"), [(64, None), (96, None), (64, 128)])
def test_pieces_equal_the_library(name, size, width, tmp_path):
    architecture, arguments = MODELS[name]
    fixed = save(tmp_path, architecture, arguments)
    backbone = loaded(f"timm:{tmp_path}", size, width=width)
    shape = size, width or size
    backbone.train()  # as a model that contains it does; BatchNorm must not follow
    check_pieces(backbone, library_model(tmp_path, architecture, arguments | ({"img_size": shape} if fixed else {})))
    step, prefix = (32 if name in ("resnet", "swin") else 8), {"vit": 1, "clip": 1, "dinov2-registers": 5, "qk-norm": 1}
    prefix |= {"deit": 2, "eva02": 1, "dinov3": 5}
    assert size_step(backbone.info) == step
    assert token_grid(backbone.info) == (shape[0] // step, shape[1] // step, prefix.get(name, 0))
    assert backbone.info.resize == size * 1.25


def test_another_architecture_offers_its_read_out_alone(tmp_path):
    save(tmp_path, "test_convnext", {})
    backbone, pixels = loaded(f"timm:{tmp_path}"), random_pixels(64)
    assert backbone.info.token_shapes == ()
    assert_close(backbone.features(pixels), library_model(tmp_path, "test_convnext", {})(pixels))
    with pytest.raises(FramewakeError, match="cannot be split"):
        backbone.stem(pixels)


def test_a_shape_whose_positions_the_library_would_misplace_is_refused(tmp_path):
    save(tmp_path, *MODELS["vit"])
    with pytest.raises(FramewakeError, match="Choose another width"):
        described(f"timm:{tmp_path}", 32, 128)


def test_a_training_checkpoint_loads_without_its_heads(tmp_path):
    model, pixels = scramble(timm.create_model("test_resnet", num_classes=7)), random_pixels(64)
    tensors = {f"module.{name}": value for name, value in model.state_dict().items()}
    torch.save({"model": tensors | {"module.contrast.weight": torch.ones(2)}, "epoch": 3}, tmp_path / "last.pth")
    backbone = loaded(f"timm:test_resnet={tmp_path}/last.pth", 64)
    assert backbone.info.name == "timm:test_resnet=last.pth"
    assert_close(backbone.features(pixels), model.forward_head(model.forward_features(pixels), pre_logits=True))


@pytest.mark.parametrize(("depth", "message"), [(2, "the model has no 'blocks.2"), (4, "'blocks.3.* is missing")])
def test_weights_of_another_depth_are_refused(tmp_path, depth, message):
    save(tmp_path, *MODELS["vit"])
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"depth": 3', f'"depth": {depth}'))
    with pytest.raises(FramewakeError, match=message):
        described(f"timm:{tmp_path}")


def test_a_pickled_object_is_never_built(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "built"), "w")

    torch.save({"model": {}, "settings": Marker()}, tmp_path / "last.pth")
    with pytest.raises(FramewakeError, match="objects besides tensors"):
        described(f"timm:test_resnet={tmp_path}/last.pth")
    assert not (tmp_path / "built").exists()


@pytest.mark.parametrize(
    ("spec", "size", "message"),
    [
        ("timm:resnett50", None, "Did you mean 'resnet50'"),
        ("timm:resnet50.a1_1nk", None, "Did you mean 'a1_in1k'"),
        ("timm:vit_base_patch16_clip_224.openai", None, "Use timm:vit_base_patch16_clip_quickgelu_224.openai"),
        ("timm:resnet200", None, "no pretrained weights"),
        ("timm:resnet18=absent.pth", None, "does not exist"),
        ("timm:test_vit@random", 40, "multiple of 16"),
        ("timm:test_convnext@random", 8, "cannot take 8 px"),
    ],
)
def test_mistakes_get_one_clear_error(spec, size, message):
    with pytest.raises(FramewakeError, match=message):
        described(spec, size)


@pytest.mark.slow
def test_real_weights():
    backbone, model = loaded("timm:resnet18.a1_in1k"), timm.create_model("resnet18.a1_in1k", True, num_classes=0)
    check_pieces(backbone, model.eval(), count=1)
    resize, crop, _, normalise = timm.data.create_transform(**timm.data.resolve_model_data_config(model)).transforms
    info = backbone.info
    assert (info.resize, info.size, info.interpolation) == (resize.size, crop.size[0], resize.interpolation.value)
    assert info.mean == pytest.approx(normalise.mean.tolist())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size"), [("vit_large_patch14_clip_224.openai_ft_in1k", 224), ("swin_base_patch4_window7_224", 448)]
)
def test_the_papers_backbones_on_random_weights(name, size):
    backbone, pixels = loaded(f"timm:{name}@random", size), random_pixels(size, 1)
    torch.manual_seed(0)
    with torch.no_grad():
        assert_close(backbone.features(pixels), timm.create_model(name, num_classes=0, img_size=size).eval()(pixels))
