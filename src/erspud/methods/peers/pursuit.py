"""Orthogonal matching pursuit, the sparse coder of K-SVD and of the image applications."""

import numpy as np
from numba import njit


def pursue(
    D: np.ndarray, Y: np.ndarray, most: int, residual: float = 0.0, observed: np.ndarray | None = None
) -> np.ndarray:
    """Codes X, (atoms, p), with D X ≈ Y and at most `most` nonzeros a column.

    A column takes no more atoms once the root mean square of its residual is down to `residual`.
    Where `observed` (boolean, shaped like Y) is given, only those entries are fitted.
    """
    weights = np.ones(Y.shape) if observed is None else observed
    atoms, samples, weights = (np.ascontiguousarray(each.T, dtype=float) for each in (D, Y, weights))
    return _pursue(atoms, samples, weights, min(most, *D.shape), float(residual)).T


@njit(cache=True, fastmath=True)
def _pursue(
    atoms: np.ndarray, samples: np.ndarray, observed: np.ndarray, most: int, target: float
) -> np.ndarray:
    codes = np.zeros((len(samples), len(atoms)))
    squared_norms = observed @ (atoms * atoms).T
    # The chosen atoms are Rᵀ Q, with orthonormal rows in Q.
    Q, R = np.empty((most, atoms.shape[1])), np.empty((most, most))
    chosen, weights = np.empty(most, np.int64), np.empty(most)
    correlations = np.empty(len(atoms))
    for j in range(len(samples)):
        residual = samples[j] * observed[j]
        enough = max(target**2 * observed[j].sum(), 1e-24 * (residual @ residual))
        size = 0
        while size < most and residual @ residual > enough:
            np.dot(atoms, residual, correlations)
            best, best_gain = 0, 0.0
            for atom in range(len(atoms)):
                if correlations[atom] ** 2 > best_gain * squared_norms[j, atom]:
                    best, best_gain = atom, correlations[atom] ** 2 / squared_norms[j, atom]
            direction = atoms[best] * observed[j]
            for earlier in range(size):
                R[earlier, size] = Q[earlier] @ direction
                for i in range(len(direction)):
                    direction[i] -= R[earlier, size] * Q[earlier, i]
            R[size, size] = np.sqrt(direction @ direction)
            if R[size, size] ** 2 <= 1e-16 * squared_norms[j, best]:
                break
            Q[size] = direction / R[size, size]
            chosen[size], weights[size] = best, Q[size] @ residual
            residual -= weights[size] * Q[size]
            size += 1
        for row in range(size - 1, -1, -1):
            codes[j, chosen[row]] = weights[row] / R[row, row]
            for earlier in range(row):
                weights[earlier] -= codes[j, chosen[row]] * R[earlier, row]
    return codes
