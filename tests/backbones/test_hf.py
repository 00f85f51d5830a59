import copy
import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from framewake.backbones.fused_linear import make_plain
from framewake.backbones.geometry import size_step, token_grid
from framewake.backbones.hf_config import vision_config
from framewake.backbones.load import load_backbone, load_text_tower
from framewake.errors import FramewakeError
from support.models import CONTEXT, PROCESSOR, TEXT, VISION, save_model, save_tokenizer, tiny_dinov2, tiny_siglip
from support.pieces import assert_close, check_pieces, described, loaded, random_pixels

MLP = {**VISION, "intermediate_size": 48}
ANY_SIZE = {"interpolate_pos_encoding": True}


def pooled(model, pixels):
    return model(pixels).pooler_output


def image_features(model, pixels):
    return model.get_image_features(pixel_values=pixels, **ANY_SIZE).pooler_output


FAMILIES = {
    "dinov2": (lambda: hf.Dinov2Model(hf.Dinov2Config(**VISION)), pooled),
    "dinov2-swiglu": (lambda: hf.Dinov2Model(hf.Dinov2Config(**VISION, use_swiglu_ffn=True)), pooled),
    "dinov2-registers": (lambda: hf.Dinov2WithRegistersModel(hf.Dinov2WithRegistersConfig(**VISION)), pooled),
    "vit-classifier": (
        lambda: hf.ViTForImageClassification(hf.ViTConfig(**MLP, qkv_bias=False)),
        lambda model, pixels: model.vit(pixels, **ANY_SIZE).last_hidden_state[:, 0],
    ),
    "siglip": (lambda: hf.SiglipModel(hf.SiglipConfig(vision_config=MLP, text_config=TEXT)), image_features),
    "siglip-vision": (
        lambda: hf.SiglipVisionModel(hf.SiglipVisionConfig(**MLP)),
        lambda model, pixels: model(pixels, **ANY_SIZE).pooler_output,
    ),
    "clip": (
        lambda: hf.CLIPModel(hf.CLIPConfig(vision_config=MLP, text_config=TEXT, projection_dim=24)),
        image_features,
    ),
    "clip-vision": (
        lambda: hf.CLIPVisionModelWithProjection(hf.CLIPVisionConfig(**MLP, projection_dim=24)),
        lambda model, pixels: model(pixels, **ANY_SIZE).image_embeds,
    ),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dinov2")
    tiny_dinov2(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("family", FAMILIES)
def test_pieces_equal_the_library_at_every_size(family, tmp_path):
    build, forward = FAMILIES[family]
    model = build()
    spec = save_model(model, tmp_path)
    for size, width in ((None, None), (24, None), (56, None), (16, 64), (40, 24)):
        backbone = loaded(spec, size, width=width)
        check_pieces(backbone, lambda pixels: forward(model, pixels))
        rows, columns = (side // 8 for side in backbone.info.shape)
        assert token_grid(backbone.info, 0) == (rows, columns, len(backbone.embed.prefix))
        assert size_step(backbone.info) == 8
    assert backbone.class_token_readout == ("siglip" not in family)


@pytest.mark.parametrize("family", ["siglip", "clip"])
def test_text_equals_the_library_and_reports_what_it_cuts(family, tmp_path):
    model = FAMILIES[family][0]()
    save_tokenizer(tmp_path)
    spec = save_model(model, tmp_path)
    texts = ["a cat", "x" * (CONTEXT + 4), *(f"class {index}" for index in range(40))]
    features, cut = loaded(spec, text=True).text.encode(texts)
    options = {"padding": "max_length", "truncation": True, "max_length": CONTEXT, "return_tensors": "pt"}
    ids = hf.AutoTokenizer.from_pretrained(tmp_path)(texts, **options).input_ids
    assert_close(features, model.get_text_features(input_ids=ids).pooler_output)
    assert cut == [0, 5] + [0] * 40


@pytest.mark.parametrize("family", ["dinov2", "dinov2_with_registers", "vit", "siglip", "clip"])
def test_omitted_settings_take_the_librarys_defaults(family):
    assert vision_config(None, {"model_type": family}) == vision_config(None, hf.AutoConfig.for_model(family).to_dict())


def test_gradient_equals_the_librarys(folder):
    backbone, model = loaded(f"hf:{folder}"), hf.AutoModel.from_pretrained(folder)
    pixels = random_pixels(32).requires_grad_()
    gradients = [
        torch.autograd.grad(out[:, 3].sum(), pixels)[0] for out in (backbone.features(pixels), pooled(model, pixels))
    ]
    assert_close(*gradients)


@pytest.mark.parametrize("family", ["dinov2", "siglip"])
def test_plain_layers_give_the_same_features_and_can_be_tuned(family, tmp_path):
    spec, pixels = save_model(FAMILIES[family][0](), tmp_path), random_pixels(32)
    plain, fused = loaded(spec), loaded(spec)
    make_plain(plain)
    assert_close(plain.features(pixels), fused.features(pixels))
    block = plain.requires_grad_(False).layers[-1].requires_grad_()
    plain.features(pixels)[:, 0].sum().backward()
    weights = [layer.weight for layer in block.modules() if type(layer) is torch.nn.Linear]
    assert len(weights) == 4 and all(weight.grad.any() for weight in weights)


def test_a_square_has_one_description(folder):
    assert described(f"hf:{folder}", 16, 16) == described(f"hf:{folder}", 16)
    with pytest.raises(FramewakeError, match="Use 24 or 32"):
        described(f"hf:{folder}", 16, 30)


def test_a_used_backbone_can_be_copied_and_run_in_other_precisions(folder):
    backbone, pixels = loaded(f"hf:{folder}"), random_pixels(32)
    expected = backbone.features(pixels)
    assert_close(copy.deepcopy(backbone).double().features(pixels.double()).float(), expected)
    with torch.autocast("cpu", torch.bfloat16):
        assert backbone.blocks(backbone.stem(pixels), 0).dtype == torch.float32
        assert torch.cosine_similarity(backbone.features(pixels), expected).min() > 0.995


def test_the_crop_ratio_is_kept_at_another_size(folder):
    assert described(f"hf:{folder}", 16).resize == 16
    cropping = {"size": {"shortest_edge": 40}, "crop_size": 32, "do_center_crop": True, "resample": 2}
    (folder / "preprocessor_config.json").write_text(json.dumps(PROCESSOR | cropping))
    info = described(f"hf:{folder}", 16)
    assert (info.size, info.resize, info.interpolation) == (16, 20, "bilinear")


def test_shards_and_pickled_tensors_give_the_same_features(folder):
    pixels, model = random_pixels(32), hf.AutoModel.from_pretrained(folder)
    torch.save(
        {name: value.clone() for name, value in load_file(folder / "model.safetensors").items()},
        folder / "pytorch_model.bin",
    )
    (folder / "model.safetensors").unlink()
    assert_close(loaded(f"hf:{folder}").features(pixels), pooled(model, pixels))
    (folder / "pytorch_model.bin").unlink()
    model.save_pretrained(folder, max_shard_size="50KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    assert_close(loaded(f"hf:{folder}").features(pixels), pooled(model, pixels))


def test_a_moved_model_keeps_its_identity(original, folder):
    first, second = (
        described(f"hf:{path}").model_dump(exclude={"name"}) for path in (original, folder / "model.safetensors")
    )
    assert first == second
    edit_config(folder, num_attention_heads=4)
    assert described(f"hf:{folder}").architecture != first["architecture"]


def test_random_weights_are_seeded_and_leave_the_generator_alone(tmp_path):
    spec, pixels = tiny_siglip(tmp_path), random_pixels(32)
    saved = loaded(spec).features(pixels)
    (tmp_path / "model.safetensors").unlink()
    first = loaded(f"{spec}@random", text=True)
    state = torch.manual_seed(5).get_state()
    second = loaded(f"{spec}@random", text=True)
    assert torch.equal(state, torch.get_rng_state())
    assert first.info.weights == "random"
    assert torch.equal(first.features(pixels), second.features(pixels))
    assert torch.equal(first.text.encode(["a"])[0], second.text.encode(["a"])[0])
    assert not torch.allclose(first.features(pixels), saved)
    with pytest.raises(FramewakeError, match=r"has no model\.safetensors"):
        described(spec)


def test_siglip_below_its_size_gets_a_warning(tmp_path, capsys):
    spec = tiny_siglip(tmp_path)
    described(spec)
    assert "Warning" not in capsys.readouterr().err
    described(spec, 16)
    assert "trained at 32 px" in capsys.readouterr().err


def test_changed_weights_are_refused(folder):
    info = described(f"hf:{folder}")
    tensors = load_file(folder / "model.safetensors")
    save_file({name: value + 1 for name, value in tensors.items()}, folder / "model.safetensors")
    with pytest.raises(FramewakeError, match="not the ones"):
        load_backbone(f"hf:{folder}", info)
    with pytest.raises(FramewakeError, match="not the ones"):
        load_backbone(f"hf:{folder}@random", info)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"num_hidden_layers": 5}, "is missing"),
        ({"num_hidden_layers": 3}, "more than 3 blocks"),
        ({"hidden_size": 64}, "not 64 wide"),
        ({"patch_size": 16}, "not 16 px"),
        ({"model_type": "resnet"}, "use timm:"),
        ({"hidden_act": "relu"}, "not supported"),
    ],
)
def test_a_configuration_that_does_not_fit_is_refused(folder, change, message):
    edit_config(folder, **change)
    with pytest.raises(FramewakeError, match=message):
        loaded(f"hf:{folder}")


