"""The number of samples p that each argument asks for, as a function of n."""

from bisect import bisect_left

import numpy as np
from scipy.special import bdtr, gammaln


def fewest_samples(m: int, theta: float, rate: float = 0.5) -> float:
    """The least p at which any method could succeed in that share of the trials. Infinite if there is none.

    Each row of X needs a nonzero, or its atom leaves no trace. It also needs m − 1 zeros, since any m − 1
    samples are the zeros of some vector in the row space, which would then be sparser.
    """
    if theta >= 1:
        return np.inf

    def suffices(p: int) -> bool:
        return (bdtr(p - m + 1, p, theta) - (1 - theta) ** p) ** m >= rate

    return m + bisect_left(range(m, 2**31), True, key=suffices)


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
