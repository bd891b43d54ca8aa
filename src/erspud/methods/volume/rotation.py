"""A rough start: the rotation of whitened data that maximises Σ|s|³, by a fixed-point iteration."""

import numpy as np
from numba import njit

MAX_STEPS = 40
MOMENTUM = 0.15
# The iteration has settled when no row's new direction has a smaller cosine with its last.
SETTLED = 0.99


def rotate(Z: np.ndarray, start: np.ndarray) -> np.ndarray:
    """An orthogonal W whose rows are near sources of Z (float32, orthonormal rows), from any m × m start."""
    W = _nearest_orthogonal(start)
    S = np.empty((len(W), Z.shape[1]), np.float32)
    for _ in range(MAX_STEPS):
        slopes = _signed_squares(np.matmul(W, Z, out=S))
        # Taking off what Gaussian data would give makes the step Newton's.
        pull = S @ Z.T - slopes[:, None] * W
        pull /= np.maximum(np.linalg.norm(pull, axis=1, keepdims=True), 1e-30)
        previous, W = W, _nearest_orthogonal(pull - MOMENTUM * W)
        if np.abs(np.einsum("ij,ij->i", W, previous)).min() > SETTLED:
            break
    return W


def _nearest_orthogonal(M: np.ndarray) -> np.ndarray:
    M = M.astype(float)
    energies, U = np.linalg.eigh(M @ M.T)
    if energies[0] < 1e-12 * energies[-1]:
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
