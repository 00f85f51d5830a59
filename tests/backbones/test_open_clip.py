import json

import open_clip
import pytest
import torch
from safetensors.torch import save_file

from framewake.errors import FramewakeError
from support.models import VOCABULARY, save_tokenizer, scramble
from support.pieces import assert_close, check_pieces, described, loaded, probe_in_process, random_pixels

TEXT = {"context_length": 12, "width": 16, "heads": 2, "layers": 2}
VIT = {"image_size": 64, "layers": 3, "width": 32, "head_width": 16, "patch_size": 16}
CONFIGS = {
    "vit": {"embed_dim": 24, "quick_gelu": True, "vision_cfg": VIT, "text_cfg": TEXT},
    "vit-layer-scale": {"embed_dim": 24, "vision_cfg": {**VIT, "ls_init_value": 0.1}, "text_cfg": TEXT},
    "resnet": {"embed_dim": 24, "vision_cfg": {"image_size": 64, "layers": [1, 1, 1, 3], "width": 8}, "text_cfg": TEXT},
    "siglip": {
        "embed_dim": 64,
        "custom_text": True,
        "init_logit_bias": -10,
        "vision_cfg": {"image_size": 160, "timm_model_name": "test_vit", "timm_pool": "map", "timm_proj": "none"},
        "text_cfg": {
            **TEXT,
            "vocab_size": len(VOCABULARY),
            "hf_tokenizer_name": "in/the-folder",
            "tokenizer_kwargs": {"clean": "canonicalize"},
            "no_causal_mask": True,
            "proj_bias": True,
            "pool_type": "last",
        },
    },
}


@pytest.fixture(autouse=True)
def _in_process(monkeypatch):
    monkeypatch.setattr("framewake.backbones.describe._probe", probe_in_process)


def save(folder, config):
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    model = scramble(open_clip.create_model(f"local-dir:{folder}"))
    save_file(model.state_dict(), folder / "open_clip_model.safetensors")
    return model


@pytest.mark.parametrize("name", CONFIGS)
def test_pieces_equal_the_library_at_every_size(name, tmp_path):
    save(tmp_path, CONFIGS[name])
    for size, width in ((None, None), (96, None), (64, 96)):
        model = open_clip.create_model(
            f"local-dir:{tmp_path}", force_image_size=(size, width) if width else size
        ).eval()
        check_pieces(loaded(f"open_clip:{tmp_path}", size, width=width), model.encode_image)


@pytest.mark.parametrize("name", ["vit", "siglip"])
def test_text_equals_the_library_and_reports_what_it_cuts(name, tmp_path):
    model = save(tmp_path, CONFIGS[name])
    save_tokenizer(tmp_path)
    texts = ["A cat!", "a " * 14]
    features, cut = loaded(f"open_clip:{tmp_path}", text=True).text.encode(texts)
    assert_close(features, model.encode_text(open_clip.get_tokenizer(f"local-dir:{tmp_path}")(texts)))
    assert cut == [0, 4 if name == "vit" else 3]  # CLIP's tokenizer adds a start token too


def test_a_tokenizer_that_fails_is_found_when_the_model_is_described(tmp_path, capsys):
    save(tmp_path, CONFIGS["siglip"])
    save_tokenizer(tmp_path)
    (tmp_path / "tokenizer.json").write_text("{}")
    assert not described(f"open_clip:{tmp_path}").has_text
    assert "its text tower is not used" in capsys.readouterr().err


def test_another_pooling_offers_its_read_out_alone(tmp_path):
    model = save(tmp_path, {**CONFIGS["vit"], "vision_cfg": {**VIT, "pool_type": "avg"}})
    backbone, pixels = loaded(f"open_clip:{tmp_path}"), random_pixels(64)
    assert backbone.info.token_shapes == ()
    assert_close(backbone.features(pixels), model.encode_image(pixels))


def test_weights_of_another_architecture_are_refused(tmp_path):
    save(tmp_path, CONFIGS["resnet"])
    with pytest.raises(FramewakeError, match="do not fit"):
        described(f"open_clip:ViT-B-32={tmp_path}/open_clip_model.safetensors")


@pytest.mark.parametrize(
    ("spec", "size", "message"),
    [
        ("ViT-B-16/openai", None, "Use open_clip:ViT-B-16-quickgelu/openai"),
        ("ViT-B-16-quickgelu/laion2b_s34b_b88k", None, "Use open_clip:ViT-B-16/laion2b_s34b_b88k"),
        ("ViT-B-16-quickgelu", None, "names no pretrained weights"),
        ("ViT-B-16-quickgelu/opnai", None, "Did you mean 'openai'"),
        ("ViT-B16/openai", None, "Did you mean 'ViT-B-16'"),
        ("coca_ViT-B-32@random", None, "not supported"),
        ("ViT-B-16@random", 100, "Use 96 or 112"),
        ("RN50@random", 112, "multiple of 32"),
    ],
)
def test_mistakes_get_one_clear_error(spec, size, message):
    with pytest.raises(FramewakeError, match=message):
        described(f"open_clip:{spec}", size)


@pytest.mark.slow
def test_real_clip_equals_the_library():
    backbone, pixels = loaded("open_clip:ViT-B-16-quickgelu/openai", text=True), random_pixels(224, 2)
    model = open_clip.create_model("ViT-B-16-quickgelu", "openai").eval()
    with torch.no_grad():
        assert_close(backbone.features(pixels), model.encode_image(pixels))
        assert_close(backbone.text.encode(["a cat"])[0], model.encode_text(open_clip.tokenize(["a cat"])))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ViT-B-16-quickgelu", "RN50-quickgelu"])
def test_the_papers_backbones_on_random_weights(name, tmp_path):
    backbone, pixels = loaded(f"open_clip:{name}/openai@random", text=True), random_pixels(224, 1)
    assert backbone.features(pixels).shape == backbone.text.encode(["a cat"])[0].shape == (1, backbone.info.channels)

    model = scramble(open_clip.create_model(name))
    save_file(model.state_dict(), tmp_path / "weights.safetensors")
    backbone = loaded(f"open_clip:{name}/openai={tmp_path}/weights.safetensors", text=True)
    with torch.no_grad():
        assert_close(backbone.features(pixels), model.encode_image(pixels))
        assert_close(backbone.text.encode(["a cat"])[0], model.encode_text(open_clip.tokenize(["a cat"])))
