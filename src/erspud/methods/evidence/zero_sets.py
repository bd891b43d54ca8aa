"""Least squares on the zero set of each row, which both making a row exact and testing it come down to."""

from functools import partial

import numpy as np
from numba import njit

from erspud.threads import ordered_map

MAX_STEPS = 40
# Rows are padded to a multiple of this, so that the kernel's loops have no scalar remainder.
LANES = 8
# Below this many multiplications a step, starting threads costs more than it saves.
THREADED_WORK = 10**7


class ZeroSets:
    """For Z (m × p) with orthonormal rows: minimise ½‖vᵀZ‖² over a zero set, less bᵀv, subject to rᵀv = 0.

    The Gram matrix of a zero set is the identity less that of its support. So a step of conjugate gradients
    visits only the smaller of the two, and few steps are needed.
    """

    def __init__(self, Z: np.ndarray, threads: int = 1) -> None:
        self.Z = Z.astype(np.float32, copy=False)
        self._samples = _padded(self.Z.T)
        self._threads = threads

    def solve(self, supports: np.ndarray, targets: np.ndarray, R: np.ndarray, tolerance: float) -> np.ndarray:
        """One v for each row of `supports` (bool) and of `targets` (float32), where b = Z @ target.

        `tolerance` is the relative residual to reach. A row that cannot reach it is left at its last step.
        """
        V = _padded(targets @ self.Z.T)
        R = _padded(R / np.linalg.norm(R, axis=1, keepdims=True))
        count = self._threads if np.count_nonzero(supports) * len(self.Z) > THREADED_WORK else 1
        solve_rows = partial(_conjugate_gradients, self._samples, supports, V, R, tolerance, count)
        list(ordered_map(solve_rows, range(count), count))
        return V[:, : len(self.Z)]


def _padded(rows: np.ndarray) -> np.ndarray:
    count, width = rows.shape
    padded = np.zeros((count, -(-width // LANES) * LANES), np.float32)
    padded[:, :width] = rows
    return padded


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add(target: np.ndarray, factor: np.float32, vector: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] += factor * vector[k]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _apply_gram(samples: np.ndarray, chosen: np.ndarray, v: np.ndarray, product: np.ndarray) -> None:
    """product = Σ z zᵀv over the chosen samples, four samples at a time to keep the processor busy."""
    width = len(v)
    for k in range(width):
        product[k] = 0
    whole = len(chosen) - len(chosen) % 4
    for at in range(0, whole, 4):
        z0, z1 = samples[chosen[at]], samples[chosen[at + 1]]
        z2, z3 = samples[chosen[at + 2]], samples[chosen[at + 3]]
        c0 = c1 = c2 = c3 = np.float32(0)
        for k in range(width):
            c0 += z0[k] * v[k]
            c1 += z1[k] * v[k]
            c2 += z2[k] * v[k]
            c3 += z3[k] * v[k]
        for k in range(width):
            product[k] += c0 * z0[k] + c1 * z1[k] + c2 * z2[k] + c3 * z3[k]
    for j in chosen[whole:]:
        _add(product, _dot(samples[j], v), samples[j])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _conjugate_gradients(
    samples: np.ndarray,
    supports: np.ndarray,
    V: np.ndarray,
    R: np.ndarray,
    tolerance: float,
    stride: int,
    first: int,
) -> None:
    """Replace every `stride`-th row of V, a right-hand side, by its solution."""
    p, width = samples.shape
    chosen = np.empty(p + 1, np.uint32)
    residual, direction = np.empty(width, np.float32), np.empty(width, np.float32)
    product = np.empty(width, np.float32)
    for i in range(first, len(V), stride):
        nonzeros = size = 0
        for j in range(p):
            nonzeros += supports[i, j]
        by_support = 2 * nonzeros < p
        for j in range(p):
            chosen[size] = j
            size += supports[i, j] == by_support
        v, r = V[i], R[i]
        _add(v, -_dot(r, v), r)
        for k in range(width):
            residual[k] = direction[k] = v[k]
            v[k] = 0
        energy = _dot(residual, residual)
        goal = tolerance**2 * energy
        for _ in range(MAX_STEPS):
            if energy <= goal:
                break
            _apply_gram(samples, chosen[:size], direction, product)
            if by_support:
                for k in range(width):
                    product[k] = direction[k] - product[k]
            _add(product, -_dot(r, product), r)
            curvature = _dot(direction, product)
            if curvature <= (1e-5 if by_support else 1e-9) * _dot(direction, direction):
                break  # the zero set does not pin the row down in this direction
            _add(v, energy / curvature, direction)
            _add(residual, -energy / curvature, product)
            previous, energy = energy, _dot(residual, residual)
            for k in range(width):
                direction[k] = residual[k] + energy / previous * direction[k]
