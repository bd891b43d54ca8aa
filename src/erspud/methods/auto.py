"""Take the cheapest route that passes the exactness test, and fall back on the others within a budget.

The budget counts work and never time, so a result does not depend on the machine.
"""

import logging
from dataclasses import replace

import numpy as np

from erspud.methods import synthesis
from erspud.methods.evidence.codes import enough_complete, examine_codes
from erspud.methods.evidence.exactness import is_exact
from erspud.methods.greedy import greedy
from erspud.methods.opening import Opening
from erspud.methods.outputs import Factors
from erspud.methods.running import MOST_FITTED_FEATURES, run_method
from erspud.methods.subspace import find_subspace
from erspud.methods.synthesis.encoder import Encoder
from erspud.methods.synthesis.learner import Learner
from erspud.methods.volume.search import Search

# An attempt of `volume` and an ℓ1 program both cost in proportion to m² p.
ATTEMPT_WORK, FEWEST_ATTEMPTS, MOST_ATTEMPTS = 2e8, 3, 24
PROGRAM_WORK, PROGRAMS_PER_ATOM = 2e10, 50
# The same for further attempts that pass messages, which with few samples take the place of both.
MESSAGE_WORK, MOST_MESSAGE_ATTEMPTS = 2e7, 12
# With more samples for each atom than this, the criterion has few false optima to restart from.
AMPLE = 100
# Random vertices for a stuck row, and the most atoms and samples at which they stand a chance.
DRAWS, VERTEX_ATOMS, VERTEX_SAMPLES = 60_000, 16, 1000
# Leaving out the other samples then costs little accuracy.
NEARLY_ALL = 0.9
# A trial fit takes this many samples for each atom, allows for this many atoms a feature unless the rank
# rules that out, and is made only if Y has this many times its samples.
PROBE_PER_ATOM, FEWEST_PROBED, REDUNDANCY, PROBED_FROM = 25, 400, 4, 1.5
# A residual that is this many times as large in some directions, for each degree of freedom, is not noise.
UNEVEN = 1.25

log = logging.getLogger("erspud")


def run(
    Y: np.ndarray, rng: np.random.Generator, threads: int, rank: int | None, opening: Opening | None = None
) -> Factors:
    """`volume`, `very-sparse`, `synthesis`, and then restarts of `volume` and `adaptive-pairs`."""
    if (rank or 0) > len(Y):
        return synthesis.run(Y, rng, threads, rank)
    if not (complete := ~np.isnan(Y).any(axis=0)).all():
        return _with_missing_entries(Y, complete, rng, threads, rank)
    return _run(Y, rng, threads, rank, opening or Opening(find_subspace(Y, rank), rng, threads), True)


def reference(Y: np.ndarray, atoms: int, threads: int) -> Factors:
    """The answer for a complete Y without the restarts, to hold that of another method against."""
    rng = np.random.default_rng(0)
    if atoms > len(Y):
        return synthesis.run(Y, rng, threads, atoms, restarts=1)
    subspace = find_subspace(Y, atoms)
    opening = Opening(subspace, rng, threads)
    if len(Y) > MOST_FITTED_FEATURES:
        return subspace.lift(_run(subspace.reduced, rng, threads, atoms, opening.within_subspace(), False))
    # A square answer may lack atoms, which only a free count shows.
    return _run(Y, rng, threads, None if atoms == len(Y) else atoms, opening, False)


def _run(
    Y: np.ndarray, rng: np.random.Generator, threads: int, rank: int | None, opening: Opening, restart: bool
) -> Factors:
    reduced, lift, search = opening.subspace.reduced, opening.subspace.lift, opening.search
    _offer(search, "very-sparse", reduced, rng, threads)
    if search.noiseless or search.short_of_samples:
        if restart:
            _search_on(search, reduced, rng, threads)
        return lift(search.factors())

    overcomplete = rank is None and len(reduced) == len(Y)
    dense = None if search.has_zeros else _dense(opening)
    if dense and not _worth_fitting(reduced, dense, overcomplete, rng, threads):
        return lift(dense)
    log.info("fitting sparse codes")
    learner = Learner(Y, rng, threads, rank)
    learner.improve(lift(search.factors()), search.exact)
    found = learner.factors()
    if restart and not (search.limited_by_noise or (learner.ahead and examine_codes(Y, found).sound)):
        log.info("trying other starts")
        _search_on(search, reduced, rng, threads)
        if search.noiseless:
            return lift(search.factors())
        if learner.improve(lift(search.factors()), search.exact):
            found = learner.factors()
    if search.exact or not (dense := _dense(opening)):
        return found
    dense = lift(dense)
    return found if learner.beats(dense) and (opening.cone is None or not _drops_signal(Y, found)) else dense


