"""How far ‖Xᵀv‖₁ strays from its mean μ_v over ‖v‖₁ = 1 (Lemma 10 and Theorem 12).

The supremum is not a convex problem. A search finds bad vectors, whose deviations are then computed exactly,
so what is reported is a lower bound on the supremum.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from erspud.model.choices import resolve
from erspud.model.values import LAWS
from erspud.theory.means import extreme_means, mean_abs, rough_means

# The four searches: above or below the mean, relative to μ_v or to ‖v‖₁.
SIGNS = np.array([1, -1, 1, -1])
RELATIVE = np.array([True, True, False, False])


def measure(
    X: np.ndarray, rng: np.random.Generator, cell: Mapping[str, Any], starts: int, steps: int
) -> dict[str, float]:
    """The worst |‖Xᵀv‖₁ − μ_v| found, over μ_v and over μ_min; and μ_min and μ_max themselves."""
    (m, p), theta = X.shape, cell["theta"]
    law, _ = resolve("values", cell["values"], LAWS)
    least, greatest = extreme_means(m, theta, law)
    V = search(X, theta, law, rng, starts, steps)
    V /= np.abs(V).sum(axis=1, keepdims=True)
    # Every vertex is tried as well: the deviation over μ_min often peaks at one.
    means = p * np.array([mean_abs(v, theta, law) for v in V] + m * [greatest])
    deviations = np.abs(np.concatenate([np.abs(V @ X).sum(axis=1), np.abs(X).sum(axis=1)]) - means)
    return {
        "deviation": float((deviations / means).max()),
        "deviation_over_mu_min": float(deviations.max() / (p * least)),
        "mu_min": p * least,
        "mu_max": p * greatest,
    }


def _starts(X: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """For each search in turn: the extreme rows, the extreme singular vectors, and random vectors."""
    m = len(X)
    vertices = np.eye(m)[np.abs(X).sum(axis=1).argsort()]
    singular = np.linalg.eigh(X @ X.T).eigenvectors.T
    chosen = min(m, max(count // 4, 1))
    blocks = [
        np.vstack([vertices[::-sign][:chosen], singular[::-sign][:chosen], rng.standard_normal((count, m))])
        for sign in SIGNS
    ]
    return np.vstack([block[:count] for block in blocks])


def search(
    X: np.ndarray, theta: float, law: str, rng: np.random.Generator, starts: int, steps: int
) -> np.ndarray:
    """The best vectors of each of the four searches, by subgradient ascent with shrinking steps."""
    columns = csr_array(X.T[X.any(axis=0)] / X.shape[1], dtype=np.float32)
    sign, relative = SIGNS.repeat(starts), RELATIVE.repeat(starts)
    V = _starts(X, rng, starts).astype(np.float32)
    best, best_V = np.full(len(V), -np.inf), V.copy()
    for step in np.geomspace(0.5, 0.005, steps):
        V /= np.linalg.norm(V, axis=1, keepdims=True)
        norm_slope = (columns.T @ np.sign(columns @ V.T)).T
        mean, mean_slope = rough_means(V, theta, law)
        divisor = np.where(relative, mean, np.abs(V).sum(axis=1))
        divisor_slope = np.where(relative[:, None], mean_slope, np.sign(V))
        deviation = sign * ((norm_slope * V).sum(axis=1) - mean) / divisor
        improved = deviation > best
        best[improved], best_V[improved] = deviation[improved], V[improved]
        ascent = sign[:, None] * (norm_slope - mean_slope) - deviation[:, None] * divisor_slope
        moved = V + step * ascent / np.maximum(np.linalg.norm(ascent, axis=1, keepdims=True), 1e-30)
        # ‖v‖₁ has a kink at each zero; stopping there lets the search settle on a face.
        V = np.where(~relative[:, None] & (moved * V < 0), 0, moved).astype(np.float32)
    winners = np.argsort(-best.reshape(4, starts), axis=1)[:, :2] + starts * np.arange(4)[:, None]
    return best_V[winners.ravel()].astype(float)
