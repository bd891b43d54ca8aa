"""The kernels of the sparse coder: minimise ‖z − Σ xᵢ eᵢ‖² + Σ priceᵢ over the support, for each sample z.

Forward selection (orthogonal least squares) proposes a support in single precision. Least squares on that
support and backward elimination then settle it in double precision.
"""

from typing import Any

import numpy as np
from numba import njit

# A try is the random share of the present support that selection starts from, or one of these:
REFIT = -1.0  # least squares and elimination alone
EXTEND = 2.0  # selects from the residual itself, and so finds coefficients too small for single precision

# The least squared distance of a unit column from the span of a support, in each precision.
INDEPENDENT_SINGLE, INDEPENDENT_DOUBLE = 2e-5, 1e-10
# Gains below these shares of a sample's energy are rounding.
ROUNDING_SINGLE, ROUNDING_DOUBLE = 1e-11, 1e-26

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}
_inner = njit(**_INNER_OPTIONS)


@njit(cache=True, nogil=True, **_OPTIONS)
def pursue(
    dictionary: tuple[np.ndarray, ...],
    codes: tuple[np.ndarray, ...],
    rows: np.ndarray,
    correlations: np.ndarray,
    banned: np.ndarray,
    tries: np.ndarray,
    most: int,
    enough: float,
    settled: float,
    seed: int,
) -> None:
    """Replace each code in `rows` by any cheaper one that the tries find. See `Coder.improve`."""
    columns, gram, single_gram, prices = dictionary
    samples, missing, supports, values, sizes, residuals, energies, costs, volumes = codes
    (count, n), room = columns.shape, supports.shape[1]
    first_axis = count - missing.shape[1]
    weights, basis = np.empty(count, np.float32), np.empty((room + 3, count), np.float32)
    bits, scratch = basis[room + 2].view(np.int32), np.empty((room + 3, max(n, room)))
    pull, x, residual = basis[room], scratch[room], scratch[room + 2]
    chosen = np.empty(room, np.uint32)
    for i in range(count):
        weights[i] = 1 / max(prices[i], 1e-30)
    for at in range(len(rows)):
        j = rows[at]
        z, forced, total = samples[j], 0, 0.0
        for i in range(n):
            total += z[i] * z[i]
        for i in range(missing.shape[1]):
            if missing[j, i]:
                chosen[forced] = first_axis + i
                forced += 1
        limit, state = min(room, forced + most), (seed << 32) + j
        for keep in tries:
            size, ban = forced, banned[at]
            for place in range(forced, sizes[j] if keep else 0):
                column = supports[j, place]
                state = (state * 6364136223846793005 + 1442695040888963407) ^ (state >> 29)
                if column < count and column != banned[at] and size < limit:
                    if (state >> 40) & 1023 < 1024 * abs(keep):
                        chosen[size] = column
                        size += 1
                    elif banned[at] < 0:
                        ban = column  # or selection would return to the support that it left
            if keep != REFIT:
                energy = energies[j] if keep == EXTEND else total
                unit = 1 / np.sqrt(energy + 1e-60)
                for i in range(count):
                    pull[i] = correlations[at, i] * np.float32(unit)
                saved = weights[ban]
                weights[ban] = saved if ban < 0 else 0
                target = enough * (n - forced) * unit**2
                size = _select(single_gram, weights, chosen, size, limit, unit**2, target, basis, bits)
                weights[ban] = saved
                if keep == EXTEND and size <= sizes[j]:
                    continue
            size, volume = _eliminate(
                columns, gram, prices, z, ROUNDING_DOUBLE * total, chosen, forced, size, scratch
            )
            energy = cost = 0.0
            for i in range(n):
                residual[i] = z[i]
            for place in range(size):
                column = chosen[place]
                cost += prices[column] if place >= forced else 0.0
                for i in range(n):
                    residual[i] -= x[place] * columns[column, i]
            for i in range(n):
                energy += residual[i] * residual[i]
            if 1 < energy < ROUNDING_DOUBLE * total:  # of an entry far larger than the others
                energy = 0.0
                for i in range(n):
                    residual[i] = 0
            if cost + energy < costs[j]:
                sizes[j], energies[j], costs[j], volumes[j] = size, energy, cost + energy, volume
                for place in range(size):
                    supports[j, place], values[j, place] = chosen[place], x[place]
                for i in range(n):
                    residuals[j, i] = residual[i]
                if energy < settled * (n - size):
                    break


