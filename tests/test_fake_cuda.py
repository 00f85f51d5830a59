"""Forward passes on `cuda` with tensors that hold no data. They need no GPU, and fail where two devices meet.

PyTorch cannot fake `mps` on Linux. So `cuda` stands in for it too: what runs there must use no float64.
"""

from contextlib import contextmanager, nullcontext
from copy import deepcopy
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.overrides import TorchFunctionMode

from framewake.extract.augment import augment
from framewake.extract.crops import seeded_crop
from framewake.extract.runner import Piece, Runner
from framewake.extract.schedules import schedule
from framewake.extract.streams import Streams
from framewake.methods.registry import methods_for
from framewake.methods.seq.head_stack import HeadStack, Inputs
from framewake.methods.training import load_model
from framewake.methods.tsam import on_motion
from framewake.methods.tsam.network import Network
from framewake.methods.tsam.settings import Choice
from framewake.params import AugmentSettings, ExtractSettings
from framewake.recipe import BlockSummaries, Pooled, Tokens
from framewake.store.runs import Run
from framewake.tasks.classify.tensor_model import TensorClassifier
from framewake.tasks.model import Context
from support.in_process import dataset_backbone
from support.models import tiny_dinov2, tiny_siglip
from support.pieces import loaded, probe_in_process

CUDA = torch.device("cuda")


