"""The smallest cone from the origin that holds the samples, as the materials of a scene hold its pixels.

Shares of a whole are far from independent, and need have no zeros. But they are never negative, so this
minimises Σᵢ mean(sᵢ + huber(−kᵢ sᵢ)) − log|det W| over S = W Y: Craig's criterion (1994), with soft faces.
"""

import numpy as np
from scipy.linalg import qr
from scipy.optimize import minimize

from erspud.methods.evidence.uncertainty import near_copies
from erspud.methods.independence.densities import find_peaks
from erspud.methods.independence.likelihood import mean_correlation
from erspud.methods.subspace import Subspace
from erspud.methods.volume.frame import plain_frame

ENOUGH_SAMPLES, SAMPLES_PER_SOURCE = 3000, 20
# A face of stiffness k leaves about 1/k of the samples outside. It grows by rounds, but only until the
# penalty is linear for as many times the depth of those samples, so that noise does not widen the cone.
FIRST_STIFFNESS, GROWTH, ROUNDS, DEPTH = 10, 3, 4, 2.5
# The typical share of three or more materials is skewed, and ends at a face that is sharp beside its
# deviation. Samples that crowd about a baseline leave a depth of 0.4 deviations.
SKEWED, SHARP = 0.25, 0.2
FILLED = 2.7  # the most that a mean may be, in deviations, where two sources show nothing else
PILE = 5  # the peak of Gaussian noise is about 3 times as wide as its far tail is deep
ONE_SIGNED = 0.85  # a source's mean over its mean size
# In simulated scenes, a face was off by about this many times the depth of the samples outside it.
FACE_ERROR = 6


def enclosing_cone(subspace: Subspace) -> np.ndarray | None:
    """The unmixing matrix of that cone, which acts on `subspace.reduced`. None unless shares fill it."""
    step = subspace.reduced.shape[1] // max(ENOUGH_SAMPLES, SAMPLES_PER_SOURCE * subspace.rank)
    Y = subspace.reduced[:, :: max(step, 1)]
    some = Y[:, :: 1 + Y.shape[1] // 100]
    signed = is_signed(some if subspace.backward is None else subspace.backward @ some)
    sizes = np.abs(Y).max(axis=1) + 1e-300
    if len(Y) < 2 or np.linalg.matrix_rank(Y := Y / sizes[:, None]) < len(Y):
        return None
    frame = plain_frame(Y)
    Z = frame.Z * np.sqrt(frame.Z.shape[1], dtype=float)
    # In a cone, some combination of the features is positive throughout, and nearly constant.
    # Only spectra are allowed much shading, as other data may lie on a baseline instead.
    if np.sum(Z.mean(axis=1) ** 2) < (0.999 if signed else 0.5):
        return None
    W = np.linalg.inv(Z[:, qr(Z, mode="r", pivoting=True)[1][: len(Z)]])
    W /= np.abs(W @ Z).mean(axis=1, keepdims=True)
    stiffness = np.full(len(Z), float(FIRST_STIFFNESS))
    for _ in range(ROUNDS):
        W = minimize(_volume, W.ravel(), (Z, stiffness), "L-BFGS-B", True, options={"maxiter": 100}).x
        S = (W := W.reshape(len(Z), -1)) @ Z
        if not _fills(S):
            return None
        stiffness = np.clip(DEPTH / (_depths(S) + 1e-300), 2, GROWTH * stiffness)
    sharp = np.median(_depths(S) / S.std(axis=1)) < SHARP
    return W @ frame.forward / sizes if sharp and are_shares(S, subspace.backward is not None) else None


def is_signed(Y: np.ndarray) -> bool:
    """Whether more entries are negative than noise would make in spectra."""
    return bool(np.mean(Y < 0) > 0.25)


def _fills(S: np.ndarray) -> bool:
    (m, p), centred = S.shape, S - S.mean(axis=1, keepdims=True)
    skews = np.mean(np.square(centred) * centred, axis=1) / (S.std(axis=1) ** 3 + 1e-300)
    if m == 2:
        return bool(np.all(S.mean(axis=1) < FILLED * S.std(axis=1)))
    # One-signed sources on a baseline are held by a cone too, whose last source falls as any of them rises.
    # So does the share of a dominant material, but then the others leave less room for each other.
    others = np.delete(S, skews.argmin(), axis=0)
    crowded = mean_correlation(others) < -max(0.02, 4 / np.sqrt(p * (m - 1) * (m - 2) / 2))
    return bool(np.median(skews) > SKEWED and (crowded or skews.min() > SKEWED))


def are_shares(S: np.ndarray, tall: bool) -> bool:
    """Whether the rows are one-signed, and one falls as another rises. A `tall` Y has more features."""
    m, p = S.shape
    # A few slow excursions fit in some cone too, though not in few of many directions.
    if m < 2 or not _one_signed(S) or not (tall or p > SAMPLES_PER_SOURCE * m * near_copies(S).mean()):
        return False
    # Shares that sum to one give about −1, and shading less.
    return m * mean_correlation(S * np.sign(S.sum(axis=1, keepdims=True))) < -max(0.2, 6 / np.sqrt(p))


def cone_variances(A: np.ndarray, S: np.ndarray) -> np.ndarray:
    """The squared sine by which each atom may be off, where the rows of S are shares and A S is the data.

    It is a bias, which more samples do not lessen: noise pushes a face out, and a scarcity of samples in.
    """
    units = np.linalg.lstsq(S.T, np.ones(S.shape[1]))[0]
    S = S * units[:, None]
    (peaks, widths), depths = find_peaks(S), _depths(S)
    # Zeros that noise has blurred pile up where the face should be.
    shifts = np.maximum(FACE_ERROR * depths, 2 * np.abs(peaks) * (widths < PILE * depths))
    norms = np.hypot.reduce(A, axis=0)
    lengths, across = norms / norms.max() / np.abs(units), 1 - np.square((A / norms).T @ (A / norms))
    return np.square(shifts * lengths) @ across.clip(min=0) / np.square(lengths)


def _depths(S: np.ndarray) -> np.ndarray:
    """How far below zero each row's negative entries lie on average."""
    return -S.sum(axis=1, where=S < 0) / np.maximum(np.count_nonzero(S < 0, axis=1), 1)


def _one_signed(S: np.ndarray) -> bool:
    return bool(np.all(np.abs(S.sum(axis=1)) > ONE_SIGNED * np.abs(S).sum(axis=1)))


def _volume(entries: np.ndarray, Z: np.ndarray, stiffness: np.ndarray) -> tuple[float, np.ndarray]:
    W, mean = entries.reshape(len(Z), -1), Z.mean(axis=1)
    outside = np.maximum(-stiffness[:, None] * W @ Z, 0)
    slopes = np.minimum(outside, 1)
    value = np.sum(W @ mean) + np.vdot(slopes, outside - slopes / 2) / Z.shape[1] - np.linalg.slogdet(W)[1]
    return value, (mean - stiffness[:, None] * (slopes @ Z.T) / Z.shape[1] - np.linalg.inv(W).T).ravel()
