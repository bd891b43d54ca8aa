"""Fit A and a sparse X to Y by least squares, which is the best that white noise allows.

W multiplies the noise by the conditioning of A, and so does any estimate made from W Y alone. With the
supports known, the fit can be made in the coordinates of Y, where the noise is small.
"""

import numpy as np
from numba import njit

from erspud.methods.outputs import Factors

MAX_ROUNDS = 60
# An entry this many times the level of its row's zeros is a small nonzero that was taken for one of them.
OUTLYING = 6.0
# A residual this many deviations along an atom adds that atom to the sample's support, and a
# coefficient below the second figure leaves it.
SIGNIFICANT, INSIGNIFICANT = 3.3, 2.0
# The fit has converged when a round changes A X by this share of the error that noise causes anyway.
CONVERGED = 0.1
# Noise that is not white shows as rows that disagree on its size, or as supports that keep growing.
MAX_DISAGREEMENT, MAX_GROWTH = 2.0, 1.5


def refit(Y: np.ndarray, W: np.ndarray, supports: np.ndarray) -> Factors | None:
    """None unless the noise is white, either as Y stands or with its features brought to one scale."""
    S = W @ Y
    for _ in range(3):
        levels = np.linalg.norm(S * ~supports, axis=1) / np.sqrt(np.maximum(np.sum(~supports, axis=1), 1))
        supports = supports | (np.abs(S) > OUTLYING * levels[:, None])
    X = S * supports
    if not levels.all():
        return None
    sizes = np.sqrt(np.mean(Y**2, axis=1))
    # White noise of one deviation would give every row the level that its length in W implies.
    implied = [
        (levels / np.linalg.norm(W * units, axis=1), units) for units in (sizes * 0 + sizes.max(), sizes)
    ]
    for deviations, units in sorted(implied, key=lambda pair: _disagreement(pair[0])):
        if _disagreement(deviations) > MAX_DISAGREEMENT:
            break
        A = np.linalg.inv(W * units)
        lengths = np.linalg.norm(A, axis=0)
        fit = _alternate(Y / units[:, None], A / lengths, X * lengths[:, None], float(np.median(deviations)))
        if fit is not None:
            A, X = fit
            return Factors(A * units[:, None], X, np.linalg.inv(A) / units)
    return None


def _disagreement(deviations: np.ndarray) -> float:
    """The ratio of the quartiles, which a few odd rows do not move."""
    lower, upper = np.quantile(deviations, [0.25, 0.75])
    return float(upper / lower)


def _alternate(
    Y: np.ndarray, A: np.ndarray, X: np.ndarray, deviation: float
) -> tuple[np.ndarray, np.ndarray] | None:
    m, most_nonzeros = len(X), MAX_GROWTH * np.count_nonzero(X)
    samples, codes = np.ascontiguousarray(Y.T), np.ascontiguousarray(X.T)
    residual = samples - codes @ A.T
    left, stalled = np.inf, False
    for _ in range(MAX_ROUNDS):
        # While A is still moving, its error must not pass for further atoms, which would hide it for good.
        growing = stalled
        _recode(A.T @ A, residual @ A, codes, SIGNIFICANT * max(left, deviation) if growing else 1e100)
        codes[np.abs(codes) < INSIGNIFICANT * deviation] = 0
        if (nonzeros := np.count_nonzero(codes)) > most_nonzeros or not codes.any(axis=0).all():
            return None
        residual = samples - codes @ A.T
        pull = codes.T @ residual
        gram = codes.T @ codes
        step = np.linalg.solve(gram + 1e-12 * np.diag(np.diag(gram)), pull)
        A = A + step.T
        residual -= codes @ step
        previous, left = left, float(np.linalg.norm(residual) / np.sqrt(max(X.size - int(nonzeros), 1)))
        change = np.sqrt(np.abs(np.vdot(step, pull))) / m
        stalled = change < max(left, deviation)
        if growing and left > 0.97 * previous and change < CONVERGED * deviation:
            break
    return A, np.ascontiguousarray(codes.T)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _recode(gram: np.ndarray, pulls: np.ndarray, codes: np.ndarray, significant: float) -> None:
    """For each sample, least squares on its support, then on each further atom that is significant.

    A Cholesky factor grows one atom at a time: `basis` holds every atom's component along the orthonormal
    directions so far, and `shares` the residual's.
    """
    p, m = codes.shape
    basis, shares, chosen = np.empty((m, m)), np.empty(m), np.empty(m + 1, np.int64)
    unexplained = np.empty(m)
    for j in range(p):
        pull, code = pulls[j], codes[j]
        known = 0
        for i in range(m):
            unexplained[i] = gram[i, i]
            chosen[known] = i
            known += code[i] != 0
        size = 0
        while size < m:
            if size >= known:
                best = significant**2
                chosen[size] = -1
                for i in range(m):
                    if pull[i] ** 2 > best * unexplained[i] and unexplained[i] > 1e-9:
                        best, chosen[size] = pull[i] ** 2 / unexplained[i], i
                if chosen[size] < 0:
                    break
            atom, direction = chosen[size], basis[size]
            for i in range(m):
                direction[i] = gram[atom, i]
            for earlier in range(size):
                along = basis[earlier, atom]
                for i in range(m):
                    direction[i] -= along * basis[earlier, i]
            inverse = 1 / np.sqrt(max(unexplained[atom], 1e-12))
            shares[size] = share = pull[atom] * inverse
            for i in range(m):
                direction[i] *= inverse
                pull[i] -= share * direction[i]
                unexplained[i] -= direction[i] ** 2
            size += 1
        for at in range(size - 1, -1, -1):
            for later in range(at + 1, size):
                shares[at] -= basis[at, chosen[later]] * shares[later]
            shares[at] /= max(basis[at, chosen[at]], 1e-6)
            code[chosen[at]] += shares[at]