class AsOnMps(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        assert not (isinstance(result, torch.Tensor) and result.is_cuda and result.dtype == torch.float64), function
        return result


def moved(model, device):
    """Module.to, which cannot swap a real parameter for a fake one."""
    for module in model.modules():
        for tensors in (module._parameters, module._buffers):
            tensors.update({name: value.detach().to(device) for name, value in tensors.items() if value is not None})
    return model


@contextmanager
def fake_cuda():
    with pytest.MonkeyPatch.context() as patch, FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        for name in ("Stream", "current_stream"):
            patch.setattr(torch.cuda, name, lambda *_: Mock())
        patch.setattr(torch.cuda, "stream", lambda _: nullcontext())
        patch.setattr(torch.cuda, "is_available", lambda: False)
        patch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
        patch.setattr(torch.Tensor, "record_stream", lambda *_: None)
        patch.setattr("framewake.device._cuda_fault", lambda: None)
        patch.setattr(torch.nn.Module, "to", moved)
        yield


def test_a_tensor_that_is_left_on_the_cpu_is_caught():
    left_behind = torch.ones(3)
    with fake_cuda(), pytest.raises(RuntimeError, match=r"(?i)device"):
        torch.ones(3, device=CUDA) + left_behind
    with fake_cuda(), AsOnMps(), pytest.raises(AssertionError):
        torch.ones(3, device=CUDA).double()


BACKBONES = ["timm:test_vit@random", "timm:test_resnet@random", "timm:test_convnext@random"]
BACKBONES += ["timm:swin_tiny_patch4_window7_224@random", "open_clip:RN50@random", "open_clip:ViT-S-32-alt@random"]


@pytest.mark.parametrize("spec", [tiny_dinov2, tiny_siglip, *BACKBONES], ids=lambda s: getattr(s, "__name__", s))
def test_a_backbone_gives_every_output(spec, tmp_path, monkeypatch):
    monkeypatch.setattr("framewake.backbones.describe._probe", probe_in_process)
    backbone = loaded(spec(tmp_path)) if callable(spec) else loaded(spec, 64)
    info = backbone.info
    outputs = {Pooled(), *([Tokens(info.depth), Tokens(info.depth - 1), BlockSummaries(1)] * bool(info.depth))}
    with fake_cuda(), AsOnMps(), Streams(CUDA) as streams:
        runner = Runner(backbone, ExtractSettings(), streams, "fp32")
        piece = Piece(runner.upload(torch.zeros(3, 3, *info.shape, dtype=torch.uint8)), frozenset(outputs))
        on_device, finite = runner._forward([piece])
        [arrays], *_ = runner._download(on_device, finite)
        from_cpu = runner._forward([Piece(torch.zeros(3, 3, *info.shape, dtype=torch.uint8), frozenset(outputs))])
        runner.device = torch.device("mps")
        [from_mps], *_ = runner._download(*from_cpu)
    assert from_mps.keys() == arrays.keys() and all(values.is_cpu for values in from_mps.values())
    assert all(values.is_cuda for values in on_device[0].values())
    assert {output for output, _ in arrays} == outputs and arrays[Pooled(), "features"].shape == (3, info.channels)


@pytest.mark.parametrize("kind", ["paper", "authors_code"])
def test_every_augmentation(kind):
    steps = [step for view in range(6) for step in schedule(AugmentSettings(kind=kind, steps=2), view)]
    with fake_cuda():
        images = torch.zeros(2, 3, 32, 32, device=CUDA)
        found = [augment(images, step=step) for step in steps]
        found += [seeded_crop(images, content_hash="a", view=view, shape=(32, 32), flip=True) for view in range(1, 5)]
    assert all(each.is_cuda and each.shape == images.shape for each in found)


def runs_of(root):
    pair = dataset_backbone(root, "d")
    return pair, {each.variant.name: Run(each.folder) for each in pair.runs() if not each.variant.left_out}


def batch_for(pair, run, count):
    data = pair.data.features(run.needs)
    return {name: torch.zeros(count, *data.shape(name), device=CUDA) for name in data.inputs}


@pytest.mark.parametrize("kind", ["images", "videos", "anomalous_stills"])
def test_every_classifier_and_scorer(trained, kind):
    pair, runs = runs_of(trained(kind))
    models = {name: load_model(run, device="cpu", backbone=pair.data.backbone) for name, run in runs.items()}
    for name in models.keys() - {"forest", *(["baseline", "seq"] * (kind == "videos"))}:  # those answer in NumPy
        model = models[name] if kind == "anomalous_stills" else models[name].pick(None).classifier
        parts = [*getattr(model, "members", {}).values(), model]
        tails = [part._tail for part in parts if hasattr(part, "_tail")]
        for part in [*getattr(model, "_members", {}).values(), model]:
            getattr(part, "_blocks", None)
        with fake_cuda(), AsOnMps() if name == "tuned" else nullcontext():
            for part in (part for part in parts if isinstance(part, TensorClassifier)):
                part.weights = {key: value.to(CUDA) for key, value in part.weights.items()}
            for tail in tails:
                tail.to(CUDA)
            batch = batch_for(pair, runs[name], 2)
            outputs = model.outputs(batch).values() if kind == "anomalous_stills" else [model.forward(batch)]
            assert all(output.is_cuda for output in outputs), name


@pytest.mark.parametrize("kind", ["images", "anomalous_videos"])
def test_seq_s_loss(trained, kind):
    pair = dataset_backbone(trained(kind), "d")
    training = methods_for(pair.setup.task.name)["seq"].settings(pair.setup)
    shapes = [(4, 3), (4, int(training.include_clean)), (4, training.supports, 3)]
    with fake_cuda():
        features = torch.zeros(training.seeds, sum(map(np.prod, shapes)), 8, device=CUDA)
        targets = torch.zeros(training.seeds, 1, 4, 3, dtype=torch.int64, device=CUDA)
        loss = HeadStack(training, np.ones(2) / 2, 8, CUDA).loss(
            Inputs(features, shapes, targets, targets[..., 0] == 0)
        )
    assert loss.is_cuda and loss.shape == (training.seeds, len(training.grid))


@pytest.mark.parametrize("name", [name for name in methods_for("actions") if name != "zero_shot"])
def test_every_few_shot_network(trained, name):
    pair, runs = runs_of(trained("actions"))
    run, backbone = runs[name], deepcopy(pair.data.backbone())
    model, [variant] = (
        load_model(run, device="cpu", backbone=lambda: backbone),
        (e.variant for e in pair.runs() if e.variant.name == name),
    )
    if hasattr(variant.settings, "adapter"):
        network = on_motion._network(variant.settings.adapter, model, Context(name, run.needs, "cpu", lambda: backbone))
    elif getattr(variant.settings, "encoder", "frozen") != "frozen":
        network = Network.adapted(variant.settings, run.needs["tokens"].recipe, lambda: backbone)
    else:
        network = getattr(model, "network", None)
    with fake_cuda(), AsOnMps():
        backbone.to(CUDA)
        clips, text = batch_for(pair, run, 4), torch.zeros(2, 32, device=CUDA)
        if hasattr(model, "descriptors"):
            frames = model.descriptors.to(CUDA).embed(clips, and_reversed=True)
            assert model.predict(frames, frames.split(4), text).is_cuda
        if network:
            frames = network.to(CUDA).embed(clips, and_reversed=True).unflatten(0, (2, 4))
            text = None if network.design.text == "never" else text
            assert network.loss(frames, torch.arange(2, device=CUDA), text, Choice(4.0, 2.0)).is_cuda
