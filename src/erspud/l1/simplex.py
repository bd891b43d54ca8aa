"""The one simplex: minimise cᵀw + Σⱼ |mⱼᵀw| subject to rᵀw = 1, over some columns mⱼ.

A vertex is where k − 1 independent residuals mⱼᵀw are zero, k being the length of w. Edge i lets
residual `basis[i]` grow at unit rate while the rest of the basis stays at zero. The start may be
any feasible point: its edges belong to no column, and the first pivots give each of them one.
"""

from typing import NamedTuple

import numpy as np

from erspud.l1.compiling import inner, kernel
from erspud.l1.lanes import LANES, bits_below, load, lowest_bit, store, zeros

STRIDE = 4 * LANES  # columns handled in one step of an inner loop
SLOPE_TOLERANCE = 1e-10
ROUNDING = 1e-14  # of a slope along an edge of unit length
FARTHEST = 1e6  # a step this long, with w of order 1, means that the edge never turns upward
NO_COLUMN = -1
OPTIMAL, UNBOUNDED, UNFINISHED = range(3)
# Residuals are moved by about this share of their column, so that the many zeros of a sparse optimum
# cannot stall the pivots. It is far above rounding, and far below the gap and any noise that matters.
PERTURBATION = 1e-13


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


@inner
def jitter(column: int) -> float:
    """A fixed number for each column, of either sign and of size PERTURBATION to twice that."""
    scrambled = (column + 1) * 2654435761 % 4294967291
    scrambled = scrambled * (scrambled >> 9) % 1000003
    return PERTURBATION * (1 + scrambled / 1000003) * (1 - 2 * (scrambled & 1))


@inner
def pivot_limit(k: int) -> int:
    """Far above any count seen. Cycling would end in a gap that the caller's check refuses."""
    return 100 * k + 500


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
def _exchange(tableau: Tableau, k: int, edge: int, column: int, sense: float) -> None:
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
def _price(tableau: Tableau, k: int) -> None:
    for i in range(0, k - 1, LANES):
        slope = length = zeros()
        for row in range(k):
            entry = load(tableau.edges, (row, i))
            slope += entry * tableau.gradient[row]
            length += entry * entry
        store(tableau.slope, i, slope)
        store(tableau.length, i, length)


@inner
def _steepest_edge(tableau: Tableau, k: int) -> tuple[int, float]:
    """The edge that descends fastest for its length, and its rate of descent; -1 at the optimum."""
    best, best_score, best_descent = -1, 0.0, 0.0
    for i in range(k - 1):
        # An edge with no column is taken even when it is level, so that the answer is a vertex.
        unplaced = tableau.basis[i] == NO_COLUMN
        descent = abs(tableau.slope[i]) + (2 * SLOPE_TOLERANCE if unplaced else -1.0)
        score = max(descent - SLOPE_TOLERANCE, 0.0) ** 2 / tableau.length[i]
        if score > best_score and (unplaced or score > ROUNDING**2):
            best, best_score, best_descent = i, score, descent
    # Stopping just short of level keeps rounding from choosing a column whose rate is itself rounding.
    return best, best_descent - SLOPE_TOLERANCE / 2


@inner
def _gather_crossings(tableau: Tableau, count: int, step: float) -> tuple[int, float]:
    """List the residuals that change sign within `step`. Returns how many, and the slope they add."""
    residual, rate, sign = tableau.residual, tableau.rate, tableau.sign
    found, rise = 0, 0.0
    for start in range(0, count, STRIDE):
        bits = 0
        for offset in range(0, STRIDE, LANES):
            j = start + offset
            bits |= bits_below(load(sign, j) * (load(residual, j) + step * load(rate, j)), 0.0) << offset
        while bits:
            j = start + lowest_bit(bits)
            bits &= bits - 1
            if sign[j] * rate[j] < 0:
                tableau.crossing[found] = j
                tableau.distance[found] = max(-residual[j] / rate[j], 0.0)
                rise += 2 * abs(rate[j])
                found += 1
    return found, rise


@inner
def _weighted_median(tableau: Tableau, found: int, descent: float) -> int:
    """Quickselect the crossing at which the slope turns upward, with the nearer ones before it."""
    crossing, distance = tableau.crossing, tableau.distance
    low, high = 0, found - 1
    while low < high:
        pivot, pivot_column = distance[high], crossing[high]
        split, rise = low, 0.0
        for i in range(low, high):
            value, column = distance[i], crossing[i]
            distance[i], crossing[i] = distance[split], crossing[split]
            distance[split], crossing[split] = value, column
            nearer = value < pivot
            rise += nearer * 2 * abs(tableau.rate[column])
            split += nearer
        distance[high], crossing[high] = distance[split], crossing[split]
        distance[split], crossing[split] = pivot, pivot_column
        if rise >= descent:
            high = split - 1
            continue
        descent -= rise + 2 * abs(tableau.rate[pivot_column])
        if descent <= 0 or split == high:
            return split
        low = split + 1
    return low


@inner
def set_sign(tableau: Tableau, k: int, column: int, sign: float) -> None:
    change = sign - tableau.sign[column]
    tableau.sign[column] = sign
    for row in range(k):
        tableau.gradient[row] += change * tableau.columns[row, column]


@kernel
def descend(tableau: Tableau, k: int, count: int, most: int) -> int:
    """Pivot over the first `count` columns, at most `most` times, and say how that ended."""
    direction, residual, rate = tableau.direction, tableau.residual, tableau.rate
    for j in range(count, padded(count)):
        tableau.sign[j] = 0.0
    _price(tableau, k)
    reach = 0.01
    for pivots in range(most + 1):
        edge, descent = _steepest_edge(tableau, k)
        if edge < 0:
            return OPTIMAL
        if pivots == most:
            break
        sense = -np.copysign(1.0, tableau.slope[edge])
        for row in range(k):
            direction[row] = sense * tableau.edges[row, edge]
        combine(tableau.columns, direction, k, count, rate)

        # Steps change slowly from pivot to pivot, so look only a little past the last one.
        length = np.sqrt(tableau.length[edge])
        found, rise = _gather_crossings(tableau, count, reach / length)
        while rise < descent:
            reach *= 4
            if not reach < FARTHEST:
                return UNBOUNDED
            found, rise = _gather_crossings(tableau, count, reach / length)
        stop = _weighted_median(tableau, found, descent)
        entering, step = tableau.crossing[stop], tableau.distance[stop]
        reach = max(2 * step * length, reach / 4, 1e-16)

        for j in range(0, count, LANES):
            store(residual, j, load(residual, j) + step * load(rate, j))
        for row in range(0, k, LANES):
            store(tableau.w, row, load(tableau.w, row) + step * load(direction, row))
        for i in range(stop):
            set_sign(tableau, k, tableau.crossing[i], -tableau.sign[tableau.crossing[i]])
        leaving = tableau.basis[edge]
        if leaving != NO_COLUMN:
            residual[leaving] = sense * step
            set_sign(tableau, k, leaving, sense)
        set_sign(tableau, k, entering, 0.0)
        _exchange(tableau, k, edge, entering, sense)
    return UNFINISHED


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
        _price(tableau, k)
