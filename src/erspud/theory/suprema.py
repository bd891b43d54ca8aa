"""Facts 19 and 20 by simulation.

The supremum of ⟨t, x⟩ over the ℓ1 ball is ‖x‖∞. Up to constants, its mean is γ₂(B₁, d₂) for Gaussian x
(Theorem 15), and γ₂(B₁, d₂) + γ₁(B₁, d∞) for exponential x (Theorem 16).
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def measure(X: np.ndarray, rng: np.random.Generator, cell: Mapping[str, Any], draws: int) -> dict[str, float]:
    """The mean of ‖x‖∞ over `draws` vectors of length n. X is not used."""
    laws: dict[str, Callable[[int], Any]] = {
        "gaussian_supremum": rng.standard_normal,
        "exponential_supremum": rng.standard_exponential,
    }
    return {
        output: float(np.mean([np.abs(draw(cell["n"])).max() for _ in range(draws)]))
        for output, draw in laws.items()
    }
