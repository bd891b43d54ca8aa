"""Whether the rows of X are the sparsest vectors of its row space (Theorem 1), by exhaustive search.

`sparsest`: every other vector, multiples aside, has more nonzeros than the densest row. That is what the
theorem's proof shows. `unique`: every combination of several rows has more nonzeros than each row in it.
That is weaker, and holds exactly when X is the only sparsest factor of Y, up to order and scale.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from numba import njit

# Columns have largest entry 1 and pivots are the largest available, so rounding stays far below this.
ZERO = 1e-10
# A few seconds of search. Past it a trial is `undecided`, which takes dense X.
MOST_STEPS = 200_000_000


def measure(X: np.ndarray, rng: np.random.Generator, cell: Mapping[str, Any]) -> dict[str, float]:
    """1 or 0 for each property, or NaN where the search ran out of steps."""
    if np.linalg.matrix_rank(X) < len(X):
        return {"unique": 0.0, "sparsest": 0.0, "full_rank": 0.0, "undecided": 0.0}
    nonzeros = np.count_nonzero(X, axis=1)
    sparsest = _no_rival(X, np.full(len(X), nonzeros.max()))
    unique = 1.0 if sparsest == 1 else _no_rival(X, nonzeros)
    undecided = float(np.isnan(sparsest + unique))
    return {"unique": unique, "sparsest": sparsest, "full_rank": 1.0, "undecided": undecided}


def _no_rival(X: np.ndarray, limits: np.ndarray) -> float:
    """1 if every combination of several rows has more nonzeros than the greatest of those rows' `limits`."""
    steps = MOST_STEPS
    for size in range(2, len(X) + 1):
        for rows in map(list, combinations(range(len(X)), size)):
            part, limit = X[rows], limits[rows].max()
            touched = np.count_nonzero(part, axis=0)
            # A column with one nonzero among these rows cannot cancel.
            limit -= np.count_nonzero(touched == 1)
            if limit < 0:
                continue
            columns = part.T[touched > 1][touched[touched > 1].argsort(kind="stable")]
            columns /= np.abs(columns).max(axis=1, keepdims=True)
            found, steps = _has_sparse_combination(np.vstack([np.eye(size), columns]), limit, steps)
            if found or steps <= 0:
                return 0.0 if found else np.nan
    return 1.0


@njit(cache=True)
def _has_sparse_combination(forms: np.ndarray, limit: int, steps: int) -> tuple[bool, int]:
    """Whether some v has no zero entry and at most `limit` nonzeros in `forms[d:] @ v`, and the steps left.

    `forms` starts with the d × d identity. Each later form in turn is either made zero, which costs the
    space of v a dimension, or left nonzero, which costs one of `limit`.
    """
    count, d = forms.shape
    restricted = np.empty((d, count, d))  # the forms on the subspace at each depth
    restricted[0] = forms
    cursor, spent = np.full(d, d), np.zeros(d, np.int64)
    depth = 0
    while depth >= 0 and steps > 0:
        steps -= 1
        if spent[depth] > limit:
            depth -= 1
            continue
        form = cursor[depth]
        if form == count:
            return True, steps
        cursor[depth] += 1
        if _vanishes(restricted[depth], form, d - depth):
            continue
        spent[depth] += 1
        if depth < d - 1 and _restrict(restricted[depth], form, d - depth, restricted[depth + 1]):
            steps -= count
            cursor[depth + 1], spent[depth + 1] = form + 1, spent[depth] - 1
            depth += 1
    return False, steps


@njit(cache=True, inline="always")
def _vanishes(forms: np.ndarray, form: int, dimension: int) -> bool:
    largest = 0.0
    for axis in range(dimension):
        largest = max(largest, abs(forms[form, axis]))
    return largest < ZERO


@njit(cache=True)
def _restrict(forms: np.ndarray, form: int, dimension: int, out: np.ndarray) -> bool:
    """Write the forms on the kernel of `form`. False if that zeroes an earlier one that was left nonzero."""
    pivot = np.abs(forms[form, :dimension]).argmax()
    for other in range(len(forms)):
        ratio = forms[other, pivot] / forms[form, pivot]
        for axis in range(dimension - 1):
            source = axis + (axis >= pivot)
            out[other, axis] = forms[other, source] - ratio * forms[form, source]
        if other < form and _vanishes(out, other, dimension - 1) and not _vanishes(forms, other, dimension):
            return False
    return True
