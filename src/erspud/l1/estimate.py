"""A rough primal and dual solution for many programs at once, by Douglas–Rachford splitting.

The rows of Z are orthonormal, so a round is two matrix products in single precision. Nothing here needs
to be accurate: it only chooses where the simplex starts, and which columns it looks at first.
"""

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  (numba's np.dot; loaded now so that thread limits reach it)

from erspud.l1.compiling import kernel

ROUNDS = 14
WIDTH = 0.35  # of the soft threshold, relative to the mean residual
RELAXATION = np.float32(1.6)


@kernel
def estimate(Z: np.ndarray, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For unit vectors r, returns W and a state: the dual estimate u, plus the residual in its own scale.

    So a state inside [−1, 1] marks a residual that is expected to be zero.
    """
    count, m = R.shape
    p = Z.shape[1]
    W = np.zeros_like(R)
    state = np.zeros((count, p), np.float32)
    reflected = np.zeros_like(state)
    threshold = np.zeros(count, np.float32)
    for step in range(ROUNDS):
        if step:
            np.dot(reflected, Z.T, W)
        for t in range(count):
            excess = np.float32(1)
            for i in range(m):
                excess -= R[t, i] * W[t, i]
            for i in range(m):
                W[t, i] += excess * R[t, i]
        np.dot(W, Z, reflected)
        for t in range(count):
            if not step:
                for j in range(p):
                    state[t, j] = reflected[t, j]
                    threshold[t] += abs(reflected[t, j])
                threshold[t] *= WIDTH / p
            width = threshold[t]
            for j in range(p):
                x = state[t, j]
                x += RELAXATION * (reflected[t, j] - x + min(max(x, -width), width))
                state[t, j] = x
                reflected[t, j] = x - np.float32(2) * min(max(x, -width), width)
    for t in range(count):
        for j in range(p):
            state[t, j] /= threshold[t]
    return W, state
