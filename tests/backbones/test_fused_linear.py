import pytest
import torch
from torch.nn import functional

from framewake.backbones import fused_linear
from framewake.backbones.fused_linear import FusedLinear


@pytest.fixture(autouse=True)
def _fresh_trial():
    fused_linear._onednn_works.cache_clear()
    yield
    fused_linear._onednn_works.cache_clear()


@pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="oneDNN serves x86 alone")
def test_the_pinned_release_passes_the_trial():
    assert fused_linear._onednn_works(torch.float32)


@pytest.mark.parametrize("kernel", [None, lambda values, *_: torch.zeros_like(values)], ids=["missing", "different"])
def test_plain_layers_serve_where_a_kernel_fails(kernel, monkeypatch):
    if kernel:
        kernel.binary = kernel
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", kernel)
    values, weight = torch.randn(2, 16, 16, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(FusedLinear(weight, None, "gelu")(values), functional.gelu(values @ weight.T))
