"""A frozen linear layer whose product runs in 8 bits, in ONNX Runtime."""

from functools import cache

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from framewake.backbones.fused_linear import ACTIVATIONS, FusedLinear

_TOP = 255  # of the values, which are unsigned
_WEIGHT_TOP = 127
_TINY = 1e-12


class Int8Linear(nn.Module):
    """A FusedLinear's function, for inference on a CPU.

    `mean` and `deviation` (K,) describe the layer's input. Centring it and moving half of each channel's spread into
    the weights (SmoothQuant: Xiao et al., 2023) keeps a few large channels from drowning the rest. Each token then
    gets a range of its own, so that it depends on no other token, and so on no other picture.
    """

    def __init__(self, layer: FusedLinear, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        relative = layer.weight / layer.weight.abs().amax(dim=1, keepdim=True).clamp(min=_TINY)
        weight_spread = relative.square().mean(dim=0).sqrt()
        smoothing = (_floored(deviation) / _floored(weight_spread)).sqrt()
        self.activation = layer.activation
        self._gain, self._shift = 1 / smoothing, -mean / smoothing
        self._bias = layer.bias + layer.weight @ mean
        self._product = _Product((layer.weight * smoothing).numpy(), signed=_signed_weights_are_exact())
        self._sums = self._product(torch.ones(1, len(mean)))[0]  # of the weights as they were rounded

    def forward(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        values = torch.addcmul(self._shift, values, self._gain)
        low = values.amin(dim=-1, keepdim=True)
        step = (values.amax(dim=-1, keepdim=True) - low).clamp_(min=_TINY) / _TOP
        # x = low + step·q, so x Wᵀ = low·(1 Wᵀ) + step·(q Wᵀ).
        product = self._product(values.sub_(low).mul_(1 / step))
        values = ACTIVATIONS[self.activation](
            torch.addcmul(self._bias, product, step, out=product).addcmul_(low, self._sums)
        )
        return values if residual is None else values.add_(residual)


def _floored(spread: Tensor) -> Tensor:
    """A channel that the calibration pictures left quiet may be loud in another picture."""
    return spread.clamp(min=spread.median() / 10 + _TINY)


class _Product:
    """Values (..., K) from 0 to 255 times weights (N, K) transposed. ONNX Runtime rounds both, and multiplies."""

    def __init__(self, weight: np.ndarray, *, signed: bool) -> None:
        constants = {
            "weight": weight.T,
            "scale": np.abs(weight).max(axis=1).clip(min=_TINY) / _WEIGHT_TOP,
            "zero": np.zeros(len(weight), np.int8) if signed else np.full(len(weight), 128, np.uint8),
            "one": np.array(1, np.float32),
        }
        nodes = [
            helper.make_node("QuantizeLinear", ["weight", "scale", "zero"], ["weight8"], axis=1),
            helper.make_node("QuantizeLinear", ["values", "one"], ["values8"]),
            helper.make_node(
                "MatMulIntegerToFloat",
                ["values8", "weight8", "one", "scale", "", "zero"],
                ["product"],
                domain="com.microsoft",
            ),
        ]
        ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("values", "product")]
        graph = helper.make_graph(
            nodes, "product", *ends, [numpy_helper.from_array(v, k) for k, v in constants.items()]
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # passes run side by side
        options.enable_cpu_mem_arena = False  # or every layer would keep memory for its largest batch
        model = helper.make_model(graph, ir_version=8, opset_imports=versions).SerializeToString()
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, values: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"values": values.numpy()})[0])


@cache
def _signed_weights_are_exact() -> bool:
    """They are the faster. But x86 without VNNI adds pairs of their products in 16 bits, which saturates."""
    product = _Product(np.ones((64, 64), np.float32), signed=True)(torch.full((64, 64), float(_TOP)))
    return torch.allclose(product, torch.tensor(64.0 * _TOP))
