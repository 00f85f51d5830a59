"""Finding pictures that are turned or mirrored copies of one another. A backbone's features change too much for that.

Each picture is sampled on rings around its centre. Turning it shifts the rings' values, and mirroring reverses them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from framewake.audit.neighbours import nearest
from framewake.vectors import unit_length

SHORT_SIDE, RINGS, ANGLES = 64, 8, 48
_HARMONICS = 12
_MOST_MISMATCH = 0.05  # 1 − correlation
_ISOLATION = 0.05  # of the furthest candidate's mismatch, since digits, or parts on a production line, all match
_LEAST_CONTRAST = 2.0  # grey levels; a blank picture matches any other


def rings(pixels: np.ndarray) -> np.ndarray:
    """`(H, W, 3)` uint8 → grey values `(RINGS, ANGLES)` uint8, within the largest circle that fits."""
    height, width = pixels.shape[:2]
    grey = gaussian_filter(pixels.mean(axis=2), min(height, width) / 40)
    radii = np.linspace(0.12, 0.9, RINGS)[:, None] * min(height, width) / 2
    angles = np.linspace(0, 2 * np.pi, ANGLES, endpoint=False)
    places = (height - 1) / 2 + radii * np.sin(angles), (width - 1) / 2 + radii * np.cos(angles)
    return np.asarray(map_coordinates(grey, places, order=1, mode="nearest").round(), np.uint8)


def turned_copies(all_rings: Sequence[np.ndarray] | np.ndarray, labels: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each picture's `rings` `(n, RINGS, ANGLES)` → the pairs `(m, 2)` of classmates that are copies."""
    sampled = np.reshape(all_rings, (-1, RINGS, ANGLES))
    rows = np.flatnonzero(sampled.std(axis=2).mean(axis=1) >= _LEAST_CONTRAST)
    if len(rows) < 2:
        return np.empty((0, 2), np.int64)
    spectra = np.fft.rfft(sampled[rows].astype(np.float32))[..., 1 : 1 + _HARMONICS].astype(np.complex64)
    spectra /= np.linalg.norm(spectra, axis=(1, 2), keepdims=True)
    # The sizes of the harmonics do not depend on the angle, and find the candidates. Their phases then confirm them.
    sizes = np.sqrt(np.abs(spectra)).reshape(len(rows), -1)
    candidates = nearest(unit_length(sizes - sizes.mean(axis=0)))
    parts = np.array_split(np.arange(len(rows)), len(rows) // 1000 + 1)
    mismatch = np.concatenate([_mismatch(spectra[part], spectra[candidates.index[part]]) for part in parts])
    is_copy = (mismatch < _MOST_MISMATCH) & (mismatch <= _ISOLATION * mismatch.max(axis=1, keepdims=True))
    pairs = rows[candidates.pairs(is_copy)]
    return pairs[np.equal(*np.asarray(labels)[pairs.T])]


def _mismatch(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Unit spectra `(n, rings, harmonics)` and `(n, k, ...)` → 1 − their best correlation `(n, k)`, over all angles."""
    turns = np.exp(1j * np.outer(np.arange(1, 1 + _HARMONICS), np.radians(np.arange(0, 360, 2)))).astype(np.complex64)
    products = (np.einsum("nrh,nkrh->nkh", own, side) for side in (others.conj(), others))  # turned; mirrored too
    return np.asarray(1 - np.maximum(*((product @ turns).real.max(axis=-1) for product in products)))