def _drops_signal(Y: np.ndarray, coded: Factors) -> bool:
    """Whether codes leave more within the span of their atoms than outside, as small shares make them."""
    (n, p), m = Y.shape, len(coded.X)
    if m >= n or coded.deviations is None:
        return False
    residuals = (Y - coded.A @ coded.X) / coded.deviations[:, None]
    inside = np.sum(np.square(np.linalg.qr(coded.A / coded.deviations[:, None])[0].T @ residuals))
    outside = np.sum(np.square(residuals)) - inside
    return bool(inside * (n - m) * p > UNEVEN * outside * (m * p - np.count_nonzero(coded.X)))


def _dense(opening: Opening) -> Factors | None:
    """Sources that need no zeros: shares of a whole, or else independent ones. Both need many samples."""
    Y = opening.subspace.reduced
    if Y.shape[1] < max(FEWEST_PROBED, PROBE_PER_ATOM * len(Y)):
        return None
    W = opening.independent if opening.cone is None else opening.cone
    return None if W is None else Factors.from_unmixing(Y, W)


def _worth_fitting(
    Y: np.ndarray, linear: Factors, overcomplete: bool, rng: np.random.Generator, threads: int
) -> bool:
    """Whether sparse codes come near to describing a few of the samples as briefly as `linear` does."""
    m, p = Y.shape
    size = max(m * PROBE_PER_ATOM * (REDUNDANCY if overcomplete else 1), FEWEST_PROBED)
    if p < PROBED_FROM * size:
        return True
    log.info("testing for sparse codes")
    some = Y[:, np.sort(rng.choice(p, size, replace=False))]
    learner = Learner(some, rng, threads, None if overcomplete else m)
    learner.improve(Factors(linear.A, linear.W @ some, linear.W))
    if not learner.ahead:
        return learner.promising
    # Codes can be brief by tiling a curved surface too, but then their atoms are used together.
    return overcomplete or bool(examine_codes(some, learner.factors()).errors.undetermined.mean() < 0.5)


def _with_missing_entries(
    Y: np.ndarray, complete: np.ndarray, rng: np.random.Generator, threads: int, rank: int | None
) -> Factors:
    """`synthesis`; or every route on the complete samples, if they are nearly all or `synthesis` fails."""
    enough = enough_complete(Y, complete)
    if not enough or complete.mean() < NEARLY_ALL:
        found = synthesis.run(Y, rng, threads, rank)
        if not enough or (not found.failure and examine_codes(Y, found).sound):
            return found
    found = run(np.ascontiguousarray(Y[:, complete]), rng, threads, rank)
    X, outliers = np.empty((len(found.X), len(complete))), np.zeros(Y.shape, bool)
    X[:, complete], outliers[:, complete] = found.X, False if found.outliers is None else found.outliers
    encoder = Encoder.of(found)
    X[:, ~complete], outliers[:, ~complete] = encoder(Y[:, ~complete], threads)
    return replace(found, X=X, outliers=outliers, deviations=encoder.noise * encoder.scales)


def _search_on(search: Search, Y: np.ndarray, rng: np.random.Generator, threads: int) -> None:
    """Restarts, the later half on samples of unit length, then `adaptive-pairs` and random vertices.

    With few samples the restarts pass messages, and reach further than the rest would.
    """
    m, p = Y.shape
    if search.few_samples:
        search.attempt(min(int(MESSAGE_WORK / (m * m * p)), MOST_MESSAGE_ATTEMPTS))
        return
    attempts = int(np.clip(ATTEMPT_WORK / (m * m * p), FEWEST_ATTEMPTS, MOST_ATTEMPTS))
    programs = min(PROGRAMS_PER_ATOM * m, int(PROGRAM_WORK / (m * m * p)))
    if p > AMPLE * m:
        attempts, programs = FEWEST_ATTEMPTS, 0
    search.attempt(attempts // 2)
    if not search.finished:
        search.use_unit_samples()
    search.attempt(attempts - 1 - attempts // 2)
    # With fewer programs than this, some row would not turn up even where pairs can find it.
    if programs >= 10 * m:
        _offer(search, "adaptive-pairs", Y, rng, threads, budget=programs)
    if m <= VERTEX_ATOMS and p <= VERTEX_SAMPLES:
        search.complete(DRAWS)


def _offer(
    search: Search, method: str, Y: np.ndarray, rng: np.random.Generator, threads: int, **options: int
) -> None:
    """Give an unfinished search the answer of another method, if that is exact."""
    if not search.finished:
        factors = greedy(Y, run_method(method, Y, rng, threads, **options))
        if len(factors.W) == len(Y) and is_exact(Y, factors.W, threads):
            search.offer(factors.W)
