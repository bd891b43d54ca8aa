"""How often A, completed to a square by random ±1 columns, is singular (Theorem 11)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg import null_space

from erspud.model.sampling import choose_a

BATCH_ENTRIES = 2**20


def measure(X: np.ndarray, rng: np.random.Generator, cell: Mapping[str, Any], draws: int) -> dict[str, float]:
    """The singular share of `draws` completions of one A of the cell's kind. X is not used."""
    n, m = cell["n"], cell["m"]
    # [A Ã] is singular exactly when the part of Ã outside the span of A is.
    outside = null_space(choose_a(n, m, cell["dictionary"], int(rng.integers(2**62)), 0).T).T
    batch = max(BATCH_ENTRIES // n**2, 1)
    singular = 0
    for start in range(0, draws if m < n else 0, batch):
        added = rng.choice([-1.0, 1.0], (min(batch, draws - start), n, n - m))
        ranks = np.linalg.matrix_rank(outside @ added, tol=100 * n * np.finfo(float).eps)
        singular += int((ranks < n - m).sum())
    return {"singular": singular / draws, "draws": draws}
