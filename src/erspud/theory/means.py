"""The mean of |vᵀx| for one column x of X, from the characteristic function. Times p, it is μ_v.

E|Z| = (2/π) ∫ (1 − Re φ(t)) / t² dt. A discrete law's φ never decays, which defeats adaptive quadrature. But
on |Z| ≤ L the midpoint rule with step 2π/L is the Fourier series of |z|, and so has no error but its tail.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import sqrt

import numpy as np
from scipy.optimize import minimize_scalar

TERMS = 8192


@dataclass(frozen=True)
class Law:
    characteristic: Callable[[np.ndarray], np.ndarray]
    reach: float  # |vᵀx| exceeds reach · ‖v‖₂ too rarely to matter
    symmetric: bool = True


CHARACTERISTICS = {
    "gaussian": Law(lambda t: np.exp(-t * t / 2), 7),
    "rademacher": Law(np.cos, 7),
    "uniform": Law(lambda t: np.sinc(sqrt(3) / np.pi * t), 7),
    "skewed": Law(lambda t: 0.2 * np.exp(2j * t) + 0.8 * np.exp(-0.5j * t), 9, symmetric=False),
    "laplace": Law(lambda t: 1 / (1 + t * t / 2), 16),
}


@cache
def _series(terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and weights for L = 1. The tail's weight is spread over the last half of the terms."""
    odd = np.arange(1.0, 2 * terms, 2)
    weights = 4 / (np.pi * odd) ** 2
    window = np.hanning(terms // 2)
    weights[-len(window) :] += (0.5 - weights.sum()) * window / window.sum()
    return np.pi * odd, weights


def mean_abs(v: np.ndarray, theta: float, law: str) -> float:
    """E|vᵀx|, where x has independent Bernoulli(theta) · `law` entries."""
    frequencies, weights = _series(TERMS)
    length = CHARACTERISTICS[law].reach * np.linalg.norm(v)
    entries, counts = np.unique(v[v != 0], return_counts=True)
    factors = 1 - theta + theta * CHARACTERISTICS[law].characteristic(np.outer(entries / length, frequencies))
    repeated = counts > 1
    factors[repeated] **= counts[repeated, None]
    return float(length * (1 - factors.prod(axis=0).real) @ weights)


def rough_means(V: np.ndarray, theta: float, law: str, terms: int = 48) -> tuple[np.ndarray, np.ndarray]:
    """`mean_abs` of each unit row of V from a few terms, and its gradient: enough to steer a search."""
    frequencies, weights = (array.astype(V.dtype) for array in _series(terms))
    length, characteristic = CHARACTERISTICS[law].reach, CHARACTERISTICS[law].characteristic
    t, step = V[:, :, None] * (frequencies / length), 0.01
    above, below = characteristic(t + step), characteristic(t - step)
    factors = 1 - theta + theta * characteristic(t)
    factors[factors == 0] = 1e-12
    product = factors.prod(axis=1)
    slopes = (product[:, None] / factors * (above - below)).real * (theta / (2 * step))
    return length * (1 - product.real) @ weights, -slopes @ (frequencies * weights)


@cache
def extreme_means(m: int, theta: float, law: str) -> tuple[float, float]:
    """The least and greatest E|vᵀx| over ‖v‖₁ = 1.

    The mean is convex and unchanged by permutations. So it is greatest at a vertex, and least where entries
    of one sign are equal; only for a skewed law does it matter how many are negative.
    """
    least = mean_abs(np.full(m, 1 / m), theta, law)
    for negative in range(1, 1 if CHARACTERISTICS[law].symmetric else m // 2 + 1):
        counts = np.array([negative, m - negative])

        def mean(share: float, counts: np.ndarray = counts) -> float:
            return mean_abs(np.repeat([-share, 1 - share] / counts, counts), theta, law)

        least = min(least, minimize_scalar(mean, bounds=(0, 1), options={"xatol": 1e-7}).fun)
    return float(least), mean_abs(np.ones(1), theta, law)
