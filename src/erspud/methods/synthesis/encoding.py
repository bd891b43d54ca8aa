"""The final codes of samples under a fixed dictionary, with more tries where greedy selection fails."""

import numpy as np

from erspud.methods.synthesis.coding import PARTLY
from erspud.methods.synthesis.fit import FINEST, Fit
from erspud.methods.synthesis.pursuit import EXTEND

# A least-squares coefficient of this many deviations starts in the support.
STANDING_OUT = 3.0
HARD_TRIES = [PARTLY, 0.1, 0.3, 0.8, 0.1, 0.4, PARTLY, 0.2]
# Those tries end when so many for each of the samples, misfit or not, have fitted no further one.
PATIENCE, MOST_ROUNDS = 2, 200
# Against a gross error in an entry of a new sample.
NEW_ERROR_ODDS = 1e3
# Samples at a time, as entries, so that memory does not grow with their number.
CHUNK = 2**22


def start_linearly(fit: Fit, S: np.ndarray) -> None:
    """Start from the entries of S (p × m), the least-squares codes, that stand out from the noise in them."""
    noise = np.linalg.norm(np.linalg.pinv(fit.atoms / fit.noise), axis=0)
    fit.codes.start_from(np.abs(S) > STANDING_OUT * noise)


def settle(fit: Fit) -> None:
    """Code the samples as well as many tries can."""
    fit.recode(thorough=True)
    misfits, wasted = np.flatnonzero(fit.misfits), 0
    # Selection that runs on past the true support is undone by elimination, so it gets more room.
    most = min(2 * fit.most, fit.atoms.shape[1] - 1)
    for turn in range(1, MOST_ROUNDS):
        if not len(misfits) or wasted > PATIENCE * max(len(fit.observed), 500):
            return
        fit.coder.improve(fit.codes, HARD_TRIES, most, rows=misfits, settled=1.0, seed=fit.rounds + turn)
        fit.coder.improve(fit.codes, [EXTEND], most, rows=misfits)
        tried, misfits = len(misfits), np.flatnonzero(fit.misfits)
        wasted = 0 if len(misfits) < 0.98 * tried else wasted + max(tried * len(HARD_TRIES), 100)


def read_codes(fit: Fit, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From a settled fit of `samples`: X (p × m) for its atoms, and the entries that were set aside.

    An unexplained sample is set aside whole, and gets its least-squares code.
    """
    m, n = fit.atoms.shape
    unexplained = fit.unexplained
    coefficients = fit.codes.matrix(m + n)
    X, aside = coefficients[:, :m].toarray(), coefficients[:, m:].toarray() != 0
    X /= fit.lengths[:m]
    centred = samples[unexplained] - (0 if fit.offset is None else fit.offset)
    X[unexplained] = least_squares(fit.atoms / fit.noise, centred / fit.noise)
    aside[unexplained] = ~np.isnan(centred)
    return X, aside


def least_squares(atoms: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The shortest codes (p × m) that fit the observed entries best."""
    X = np.nan_to_num(samples) @ np.linalg.pinv(atoms) if len(samples) else np.empty((0, len(atoms)))
    for j in np.flatnonzero(np.isnan(samples).any(axis=1)):
        observed = ~np.isnan(samples[j])
        X[j] = np.linalg.lstsq(atoms[:, observed].T, samples[j, observed])[0]
    return X


def encode(Y: np.ndarray, A: np.ndarray, deviations: np.ndarray, most: int, threads: int = 1) -> np.ndarray:
    """The codes (m × p) of Y, which may have NaN for missing entries.

    The columns of A are as long as their typical terms, `deviations` are the noise in each feature, and
    `most` is the largest plausible support.
    """
    (n, m), p = A.shape, Y.shape[1]
    scales = np.maximum(np.sqrt(np.einsum("ij,ij->i", A, A) * min(most / m, 1) / 2), deviations)
    scales[scales == 0] = 1
    X = np.empty((m, p))
    for start in range(0, p, step := max(CHUNK // (m + n), 1)):
        samples = np.ascontiguousarray(Y[:, start : start + step].T / scales)
        fit = Fit(samples, A.T / scales, np.maximum(deviations / scales, 100 * FINEST), threads, most=most)
        fit.error_odds = NEW_ERROR_ODDS
        if m <= n:
            start_linearly(fit, samples @ np.linalg.pinv(fit.atoms))
        settle(fit)
        X.T[start : start + step] = read_codes(fit, samples)[0]
    return X
