import pytest
import torch

from framewake.device import (
    _cuda_fault,
    _mps_works,
    _warn_once,
    autocast,
    head_device,
    pick_device,
    pick_precision,
    reporting_memory,
)
from framewake.errors import FramewakeError
from framewake.plan.workspace import Workspace
from framewake.steps.gpus import claim_gpu

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver"
NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be"


@pytest.fixture
def gpus(monkeypatch):
    """Sets how many GPUs the driver counts, and how a kernel on them fails."""
    ones = torch.ones

    def install(count, failure=None):
        def first_kernel(size, device):
            if failure:
                raise RuntimeError(failure)
            return ones(size)

        _cuda_fault.cache_clear()
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0 and failure != OLD_DRIVER)
        monkeypatch.setattr(
            torch.cuda, "set_device", lambda index: first_kernel(1, "cuda") if failure == OLD_DRIVER else None
        )
        monkeypatch.setattr(torch, "ones", first_kernel)

    _warn_once.cache_clear()
    yield install
    _cuda_fault.cache_clear()


def test_cuda_is_taken_where_there_is_one_and_never_replaced_in_silence(gpus, capsys):
    gpus(1)
    assert [pick_device(setting) for setting in ("auto", "cuda", "cpu")] == [CUDA, CUDA, CPU]
    gpus(0, "No CUDA GPUs are available")
    assert pick_device("auto") == CPU and not capsys.readouterr().err
    with pytest.raises(FramewakeError, match="CUDA build"):
        pick_device("cuda")


def test_a_small_head_stays_on_the_cpu_unless_cuda_is_asked_for(gpus):
    gpus(1)
    linear, two_blocks = 64 * 20 * 384 * 102, 32 * 257 * 24 * 384**2
    assert [head_device("auto", linear), head_device("auto", two_blocks)] == [CPU, CUDA]
    assert [head_device("cuda", linear), head_device("cpu", two_blocks)] == [CUDA, CPU]


@pytest.mark.parametrize(("failure", "cause"), [(OLD_DRIVER, "too old"), (NO_KERNELS, "no kernel image")])
def test_a_gpu_that_runs_no_kernel_gives_way_to_the_cpu(gpus, failure, cause, tmp_path, capsys):
    gpus(2, failure)
    (tmp_path / "params.yaml").write_text("datasets: {}")
    with claim_gpu(Workspace(tmp_path)):
        assert pick_device("auto") == pick_device("auto") == CPU
    warning = " ".join(capsys.readouterr().err.split())
    assert warning.count(cause) == 1 and "update the driver" in warning
    with pytest.raises(FramewakeError, match=cause):
        pick_device("cuda")


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_fp32_allows_no_tf32_and_leaves_the_callers_settings():
    convolutions = torch.backends.cudnn.conv
    assert convolutions.fp32_precision == "tf32"
    with autocast(CUDA, "fp32"):
        assert convolutions.fp32_precision == torch.backends.cuda.matmul.fp32_precision == "ieee"
    assert convolutions.fp32_precision == "tf32"


def test_running_out_of_memory_names_the_task_and_the_remedy():
    with pytest.raises(FramewakeError, match=r"Loading ran out of memory.*fewer jobs"), reporting_memory("Loading"):
        torch.empty(1 << 60, dtype=torch.uint8)
    for error in torch.OutOfMemoryError(), RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"):
        with pytest.raises(FramewakeError, match=r"GPU memory.*extract\.device"), reporting_memory("Training"):
            raise error
    with pytest.raises(RuntimeError, match="must match"), reporting_memory("Training"):
        torch.zeros(2) + torch.zeros(3)


def test_int8_overrides_the_precision_and_gives_way_on_a_gpu(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    assert [pick_precision("fp32", device, int8=True) for device in (CPU, CUDA)] == ["int8", "bf16"]
    assert "only a CPU" in capsys.readouterr().err


@pytest.mark.parametrize(("native", "on_cpu", "on_cuda"), [(True, "bf16", "bf16"), (False, "fp32", "fp16")])
def test_bf16_is_taken_only_where_it_is_native(monkeypatch, native, on_cpu, on_cuda):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: native)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native or including_emulation)
    assert (pick_precision("auto", CPU), pick_precision("auto", CUDA)) == (on_cpu, on_cuda)
    assert pick_precision("bf16", CPU) == on_cpu
    assert pick_precision("fp32", CPU) == pick_precision("fp32", CUDA) == "fp32"


@pytest.mark.parametrize(
    ("capability", "has_bf16", "expected"),
    [("AVX2", False, "int16"), ("AVX512", True, "int16"), ("AVX512", False, "fp32"), ("SVE256", False, "fp32")],
)
def test_int16_is_taken_only_where_it_is_the_fastest(monkeypatch, capability, has_bf16, expected):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bf16)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    assert pick_precision("auto", CPU) == pick_precision("int16", CPU) == expected
    assert pick_precision("bf16", CPU) == ("bf16" if has_bf16 else "fp32")


def test_a_precision_that_the_device_lacks_is_reported_once(capsys):
    assert pick_precision("fp16", CPU) == pick_precision("fp16", CPU) == "fp32"
    assert capsys.readouterr().err.count("no native fp16") == 1


@pytest.mark.parametrize(("precision", "dtype"), [("fp32", torch.float32), ("bf16", torch.bfloat16)])
def test_autocast_sets_the_type_of_matrix_products(precision, dtype):
    with autocast(CPU, precision):
        assert (torch.eye(2) @ torch.eye(2)).dtype == dtype


@pytest.mark.parametrize("failure", [None, "MPS backend out of memory"])
def test_apple_s_gpu_takes_the_backbone_in_fp32_and_never_a_head(gpus, monkeypatch, request, failure):
    gpus(0, failure)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    request.addfinalizer(_mps_works.cache_clear)
    _mps_works.cache_clear()
    assert pick_device("auto") == (CPU if failure else torch.device("mps"))
    assert pick_device("cpu") == head_device("auto", 10**12) == CPU
    assert pick_precision("auto", torch.device("mps"), int8=True) == "fp32"


def test_a_cpu_build_beside_a_gpu_is_named(gpus, monkeypatch, capsys):
    gpus(0, "Torch not compiled with CUDA enabled")
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr("framewake.device.Path.glob", lambda *_: ["/dev/nvidia0"])
    assert pick_device("auto") == CPU and "install the CUDA build" in capsys.readouterr().err
