"""The slides' route for a tall A: add Ã X̃ to make the problem square, then drop the rows of X̃."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from erspud.methods.candidates.reducer import take
from erspud.methods.evidence.exactness import is_exact
from erspud.methods.greedy import precision_of, sparsest_basis
from erspud.methods.outputs import Candidates
from erspud.model.choices import Choice
from erspud.model.sampling import sample_x

# X̃ must be about as dense as X. Tried in turn when the density is not given.
DENSITIES = (0.15, 0.07, 0.25, 0.03)


def run(
    Y: np.ndarray,
    m: int,
    rng: np.random.Generator,
    solve_square: Callable[[np.ndarray], Candidates],
    theta: float | None,
    values: Choice | None,
) -> Candidates:
    """Candidates for the m rows of X, from a method for square problems."""
    (own_stream,) = rng.spawn(1)
    attempts = []
    for density in [theta] if theta else DENSITIES:
        found = _attempt(Y, m, own_stream, solve_square, density, values or "gaussian")
        basis = sparsest_basis(found, precision_of(Y, found))
        attempts.append((-len(basis), found.nonzeros[basis].sum(), found))
        if theta or (len(basis) == m and is_exact(Y, found.W[basis])):
            break
    best = min(attempts, key=lambda attempt: attempt[:2])[2]
    return replace(
        best,
        solved=sum(found.solved for *_, found in attempts),
        skipped=sum(found.skipped for *_, found in attempts),
    )


def _attempt(
    Y: np.ndarray,
    m: int,
    rng: np.random.Generator,
    solve_square: Callable[[np.ndarray], Candidates],
    theta: float,
    values: Choice,
) -> Candidates:
    n, p = Y.shape
    added_x = sample_x(n - m, p, theta, None, values, int(rng.integers(2**63)), 0)
    # A row of zeros would leave the problem short of square.
    empty = np.flatnonzero(~added_x.any(axis=1))
    added_x[empty, rng.integers(p, size=len(empty))] = 1.0
    added = rng.standard_normal((n, n - m)) @ added_x
    added *= np.sqrt((n - m) / m) * np.linalg.norm(Y) / np.linalg.norm(added)

    square = Y + added
    found = solve_square(square)
    precision = precision_of(square, found)
    share_of_added = np.linalg.norm(found.W @ added, axis=1) / np.linalg.norm(found.W @ square, axis=1)
    return replace(take(found, share_of_added <= precision.resolution(found.W)), rank=m)
