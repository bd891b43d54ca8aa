"""The sparse coder, which serves `synthesis`, `encode`, K-SVD and the photographs.

It works on whitened samples, in which noise has unit variance. Its columns are the atoms and then, where
entries may be damaged, the axis of each feature: a missing entry forces its axis into the sample's support,
and a gross error is an axis that pays its price.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from erspud.methods.synthesis.pursuit import EXTEND, REFIT, accumulate, pursue
from erspud.threads import ordered_map

# Further tries: select from nothing, from a random part of the present support, or from all of it.
AFRESH, PARTLY, ONWARD = 0.0, 0.6, 1.0
# Samples are coded this many at a time, which bounds the memory that their correlations take.
BLOCK = 512
# The most columns in a support, those of missing entries aside. Coding takes the cube of this.
LARGEST_SUPPORT = 400
# Below this many multiplications, starting threads costs more than it saves.
THREADED_WORK = 5 * 10**6


class Codes(NamedTuple):
    """p samples and their codes, one in each row. The axes of missing entries come first in a support."""

    samples: np.ndarray  # (p, n), with 0 for a missing entry
    missing: np.ndarray  # (p, n) bool, or (p, 0) if no entry is
    supports: np.ndarray  # (p, room) indices of columns
    values: np.ndarray  # (p, room) their coefficients
    sizes: np.ndarray  # (p,) how many of those are in use
    residuals: np.ndarray  # (p, n)
    energies: np.ndarray  # (p,) of the residuals
    costs: np.ndarray  # (p,) energy and prices
    volumes: np.ndarray  # (p,) determinant of the support's Gram matrix

    @classmethod
    def empty(cls, samples: np.ndarray, missing: np.ndarray | None = None) -> "Codes":
        p, n = samples.shape
        missing = np.zeros((p, 0), bool) if missing is None or not missing.any() else missing
        room = min(n, missing.sum(axis=1).max(initial=0) + LARGEST_SUPPORT)
        return cls(
            np.ascontiguousarray(samples, float),
            np.ascontiguousarray(missing),
            np.zeros((p, room), np.uint32),
            np.zeros((p, room)),
            np.zeros(p, np.int64),
            np.zeros((p, n)),
            np.zeros(p),
            np.full(p, np.inf),
            np.ones(p),
        )

    def take(self, rows: np.ndarray) -> "Codes":
        return Codes(*(array[rows] for array in self))

    def put(self, rows: np.ndarray, other: "Codes") -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine[rows] = theirs

    def start_from(self, chosen: np.ndarray) -> None:
        """Set the supports that a REFIT will start from, by a mask (p × atoms)."""
        room, first = self.supports.shape[1], self.missing.sum(axis=1)
        rows, columns = np.nonzero(chosen)
        counts = chosen.sum(axis=1)
        places = np.arange(len(rows)) - (np.cumsum(counts) - counts - first)[rows]
        fits = places < room
        self.supports[rows[fits], places[fits]] = columns[fits]
        self.sizes[:] = np.minimum(first + counts, room)

    def moments(self, weights: np.ndarray, m: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weighted sums over the samples: x xᵀ and x rᵀ for m atoms, and the uses of those and the axes."""
        n = self.samples.shape[1]
        sums = np.zeros((m, m)), np.zeros((m, n)), np.zeros(m + n)
        accumulate(tuple(self), weights, *sums)
        return sums

    def matrix(self, columns: int) -> sparse.csr_array:
        """The coefficients, p × columns, without those that stand in for missing entries."""
        width, first = self.sizes.max(initial=0), self.missing.sum(axis=1)
        used = (np.arange(width) < self.sizes[:, None]) & (np.arange(width) >= first[:, None])
        entries = self.values[:, :width][used], self.supports[:, :width][used].astype(np.int64)
        return sparse.csr_array((*entries, np.r_[0, np.cumsum(self.sizes - first)]), (len(used), columns))


