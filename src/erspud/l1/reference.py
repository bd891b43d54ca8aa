"""The reference: the program as it is written, through cvxpy and the HiGHS simplex."""

from threading import Lock

import cvxpy as cp
import numpy as np


class ReferenceSolver:
    """For a Z with orthonormal rows. Slow, and independent of the native solver."""

    batch = 16

    def __init__(self, Z: np.ndarray) -> None:
        m, p = Z.shape
        # Entries of order 1 suit the solver's absolute tolerances.
        self._scale = np.sqrt(p)
        self._r, self._w, s = cp.Parameter(m), cp.Variable(m), cp.Variable((2, p), nonneg=True)
        self._residuals = (self._scale * Z).T @ self._w == s[0] - s[1]
        self._problem = cp.Problem(cp.Minimize(cp.sum(s)), [self._residuals, self._r @ self._w == 1])
        self._one_at_a_time = Lock()

    def solve(self, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """W and the dual solutions U, for unit vectors r; NaN where the solver gave none."""
        W, U = np.full(R.shape, np.nan), np.full((len(R), self._residuals.size), np.nan)
        # An interior-point method would return the middle of a tied face, which is less sparse.
        options = {
            "solver": "simplex",
            "presolve": "off",
            "primal_feasibility_tolerance": 1e-10,
            "dual_feasibility_tolerance": 1e-10,
            "small_matrix_value": 1e-12,
        }
        with self._one_at_a_time:
            for t, r in enumerate(R):
                self._r.value = r
                try:
                    self._problem.solve(cp.HIGHS, warm_start=False, highs_options=options)
                except (cp.SolverError, ValueError):  # cvxpy raises the latter on an unknown status
                    continue
                if self._problem.status == cp.OPTIMAL:
                    W[t], U[t] = self._w.value, self._residuals.dual_value
        return W, U
