"""What a method returns: candidates for Greedy, or finished factors."""

from dataclasses import dataclass, replace

import numpy as np

_TIE = 1e-6


@dataclass(frozen=True)
class Candidates:
    """K distinct candidate rows s = wᵀY, sparsest first, and an account of the programs behind them."""

    W: np.ndarray  # (K, n)
    nonzeros: np.ndarray  # (K,)
    zero_set: np.ndarray  # (K,) int64 digest of the zero set, which identifies a candidate
    count: np.ndarray  # (K,) programs that gave it
    program: np.ndarray  # (K,) the lowest index among those programs
    pair: np.ndarray  # (K, 2) the columns of Y summed in that program; -1 where there is none
    rank: int  # rows that Greedy must find
    rounding: float  # relative size of an entry of s that double precision cannot tell from zero
    noise_level: float  # estimated deviation of the noise in an entry of Y; 0 on exact data
    solved: int
    skipped: int  # programs with r = 0
    worst_gap: float
    sparsest_dropped: int  # nonzeros of the sparsest candidate that was not kept; -1 if all were


@dataclass(frozen=True)
class Factors:
    """A recovered Y ≈ A X with X ≈ W Y. A failure has a reason, and may lack atoms."""

    A: np.ndarray  # (n, atoms)
    X: np.ndarray  # (atoms, p)
    W: np.ndarray  # (atoms, n)
    failure: str = ""
    # Of a fit in the coordinates of Y, whose X no linear map gives; otherwise None.
    outliers: np.ndarray | None = None  # (n, p) bool: the entries that were set aside
    deviations: np.ndarray | None = None  # (n,) the noise in each feature

    @classmethod
    def failed(cls, Y: np.ndarray, reason: str) -> "Factors":
        n, p = Y.shape
        return cls(np.empty((n, 0)), np.empty((0, p)), np.empty((0, n)), reason)

    @classmethod
    def from_dictionary(cls, Y: np.ndarray, A: np.ndarray, X: np.ndarray | None = None) -> "Factors":
        """Complete a dictionary; X defaults to the least-squares coefficients."""
        W = np.linalg.pinv(A)
        return cls(A, W @ Y if X is None else X, W)

    @classmethod
    def from_unmixing(cls, Y: np.ndarray, W: np.ndarray, supports: np.ndarray | bool = True) -> "Factors":
        """Complete a square W; X is W Y on the supports."""
        X = W @ Y
        X *= supports
        X += 0.0  # no negative zeros
        sizes = np.maximum(Y.max(axis=1), -Y.min(axis=1))  # so that the features' units cost no accuracy
        return cls(np.linalg.inv(W * sizes) * sizes[:, None], X, W)

    def normalised(self) -> "Factors":
        """Unit atoms whose largest entry is positive, ordered by the energy they explain.

        Near ties are settled by position, so that rounding cannot change a sign or the order.
        """
        sizes, norms = np.abs(self.A), np.hypot.reduce(self.A, axis=0)
        largest = (sizes >= (1 - _TIE) * sizes.max(axis=0)).argmax(axis=0)
        scale = np.where(norms > 0, np.copysign(norms, self.A[largest, np.arange(len(norms))]), 1.0)
        A, energies = self.A / scale, np.einsum("ij,ij->i", self.X, self.X) * scale**2
        order = np.argsort(-energies)
        level = np.cumsum(np.diff(energies[order], prepend=np.inf) < -_TIE * energies[order])
        order = order[np.lexsort((np.cos(np.arange(len(A))) @ A[:, order], level))]
        X = self.X[order]
        X *= scale[order, None]
        X += 0.0  # no negative zeros
        # The pseudo-inverse of dependent atoms does not follow their scales.
        W = np.linalg.pinv(A[:, order]) if len(order) > len(A) else (self.W * scale[:, None])[order]
        return replace(self, A=A[:, order], X=X, W=W)