class Coder:
    """Codes by `atoms` (one in each row, of any length) and, if `prices` has n more entries, by the axes."""

    def __init__(self, atoms: np.ndarray, prices: np.ndarray, threads: int = 1) -> None:
        m, n = atoms.shape
        self.lengths = np.sqrt(np.einsum("ij,ij->i", atoms, atoms))
        self.columns = np.eye(len(prices), n, -m)
        self.columns[:m] = atoms / np.maximum(self.lengths, 1e-150)[:, None]
        self.prices = prices
        self._gram = np.eye(len(prices))
        self._gram[:m, :m] = self.columns[:m] @ self.columns[:m].T
        if len(prices) > m:
            self._gram[:m, m:], self._gram[m:, :m] = self.columns[:m], self.columns[:m].T
        self._single_columns = np.ascontiguousarray(self.columns.T, np.float32)
        self._single_gram = self._gram.astype(np.float32)
        self._threads = threads

    def improve(
        self,
        codes: Codes,
        tries: Sequence[float],
        most: int,
        *,
        rows: np.ndarray | None = None,
        banned: np.ndarray | None = None,
        enough: float = 0.0,
        settled: float = 0.0,
        seed: int = 0,
    ) -> None:
        """Replace each code by any that costs less than `codes.costs` says. Values refer to unit columns.

        Parameters
        ----------
        tries
            Each is REFIT, or the random share of the best support so far to start from; or EXTEND alone.
        most
            The most columns in a support, those of missing entries aside.
        rows, banned
            The samples to work on, by default all; and for each of them a column that it must not use.
        enough
            Selection stops at this mean square of the residual.
        settled
            No more tries follow one that leaves less than this energy for each degree of freedom.
        """
        rows = np.arange(len(codes.sizes)) if rows is None else rows
        bans = np.full(len(rows), -1) if banned is None else banned
        dictionary = (self.columns, self._gram, self._single_gram, self.prices)
        targets = codes.residuals if EXTEND in tries else codes.samples
        options = (np.array(tries, float), int(most), float(enough), float(settled), int(seed))

        def work(start: int) -> None:
            block = slice(start, start + BLOCK)
            selecting = rows[block][: 0 if max(tries) == REFIT else None]
            correlations = targets[selecting].astype(np.float32) @ self._single_columns
            pursue(dictionary, tuple(codes), rows[block], correlations, bans[block], *options)

        threaded = len(rows) > BLOCK and len(rows) * len(tries) * self.columns.size > THREADED_WORK
        for _ in ordered_map(work, range(0, len(rows), BLOCK), self._threads if threaded else 1):
            pass


def free_coder(atoms: np.ndarray, codes: Codes, threads: int = 1) -> Coder:
    """One that charges nothing for an atom, and takes no entry for a gross error."""
    return Coder(atoms, np.r_[np.full(len(atoms), 1e-30), np.full(codes.missing.shape[1], np.inf)], threads)


def sparse_codes(
    D: np.ndarray, Y: np.ndarray, most: int, residual: float = 0.0, observed: np.ndarray | None = None
) -> np.ndarray:
    """Codes X, (atoms, p), with D X ≈ Y and at most `most` nonzeros a column.

    A column takes no more atoms once the root mean square of its residual is down to `residual`.
    Only the entries that are `observed` (boolean, shaped like Y) are fitted: by default, all but NaN.
    """
    observed, Y = ~np.isnan(Y) if observed is None else observed, np.nan_to_num(Y)
    m, unit = D.shape[1], np.abs(Y).max() or 1.0
    codes = Codes.empty((Y * observed).T / unit, ~observed.T)
    coder = free_coder(D.T, codes)
    coder.improve(codes, [AFRESH], most, enough=(residual / unit) ** 2)
    return codes.matrix(m).T.toarray() * (unit / np.maximum(coder.lengths[:, None], 1e-150))
