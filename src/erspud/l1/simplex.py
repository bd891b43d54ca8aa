"""The one simplex: minimise cᵀw + Σⱼ |mⱼᵀw| subject to rᵀw = 1, over some columns mⱼ.

It takes the steepest edge, and follows it past as many breakpoints as still lower the objective.
"""

import numpy as np

from erspud.l1.compiling import inner, kernel
from erspud.l1.lanes import LANES, bits_below, load, lowest_bit, store
from erspud.l1.tableau import NO_COLUMN, STRIDE, Tableau, combine, exchange, padded, price, set_sign

SLOPE_TOLERANCE = 1e-10
ROUNDING = 1e-14  # of a slope along an edge of unit length
FARTHEST = 1e6  # a step this long, with w of order 1, means that the edge never turns upward
OPTIMAL, UNBOUNDED, UNFINISHED = range(3)
# Residuals are moved by about this share of their column, so that the many zeros of a sparse optimum
# cannot stall the pivots. It is far above rounding, and far below the gap and any noise that matters.
PERTURBATION = 1e-13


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


@kernel
def descend(tableau: Tableau, k: int, count: int, most: int) -> int:
    """Pivot over the first `count` columns, at most `most` times, and say how that ended."""
    direction, residual, rate = tableau.direction, tableau.residual, tableau.rate
    for j in range(count, padded(count)):
        tableau.sign[j] = 0.0
    price(tableau, k)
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
        exchange(tableau, k, edge, entering, sense)
    return UNFINISHED
