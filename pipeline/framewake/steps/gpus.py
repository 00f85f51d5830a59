"""Giving each of a machine's parallel jobs a GPU of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from socket import gethostname

from filelock import FileLock, Timeout

from framewake.plan.workspace import Workspace


@contextmanager
def claim_gpu(workspace: Workspace) -> Iterator[None]:
    """Make the first free GPU the current one. Under a scheduler a job sees one GPU, and there is nothing to pick.

    Call `pick_device` within it, so that its trial runs on that GPU. Running out of memory gives a clear error.
    """
    import torch

    from framewake.device import reporting_memory

    # The count comes from the driver's own tool, also where PyTorch cannot start CUDA.
    count = torch.cuda.device_count() if workspace.params.extract.device != "cpu" else 0
    with ExitStack() as held, reporting_memory("This step"):
        for index in range(count if count > 1 and torch.cuda.is_available() else 0):
            with suppress(Timeout):
                held.enter_context(FileLock(workspace.state / "locks" / f"gpu.{gethostname()}.{index}", blocking=False))
                torch.cuda.set_device(index)
                break
        yield
