"""Labelling new clips from a few examples of each class. Nothing is trained."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch

from framewake.runtime.unfamiliar import Screening
from framewake.store import Batch
from framewake.tasks.answers import Answerer, Encoder, Options
from framewake.tasks.classify.task import label_answerer
from framewake.tasks.few_shot.clips import on_device
from framewake.tasks.few_shot.model import FewShotModel, class_text
from framewake.tasks.recordings import ClipProfile
from framewake.tasks.unknown import UnknownGate


class Examples:
    """A model, with the example clips of the classes to tell apart."""

    def __init__(
        self,
        model: FewShotModel,
        labels: Sequence[str],
        embedded: np.ndarray,
        texts: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`labels` has one label for each clip; classes may differ in size. `texts` has each class's, `(n, C)`."""
        self.classes, self._model, device = sorted(set(labels)), model, model.embedder.device
        self._text = None
        if texts is not None and model.uses_text:
            self._text = torch.stack([class_text(texts[label]) for label in self.classes]).to(device)
        self._supports = [torch.tensor(embedded[np.array(labels) == name], device=device) for name in self.classes]

    @torch.no_grad()
    def probabilities(self, clips: Batch) -> np.ndarray:
        """`(clips, classes)`, in the order of `self.classes`."""
        return self._model.predict(embed(self._model, clips), self._supports, self._text).softmax(-1).cpu().numpy()


@torch.no_grad()
def embed(model: FewShotModel, clips: Batch) -> torch.Tensor:
    arrays = {name: np.array(clips[name], dtype=np.float32) for name in model.embedder.reads}
    return model.embedder.embed(on_device(arrays, model.embedder.device))


def answerer(model: FewShotModel, options: Options, encoder: Encoder) -> Answerer:
    labels, kept = encoder.examples(options.support, partial(_kept, model))
    texts = encoder.class_texts(sorted(set(labels))) if options.text and model.uses_text else None
    examples = Examples(model, labels, kept["embedded"], texts)
    screening = Screening(UnknownGate.of(kept["features"].mean(axis=1), labels, np.arange(len(labels))), options)
    profile = ClipProfile.of(kept["features"], kept["time"], labels) if options.intervals else None
    return label_answerer(lambda clip: examples.probabilities(clip)[0], examples.classes, screening, profile, options)


def _kept(model: FewShotModel, clip: Batch) -> Batch:
    return {"embedded": embed(model, clip).cpu().numpy(), "features": clip["features"], "time": clip["time"]}
