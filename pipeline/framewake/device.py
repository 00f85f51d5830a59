"""Where tensors live, and in which arithmetic the backbone runs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import torch

from framewake.console import warn
from framewake.errors import FramewakeError
from framewake.int8_product import has_int8_kernel

_HALF_TYPES = {"bf16": torch.bfloat16, "bf16_all": torch.bfloat16, "fp16": torch.float16}
# PyTorch has an error type only for its GPU allocator. The CPU's, the driver and cuBLAS raise a RuntimeError.
_MEMORY_MESSAGES = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
# A few cores do this many multiply-adds in the 10 ms that launching a step's thousand small kernels takes on a GPU.
_SMALL_STEP = 10**9
INTEGER_PRECISIONS = ("int8", "int16")
IN_INT16 = ContextVar("IN_INT16", default=False)  # what `autocast` tells the layers, as PyTorch's knows no integers


def pick_device(setting: str) -> torch.device:
    """The device for `extract.device`: `auto`, `cpu` or `cuda`. A GPU counts only if it runs a kernel."""
    if setting == "auto" and _mps_works():
        return torch.device("mps")
    if setting == "cpu" or (setting == "auto" and not (torch.cuda.device_count() or _lacks_cuda_build())):
        return torch.device("cpu")
    fault = _cuda_fault()
    if fault is None:
        return torch.device("cuda")
    problem = (
        f"PyTorch {torch.__version__} cannot use a GPU ({fault}). Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, then "
        "update the driver, or install the CUDA build of PyTorch for this driver and GPU "
        "(https://pytorch.org/get-started/locally/)."
    )
    if setting == "cuda":
        raise FramewakeError(f"extract.device is 'cuda', but {problem} Or set extract.device to 'auto'.")
    _warn_once(f"{problem} Going on with the CPU; `extract.device: cpu` does so without this warning.")
    return torch.device("cpu")


def head_device(setting: str, multiply_adds: int) -> torch.device:
    """The device for a model whose forward pass over one batch takes this many. `auto` keeps a small one on the CPU.

    It is never Apple's GPU, which lacks the float64 that some heads use.
    """
    return pick_device("cpu" if setting == "auto" and (multiply_adds < _SMALL_STEP or _mps_works()) else setting)


@cache
def _mps_works() -> bool:
    """A virtual Mac may offer a GPU that it cannot use."""
    with suppress(RuntimeError):
        return torch.backends.mps.is_available() and bool(torch.ones(1, device="mps").add(1).item())
    return False


def _lacks_cuda_build() -> bool:
    """PyTorch's CPU build counts no GPU, as where it was installed on a cluster's login node."""
    return torch.version.cuda is None and any(Path("/dev").glob("nvidia[0-9]*"))


@cache
def _cuda_fault() -> str | None:
    """The driver counts GPUs that it is too old for, and PyTorch offers those for which it has no kernels."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except (AssertionError, RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0].partition(". ")[0]
    return None


def pick_precision(setting: str, device: torch.device, *, int8: bool | None = None) -> str:
    """The arithmetic for `extract.precision`. A type that the hardware would only emulate is never taken.

    A recipe's `int8` overrides the setting. Where it would be no faster, as on a GPU, the native type serves instead.
    """
    native = _native_precisions(device)
    if int8 and device.type == "cpu" and has_int8_kernel():
        return "int8"
    if int8:
        _warn_once(f"int8 speeds up only a CPU with AVX2, so here the backbone runs in {native[0]}.")
    if int8 or setting == "auto":
        return native[0]
    if setting.removesuffix("_all") not in native:
        _warn_once(f"This {device.type} device has no native {setting}, so the backbone runs in fp32.")
        return "fp32"
    return setting


@contextmanager
def autocast(device: torch.device, precision: str) -> Iterator[None]:
    """Matrix products run in `precision`. Weights stay in fp32, and what runs in fp32 never runs in TF32."""
    kinds = (torch.backends.cudnn.conv, torch.backends.cuda.matmul) if device.type == "cuda" else ()  # type: ignore[attr-defined]
    before = [kind.fp32_precision for kind in kinds]
    token = IN_INT16.set(precision in INTEGER_PRECISIONS and "int16" in _native_precisions(device))
    try:
        for kind in kinds:
            kind.fp32_precision = "ieee"
        with torch.autocast(device.type, dtype=_HALF_TYPES.get(precision), enabled=precision in _HALF_TYPES):
            yield
    finally:
        IN_INT16.reset(token)
        for kind, setting in zip(kinds, before, strict=True):
            kind.fp32_precision = setting


def is_out_of_memory(error: BaseException) -> bool:
    typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return typed or (isinstance(error, RuntimeError) and any(words in str(error) for words in _MEMORY_MESSAGES))


@contextmanager
def reporting_memory(task: str) -> Iterator[None]:
    """Turn running out of memory into an error that says what to do. `task` is as in "Loading the backbone"."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        on_gpu = isinstance(error, torch.OutOfMemoryError) or "CU" in str(error) or "MPS" in str(error)
        remedy = "Free the GPU, set extract.device to 'cpu'" if on_gpu else "Free some, run fewer jobs at once"
        raise FramewakeError(
            f"{task} ran out of {'GPU ' * on_gpu}memory. {remedy}, or choose a smaller size or backbone. "
            "Finished work is kept."
        ) from error


def _native_precisions(device: torch.device) -> tuple[str, ...]:
    """The best comes first: bf16 has the range of fp32, where fp16 can overflow."""
    if device.type == "mps":
        return ("fp32",)
    if device.type == "cuda":
        return ("bf16", "fp16", "fp32") if torch.cuda.is_bf16_supported(including_emulation=False) else ("fp16", "fp32")
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        return ("int16", "fp32")
    if not torch.cpu._is_avx512_bf16_supported():
        return ("fp32",)  # the floats of Intel's AVX-512 are as fast as its integers
    # Without AMX, as on AMD's Zen 4 and 5, int16 multiplies as fast as bf16, and is exact enough for the first blocks.
    return ("bf16", "fp32") if torch.cpu._is_amx_tile_supported() else ("int16", "bf16", "fp32")


@cache
def _warn_once(message: str) -> None:
    warn(message)