@_inner
def _select(
    gram: np.ndarray,
    weights: np.ndarray,
    chosen: np.ndarray,
    known: int,
    limit: int,
    least: float,
    target: float,
    basis: np.ndarray,
    bits: np.ndarray,
) -> int:
    """Add to the `known` columns, for a sample of unit length, while a weighted gain exceeds `least`.

    A Cholesky factor grows by a row a step: `basis` holds each column's component along the orthonormal
    directions so far. Its last rows hold the correlations with the residual, what is left of each column's
    squared length, and the gains.
    """
    count, room = len(gram), len(basis) - 3
    pull, left, gains = basis[room], basis[room + 1], basis[room + 2]
    for i in range(count):
        left[i] = 1
    # A column's index travels in the low bits of its gain, since a plain maximum vectorises.
    energy, span = 1.0, 1
    while span < count:
        span *= 2
    for size in range(limit):
        if size >= known:
            if energy <= target and target > 0:
                return size
            for i in range(count):
                gain = pull[i] * pull[i] * weights[i] / left[i]
                gains[i] = gain if left[i] > np.float32(INDEPENDENT_SINGLE) else np.float32(0)
            key = np.int32(0)
            for i in range(count):
                key = max(key, np.int32(np.int32(bits[i] & np.int32(-span)) | np.int32(i)))
            best = key & (span - 1)
            if gains[best] <= least or gains[best] < ROUNDING_SINGLE * weights[best]:
                return size
            chosen[size] = best
        column, direction = chosen[size], basis[size]
        for i in range(count):
            direction[i] = gram[column, i]
        whole = size - size % 4
        for at in range(0, whole, 4):  # four rows at a time keep the processor busy
            b0, b1, b2, b3 = basis[at], basis[at + 1], basis[at + 2], basis[at + 3]
            a0, a1, a2, a3 = b0[column], b1[column], b2[column], b3[column]
            for i in range(count):
                direction[i] -= a0 * b0[i] + a1 * b1[i] + a2 * b2[i] + a3 * b3[i]
        for at in range(whole, size):
            b0 = basis[at]
            a0 = b0[column]
            for i in range(count):
                direction[i] -= a0 * b0[i]
        inverse = np.float32(1 / np.sqrt(left[column]) if left[column] > 0.1 * INDEPENDENT_SINGLE else 0)
        share = pull[column] * inverse
        energy -= share * share
        for i in range(count):
            component = direction[i] * inverse
            direction[i] = component
            pull[i] -= share * component
            left[i] -= component * component
    return limit


@_inner
def _eliminate(
    columns: np.ndarray,
    gram: np.ndarray,
    prices: np.ndarray,
    z: np.ndarray,
    rounding: float,
    chosen: np.ndarray,
    forced: int,
    proposed: int,
    scratch: np.ndarray,
) -> tuple[int, float]:
    """Least squares on the chosen columns, less those whose removal costs less than their price.

    Returns how many are left, and the determinant of their Gram matrix. `scratch` gets its inverse, and
    after that the coefficients.
    """
    room = len(scratch) - 3
    inverse, x, u, overlaps = scratch, scratch[room], scratch[room + 1], scratch[room + 2]
    size, volume = 0, 1.0
    for place in range(proposed):
        column, left, share = chosen[place], 1.0, 0.0
        for i in range(len(z)):
            share += columns[column, i] * z[i]
        for a in range(size):
            overlaps[a] = gram[column, chosen[a]]
        for a in range(size):
            total = 0.0
            for b in range(size):
                total += inverse[a, b] * overlaps[b]
            u[a] = total
            left -= total * overlaps[a]
            share -= x[a] * overlaps[a]
        if left < INDEPENDENT_DOUBLE and place >= forced:
            continue
        pivot = 1 / left if left >= INDEPENDENT_DOUBLE else 0.0
        for a in range(size):
            factor = u[a] * pivot
            for b in range(size):
                inverse[a, b] += factor * u[b]
            inverse[a, size] = inverse[size, a] = -factor
            x[a] -= factor * share
        inverse[size, size], x[size], chosen[size] = pivot, share * pivot, column
        size, volume = size + 1, volume * left
    while True:
        worst, least = -1, 1.0
        for a in range(forced, size):
            worth = x[a] * x[a] / (inverse[a, a] * (prices[chosen[a]] + rounding))
            if worth < least:
                worst, least = a, worth
        if worst < 0:
            return size, volume
        pivot, value = 1 / inverse[worst, worst], x[worst]
        for a in range(size):
            u[a] = inverse[worst, a]
        for a in range(size):
            factor = u[a] * pivot
            x[a] -= factor * value
            for b in range(size):
                inverse[a, b] -= factor * u[b]
        size, volume = size - 1, volume / pivot
        for a in range(size + 1):
            inverse[worst, a] = inverse[size, a]
        for a in range(size):
            inverse[a, worst] = inverse[a, size]
        x[worst], chosen[worst] = x[size], chosen[size]


@njit(cache=True, nogil=True, **_OPTIONS)
def accumulate(
    codes: tuple[np.ndarray, ...], weights: np.ndarray, gram: np.ndarray, pull: np.ndarray, uses: np.ndarray
) -> None:
    """Add up, over the weighted samples, x xᵀ and x rᵀ for the atoms, and the uses of every column."""
    _, _, supports, values, sizes, residuals, _, _, _ = codes
    m, n = pull.shape
    for j in range(len(weights)):
        for a in range(sizes[j]):
            column = supports[j, a]
            uses[column] += weights[j]
            if column < m:
                factor = weights[j] * values[j, a]
                for i in range(n):
                    pull[column, i] += factor * residuals[j, i]
                for b in range(sizes[j]):
                    if supports[j, b] < m:
                        gram[column, supports[j, b]] += factor * values[j, b]
