"""Fits to start from: random samples, an earlier fit, or the answer of a linear method."""

import numpy as np

from erspud.methods.candidates.noise import spread_of_small
from erspud.methods.synthesis.annealing import HOT
from erspud.methods.synthesis.fit import FINEST, Fit

# The assumed noise at the start of annealing, and the length of a new atom, in units of a feature's scale.
FIRST_NOISE, FIRST_LENGTH = 1.3, 3.0
# A linear answer's coefficient of this many deviations starts in the support.
STANDING_OUT = 3.0
# A fit from a linear answer assumes this many times the noise that it shows, up to the second figure.
CAUTION, MOST_CAUTION = 5.0, 0.05


def from_samples(samples: np.ndarray, count: int, rng: np.random.Generator) -> Fit:
    atoms = _as_atoms(samples[rng.choice(len(samples), count, replace=count > len(samples))], rng)
    return Fit(samples, atoms, np.full(samples.shape[1], FIRST_NOISE))


def from_fit(samples: np.ndarray, fit: Fit, hot: bool, rng: np.random.Generator) -> Fit:
    """Its atoms and a quarter more, from the samples that it fits worst. Unless `hot`, its supports too."""
    m, n = fit.atoms.shape
    chances = np.minimum(fit.codes.costs, fit.ceilings) ** 4 + 1e-300
    worst = samples[rng.choice(len(samples), m // 4 + 2, p=chances / chances.sum())]
    noise = np.full(n, FIRST_NOISE) if hot else np.maximum(1.2 * fit.noise, 0.99 * HOT)
    start = Fit(samples, np.vstack([fit.atoms, _as_atoms(worst, rng)]), noise)
    start.offset = fit.offset
    if not hot:
        start.codes.start_from(fit.codes.matrix(m + n)[:, :m].toarray() != 0)
    return start


def zero_levels(S: np.ndarray) -> np.ndarray:
    """The deviation of the zeros of each source in S (p × m)."""
    return np.array([spread_of_small(row) for row in np.sort(np.abs(S.T))])


def from_sources(samples: np.ndarray, A: np.ndarray, S: np.ndarray, levels: np.ndarray) -> Fit:
    """From samples ≈ S Aᵀ, where S is dense and its zeros have these `levels`."""
    X = S * (np.abs(S) > STANDING_OUT * levels)
    noise = np.maximum(np.sqrt(np.mean((samples - X @ A.T) ** 2, axis=0)), FINEST)
    lengths = np.sqrt((np.sum(X**2, axis=0) + np.mean(S**2, axis=0)) / (np.count_nonzero(X, axis=0) + 1))
    fit = Fit(samples, (A * lengths).T, np.maximum(noise, np.minimum(CAUTION * noise, MOST_CAUTION)))
    fit.codes.start_from(X != 0)
    return fit


def from_atoms(samples: np.ndarray, atoms: np.ndarray, noise: np.ndarray, most: int | None = None) -> Fit:
    """For new samples. Where the atoms are independent, least squares suggests the supports."""
    fit = Fit(samples, atoms, noise, most)
    if len(atoms) <= len(noise):
        W = np.linalg.pinv(atoms / noise)
        fit.codes.start_from(np.abs(samples / noise @ W) > STANDING_OUT * np.linalg.norm(W, axis=0))
    return fit


def _as_atoms(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gross errors are clipped, and a little noise keeps equal samples apart."""
    atoms = np.nan_to_num(samples).clip(-4, 4) + 0.1 * rng.standard_normal(samples.shape)
    return atoms * FIRST_LENGTH / np.linalg.norm(atoms, axis=1, keepdims=True)
