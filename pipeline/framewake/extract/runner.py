"""Passes of the backbone: their size, their arithmetic, and the copies to and from the device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from framewake.backbones.base import Backbone
from framewake.backbones.load import in_precision
from framewake.console import warn
from framewake.device import INTEGER_PRECISIONS, autocast, is_out_of_memory
from framewake.errors import FramewakeError
from framewake.extract.outputs import forward
from framewake.extract.streams import Streams
from framewake.params import ExtractSettings
from framewake.recipe import BackboneInfo, Output

Arrays = dict[tuple[Output, str], np.ndarray]  # by output and name
_Tensors = dict[tuple[Output, str], Tensor]

# Bytes of a batch's widest activation. On a CPU it stays near the cache, yet fills the matrix kernels.
_CPU_BYTES_A_THREAD, _CPU_LEAST_BYTES = 4 << 20, 8 << 20
_GPU_BYTES = {"cuda": 640 << 20, "mps": 64 << 20}  # Apple's GPU shares the machine's memory
_MOST_FRAMES = 512
_INTEGER_TOKENS = 400  # products of integers are so quick that a pass is bound by memory once it leaves the cache


@dataclass(frozen=True)
class Piece:
    """Frames that share their outputs, and a transform that acts on each alone: a piece can be cut anywhere."""

    pixels: Tensor  # (n, 3, H, W) uint8, on the device
    outputs: frozenset[Output]
    transform: Callable[[Tensor], Tensor] | None = None  # floats in [0, 1] to the backbone's input

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, frames: slice) -> "Piece":
        return Piece(self.pixels[frames], self.outputs, self.transform)

    def render(self) -> Tensor:
        images = self.pixels / 255
        return self.transform(images) if self.transform else images


def default_batch_frames(info: BackboneInfo, device: torch.device, threads: int, precision: str = "fp32") -> int:
    if precision in INTEGER_PRECISIONS and info.is_vit:
        return max(round(_INTEGER_TOKENS / info.token_shapes[0][0]), 1)
    # A transformer is widest in its MLP, at four times the width. A convolutional net is widest near its input.
    frame_bytes = 4 * max([4 * tokens * width for tokens, width in info.token_shapes] or [16 * info.size**2])
    budget = _GPU_BYTES.get(device.type) or max(_CPU_BYTES_A_THREAD * threads, _CPU_LEAST_BYTES)
    return min(max(round(budget / frame_bytes), 1), _MOST_FRAMES)


class Runner:
    """Runs a backbone. On a GPU nothing waits for the device until a pass's result is asked for."""

    def __init__(self, backbone: Backbone, settings: ExtractSettings, streams: Streams, precision: str) -> None:
        info = backbone.info
        self.streams, self.device = streams, streams.device
        self.batch_frames = settings.batch_frames or default_batch_frames(info, self.device, streams.threads, precision)
        self._precision, self._backbone = precision, in_precision(backbone.to(self.device), precision)
        self._mean, self._std = torch.tensor([info.mean, info.std], device=self.device)[..., None, None]
        if self.device.type == "cuda":
            # One stream each way, so that neither copy waits for the backbone or for the other.
            self._uploads, self._downloads = torch.cuda.Stream(self.device), torch.cuda.Stream(self.device)

    def upload(self, pixels: Tensor) -> Tensor:
        """For Apple's GPU, pixels stay on the CPU until they are transformed, as it lacks some kinds of resampling."""
        if self.device.type != "cuda":
            return pixels
        with torch.cuda.stream(self._uploads):
            uploaded = pixels.pin_memory().to(self.device, non_blocking=True)
        compute = torch.cuda.current_stream(self.device)
        compute.wait_stream(self._uploads)
        uploaded.record_stream(compute)
        return uploaded

    def start(self, pieces: Sequence[Piece]) -> Callable[[], list[Arrays]]:
        """Start a pass, and return what waits for the arrays of each part of a piece."""
        launched = self.streams.start(partial(self._launch, pieces))
        return lambda: launched()()

    def _launch(self, pieces: Sequence[Piece]) -> Callable[[], list[Arrays]]:
        """Frames that do not fit in memory go in smaller batches, as all later ones do."""
        results = [self._pass(batch) or self._launch(batch) for batch in self.batches(pieces)]
        return lambda: [arrays for result in results for arrays in result()]

    def batches(self, pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
        """Full batches across pieces, of the size that is in force when each is begun."""
        batch, room = [], self.batch_frames
        for piece in pieces:
            while len(piece):
                batch.append(piece[:room])
                piece, room = piece[room:], room - len(batch[-1])
                if not room:
                    yield batch
                    batch, room = [], self.batch_frames
        if batch:
            yield batch

    def _pass(self, pieces: Sequence[Piece]) -> Callable[[], list[Arrays]] | None:
        """None means that memory ran out, and the batch was halved."""
        try:
            by_piece, finite, arrived = self._download(*self._forward(pieces))
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            self._halve(sum(map(len, pieces)))
            return None

        def result() -> list[Arrays]:
            if arrived is not None:
                arrived.synchronize()
            if not finite:
                raise FramewakeError(self._not_finite())
            return [{key: values.numpy() for key, values in tensors.items()} for tensors in by_piece]

        return result

    @torch.inference_mode()
    def _forward(self, pieces: Sequence[Piece]) -> tuple[list[_Tensors], Tensor]:
        """Each piece's own arrays, and whether all are finite."""
        pixels = torch.cat([piece.render() for piece in pieces]).to(self.device).sub_(self._mean).div_(self._std)
        with autocast(self.device, self._precision):
            arrays = forward(self._backbone, pixels, {output for piece in pieces for output in piece.outputs})
        arrays = {key: values.float().contiguous() for key, values in arrays.items()}
        parts = {key: values.split([len(piece) for piece in pieces]) for key, values in arrays.items()}
        by_piece = [
            {key: split[n] for key, split in parts.items() if key[0] in piece.outputs} for n, piece in enumerate(pieces)
        ]
        # A sum is finite only if every term is, and needs no array of flags.
        return by_piece, torch.stack([values.sum() for values in arrays.values()]).isfinite().all()

    def _download(
        self, by_piece: list[_Tensors], finite: Tensor
    ) -> tuple[list[_Tensors], Tensor, torch.cuda.Event | None]:
        if self.device.type != "cuda":
            return [{key: values.cpu() for key, values in tensors.items()} for tensors in by_piece], finite, None

        def copied(values: Tensor) -> Tensor:
            values.record_stream(self._downloads)
            return values.to("cpu", non_blocking=True)  # pinned

        self._downloads.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.stream(self._downloads):
            copies = [{key: copied(values) for key, values in tensors.items()} for tensors in by_piece]
            finite = copied(finite)
        return copies, finite, self._downloads.record_event()

    def _halve(self, frames: int) -> None:
        if frames == 1:
            raise FramewakeError(
                f"{self._backbone.info.name} runs out of {self.device.type} memory on a single frame. "
                "Free the device, or choose a smaller size or backbone."
            ) from None
        self.batch_frames = min(self.batch_frames, frames // 2)
        warn(f"Out of {self.device.type} memory with {frames} frames in a batch. Going on with {self.batch_frames}.")

    def _not_finite(self) -> str:
        problem = f"{self._backbone.info.name} gave features that are not finite in {self._precision}."
        if self._precision == "fp32":
            return f"{problem} Its weights are probably damaged: download or export them again."
        if self._backbone.info.int8:
            return f"{problem} Remove `int8` from the dataset's entry in params.yaml, and run again."
        return f"{problem} Set extract.precision to 'fp32' in params.yaml and run again; finished rows are kept."
