"""Blind separation: mix photographs, and unmix them by the sparsity of their differences."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from erspud.applications.photographs import crop
from erspud.methods.outputs import Factors
from erspud.model.sampling import choose_a, form_y
from erspud.model.seeds import stream
from erspud.scoring import relative_error


class Separation(NamedTuple):
    error: float  # of the mixing matrix
    sources: np.ndarray  # (m, size, size), as are the next two
    mixtures: np.ndarray
    separated: np.ndarray  # matched to the sources in order, scale and brightness


def separate(
    names: Sequence[str],
    size: int,
    noise: float,
    seed: int,
    trial: int,
    factor: Callable[[np.ndarray], Factors],
) -> Separation:
    """One trial, with fresh crops and a fresh Gaussian A. `factor` sees only the mixtures' differences."""
    m = len(names)
    sources = np.array([crop(name, size, stream(seed, trial, "crop", name)) for name in names])
    X = sources.reshape(m, -1)
    A = choose_a(m, m, "gaussian", seed, trial)
    Y = form_y(A, X - X.mean(axis=1, keepdims=True), noise, seed, trial)
    mixtures = Y.reshape(sources.shape)
    factors = factor(np.diff(mixtures, axis=2).reshape(m, -1))
    separated = _matched(factors.W @ Y, X).reshape(sources.shape)
    return Separation(relative_error(factors.A, A), sources, mixtures, separated)


def _matched(estimates: np.ndarray, X: np.ndarray) -> np.ndarray:
    """For each row of X, the estimate assigned to it; a flat grey where the method found too few."""
    means = X.mean(axis=1, keepdims=True)
    units = estimates - estimates.mean(axis=1, keepdims=True)
    units /= np.linalg.norm(units, axis=1, keepdims=True).clip(min=1e-150)
    overlaps = (X - means) @ units.T
    rows, chosen = linear_sum_assignment(-np.abs(overlaps) / X.std(axis=1, keepdims=True).clip(min=1e-150))
    matched = np.repeat(means, X.shape[1], axis=1)
    matched[rows] += overlaps[rows, chosen, None] * units[chosen]
    return matched
