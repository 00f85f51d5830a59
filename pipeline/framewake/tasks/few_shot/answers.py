"""Labelling new clips from a few examples of each class. Nothing is trained."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from framewake.store import Batch
from framewake.tasks.answers import Answerer, Encoder, Options, likeliest
from framewake.tasks.few_shot.clips import on_device
from framewake.tasks.few_shot.model import FewShotModel, class_text


class Examples:
    """A model, with the example clips of the classes to tell apart."""

    def __init__(
        self,
        model: FewShotModel,
        labels: Sequence[str],
        clips: Iterable[Batch],
        texts: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`labels` has one label for each clip; classes may differ in size. `texts` has each class's, `(n, C)`."""
        self.classes, self._model = sorted(set(labels)), model
        self._text = None
        if texts is not None and model.uses_text:
            self._text = torch.stack([class_text(texts[label]) for label in self.classes]).to(model.embedder.device)
        embedded = torch.cat([self._embed(batch) for batch in clips])
        self._supports = [embedded[[row for row, own in enumerate(labels) if own == name]] for name in self.classes]

    @torch.no_grad()
    def probabilities(self, clips: Batch) -> np.ndarray:
        """`(clips, classes)`, in the order of `self.classes`."""
        return self._model.predict(self._embed(clips), self._supports, self._text).softmax(-1).cpu().numpy()

    @torch.no_grad()
    def _embed(self, clips: Batch) -> torch.Tensor:
        embedder = self._model.embedder
        arrays = {name: np.array(clips[name], dtype=np.float32) for name in embedder.reads}
        return embedder.embed(on_device(arrays, embedder.device))


def answerer(model: FewShotModel, support: Path, options: Options, encoder: Encoder) -> Answerer:
    labels, clips = encoder.examples(support)
    texts = encoder.class_texts(sorted(set(labels))) if options.text and model.uses_text else None
    examples = Examples(model, labels, clips, texts)
    return lambda file: likeliest(examples.classes, examples.probabilities(next(file.pieces))[0], options.top_k)
