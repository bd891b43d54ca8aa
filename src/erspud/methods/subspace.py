"""The directions of Y that a method works in, and the map of its answer back to the features."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import scipy.linalg

from erspud.errors import InputError
from erspud.l1.whitening import principal_directions, whiten
from erspud.methods.outputs import Candidates, Factors
from erspud.methods.rank import estimate_rank

Output = TypeVar("Output", Candidates, Factors)


@dataclass(frozen=True)
class Subspace:
    """Y in `rank` coordinates."""

    rank: int  # 0 if Y is all zeros
    how: str  # how the rank was chosen, as a short phrase
    reduced: np.ndarray = field(repr=False)  # (rank, p); Y itself when nothing is cut
    # Both are None when nothing is cut.
    forward: np.ndarray | None = field(default=None, repr=False)  # (rank, n): reduced = forward @ Y
    backward: np.ndarray | None = field(default=None, repr=False)  # (n, rank): Y ≈ backward @ reduced

    def lift(self, output: Output) -> Output:
        """The candidates or factors for Y, from those for `reduced`."""
        if self.forward is None or self.backward is None:
            return output
        if isinstance(output, Candidates):
            return replace(output, W=output.W @ self.forward)
        output = replace(output, A=self.backward @ output.A, W=output.W @ self.forward)
        if output.outliers is None or output.deviations is None:
            return output
        # Of what was set aside, only whole samples mean anything in other coordinates.
        n = len(self.backward)
        outliers = np.repeat(output.outliers.all(axis=0, keepdims=True), n, axis=0)
        return replace(output, outliers=outliers, deviations=np.full(n, output.deviations.mean()))


def find_subspace(Y: np.ndarray, rank: int | float | None = None) -> Subspace:
    """Reduce a finite Y to `rank` directions: a count, a share of the variance, or None to estimate it."""
    Y = np.ascontiguousarray(Y, dtype=float)
    if not Y.any():
        return Subspace(0, "Y is all zeros", Y[:0], np.empty((0, len(Y))), np.empty((len(Y), 0)))
    if rank is None:
        m = estimate_rank(Y)
        how = "every direction holds signal" if m == len(Y) else "the rest is noise"
    elif isinstance(rank, float):
        m, how = count_for_share(Y, rank), f"holds {100 * rank:.10g}% of the variance"
    else:
        m, how = rank, "as given"
        if m > (most := whiten(Y).rank):
            raise InputError(f"rank = {m} exceeds the rank of Y, which is {most}")
    if m == len(Y):
        return Subspace(m, how, Y)
    U = principal_directions(Y)[0][:, :m]
    axes = np.sort(scipy.linalg.qr(U.T, mode="r", pivoting=True)[1][:m])
    U = U @ scipy.linalg.polar(U[axes].T)[0]
    reduced = U.T @ Y
    whitening = whiten(reduced)
    Z = whitening.Z
    return Subspace(m, how, reduced, U.T, Y @ Z.T @ np.linalg.solve(Z @ Z.T, whitening.forward))


def count_for_share(Y: np.ndarray, share: float) -> int:
    """How many principal directions hold `share` of the variance about the mean. Y may have NaN."""
    centred = np.nan_to_num(Y - np.nanmean(Y, axis=1, keepdims=True))
    held = np.cumsum(principal_directions(centred)[1] ** 2)
    return int(np.searchsorted(held, share * held[-1])) + 1
