"""How likely each label is to be wrong, from predictions that never saw it.

Two classifiers vote: a shrunk linear discriminant, which is strong with few items a class, and the nearest neighbours,
which follow a class of any shape. Their weights and the share of wrong labels are fitted to the data, so no number
here belongs to a backbone.
"""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax, logsumexp, softmax

FOLDS = 10
_RIVALS = 31  # the other classes that are kept for each item, so that memory does not grow with items × classes
_SAMPLE = 4000  # items that the shrinkage and the weights are estimated on
_BLOCK = 4096
_OVERRULING_VOTES = 0.6
_WRONG_SHARE = (0.005, 0.4)
_USUAL, _PULL = np.array([3, 1, np.log(0.03)]), 0.3  # a weak prior on the two weights and the log of the share
_PER_ERROR, _PER_ISOLATION, _ISOLATION_POWER = 200, 125, 6  # of `_unusual`, chosen on subsets of Cars and Flowers


def doubts(vectors: np.ndarray, labels: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's likeliest class, and the log-odds that its label is wrong.

    `vectors` is `(n, C)`, `labels` `(n,)` numbered from 0, and `neighbours` `(n, k)`.
    """
    generator = np.random.default_rng(0)
    folds = np.empty(len(labels), np.int64)
    folds[np.lexsort((generator.random(len(labels)), labels))] = np.arange(len(labels)) % FOLDS
    sample, sizes = generator.permutation(len(labels))[:_SAMPLE], np.bincount(labels)
    trusted, alone = np.ones(len(labels), bool), sizes[labels] == 1
    if alone[sample].all():
        return labels, np.full(len(labels), np.log(_WRONG_SHARE[0]))
    for _ in range(2):  # the second time without the labels that the first doubted
        classes, logits = _out_of_fold(vectors, labels, folds, trusted, sample)
        evidence = np.stack([logits, _votes(classes, labels, neighbours, trusted)], axis=-1)
        prior, judged = np.log(sizes[classes]).astype(np.float32), sample[~alone[sample]]
        weights, wrong_share = _fit(evidence[judged], prior[judged], len(sizes))
        predicted = log_softmax(evidence @ weights.astype(np.float32) + prior, axis=1)
        odds = np.where(alone, -np.inf, np.subtract(*_explanations(predicted, wrong_share, len(sizes))))
        # One class that is always mislabelled as another teaches the discriminant that mistake, and looks likely.
        top, votes = logits.argmax(axis=1), softmax(evidence[..., 1], axis=1)
        trusted = (odds < 0) & ((top == 0) | (votes[np.arange(len(labels)), top] < _OVERRULING_VOTES))
        trusted |= np.bincount(labels, trusted)[labels] < 2  # a class keeps enough items to be predicted
    suggested = np.where(alone, labels, classes[np.arange(len(labels)), predicted.argmax(axis=1)])
    unusual = _unusual(vectors, neighbours, predicted, len(sizes))[:, None]
    predicted = np.logaddexp(np.log1p(-unusual) + predicted, np.log(unusual / predicted.shape[1]))
    wrong_share = _fit_share(predicted[judged], len(sizes))
    odds = np.subtract(*_explanations(predicted, wrong_share, len(sizes)))
    return suggested, np.where(alone, np.log(wrong_share), odds)  # nothing speaks for or against a class's only item


def _unusual(vectors: np.ndarray, neighbours: np.ndarray, predicted: np.ndarray, count: int) -> np.ndarray:
    """`(n,)`: the chance that an item is of a kind that the others do not show, so that the classifiers only guess.

    A class holds several kinds of picture, and a small set has just one of some kinds. Such an item looks mislabelled.
    The chance is high where the classifiers often err, and for an item that lies far from all others.
    """
    blocks = np.array_split(np.arange(len(vectors)), 1 + len(vectors) // _BLOCK)
    likeness = np.concatenate([np.einsum("nc,nc->n", vectors[some], vectors[neighbours[some, 0]]) for some in blocks])
    below, up_to = (np.searchsorted(np.sort(-likeness), -likeness, side) for side in ("left", "right"))
    isolation = (below + up_to + 1) / 2 / len(vectors)  # the rank, which ties share
    # The errors that the classifiers expect are too few, and those that they seem to make include the wrong labels.
    errors = (1 - np.exp(predicted.max(axis=1)).mean() + (predicted.argmax(axis=1) > 0).mean()) / 2
    chance = (_PER_ERROR * errors + _PER_ISOLATION * isolation**_ISOLATION_POWER) / (len(vectors) * count)
    return np.asarray(chance.clip(1e-30, 0.95), np.float32)


def _out_of_fold(
    vectors: np.ndarray, labels: np.ndarray, folds: np.ndarray, trusted: np.ndarray, sample: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's own class and its strongest rivals, `(n, m)`, and their logits, fitted to the other folds."""
    count = int(labels.max()) + 1
    whole = _moments(vectors, labels, np.flatnonzero(trusted), count)
    means = whole[1] / np.maximum(whole[0], 1)[:, None]
    shrinkage = max(ledoit_wolf_shrinkage(vectors[sample] - means[labels[sample]]), 0.01)
    rivals = min(_RIVALS, count - 1)
    classes, logits = np.empty((len(labels), 1 + rivals), np.int32), np.empty((len(labels), 1 + rivals), np.float32)
    for fold in np.unique(folds):
        held = _moments(vectors, labels, np.flatnonzero(trusted & (folds == fold)), count)
        sizes, sums, scatter = (total - part for total, part in zip(whole, held, strict=True))
        centre = sums.sum(axis=0) / max(sizes.sum(), 1)
        means = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], centre)
        within = (scatter - sums.T @ means) / max(sizes.sum(), 1)
        floor = shrinkage * within.diagonal().mean() + 1e-7
        directions = np.linalg.solve((1 - shrinkage) * within + floor * np.eye(len(within)), (means - centre).T)
        offsets = np.einsum("kc,ck->k", means + centre, directions) / 2
        rows = np.flatnonzero(folds == fold)
        for some in np.array_split(rows, 1 + len(rows) // _BLOCK):
            scores = vectors[some] @ directions.astype(np.float32) - offsets.astype(np.float32)
            others = np.where(np.arange(count) == labels[some, None], np.inf, -scores)
            classes[some] = np.column_stack([labels[some], np.argpartition(others, rivals - 1)[:, :rivals]])
            logits[some] = np.take_along_axis(scores, classes[some], axis=1)
    logits -= logits.max(axis=1, keepdims=True)
    return classes, logits / (np.median(logits[sample].std(axis=1)) or 1)


def ledoit_wolf_shrinkage(centred: np.ndarray) -> float:
    """Of `(n, C)`. Importing scikit-learn's would take longer than the whole audit of a few thousand files."""
    covariance = centred.T @ centred / len(centred)
    noise = (np.square(np.square(centred).sum(axis=1)).mean() - np.square(covariance).sum()) / len(centred)
    spread = np.square(covariance).sum() - covariance.trace() ** 2 / len(covariance)
    return float(min(noise / spread, 1)) if spread > 0 else 0.0


def _moments(
    vectors: np.ndarray, labels: np.ndarray, rows: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of these rows: the classes' sizes `(K,)` and sums `(K, C)`, and Σ x xᵀ `(C, C)`. A fold's are subtracted."""
    sums, scatter = np.zeros((count, vectors.shape[1])), np.zeros((vectors.shape[1],) * 2)
    for some in np.array_split(rows, 1 + len(rows) // _BLOCK):
        block = vectors[some].astype(np.float64)
        sums += csr_array((np.ones(len(some)), (labels[some], np.arange(len(some)))), (count, len(some))) @ block
        scatter += block.T @ block
    return np.bincount(labels[rows], minlength=count), sums, scatter


def _votes(classes: np.ndarray, labels: np.ndarray, neighbours: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """The log of each class's votes. A neighbour's vote falls with its rank."""
    votes = np.full(classes.shape, 0.1, np.float32)
    for rank, others in enumerate(neighbours.T, 1):
        counts = trusted[others] & (others >= 0)
        votes += ((classes == labels[others, None]) & counts[:, None]) / np.float32(rank**0.5)
    return np.log(votes)


def _explanations(predicted: np.ndarray, wrong_share: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The log-probability that an item has its label by mistake, and that it has it rightly."""
    by_mistake = np.log(wrong_share / (count - 1)) + logsumexp(predicted[:, 1:], axis=1)
    return by_mistake, np.log1p(-wrong_share) + predicted[:, 0]


def _fit(evidence: np.ndarray, prior: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """The classifiers' weights and the share of wrong labels under which the labels are likeliest."""

    def loss(values: np.ndarray) -> float:
        predicted = log_softmax(evidence @ values[:2] + prior, axis=1)
        likelihood = np.logaddexp(*_explanations(predicted, np.exp(values[2]), count)).sum()
        # Where classes lie far apart, timid classifiers would explain wrong labels as well as wrong labels do.
        return float((_PULL * np.square(values - _USUAL).sum() - likelihood) / len(prior))

    found = minimize(loss, _USUAL, bounds=[(0, None), (0, None), tuple(np.log(_WRONG_SHARE))]).x
    return found[:2], float(np.exp(found[2]))


def _fit_share(predicted: np.ndarray, count: int) -> float:
    """The share of wrong labels alone, for predictions that are settled."""

    def loss(log_share: float) -> float:
        likelihood = np.logaddexp(*_explanations(predicted, np.exp(log_share), count)).sum()
        return float((log_share - _USUAL[2]) ** 2 - likelihood)

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_WRONG_SHARE)).x))
