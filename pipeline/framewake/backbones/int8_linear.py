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
        self._product = _Product((layer.weight * smoothing).numpy(), signed=has_8_bit_instructions())
        self._sums = self._product(torch.ones(1, len(mean)), torch.ones(1), torch.zeros(1))[0]  # as they were rounded

    def forward(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        rows = torch.addcmul(self._shift, values.flatten(0, -2), self._gain)
        low = rows.amin(dim=1).clamp_(max=0)
        step = (rows.amax(dim=1).clamp_(min=_TINY) - low) / _TOP
        zero = (-low / step).round_()
        # x = step·(q − zero), so x Wᵀ = step·(q Wᵀ − zero·(1 Wᵀ)).
        product = self._product(rows, step, zero).addcmul_(zero[:, None], self._sums, value=-1)
        torch.addcmul(self._bias, product, step[:, None], out=product)
        values = ACTIVATIONS[self.activation](product).unflatten(0, values.shape[:-1])
        return values if residual is None else values.add_(residual)


def _floored(spread: Tensor) -> Tensor:
    """A channel that the calibration pictures left quiet may be loud in another picture."""
    return spread.clamp(min=spread.median() / 10 + _TINY)


class _Product:
    """q Wᵀ for weights (N, K), where q = rows / step + zero. ONNX Runtime rounds both to 8 bits, and multiplies."""

    def __init__(self, weight: np.ndarray, *, signed: bool) -> None:
        constants = {
            "weight": weight.T,
            "scale": np.abs(weight).max(axis=1).clip(min=_TINY) / _WEIGHT_TOP,
            "weight_zero": np.zeros(len(weight), np.int8) if signed else np.full(len(weight), 128, np.uint8),
            "one": np.array(1, np.float32),
        }
        nodes = [
            helper.make_node("QuantizeLinear", ["weight", "scale", "weight_zero"], ["weight8"], axis=1),
            helper.make_node("QuantizeLinear", ["rows", "step", "zero"], ["rows8"], axis=0),
            helper.make_node(
                "MatMulIntegerToFloat",
                ["rows8", "weight8", "one", "scale", "", "weight_zero"],
                ["product"],
                domain="com.microsoft",
            ),
        ]
        types = dict.fromkeys(("product", "rows", "step"), TensorProto.FLOAT) | {"zero": TensorProto.UINT8}
        output, *inputs = (helper.make_tensor_value_info(name, kind, None) for name, kind in types.items())
        tables = [numpy_helper.from_array(values, name) for name, values in constants.items()]
        graph = helper.make_graph(nodes, "product", inputs, [output], tables)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # passes run side by side
        options.enable_cpu_mem_arena = False  # or every layer would keep memory for its largest batch
        model = helper.make_model(graph, ir_version=8, opset_imports=versions).SerializeToString()
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, rows: Tensor, step: Tensor, zero: Tensor) -> Tensor:
        given = {"rows": rows.numpy(), "step": step.numpy(), "zero": zero.byte().numpy()}
        return torch.from_numpy(self._session.run(None, given)[0])


@cache
def has_8_bit_instructions() -> bool:
    """x86 without VNNI adds pairs of signed products in 16 bits, which saturates. It needs slower, unsigned weights."""
    multiply = _Product(np.ones((64, 64), np.float32), signed=True)
    product = multiply(torch.full((64, 64), float(_TOP)), torch.ones(64), torch.zeros(64))
    return torch.allclose(product, torch.tensor(64.0 * _TOP))
