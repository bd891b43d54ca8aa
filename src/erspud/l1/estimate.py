"""A rough primal and dual solution for many programs at once, by Douglas–Rachford splitting.

The rows of Z are orthonormal, so a round is two matrix products in single precision. Nothing here needs
to be accurate: it only chooses where the simplex starts, and which columns it looks at first.
"""

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  (numba's np.dot; loaded now so that thread limits reach it)

from erspud.l1.compiling import kernel

RELAXATION = np.float32(1.6)
# Rounds, and the width of the soft threshold relative to the mean residual.
FIRST_PASS = (14, 0.6)
# A sparse optimum makes the simplex work on its dual, which a longer and wider pass prepares better.
SPARSE_PASS = (36, 2.0)
SPARSE_SHARE = 0.25  # of residuals expected to be zero


def estimate(Z: np.ndarray, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For unit vectors r, returns W and a state: the dual estimate u, plus the residual over the width.

    So a state inside [−1, 1] marks a residual that is expected to be zero.
    """
    R = R.astype(np.float32)
    state = R @ Z
    typical = np.abs(state).mean(axis=1)
    rounds, width = FIRST_PASS
    state /= width * typical[:, None]
    W = _split(Z, R, state, width * typical, rounds)
    if np.count_nonzero(np.abs(state) < 1) > SPARSE_SHARE * state.size + R.size:
        rounds, wider = SPARSE_PASS
        state -= (state - state.clip(-1, 1)) * (1 - width / wider)
        W = _split(Z, R, state, wider * typical, rounds)
    return W, state


@kernel
def _split(Z: np.ndarray, R: np.ndarray, state: np.ndarray, widths: np.ndarray, rounds: int) -> np.ndarray:
    count, m = R.shape
    one = np.float32(1)
    W, reflected = np.empty_like(R), np.empty_like(state)
    for t in range(count):
        for j in range(Z.shape[1]):
            x = state[t, j]
            reflected[t, j] = x - (one + one) * min(max(x, -one), one)
    for _ in range(rounds):
        np.dot(reflected, Z.T, W)
        for t in range(count):
            excess = one / widths[t]
            for i in range(m):
                excess -= R[t, i] * W[t, i]
            for i in range(m):
                W[t, i] += excess * R[t, i]
        np.dot(W, Z, reflected)
        for t in range(count):
            for j in range(Z.shape[1]):
                x = state[t, j]
                x += RELAXATION * (reflected[t, j] - x + min(max(x, -one), one))
                state[t, j] = x
                reflected[t, j] = x - (one + one) * min(max(x, -one), one)
    for t in range(count):
        for i in range(m):
            W[t, i] *= widths[t]
    return W
