"""Learn a basis in which Z is sparse, from Z and a sample of the programs.

The basis only makes proofs cheap. Whatever it is, each program still gets its own optimum.
"""

from collections.abc import Callable

import numpy as np

from erspud.l1.independence import independent_rows

LEAST_SPARSE_SHARE = 0.1  # of the sample's optima; with fewer, a basis would not repay its cost
SHARPENING_STEPS = 20
ROUNDS = 10
MIXTURE = 1.3  # a row with this many times the nonzeros of the sparser rows may be a sum of two
INDEPENDENCE = 1e-2
WORST_CONDITION = 1e4
POLISHING_STEPS = 4


def learn_basis(
    Z: np.ndarray, rounding: float, optima: Callable[[np.ndarray], np.ndarray], sample: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """B, and the sparse matrix X that equals B Z up to rounding; None if the sample's optima are dense.

    `optima` gives the w of each unit vector r.
    """
    m, p = Z.shape
    thresholds = rounding * np.linalg.norm(Z, axis=0)

    def support(W: np.ndarray) -> np.ndarray:
        return np.abs(W @ Z) > thresholds

    B = _unit(optima(sample))
    nonzeros = support(B).sum(axis=1)
    if np.mean(p - nonzeros >= 2 * m) < LEAST_SPARSE_SHARE:
        return None
    R = _sharpened_frame(Z)
    for _ in range(ROUNDS):
        before, W = (len(B), nonzeros.sum()), _unit(optima(R))
        pool, counts = np.vstack([B, W]), np.r_[nonzeros, support(W).sum(axis=1)]
        order = np.argsort(counts, kind="stable")
        chosen = order[independent_rows(pool[order], np.full(len(pool), INDEPENDENCE), m)]
        B, nonzeros = pool[chosen], counts[chosen]
        doubtful = np.r_[nonzeros > MIXTURE * np.quantile(nonzeros, 0.2), np.ones(m - len(B), bool)]
        if not doubtful.any() or (len(B), nonzeros.sum()) == before:
            break
        # A column of B⁻¹ is orthogonal to the other rows, so its program finds a row that they lack.
        complement = np.linalg.qr(B.T, mode="complete")[0].T[len(B) :]
        R = _unit(np.linalg.pinv(np.vstack([B, complement])).T[doubtful])
    if len(B) < m or np.linalg.cond(B) > WORST_CONDITION:
        return None

    nonzero, inverse = support(B), np.linalg.solve(Z @ Z.T, Z).T
    for _ in range(POLISHING_STEPS):
        # Least squares on all of a row's zeros undoes the error of the m − 1 that defined it.
        B = _unit((B @ Z * nonzero) @ inverse)
    return B, B @ Z * nonzero


def _sharpened_frame(Z: np.ndarray) -> np.ndarray:
    """An orthonormal frame near the sparse rows, by ascent on the ℓ3 norm of its product with Z."""
    Z = Z.astype(np.float32)
    frame = np.eye(len(Z), dtype=np.float32)
    for _ in range(SHARPENING_STEPS):
        S = frame @ Z
        left, _, right = np.linalg.svd((S * np.abs(S)) @ Z.T)
        frame = left @ right
    return _unit(frame.astype(float))


def _unit(V: np.ndarray) -> np.ndarray:
    return V / np.linalg.norm(V, axis=1, keepdims=True)
