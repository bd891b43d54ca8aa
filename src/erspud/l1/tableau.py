"""The simplex's state at one point, and the algebra that moves it from one basis to the next.

A vertex is where k − 1 independent residuals mⱼᵀw are zero, k being the length of w. Edge i lets
residual `basis[i]` grow at unit rate while the rest of the basis stays at zero. The start may be
any feasible point: its edges belong to no column, and the first pivots give each of them one.
"""

from typing import NamedTuple

import numpy as np

from erspud.l1.compiling import inner, kernel
from erspud.l1.lanes import LANES, load, store, zeros

STRIDE = 4 * LANES  # columns handled in one step of an inner loop
NO_COLUMN = -1


class Tableau(NamedTuple):
    """Scratch space for one program at a time. Columns past those in use have sign 0."""

    columns: np.ndarray  # (k, capacity)
    residual: np.ndarray  # (capacity,) mⱼᵀw, slightly perturbed so that no two steps tie
    sign: np.ndarray  # (capacity,) of the residual; 0 in the basis
    w: np.ndarray  # (k,)
    gradient: np.ndarray  # (k,) c + Σⱼ signⱼ mⱼ
    edges: np.ndarray  # (k, k − 1): edge i is column i
    basis: np.ndarray  # (k − 1,)
    slope: np.ndarray  # (k − 1,) gradient · edge
    length: np.ndarray  # (k − 1,) squared length of each edge
    direction: np.ndarray  # (k,)
    rate: np.ndarray  # (capacity,) change of each residual along the direction
    crossing: np.ndarray  # (capacity,) columns whose residual may pass through zero
    distance: np.ndarray  # (capacity,) the step at which each of those does


@kernel
def padded(size: int) -> int:
    return (size + STRIDE - 1) // STRIDE * STRIDE


@kernel
def new_tableau(k: int, capacity: int) -> Tableau:
    # One more vector a row keeps the rows from falling into the same cache sets.
    wide, narrow = padded(capacity) + LANES, (k + 2 * LANES - 1) // (2 * LANES) * 2 * LANES
    return Tableau(
        np.zeros((k, wide)),
        np.zeros(wide),
        np.zeros(wide),
        np.zeros(narrow),
        np.zeros(narrow),
        np.zeros((k, narrow)),
        np.zeros(narrow, np.int64),
        np.zeros(narrow),
        np.zeros(narrow),
        np.zeros(narrow),
        np.zeros(wide),
        np.zeros(wide, np.int64),
        np.zeros(wide),
    )


@inner
def combine(matrix: np.ndarray, weights: np.ndarray, k: int, count: int, out: np.ndarray) -> None:
    """out = weights[:k] @ matrix[:k, :count], for a matrix padded to a multiple of STRIDE."""
    for j in range(0, count, STRIDE):
        a = b = c = d = zeros()
        for row in range(k):
            weight = weights[row]
            a += weight * load(matrix, (row, j))
            b += weight * load(matrix, (row, j + LANES))
            c += weight * load(matrix, (row, j + 2 * LANES))
            d += weight * load(matrix, (row, j + 3 * LANES))
        store(out, j, a)
        store(out, j + LANES, b)
        store(out, j + 2 * LANES, c)
        store(out, j + 3 * LANES, d)


@kernel
def begin(tableau: Tableau, r: np.ndarray, k: int) -> None:
    """Start with no basis: the edges are an orthonormal frame across r, by one reflection."""
    edges, last = tableau.edges, k - 1
    norm = 0.0
    for row in range(k):
        norm += r[row] * r[row]
    norm = np.copysign(np.sqrt(norm), r[last])
    for row in range(k):
        factor = (r[row] + (norm if row == last else 0.0)) / (norm * (norm + r[last]))
        for i in range(last):
            edges[row, i] = -factor * r[i]
        edges[row, row] += 1.0
        edges[row, last] = 0.0
        tableau.basis[row] = NO_COLUMN


@inner
def set_sign(tableau: Tableau, k: int, column: int, sign: float) -> None:
    change = sign - tableau.sign[column]
    tableau.sign[column] = sign
    for row in range(k):
        tableau.gradient[row] += change * tableau.columns[row, column]


@inner
def price(tableau: Tableau, k: int) -> None:
    """Compute the slope and the length of every edge."""
    for i in range(0, k - 1, LANES):
        slope = length = zeros()
        for row in range(k):
            entry = load(tableau.edges, (row, i))
            slope += entry * tableau.gradient[row]
            length += entry * entry
        store(tableau.slope, i, slope)
        store(tableau.length, i, length)


@inner
def exchange(tableau: Tableau, k: int, edge: int, column: int, sense: float) -> None:
    """Give `edge` to `column`, turn the others so that they keep it at zero, and price them all."""
    edges, direction, gradient, columns = tableau.edges, tableau.direction, tableau.gradient, tableau.columns
    inverse = 1.0 / tableau.rate[column]
    for i in range(0, k - 1, 2 * LANES):
        left = right = zeros()
        for row in range(k):
            left += columns[row, column] * load(edges, (row, i))
            right += columns[row, column] * load(edges, (row, i + LANES))
        store(tableau.slope, i, left * inverse)
        store(tableau.slope, i + LANES, right * inverse)
    tableau.slope[edge] = sense - inverse
    for i in range(0, k - 1, LANES):
        turn, slope, length = load(tableau.slope, i), zeros(), zeros()
        for row in range(k):
            entry = load(edges, (row, i)) - turn * direction[row]
            store(edges, (row, i), entry)
            slope += entry * gradient[row]
            length += entry * entry
        store(tableau.slope, i, slope)
        store(tableau.length, i, length)
    tableau.basis[edge] = column


@inner
def read_vertex(tableau: Tableau, k: int, vertex: np.ndarray) -> None:
    """The point at which the basic residuals are exactly zero, free of perturbation and drift."""
    for row in range(k):
        vertex[row] = tableau.w[row]
    error = tableau.direction
    for _ in range(2):
        for i in range(k - 1):
            total = 0.0
            if tableau.basis[i] != NO_COLUMN:
                for row in range(k):
                    total += tableau.columns[row, tableau.basis[i]] * vertex[row]
            error[i] = total
        for row in range(k):
            total = 0.0
            for i in range(k - 1):
                total += tableau.edges[row, i] * error[i]
            vertex[row] -= total


@inner
def read_dual(tableau: Tableau, k: int) -> None:
    """Turn `sign` into the dual solution, by giving the basic columns the values that level every edge."""
    for _ in range(2):
        for i in range(k - 1):
            column = tableau.basis[i]
            if column != NO_COLUMN:
                set_sign(tableau, k, column, tableau.sign[column] - tableau.slope[i])
        price(tableau, k)
