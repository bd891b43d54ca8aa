"""Rough starts: the rotation of whitened data that is extreme in a contrast, by a fixed-point iteration."""

from collections.abc import Callable

import numpy as np
from numba import njit

from erspud.methods.evidence.separation import separation

MAX_STEPS = 40
# From this step on, the iteration is damped, in case it is swinging between two points.
FREE_STEPS, DAMPING = 9, 0.3
# The iteration has settled when no row's new direction has a smaller cosine with its last.
SETTLED, INDEPENDENT = 0.98, 0.9995
FREEDOM = 10
UNTANGLINGS = 4


def rotate(Z: np.ndarray, start: np.ndarray) -> np.ndarray:
    """An orthogonal W with rows near sparse sources of Z (float32, orthonormal rows): it maximises Σ|s|³."""
    W = _nearest_orthogonal(start)
    S = W @ Z
    for _ in range(UNTANGLINGS):
        W, arrived = _iterate(Z, W, S, _signed_squares, SETTLED, True)
        if not _untangle(W, S) or not arrived:
            break
    return W


def rotate_to_independence(Z: np.ndarray, start: np.ndarray) -> np.ndarray:
    """FastICA with the score of Student's t, which sources that are flatter than a Gaussian attract too."""
    W, width = _nearest_orthogonal(start), np.float32(FREEDOM / Z.shape[1])
    return _iterate(Z, W, W @ Z, lambda S: _student_scores(S, width), INDEPENDENT, False)[0]


def _iterate(
    Z: np.ndarray,
    W: np.ndarray,
    S: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray],
    settled: float,
    equal_weights: bool,
) -> tuple[np.ndarray, bool]:
    """The last W, and whether it settled in time. S = W Z is kept up to date.

    `equal_weights` is faster for sparse sources, but lets nearly Gaussian rows drag the others along.
    """
    for step in range(MAX_STEPS):
        slopes = score(S)
        # Taking off what Gaussian data would give makes the step Newton's.
        pull = S @ Z.T - slopes[:, None] * W
        lengths = np.maximum(np.linalg.norm(pull, axis=1, keepdims=True), 1e-30)
        if step >= FREE_STEPS:
            pull += DAMPING * np.copysign(lengths, np.sum(pull * W, axis=1, keepdims=True)) * W
        previous, W = W, _nearest_orthogonal(pull / lengths if equal_weights else pull)
        np.matmul(W, Z, out=S)
        if np.abs(np.einsum("ij,ij->i", W, previous)).min() > settled:
            break
    return W, step < MAX_STEPS - 1


def _untangle(W: np.ndarray, S: np.ndarray) -> bool:
    """Turn by 45° the pairs of rows that it makes sparser: they sit at a saddle, where steps are tiny."""
    scores = separation(S)
    partners = scores.argmin(axis=1)
    rows = np.arange(len(W))
    first = np.flatnonzero((scores[rows, partners] < 0) & (partners[partners] == rows) & (rows < partners))
    second = partners[first]
    for M in (W, S):
        M[first], M[second] = (M[first] + M[second]) / np.sqrt(2), (M[first] - M[second]) / np.sqrt(2)
    return len(first) > 0


def _nearest_orthogonal(M: np.ndarray) -> np.ndarray:
    M = M.astype(float)
    energies, U = np.linalg.eigh(M @ M.T)
    if energies[0] <= 1e-12 * energies[-1]:
        U, _, Vt = np.linalg.svd(M)
        return (U @ Vt).astype(np.float32)
    return (U / np.sqrt(energies) @ (U.T @ M)).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _signed_squares(S: np.ndarray) -> np.ndarray:
    """Replace each s by s|s|. Returns the mean slope of that function on each row."""
    m, p = S.shape
    slopes = np.empty(m, np.float32)
    for i in range(m):
        total = np.float32(0)
        for j in range(p):
            size = abs(S[i, j])
            total += size
            S[i, j] *= size
        slopes[i] = 2 * total / p
    return slopes


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _student_scores(S: np.ndarray, width: np.float32) -> np.ndarray:
    """The same for s / (1 + s² / width)."""
    m, p = S.shape
    slopes = np.empty(m, np.float32)
    for i in range(m):
        total = np.float32(0)
        for j in range(p):
            weight = width / (width + S[i, j] * S[i, j])
            total += weight * (weight + weight - np.float32(1))
            S[i, j] *= weight
        slopes[i] = total / p
    return slopes
