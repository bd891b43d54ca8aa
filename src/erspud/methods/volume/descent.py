"""Minimise Σᵢ cᵢ mean((sᵢ² + μᵢ²)^(q/2)) / q − log|det W| over S = W Z, for q = 1 or ½.

With q = 1 and μ → 0 this is the volume criterion. q = ½ is not convex in a row, and finds sparser ones.
The method is L-BFGS on relative steps W ← (I + D) W. Near independent sources the Hessian couples only
D[i, j] with D[j, i], and those 2 × 2 blocks are the preconditioner.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

MEMORY = 6
BACKTRACKS = 6
LEAST_CURVATURE = 0.05
LONGEST_STEP = 0.7
BLOCK = 1024  # single-precision sums run over this many samples

History = deque[tuple[np.ndarray, np.ndarray, float]]


class Point(NamedTuple):
    W: np.ndarray
    value: float
    gradient: np.ndarray
    curvature: np.ndarray  # of the penalty along each D[i, j]


class Objective:
    """`widths` are the μᵢ, relative to the rows at `start`. The cᵢ make the scales of those rows optimal."""

    def __init__(self, Z: np.ndarray, start: np.ndarray, widths: np.ndarray | float, concave: bool) -> None:
        m, p = Z.shape
        self._Z, self._concave, self._buffers = Z, concave, np.empty((3, m, p), np.float32)
        self._widths = np.full(m, widths / np.sqrt(p), np.float32)
        self._weights: np.ndarray | None = None
        self.start = self.at((start / np.linalg.norm(start, axis=1, keepdims=True)).astype(np.float32))

    def at(self, W: np.ndarray) -> Point:
        psi, slopes, squares = self._buffers
        penalties = penalise(np.matmul(W, self._Z, out=psi), slopes, squares, self._widths, self._concave)
        gradient = psi @ self._Z.T @ W.T
        if self._weights is None:
            self._weights = 1 / np.diag(gradient)
        gradient *= self._weights[:, None]
        gradient.flat[:: len(W) + 1] -= 1
        # Taking the rows for independent would save this product, but stalls on a pair that is still mixed.
        curvature = self._weights[:, None] * (slopes @ squares.T)
        return Point(W, self._weights @ penalties - np.linalg.slogdet(W)[1], gradient, curvature)


def descend(
    Z: np.ndarray,
    W: np.ndarray,
    widths: np.ndarray | float,
    concave: bool,
    tolerance: np.ndarray | float,
    steps: int,
) -> np.ndarray:
    """Improve W, for Z in float32 with orthonormal rows, until no row moves by `tolerance` in a step."""
    objective = Objective(Z, W, widths, concave)
    return minimise(objective.at, objective.start, tolerance, steps, deque(maxlen=MEMORY))


def minimise(
    at: Callable[[np.ndarray], Point],
    point: Point,
    tolerance: np.ndarray | float,
    steps: int,
    history: History,
) -> np.ndarray:
    """L-BFGS from `point` on any objective. `history` may come from a similar one, and is updated."""
    for _ in range(steps):
        D = -_quasi_newton(point, history)
        move = D @ point.W
        lengths = np.sqrt(np.einsum("ij,ij->i", move, move) / np.einsum("ij,ij->i", point.W, point.W))
        if np.all(lengths < tolerance):
            return point.W + move
        size = min(1.0, LONGEST_STEP / float(lengths.max()))
        for _ in range(BACKTRACKS):
            trial = at(point.W + size * move)
            if trial.value < point.value:
                break
            size *= 0.4
        else:
            if not history:
                break
            history.clear()
            continue
        change = trial.gradient - point.gradient
        if (agreement := size * float(np.vdot(D, change))) > 0:
            history.append((size * D, change, 1 / agreement))
        point = trial
    return point.W


def _quasi_newton(point: Point, history: History) -> np.ndarray:
    """The two-loop recursion."""
    direction = point.gradient.copy()
    shares = []
    for step, change, inverse in reversed(history):
        shares.append(inverse * float(np.vdot(step, direction)))
        direction -= shares[-1] * change
    _solve_blocks(point.curvature, direction)
    for (step, change, inverse), share in zip(history, reversed(shares), strict=True):
        direction += (share - inverse * float(np.vdot(change, direction))) * step
    return direction


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve_blocks(curvature: np.ndarray, G: np.ndarray) -> None:
    """Solve [[a, 1], [1, b]] for each pair of entries in place, shifted where it is not positive enough."""
    for i in range(len(G)):
        G[i, i] /= max(curvature[i, i] + 1, 0.5)
        for j in range(i):
            a, b = curvature[i, j], curvature[j, i]
            shift = max(LEAST_CURVATURE - (a + b - np.sqrt((a - b) ** 2 + 4)) / 2, 0)
            a, b = a + shift, b + shift
            upper, lower = G[i, j], G[j, i]
            G[i, j], G[j, i] = (b * upper - lower) / (a * b - 1), (a * lower - upper) / (a * b - 1)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def penalise(
    S: np.ndarray, slopes: np.ndarray, squares: np.ndarray, widths: np.ndarray, concave: bool
) -> np.ndarray:
    """Replace each s by the penalty's derivative ψ(s), and store ψ′(s) and s². Returns each row's penalty."""
    m, p = S.shape
    penalties = np.zeros(m)
    power = np.float32(0.5 if concave else 1)
    for i in range(m):
        floor = widths[i] ** 2
        for start in range(0, p, BLOCK):
            block = S[i, start : start + BLOCK]
            slope, square = slopes[i, start : start + BLOCK], squares[i, start : start + BLOCK]
            total = np.float32(0)
            for j in range(len(block)):
                energy = block[j] ** 2
                inverse = np.float32(1) / (energy + floor)
                value = np.sqrt(np.sqrt(energy + floor)) if concave else np.sqrt(energy + floor)
                slope[j] = value * inverse * inverse * (floor + (power - np.float32(1)) * energy)
                square[j] = energy
                block[j] *= value * inverse
                total += value
            penalties[i] += total / power
    return penalties
