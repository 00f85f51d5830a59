"""What every backbone and text tower offers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import torch
from torch import Tensor, nn

from framewake.recipe import BackboneInfo

_TEXT_BATCH = 32
# Texts to (token ids (n, context), the number of tokens cut from each).
Tokenize = Callable[[list[str]], tuple[Tensor, list[int]]]


class TextTower(nn.Module):
    """Maps texts into the space of the backbone's read-out."""

    def __init__(self, model: nn.Module, tokenize: Tokenize, embed: Callable[[nn.Module, Tensor], Tensor]) -> None:
        super().__init__()
        self.model, self._tokenize, self._embed = model, tokenize, embed

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> tuple[Tensor, list[int]]:
        """(n, C) float32 features on the CPU, not normalised, and the tokens cut from each text to fit the context."""
        ids, cut = self._tokenize(list(texts))
        device = next(self.model.parameters()).device
        batches = [self._embed(self.model, batch.to(device)).float().cpu() for batch in ids.split(_TEXT_BATCH)]
        return torch.cat(batches), cut


def finer_than_bf16(device: torch.device) -> AbstractContextManager[object]:
    """Where products would run in bf16, they run in fp32 on a CPU, and in fp16 on a GPU."""
    if torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type) == torch.bfloat16:
        return torch.autocast(device.type, torch.float16, enabled=device.type == "cuda")
    return nullcontext()


class Backbone(nn.Module):
    """A frozen model in pieces: `readout(blocks(stem(pixels), 0))` is the library's own forward.

    Tokens are (B, N, W). The pieces leave their input unchanged, and are differentiable with respect to it.
    """

    info: BackboneInfo
    layers: nn.ModuleList
    class_token_readout = False  # whether the read-out sees only token 0
    precision = "fp32"  # the setting `extract.precision`, for methods that train through its blocks
    exact_blocks = 0  # how many of the first blocks stay out of bf16
    takes_any_tokens = False  # whether the blocks also work on a subset of the patches

    def train(self, mode: bool = True) -> Self:
        """Stay in evaluation mode inside a model that trains, so that BatchNorm's statistics never move."""
        return super().train(False)

    def stem(self, pixels: Tensor) -> Tensor:
        """Normalised pixels (B, 3, *info.shape) to the tokens that enter block 0."""
        raise NotImplementedError

    def block(self, index: int, tokens: Tensor) -> Tensor:
        return self.layers[index](tokens)

    def blocks(self, tokens: Tensor, start: int, stop: int | None = None) -> Tensor:
        """Run blocks `start` to `stop` - 1, by default to the last."""
        for index in range(start, len(self.layers) if stop is None else stop):
            tokens = self.block(index, tokens)
        return tokens

    def class_token_after(self, index: int, tokens: Tensor) -> Tensor:
        """`block(index, tokens)[:, :1]`, (B, 1, W), for less work. With `class_token_readout`, `readout` takes it."""
        return self.block(index, tokens)[:, :1]

    def readout(self, tokens: Tensor) -> Tensor:
        """The tokens that leave the last block to features (B, C)."""
        raise NotImplementedError

    def features(self, pixels: Tensor) -> Tensor:
        """Normalised pixels (B, 3, *info.shape) to features (B, C), by the fastest way."""
        return self.features_from(self.stem(pixels), 0)

    def features_from(self, tokens: Tensor, start: int) -> Tensor:
        """The same, from the tokens that enter block `start`."""
        if not self.class_token_readout or start == len(self.layers):
            return self.readout(self.blocks(tokens, start))
        last = len(self.layers) - 1
        return self.readout(self.class_token_after(last, self.blocks(tokens, start, last)))
