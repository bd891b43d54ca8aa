"""Suggest a transform, but only one that has worked in a trial on the user's own data."""

from math import ceil, log

import numpy as np

from erspud.errors import InputError
from erspud.factoring.recovery import Recovery, recover
from erspud.factoring.transforms import TRANSFORMS

# A trial has this many samples, or 10 m ln m if that is more. It is skipped if m² p exceeds the work.
TRIAL_SAMPLES, TRIAL_WORK = 4000, 1e8


def hint(Y: np.ndarray, result: Recovery, threads: int | None) -> str:
    """A sentence for the user, or nothing."""
    m, trusted = result.rank, int(result.diagnostics["trusted"].sum())
    # A smaller gain could be chance, and would not be worth another run.
    wanted = trusted + max(2, m / 4)
    if result.settings["transform"] or wanted > m:
        return ""
    samples = min(Y.shape[1], max(TRIAL_SAMPLES, ceil(10 * m * log(m))))
    if m * m * samples > TRIAL_WORK:
        return ""
    plain, best = _kurtosis(Y, result.W), ""
    for name, transform in TRANSFORMS.items():
        transformed = transform(Y if result.offset is None else Y - result.offset[:, None])
        if not _kurtosis(transformed, result.W) > 1 + 2 * max(plain, 0):
            continue
        # Evenly spread, since the cosines that matter may lie anywhere in the spectrum.
        stride = max(1, transformed.shape[1] // samples)
        try:
            trial = recover(transformed[:, ::stride], threads=threads, offset=False, **result.settings)
        except InputError:  # too few samples, or a feature with no entry, are left
            continue
        if (count := int(trial.diagnostics["trusted"].sum())) >= wanted:
            best = f"Add --transform {name}: in a trial with it, {count} of {trial.rank} atoms were trusted."
            wanted = count + 1
            if count == trial.rank:
                break
    return best


def _kurtosis(Y: np.ndarray, W: np.ndarray) -> float:
    """The mean excess kurtosis of independent sources, by Mardia's statistic, which no mixing changes."""
    S = W @ Y[:, ~np.isnan(Y).any(axis=0)]
    if S.shape[1] <= len(S):
        return np.nan
    S -= S.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(S @ S.T / S.shape[1])
    kept = variances > 1e-12 * variances[-1]
    if not (m := int(kept.sum())):
        return np.nan
    lengths = (1 / variances[kept]) @ (directions[:, kept].T @ S) ** 2
    return float(np.mean(lengths**2) / m - (m + 2))
