"""The second try, for the rare program whose pivots pass through a nearly singular basis.

The simplex sees every column, and its edges are computed afresh from the basis every few pivots.
"""

import numpy as np
from scipy.optimize import lsq_linear

from erspud.l1.simplex import OPTIMAL, SLOPE_TOLERANCE, descend
from erspud.l1.tableau import NO_COLUMN, Tableau, begin, new_tableau

PIVOTS_AT_A_TIME = 4
JITTER = 3e-12


class CarefulSolver:
    """For a Z with orthonormal rows."""

    batch = 1

    def __init__(self, Z: np.ndarray) -> None:
        self._Z = Z
        self._jitters = (
            JITTER * np.random.default_rng(0).uniform(-1, 1, Z.shape[1]) * np.linalg.norm(Z, axis=0)
        )

    def solve(self, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """W and the dual solutions U, for unit vectors r."""
        m, p = self._Z.shape
        W, U = np.empty_like(R), np.empty((len(R), p))
        tableau = new_tableau(m, p)
        tableau.columns[:, :p] = self._Z
        for r, w, u in zip(R, W, U, strict=True):
            begin(tableau, r, m)
            tableau.w[:m] = r
            tableau.sign[:p] = np.copysign(1.0, r @ self._Z + self._jitters)
            for _ in range(20 * m + 100):
                self._refresh(tableau, r)
                if descend(tableau, m, p, 0) == OPTIMAL:
                    break
                descend(tableau, m, p, PIVOTS_AT_A_TIME)
            w[:], u[:] = self._read(tableau, r)
        return W, U

    def _read(self, tableau: Tableau, r: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The answer, by factorisations whose residuals stay small however singular the basis."""
        Z, (m, p) = self._Z, self._Z.shape
        basis = tableau.basis[: m - 1][tableau.basis[: m - 1] != NO_COLUMN]
        w, u = tableau.w[:m], tableau.sign[:p].copy()
        lengths = np.linalg.norm(Z[:, basis], axis=0)
        units = Z[:, basis] / lengths
        # Without the jitter, so singular a basis may meet far from the optimum.
        vertex = w - np.linalg.lstsq(np.vstack([units.T, r]), np.r_[w @ units, r @ w - 1])[0]
        if np.abs(vertex @ Z).sum() <= (1 + SLOPE_TOLERANCE) * np.abs(w @ Z).sum():
            w = vertex
        if len(basis):
            across = np.eye(m) - np.outer(r, r)
            fit = lsq_linear(across @ units, -across @ (Z @ u), (-lengths, lengths), method="bvls", tol=1e-15)
            u[basis] = fit.x / lengths
        return w, u

    def _refresh(self, tableau: Tableau, r: np.ndarray) -> None:
        """Rebuild all that the pivots update from the basis alone."""
        Z, (m, p) = self._Z, self._Z.shape
        placed = tableau.basis[: m - 1] != NO_COLUMN
        basis = tableau.basis[: m - 1][placed]
        fixed = np.vstack([Z.T[basis], r])
        lengths = np.linalg.norm(fixed, axis=1)
        U, singular, Vt = np.linalg.svd(fixed / lengths[:, None])
        inverse = Vt[: len(fixed)].T / np.maximum(singular, 1e-16) @ U.T / lengths
        tableau.edges[:, : m - 1][:, placed] = inverse[:, :-1]
        tableau.edges[:, : m - 1][:, ~placed] = Vt[len(fixed) :].T
        w = tableau.w[:m]
        w += inverse @ (np.r_[-self._jitters[basis], 1.0] - fixed @ w)
        residual, sign = tableau.residual[:p], tableau.sign[:p]
        residual[:] = w @ Z + self._jitters
        # A residual that is zero to rounding may keep either sign.
        sign[:] = np.where(np.abs(residual) > 1e-2 * np.abs(self._jitters), np.sign(residual), sign)
        sign[basis] = 0.0
        tableau.gradient[:m] = Z @ sign
