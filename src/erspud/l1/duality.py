"""The check that every answer passes, whichever solver gave it."""

import numpy as np

GAP_TOLERANCE = 1e-9


def checked(Z: np.ndarray, R: np.ndarray, W: np.ndarray, U: np.ndarray) -> tuple[np.ndarray, ...]:
    """W made exactly feasible, its objectives and their relative duality gaps; a NaN becomes a gap of 1.

    Z has orthonormal rows and each r has unit length. Clip u to [−1, 1] and write Z u = λ r + e. Any
    feasible w has λ + eᵀw = uᵀZᵀw ≤ ‖Zᵀw‖₁ and ‖w‖₂ ≤ ‖Zᵀw‖₁, so no objective is below λ / (1 + ‖e‖₂).
    """
    with np.errstate(all="ignore"):
        W = W / np.einsum("ij,ij->i", R, W)[:, None]
        objective = np.abs(W @ Z).sum(axis=1)
        image = U.clip(-1, 1) @ Z.T
        multiplier = np.einsum("ij,ij->i", R, image)
        error = np.linalg.norm(image - multiplier[:, None] * R, axis=1)
        gap = np.abs(1 - multiplier / (1 + error) / objective)
    return W, objective, np.fmin(gap, 1.0)
