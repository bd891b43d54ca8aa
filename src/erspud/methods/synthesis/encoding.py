"""The final codes of samples under a fixed dictionary, with more tries where greedy selection fails."""

import numpy as np

from erspud.methods.evidence.zero_pattern import COARSEST_PRECISION
from erspud.methods.synthesis.coding import AFRESH, PARTLY
from erspud.methods.synthesis.fit import Fit
from erspud.methods.synthesis.pursuit import EXTEND

HARD_TRIES = [PARTLY, 0.1, 0.3, 0.8, 0.1, 0.4, PARTLY, 0.2]
# Those tries end when so many for each of the samples, misfit or not, have fitted no further one.
PATIENCE, MOST_ROUNDS = 2, 200
ROUNDING = 1000  # the largest rounding error, in units of the typical one


def settle(fit: Fit) -> None:
    """Code the samples as well as many tries can."""
    fit.recode(thorough=True)
    # A support that fits is otherwise kept, though an atom may do for less what a gross error does in it.
    flagged = fit.codes.matrix(len(fit.lengths))[:, len(fit.atoms) :].indptr
    fit.coder.improve(fit.codes, [AFRESH], fit.most, rows=np.flatnonzero(np.diff(flagged)))
    misfits, wasted = np.flatnonzero(fit.hard), 0
    # Selection that runs on past the true support is undone by elimination, so it gets more room.
    most = min(2 * fit.most, fit.atoms.shape[1] - 1)
    for turn in range(1, MOST_ROUNDS):
        if not len(misfits) or wasted > PATIENCE * max(len(fit.observed), 500):
            return
        fit.coder.improve(fit.codes, HARD_TRIES, most, rows=misfits, settled=1.0, seed=fit.rounds + turn)
        fit.coder.improve(fit.codes, [EXTEND], most, rows=misfits)
        tried, misfits = len(misfits), np.flatnonzero(fit.hard)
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
    if fit.level < COARSEST_PRECISION:
        # Rounding grows with an entry's size, and its largest is no gross error.
        errors = np.abs(samples - X @ fit.atoms - (0 if fit.offset is None else fit.offset))
        aside &= errors > np.minimum(
            ROUNDING * fit.noise, COARSEST_PRECISION * np.maximum(np.abs(samples), 1)
        )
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