def test_impossible_requests_are_refused(folder):
    with pytest.raises(FramewakeError, match="Use 24 or 32"):
        described(f"hf:{folder}", 30)
    with pytest.raises(FramewakeError, match="no text tower"):
        load_text_tower(f"hf:{folder}", described(f"hf:{folder}"))
    (folder / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(FramewakeError, match="Cannot read weights"):
        loaded(f"hf:{folder}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size", "forward"),
    [
        ("facebook/dinov2-small", 112, pooled),
        ("google/siglip-base-patch16-224", None, image_features),
        ("google/vit-base-patch16-224", None, lambda model, pixels: model(pixels).last_hidden_state[:, 0]),
    ],
)
def test_real_weights(name, size, forward):
    backbone, model = loaded(f"hf:{name}", size, text=True), hf.AutoModel.from_pretrained(name)
    check_pieces(backbone, lambda pixels: forward(model, pixels), count=1)
    info, processor = backbone.info, hf.AutoImageProcessor.from_pretrained(name)
    assert np.allclose([info.mean, info.std], [processor.image_mean, processor.image_std])
    assert info.interpolation == {2: "bilinear", 3: "bicubic"}[int(processor.resample)]
    if info.has_text:
        texts = ["A person is brushing their hair."]
        ids = hf.AutoTokenizer.from_pretrained(name)(texts, padding="max_length", return_tensors="pt").input_ids
        assert_close(backbone.text.encode(texts)[0], model.get_text_features(input_ids=ids).pooler_output)
