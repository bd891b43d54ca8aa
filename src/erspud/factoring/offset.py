"""Find the b of Y = A X + b 1ᵀ for sparse X.

Subtracting the mean leaves each source's own mean in all of its zeros. But the rows of X lie in the span of
the rows of Y and the constant row, so rough sources can be made exact by projecting in turn on the sparse
vectors and on that span. What the sources then leave of the mean of Y is b. Where that is not exact,
`synthesis` fits b together with the atoms.
"""

from collections.abc import Iterator

import numpy as np

from erspud.l1.whitening import whiten
from erspud.methods.evidence.exactness import is_exact
from erspud.methods.outputs import Factors
from erspud.methods.running import MOST_FITTED_FEATURES, run_method
from erspud.methods.subspace import find_subspace
from erspud.methods.synthesis.learner import Learner
from erspud.methods.volume.search import Search
from erspud.model.seeds import method_stream
from erspud.threads import library_threads

ENOUGH_SAMPLES = 10_000
MAX_PROJECTIONS = 200
# An entry counts as zero below this share of its source's deviation at first,
FIRST_THRESHOLD = 0.3
# and then below this many times the root mean square of the zeros.
ZERO_WIDTH = 4.0
EXACT = 1e-10
# Two starts whose costs are this close have found the same sources, and noise is what is left.
AGREEMENT = 0.01


def sparsest_offset(Y: np.ndarray, rank: int | None, threads: int) -> np.ndarray:
    """b, of shape (n,): exact on exact data, and the same whatever method and seed follow."""
    with library_threads(threads):
        if (rank or 0) > len(Y) or np.isnan(Y).any():
            return _fitted(Y, np.nanmedian(Y, axis=1), None, rank, threads)
        return _snapped_to_a_sample(_search(_enough_samples(Y), rank, threads), Y)


def _fitted(Y: np.ndarray, b: np.ndarray, A: np.ndarray | None, rank: int | None, threads: int) -> np.ndarray:
    """A better b by `synthesis`, unless the sources of A describe Y − b more briefly."""
    learner = Learner(Y, method_stream(0, 0), threads, rank, b)
    if A is None:
        learner.learn()
    else:
        learner.improve(Factors.from_dictionary(Y - b[:, None], A))
    return _snapped_to_a_sample(learner.offset(), Y)


def _enough_samples(Y: np.ndarray) -> np.ndarray:
    """A random subset that fixes b to a hundredth of the noise, unless it misses a rare source."""
    n, p = Y.shape
    size = max(ENOUGH_SAMPLES, 100 * n)
    if p <= size:
        return Y
    subset = Y[:, np.sort(method_stream(0, 0).choice(p, size, replace=False))]
    return subset if whiten(subset).rank == whiten(Y).rank else Y


def _search(Y: np.ndarray, rank: int | None, threads: int) -> np.ndarray:
    basis = whiten(np.vstack([Y, np.ones(Y.shape[1])])).Z
    if len(basis) < 2:
        return Y[:, 0].copy()
    mean = Y.mean(axis=1)
    centred = Y - mean[:, None]
    # Far from the origin, the rounding of Y would pass for extra rank once the mean is gone.
    m = rank or min(find_subspace(centred).rank, len(basis) - 1)
    rng = method_stream(0, 0)
    best, least, atoms = mean, np.inf, None

    def by_volume(data: np.ndarray) -> np.ndarray:
        subspace = find_subspace(data, m)
        search = Search(subspace.reduced, rng, threads)
        search.attempt()
        return subspace.lift(search.factors()).W

    def starts() -> Iterator[np.ndarray]:
        # Differences of samples have no offset, whatever the sources' means, but nearly twice their density.
        yield by_volume(np.hstack([Y - rng.permutation(Y, axis=1) for _ in range(2)]))
        yield by_volume(centred)
        yield run_method("fastica", centred, rng, threads, rank=m, iterations=100, tolerance=1e-4).W
        yield by_volume(Y - best[:, None])

    for rough in starts():
        if not len(rough):
            continue
        S = _sharpen(rough @ Y, basis)
        means = S.mean(axis=1)
        covariance = (S - means[:, None]) @ S.T
        A = np.linalg.lstsq(covariance, S @ centred.T)[0].T
        b = _snapped_to_a_sample(mean - A @ means, Y)
        if is_exact(Y - b[:, None], np.linalg.pinv(A), threads):
            return b
        # The ℓ½ norms of the sources against the volume that they span.
        cost = 4 * np.log(np.sqrt(np.abs(S)).mean(axis=1)).sum() - np.linalg.slogdet(covariance)[1]
        agree = abs(cost - least) < AGREEMENT
        if cost < least:
            best, least, atoms = b, cost, A
        if agree:
            break
    return _fitted(Y, best, atoms, rank, threads) if len(Y) <= MOST_FITTED_FEATURES else best


def _sharpen(S: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The sparse vectors near the rows of S in the span of `basis`."""
    S = (S - np.median(S, axis=1, keepdims=True)) / S.std(axis=1, keepdims=True)
    thresholds = np.full(len(S), FIRST_THRESHOLD)
    moving = np.arange(len(S))
    for _ in range(MAX_PROJECTIONS):
        rows = S[moving]
        zeros = np.abs(rows) <= thresholds[moving, None]
        leftover = rows * zeros
        level = np.sqrt(np.einsum("ij,ij->i", leftover, leftover) / np.maximum(zeros.sum(axis=1), 1))
        step = leftover @ basis.T
        S[moving] = rows - step @ basis
        shrinking = ZERO_WIDTH * level < 0.99 * thresholds[moving]
        thresholds[moving] = np.minimum(thresholds[moving], ZERO_WIDTH * level)
        unsettled = np.linalg.norm(step, axis=1) > 0.02 * level * np.sqrt(len(basis))
        moving = moving[(shrinking | unsettled) & (level > 1e-16)]
        if not len(moving):
            break
    return S


def _snapped_to_a_sample(b: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """A sample in which no source is active is b to the last bit."""
    spread = np.nanmax(Y, axis=1, keepdims=True) - np.nanmin(Y, axis=1, keepdims=True)
    distances = (np.abs(Y - b[:, None]) / np.where(spread > 0, spread, np.inf)).max(axis=0)
    distances[np.isnan(distances)] = np.inf
    return Y[:, distances.argmin()].copy() if distances.min() < EXACT else b
