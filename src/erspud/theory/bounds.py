"""The number of samples p that each argument asks for, as a function of n."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln


def zero_row_bound(m: ArrayLike, theta: ArrayLike) -> np.ndarray:
    """The p at which X has no zero row with probability 1/2. No method's halfway point is lower."""
    return np.log1p(-(0.5 ** (1 / np.asarray(m)))) / np.log1p(-np.asarray(theta))


def _fine_net(n: np.ndarray) -> np.ndarray:
    """The logarithm of the size of the net with coordinates in multiples of n⁻³."""
    return 4 * n * np.log(n)


def union_bound(n: np.ndarray, theta: np.ndarray, c: float, delta: float) -> np.ndarray:
    """For ±1 values and deviation c p √(θ/n), but for chance delta: Bernstein's bound on the fine net."""
    return (_fine_net(n) + np.log(2 / delta)) * np.maximum(4 * n / c**2, 4 * np.sqrt(n / theta) / c)


def two_level_net(n: np.ndarray, c: float, delta: float) -> np.ndarray:
    """The same with a coarse net, in multiples of n^(−1/2), between: n^(3/2 + o(1)).

    Only the variance term of Bernstein's bound counts, since the argument sharpens the other away.
    """
    root = np.sqrt(n)
    coarse_net = gammaln(n + 1) - gammaln(root + 1) - gammaln(n - root + 1) + root * np.log(root)
    centres = 16 * n * (coarse_net + np.log(4 / delta))
    increments = 64 * root * (_fine_net(n) + np.log(4 / delta))
    return np.maximum(centres, increments) / c**2


def chaining(n: np.ndarray, c: float, delta: float) -> np.ndarray:
    """Theorem 12's c⁻² n log(n/δ), with 1 for the constant that it leaves open."""
    return n * np.log(n / delta) / c**2
