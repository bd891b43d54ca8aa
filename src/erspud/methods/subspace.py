"""The directions of Y that a method works in, and the map of its answer back to the features."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import scipy.linalg

from erspud.errors import InputError
from erspud.l1.whitening import Spectrum, feature_scale, gram_factor
from erspud.methods.outputs import Candidates, Factors
from erspud.methods.rank import estimate_rank

Output = TypeVar("Output", Candidates, Factors)
# Features are rescaled only if their sizes, or their noise, differ by these factors.
OTHER_UNITS, OTHER_NOISE = 100, 3


@dataclass(frozen=True)
class Subspace:
    """Y in `rank` coordinates."""

    rank: int  # 0 if Y is all zeros
    how: str  # how the rank was chosen, as a short phrase
    reduced: np.ndarray = field(repr=False)  # (rank, p); Y itself when nothing is cut
    # These are None when nothing is cut.
    forward: np.ndarray | None = field(default=None, repr=False)  # (rank, n): reduced = forward @ Y
    backward: np.ndarray | None = field(default=None, repr=False)  # (n, rank): Y ≈ backward @ reduced
    scales: np.ndarray | None = field(default=None, repr=False)  # (n,) what each feature was divided by

    def lift(self, output: Output) -> Output:
        """The candidates or factors for Y, from those for `reduced`."""
        if self.forward is None or self.backward is None or self.scales is None:
            return output
        if isinstance(output, Candidates):
            return replace(output, W=output.W @ self.forward)
        output = replace(output, A=self.backward @ output.A, W=output.W @ self.forward)
        if output.outliers is None or output.deviations is None:
            return output
        # Of what was set aside, only whole samples mean anything in other coordinates.
        outliers = np.repeat(output.outliers.all(axis=0, keepdims=True), len(self.scales), axis=0)
        return replace(output, outliers=outliers, deviations=self.scales * output.deviations.mean())


def find_subspace(Y: np.ndarray, rank: int | float | None = None) -> Subspace:
    """Reduce a finite Y to `rank` directions: a count, a share of the variance, or None to estimate it."""
    Y = np.ascontiguousarray(Y, dtype=float)
    n, present = len(Y), Y.any(axis=1)
    if not present.any():
        return Subspace(0, "Y is all zeros", Y[:0], np.empty((0, n)), np.empty((n, 0)), np.ones(n))
    features = Y if present.all() else Y[present]
    unit = feature_scale(features)
    T = gram_factor(features / unit[:, None])
    most = T.shape[1]
    if rank is None:
        how, basis, residuals = estimate_rank(features, unit, T)
        m = basis.shape[1]
        how = "the rest is zero" if m == len(features) < n else how
    elif isinstance(rank, float):
        m, how = min(count_for_share(Y, rank), most), describe_share(rank)
    elif rank > most:
        raise InputError(f"rank = {rank} exceeds the rank of Y, which is {most}")
    else:
        m, how = rank, "as given"
    if m == n:
        return Subspace(m, how, Y)

    scale = np.ones(len(T))
    if isinstance(rank, float) and m < most:
        basis = T[:, :0]
    else:
        if rank is not None:
            _, basis, residuals = estimate_rank(features, unit, T)
        scale = _common_scale(np.linalg.norm(T, axis=1) * unit, basis, residuals)
    if basis.shape[1] != m:
        scaled = T * (unit / scale / (unit / scale).max())[:, None]
        # Made of the rows of T, so that a feature in small units keeps its precision.
        basis = T @ np.linalg.qr(scaled.T @ Spectrum(scaled).directions(m))[0] * unit[:, None]
    basis = np.linalg.qr(basis / unit[:, None])[0] * (unit / scale)[:, None]
    U = np.linalg.qr(basis)[0]
    # The basis nearest to m of Y's own axes. In the principal one, a weak direction would look like a
    # feature in small units, and so far more precise than it is.
    axes = np.sort(scipy.linalg.qr(U.T, mode="r", pivoting=True)[1][:m])
    U = U @ scipy.linalg.polar(U[axes].T)[0]
    forward, backward, scales = np.zeros((m, n)), np.zeros((n, m)), np.ones(n)
    forward[:, present], scales[present] = U.T / scale, scale
    backward[present] = basis @ np.linalg.inv(U.T @ basis) * scale[:, None]
    return Subspace(m, how, forward @ Y, forward, backward, scales)


def _common_scale(sizes: np.ndarray, basis: np.ndarray, residuals: np.ndarray | None) -> np.ndarray:
    """What to divide each feature by: its noise or its size where those plainly differ, and otherwise 1."""
    low, high = np.quantile(sizes, [0.1, 0.9])
    differ = high > OTHER_UNITS * low or sizes.max() > OTHER_UNITS**3 * sizes.min()
    scale = sizes / sizes.max() if differ else np.ones(len(sizes))
    if residuals is None:
        return scale
    # A residual also holds the others' noise, by as much as its feature lies within the signal's span.
    outside = 1 - np.sum(np.linalg.qr(basis / scale[:, None])[0] ** 2, axis=1)
    noise = residuals * np.sqrt(np.maximum(outside, 0.01 * outside.mean()))
    uneven = (noise / scale).max() > OTHER_NOISE * np.quantile(noise / scale, 0.25)
    return noise / noise.max() if uneven else scale


def describe_share(share: float) -> str:
    return f"holds {100 * share:.10g}% of the variance"


def count_for_share(Y: np.ndarray, share: float) -> int:
    """How many principal directions hold `share` of the variance about the mean; at least one.

    With NaN in Y, each covariance comes from the samples that have both of its features.
    """
    observed = ~np.isnan(Y)
    counts = np.maximum(observed.sum(axis=1, keepdims=True), 1)
    centred = np.where(observed, Y - np.nansum(Y, axis=1, keepdims=True) / counts, 0)
    centred /= np.abs(centred).max() or 1
    if observed.all():
        variances = Spectrum(centred).values ** 2
    else:
        pairs = observed.astype(float) @ observed.T
        variances = np.linalg.eigvalsh(centred @ centred.T / np.maximum(pairs, 1))[::-1]
    # Missing entries scatter the small variances to both sides of zero, so the sum may overshoot its end.
    held = np.cumsum(variances)
    return int(np.argmax(held >= share * held[-1])) + 1
