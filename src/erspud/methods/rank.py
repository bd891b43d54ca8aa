"""How many atoms Y holds: its rank once rounding and white noise are set aside.

A weak direction of Y may be noise, or the work of an ill-conditioned A or of a feature's units. The spectrum
alone cannot tell. But a mixture of sparse sources is quiet in the samples where the other directions are
quiet, or is itself sparse, and noise is neither. Cutting a true direction ruins a recovery and keeping one
of noise does not, so doubt is settled by keeping.
"""

import numpy as np

from erspud.l1.whitening import principal_directions, whiten

# The Gram matrix squares the spectrum, so it resolves singular values only down to this ratio.
GRAM_LIMIT = 1e-5
SINGLE_PRECISION = 2.0**-24
# The gap above the noise that a square A seldom shows by chance: for 1, 2, 3, 4 and more level values.
CHANCE_GAPS = (8.0, 6.0, 3.5, 2.4, 1.7)
# With fewer strong components than this, their loudness does not predict that of another mixture.
ENOUGH_TO_PREDICT = 8


def estimate_rank(Y: np.ndarray) -> int:
    """The number of atoms in a finite n × p matrix; 0 if it is all zeros."""
    Y = np.asarray(Y, dtype=float)
    largest = np.maximum(Y.max(axis=1), -Y.min(axis=1))
    if not largest.any():
        return 0
    scaled = (Y if largest.all() else Y[largest > 0]) / largest.max()
    if len(scaled) <= scaled.shape[1]:
        singular = np.sqrt(np.abs(np.linalg.eigvalsh(scaled @ scaled.T)[::-1]))
        if singular[-1] > GRAM_LIMIT * singular[0]:
            return _above_noise(scaled, singular)
    rank = whiten(Y).rank
    above_rounding = _above_rounding(Y[largest > 0], rank)
    if above_rounding < rank:
        return above_rounding
    return _above_noise(scaled, principal_directions(scaled)[1][:rank])


def _unit_features(Y: np.ndarray) -> np.ndarray:
    Y = Y / np.abs(Y).max(axis=1, keepdims=True)
    return Y / np.linalg.norm(Y, axis=1, keepdims=True)


def _is_whole(values: np.ndarray) -> bool:
    return np.allclose(values, np.round(values), rtol=1e-15, atol=0)


def _rounding(Y: np.ndarray) -> float:
    """The largest error, relative to a feature, of the float32 or the text that Y was stored as; or 0."""
    values = Y[Y != 0]
    values = np.abs(values[:: 1 + len(values) // 500])
    if _is_whole(values) and values.min() < 1e5:
        return 0.0  # counts, which are exact
    fractions = np.frexp(values)[0]
    errors = [SINGLE_PRECISION * (fractions == fractions.astype(np.float32)).all()]
    mantissas = values / 10 ** np.floor(np.log10(values))
    errors += [5 * 10.0**-digits for digits in range(6, 15) if _is_whole(mantissas * 10.0 ** (digits - 1))]
    # A fixed number of decimals. Fewer digits than five are more likely exact than rounded.
    steps = [step for step in 10.0 ** -np.arange(1, 13) if 1e-13 < step / values.max() < 1e-5]
    smallest = np.abs(Y).mean(axis=1).min()
    return max(errors + [min(step / 2 / smallest, 1e-4) for step in steps if _is_whole(values / step)])


def _above_rounding(Y: np.ndarray, rank: int) -> int:
    if not (rounding := _rounding(Y)):
        return rank
    singular = principal_directions(_unit_features(Y))[1]
    return int(np.sum(singular[:rank] > rounding * (1 + np.sqrt(len(Y) / Y.shape[1]))))


def _above_noise(Y: np.ndarray, singular: np.ndarray) -> int:
    """The first gap in the spectrum below which everything looks like noise."""
    rank = len(singular)
    samples = Y.any(axis=0)
    for kept in (np.flatnonzero(singular[:-1] > CHANCE_GAPS[-1] * singular[1:]) + 1).tolist():
        weak, gap = singular[kept:], singular[kept - 1] / singular[kept]
        # The singular values of white noise lie within the Marchenko–Pastur edges.
        short, long = sorted([len(Y) - kept, max(int(samples.sum()) - kept, 1)])
        edge = min((np.sqrt(short) + 1.5) / np.sqrt(long), 0.99)
        spread = max(
            weak[0] / weak[-1] * (1 - edge) / (1 + edge), weak[0] / np.median(weak) / (1 + 2.2 * edge)
        )
        # Few samples make a poor test, and ask a wider gap.
        shortage = max(1, 200 / long)
        level = (
            len(weak) > 1 and spread <= 1 and gap > CHANCE_GAPS[: len(weak)][-1] * shortage ** (2 / len(weak))
        )
        # Added noise leaves no sample zero.
        if not level and (gap < CHANCE_GAPS[0] * max(spread, 1) * shortage**2 or not samples.all()):
            continue
        Z = _components(Y[:, samples], singular)
        # Features that hold nothing but noise differ from those in small units only by the samples' evidence.
        ample = level and len(weak) * long >= 500 and edge < 0.7
        if _is_noise(Z[:kept], Z[kept:], level) and (ample or _gap_in_any_units(Y, kept, gap)):
            return kept
    return rank


def _components(Y: np.ndarray, singular: np.ndarray) -> np.ndarray:
    """Orthonormal rows, strongest first."""
    if singular[-1] > GRAM_LIMIT * singular[0] and len(singular) == len(Y):
        return (np.linalg.eigh(Y @ Y.T)[1][:, ::-1] / singular).T @ Y
    return np.linalg.svd(Y, full_matrices=False)[2][: len(singular)]


def _gap_in_any_units(Y: np.ndarray, kept: int, gap: float) -> bool:
    singular = principal_directions(_unit_features(Y))[1]
    return bool(singular[kept - 1] > min(np.sqrt(gap), gap / 3) * singular[kept])


def _is_noise(strong: np.ndarray, weak: np.ndarray, level: bool) -> bool:
    """Whether the weak components are Gaussian and indifferent to the loudness of the strong ones.

    A `level` spectrum speaks for noise, so the samples need only not contradict it. Without one they must
    also be able to tell the difference, which they cannot when the sources have no excess kurtosis.
    """
    (m, p), cut = strong.shape, len(weak)
    loudness = np.einsum("ij,ij->j", strong, strong) * (p / m)
    energy = np.einsum("ij,ij->j", weak, weak) * (p / cut)
    if energy.var() > 2 / cut * (1 + 4 * np.sqrt((2 + 12 / cut) / p)):
        return False
    quietness = 1 / (loudness + 0.3)
    quietness -= quietness.mean()
    excess = np.mean(quietness * energy)
    if excess < -4 * np.sqrt(2 / cut * quietness.var() / p) - 1e-9:
        return False
    silent = loudness < 1e-3 ** max(1, 2 / m)
    if level or (silent.sum() >= 3 + p / 100 and 0.25 < energy[silent].mean() < 2.5):
        return True
    # Of the spread in loudness, 2 / m is chance, which the weak components would not share.
    if m < ENOUGH_TO_PREDICT or loudness.var() <= 2 / m:
        return False
    if_sources = 1 + (1 - 2 / m / loudness.var()) * (loudness - 1)
    deviation = np.sqrt(2 / cut * np.mean((quietness * if_sources) ** 2) / p)
    return bool(excess - np.mean(quietness * if_sources) > 4 * deviation)
