"""Solve programs in a basis where Z is the sparse matrix X: guess, then prove.

With w = Bᵀz and b = B r, the program is min ‖Xᵀz‖₁ subject to bᵀz = 1. A feasible z of objective λ is
optimal if some u with |u| ≤ 1 has X u = λ b. docs/solver.md derives the bounds used here.
"""

import numpy as np

from erspud.l1.ascent import FIXED, SparseRows, ascend
from erspud.l1.duality import GAP_TOLERANCE
from erspud.l1.restricted import solve_restricted

UNKNOWN_VERTEX = -1
MARGIN = 0.02  # kept between a row's dual and its bounds, to absorb what the ascent leaves undone
SUPPORT_LEVEL = 1e-8  # entries of b below this share of the largest are left to the ascent
BATCH_ENTRIES = 2**19
WIDENINGS = (2, 6, 12, 24)  # the rows that each further try adds to a support whose optimum is not proved


class SparseSolver:
    """For X = B Z up to rounding, with rows of unit length."""

    def __init__(self, Z: np.ndarray, B: np.ndarray, X: np.ndarray) -> None:
        self._B, self._X, self._pattern = B, SparseRows.of(X), (X != 0).astype(np.float32)
        self._dense = X
        gram, signs, p = X @ X.T, np.sign(X), X.shape[1]
        # ‖z‖₂ ≤ reach · ‖Xᵀz‖₁ for every z.
        self._reach = float(np.linalg.norm(np.linalg.solve(gram, X), axis=0).max())
        # The part of every gap that is owed to solving for X in place of B Z.
        self.blur = float(2 * np.sqrt(p) * np.linalg.norm(B @ Z - X) * self._reach)

        # Row k of each of these belongs to the vertex that is row k of X.
        self._norms = np.abs(X).sum(axis=1)
        self._starts = FIXED * signs
        self._from_support = signs @ X.T
        self._from_zeros_at_most = (1 - MARGIN) * ((X == 0) @ np.abs(X).T)
        np.fill_diagonal(self._from_zeros_at_most, np.inf)
        self._absorbable = np.array([_absorbable(X, gram, k) for k in range(len(X))])
        self._log_share_of_zeros = np.log(np.maximum(1 - self._pattern.mean(axis=1), 1 / p))

    def solve(self, R: np.ndarray) -> tuple[np.ndarray, ...]:
        """W, objectives, gaps and vertex numbers for unit vectors r. An unproved program has a large gap."""
        B = R @ self._B.T
        programs = np.arange(len(B))
        best = np.argmax(np.abs(B) / self._norms, axis=1)
        optima, leading = np.zeros_like(B), B[programs, best]
        optima[programs, best] = 1 / leading
        objective = self._norms[best] / np.abs(leading)
        # For −r the proof is the same with −u, so the leading entry is taken as positive.
        proved = self._prove_rows(B * np.copysign(objective, leading)[:, None], best)
        gap = np.where(proved, self.blur, 1.0)

        rest, supports = self._narrow(B, np.flatnonzero(~proved))
        step = max(16, BATCH_ENTRIES // self._pattern.shape[1])
        for start in range(0, len(rest), step):
            batch = rest[start : start + step]
            found = self._solve_on_supports(B[batch], supports[start : start + step], best[batch])
            optima[batch], objective[batch], gap[batch] = found
            on_one_row = np.count_nonzero(optima[batch], axis=1) == 1
            best[batch] = np.where(on_one_row, np.abs(optima[batch]).argmax(axis=1), UNKNOWN_VERTEX)
        return optima @ self._B, objective, gap, np.where(gap <= GAP_TOLERANCE, best, UNKNOWN_VERTEX)

    def _prove_rows(self, targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Which programs are proved to have their guessed row of X as optimum."""
        within_reach = np.abs(targets - self._from_support[rows]) <= self._from_zeros_at_most[rows]
        proved = within_reach.all(axis=1) & (self._absorbable[rows] > 0)
        rows = rows[proved]
        allowances = self._absorbable[rows]
        proved[proved] = (
            ascend(self._X, targets[proved], self._starts, rows, 1 - MARGIN, allowances) <= allowances
        )
        return proved

    def _narrow(self, B: np.ndarray, programs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The programs whose b leaves enough columns untouched to complete a proof, and their supports."""
        sizes = np.abs(B[programs])
        supports = sizes > SUPPORT_LEVEL * sizes.max(axis=1, keepdims=True)
        narrow = self._is_narrow(supports)
        return programs[narrow], supports[narrow]

    def _is_narrow(self, supports: np.ndarray) -> np.ndarray:
        m, p = self._pattern.shape
        widths, untouched = supports.sum(axis=1), p * np.exp(supports @ self._log_share_of_zeros)
        return (widths <= max(0.6 * m, 2)) & (untouched >= 2 * (m - widths))

    def _solve_on_supports(
        self, B: np.ndarray, supports: np.ndarray, rows: np.ndarray, widenings: tuple[int, ...] = WIDENINGS
    ) -> tuple[np.ndarray, ...]:
        """The optimum on the support of each b, its objective, and its gap in the whole program."""
        optima, objective, starts = solve_restricted(self._X, self._pattern.shape[1], B, supports, rows)
        targets, programs = B * objective[:, None], np.arange(len(B))
        allowances = np.full(len(B), 0.99 * (GAP_TOLERANCE - self.blur) / self._reach)
        errors = ascend(self._X, targets, starts, programs, 1.0, allowances)
        # Slower but with more room: fix only the columns that the optimum itself touches.
        again = programs[errors > allowances]
        loosened = starts[again] * np.where((optima[again] != 0) @ self._pattern, 1.0, 1 / FIXED)
        errors[again] = ascend(self._X, targets[again], loosened, programs, 1.0, allowances)
        gap = np.fmin(self.blur + self._reach * errors, 1.0)
        if widenings and len(left := programs[gap > GAP_TOLERANCE]):
            wider = self._widened(supports[left], targets[left], starts[left], widenings[0])
            narrow = self._is_narrow(wider)
            left, wider = left[narrow], wider[narrow]
            if len(left):
                found = self._solve_on_supports(B[left], wider, rows[left], widenings[1:])
                optima[left], objective[left], gap[left] = found
        return optima, objective, gap

    def _widened(
        self, supports: np.ndarray, targets: np.ndarray, starts: np.ndarray, count: int
    ) -> np.ndarray:
        """Add the rows whose equations ask the most of their free columns, as the optimum may use them."""
        needed = np.abs(targets - starts / FIXED @ self._dense.T)
        strain = np.where(supports, 0, needed / ((starts == 0) @ np.abs(self._dense).T + 1e-12))
        wider = supports.copy()
        np.put_along_axis(wider, np.argsort(-strain, axis=1, kind="stable")[:, :count], True, axis=1)
        return wider


def _absorbable(X: np.ndarray, gram: np.ndarray, k: int) -> float:
    """The largest error in X u that a change of at most MARGIN on the zeros of row k is sure to remove."""
    others, support = np.arange(len(X)) != k, X[k] != 0
    on_zeros = (gram - X[:, support] @ X[:, support].T)[others][:, others]
    least = np.linalg.eigvalsh(on_zeros)[0]
    return MARGIN * least / np.linalg.norm(X[:, ~support], axis=0).max() if least > 1e-3 else 0.0
