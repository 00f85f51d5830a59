"""A sample of the features, laid out in a plane."""

import numpy as np
from sklearn.manifold import TSNE

_FEWEST = 5


def layout(vectors: np.ndarray) -> np.ndarray:
    """`(n, C)` → `(n, 2)` between 0 and 1, by t-SNE. It is empty where there is nothing to lay out."""
    if len(np.unique(vectors, axis=0)) < _FEWEST or vectors.shape[1] < 2:
        return np.empty((0, 2))
    embedding = TSNE(perplexity=min(20, len(vectors) / 4), max_iter=500, learning_rate="auto", random_state=0)
    points = embedding.fit_transform(vectors)
    return np.asarray((points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9))
