"""Solve min ‖Xᵀz‖₁ subject to bᵀz = 1 with z confined to the support of b, for a sparse X.

Columns that meet that support in one row merge into one for each row, so the simplex sees few.
"""

import numpy as np

from erspud.l1.ascent import FIXED, SparseRows
from erspud.l1.compiling import inner, kernel
from erspud.l1.simplex import descend, jitter, pivot_limit
from erspud.l1.tableau import Tableau, begin, combine, new_tableau, read_dual, read_vertex, set_sign

NEGLIGIBLE = 1e-11  # an entry of z, relative to the largest


@inner
def _lay_out(tableau: Tableau, X: SparseRows, rows: np.ndarray, hits: np.ndarray, slots: np.ndarray) -> int:
    """Fill the tableau's columns, and note in `slots` where each column of X went. Returns how many."""
    k = count = len(rows)
    for row in rows:
        for entry in range(X.starts[row], X.starts[row + 1]):
            j = X.columns[entry]
            hits[j] += 1
            second = hits[j] == 2
            slots[j] = count if second else slots[j]
            count += second
    for i in range(k):
        for slot in range(count):
            tableau.columns[i, slot] = 0.0
        merged = 0.0
        for entry in range(X.starts[rows[i]], X.starts[rows[i] + 1]):
            j, x = X.columns[entry], X.values[entry]
            alone = hits[j] == 1
            slots[j] = i if alone else slots[j]
            tableau.columns[i, slots[j]] = x
            merged += abs(x) * alone
        tableau.columns[i, i] = merged
    return count


@kernel
def solve_restricted(
    X: SparseRows, p: int, B: np.ndarray, supports: np.ndarray, vertices: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row b of B, from the given vertex: z, its objective, and the dual as a start for `ascend`."""
    programs, m = B.shape
    optima, objectives, starts = np.zeros((programs, m)), np.zeros(programs), np.zeros((programs, p))
    tableau = new_tableau(m, p + m)
    hits, slots = np.zeros(p, np.int64), np.zeros(p, np.int64)
    rows, b, z = np.empty(m + 1, np.int64), np.empty(m), np.empty(m)
    for t in range(programs):
        k = int(np.int64(0))  # a literal 0 would compile each callee twice
        for row in range(m):
            rows[k] = row
            k += supports[t, row]
        count = _lay_out(tableau, X, rows[:k], hits, slots)
        for i in range(k):
            b[i] = B[t, rows[i]]
            tableau.w[i], tableau.gradient[i] = (1 / b[i] if rows[i] == vertices[t] else 0.0), 0.0
        combine(tableau.columns, tableau.w, k, count, tableau.residual)
        for slot in range(count):
            tableau.residual[slot] += 0.1 * jitter(slot)
            tableau.sign[slot] = 0.0
            set_sign(tableau, k, slot, np.copysign(1.0, tableau.residual[slot]))
        begin(tableau, b, k)
        descend(tableau, k, count, pivot_limit(k))
        read_vertex(tableau, k, z)
        read_dual(tableau, k)

        largest, level = 0.0, 0.0
        for i in range(k):
            largest = max(largest, abs(z[i]))
        for i in range(k):
            z[i] *= abs(z[i]) > NEGLIGIBLE * largest
            level += b[i] * z[i]
        combine(tableau.columns, z, k, count, tableau.rate)
        for slot in range(count):
            objectives[t] += abs(tableau.rate[slot] / level)
        for i in range(k):
            optima[t, rows[i]] = z[i] / level
        for i in range(k):
            for entry in range(X.starts[rows[i]], X.starts[rows[i] + 1]):
                j = X.columns[entry]
                u = min(max(tableau.sign[slots[j]], -1.0), 1.0)
                starts[t, j] = FIXED * u * (np.copysign(1.0, X.values[entry]) if slots[j] < k else 1.0)
                hits[j] = 0
    return optima, objectives, starts
