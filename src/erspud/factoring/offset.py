"""Decide whether Y = A X + b 1ᵀ has a b, and find it. docs/offset.md has the reasons and the rates.

Independent components are blind to an offset, and the peak of each shows where its zero lies. Subtracting the
mean would leave a source's own mean in all of its zeros, so only sources with no sharp peak are centred.
The others lie in the span of the rows of Y and the constant row, and are made exact by projecting in turn on
the sparse vectors and on that span. Where that is not exact, `synthesis` fits b together with the atoms.
"""

import logging
from typing import NamedTuple

import numpy as np

from erspud.errors import InputError
from erspud.l1.whitening import Spectrum, whiten
from erspud.methods.cone import enclosing_cone, is_signed
from erspud.methods.evidence.codes import enough_complete
from erspud.methods.evidence.exactness import is_exact
from erspud.methods.independence.densities import find_peaks
from erspud.methods.independence.likelihood import has_full_rank
from erspud.methods.opening import Opening
from erspud.methods.outputs import Factors
from erspud.methods.running import MOST_FITTED_FEATURES
from erspud.methods.subspace import Subspace, count_for_share, find_subspace
from erspud.methods.synthesis.learner import Learner
from erspud.methods.volume.search import Search
from erspud.model.seeds import method_stream

# The squared mean, as a share of the variance in the typical direction, that is worth removing.
LARGE_MEAN = 0.02
# Skewness times mean over deviation is about 1 for a sum of one-signed sparse sources, and 0 for a baseline.
SKEWED = 0.4
FEW_SAMPLES = 500  # in which chance can hide that skewness
# The width of a sharp peak, relative to its source's deviation. A Gaussian has 0.64, and a Laplace law 0.41.
SHARP = 0.14
# The origin is no zero of a source if it holds less than this share of the samples that the peak does.
SCARCE = 0.4
# A typical peak this many of its widths off the origin is worth a fit, which then decides.
SHIFTED = 0.25
# A fitted offset is real above this many deviations of the noise, which hides small one-signed coefficients.
ABOVE_NOISE = 0.5
FINEST_FIT = 5e-3  # relative to a feature's deviation: a fit may stop this far from the offset
MAX_PROJECTIONS = 200
# An entry counts as zero below this share of its source's deviation at first,
FIRST_THRESHOLD = 0.3
# and then below this many times the root mean square of the zeros.
ZERO_WIDTH = 4.0
EXACT = 1e-10
# Two starts whose costs are this close, for each source, have found the same sources.
OTHER_STARTS, AGREEMENT = 4, 0.01
MOST_FITS = 3

log = logging.getLogger("erspud")


class Offset(NamedTuple):
    b: np.ndarray  # (n,)
    centred: Opening | None = None  # of a complete Y less its mean
    is_mean: bool = False


class _Estimate(NamedTuple):
    b: np.ndarray
    A: np.ndarray
    exact: bool
    cost: float  # the ℓ½ norms of the sources against the volume that they span


def locate(
    Y: np.ndarray, rank: int | float | None, threads: int, asked: bool, opening: Opening | None = None
) -> Offset | None:
    """The offset: exact on exact data, and None if Y shows none and it was not `asked` for.

    `opening` is that of Y at this rank, if the caller has it.
    """
    complete = ~np.isnan(Y).any(axis=0)
    if (rank or 0) > len(Y) or not (complete.all() or enough_complete(Y, complete)):
        return _without_sources(Y, rank, threads, asked)
    if not complete.all():
        found = locate(np.ascontiguousarray(Y[:, complete]), rank, threads, asked)
        return found and Offset(found.b)
    if (Y[:, :1] == Y).all():
        return Offset(Y[:, 0].copy()) if asked else None
    if asked:
        return _from_the_mean(Y, rank, threads, True)

    opening = opening or _open(Y, rank, threads)
    subspace = opening.subspace
    if Y.shape[1] < FEW_SAMPLES and opening.search.noiseless:
        return None
    if _mean_stands_out(subspace.reduced):
        suspect = opening.cone is None and not (rank and _is_cone_at_its_own_rank(Y, subspace.rank))
    else:
        suspect = _mean_is_outside(Y, subspace) or _peaks_avoid_the_origin(opening)
    return _from_the_mean(Y, rank, threads, False) if suspect else None


def refine(
    Y: np.ndarray, rough: Offset, rank: int | float | None, threads: int, asked: bool
) -> Offset | None:
    """Fit b with the atoms, once sparse codes have proved to describe a Y whose sources looked blunt."""
    log.info("refining the offset")
    return _fitted(Y, _learned(Y, rough.b, rank, threads), asked, rough.centred)


def _open(Y: np.ndarray, rank: int | float | None, threads: int) -> Opening:
    """With a stream of its own, so that a search which finds nothing leaves the method's choices alone."""
    return Opening(find_subspace(Y, rank), method_stream(0, 0), threads)


def _mean_stands_out(Y: np.ndarray) -> bool:
    """Whether the mean is large in units of the covariance, and not as one-signed sources would make it."""
    Y = Y[:: 1 + 2 * len(Y) // Y.shape[1]]  # fewer features than samples, so that they have a covariance
    (m, p), Y = Y.shape, Y / (np.abs(Y).max(axis=1, keepdims=True) + 1e-300)
    mean = Y.mean(axis=1)
    Y -= mean[:, None]
    gram = Y @ Y.T / p
    gram[np.diag_indices(m)] *= 1 + 1e-12
    along = np.linalg.solve(gram + 1e-30 * np.eye(m), mean)
    size = mean @ along
    if size < LARGE_MEAN * m + (m + 5 * np.sqrt(2 * m) + 10) / max(p - m, 1):  # χ², far in its tail
        return False
    # A source that is zero half of the time has a mean below its deviation.
    if size > 2 * m:
        return True
    # Whitening shows the skew best, unless gross errors are what it amplifies.
    return not (_is_skewed(along, mean, Y) or _is_skewed(mean / (np.diag(gram) + 1e-30), mean, Y))


def _is_skewed(direction: np.ndarray, mean: np.ndarray, centred: np.ndarray) -> bool:
    values = direction @ centred
    cubes = values**3
    least = cubes.mean() - cubes.std() / np.sqrt(len(cubes))
    return bool(least * (direction @ mean) > SKEWED * np.mean(values**2) ** 2)


def _mean_is_outside(Y: np.ndarray, subspace: Subspace) -> bool:
    """Whether what the subspace leaves of Y has a mean, which no source can then explain."""
    if subspace.backward is None or subspace.scales is None:
        return False
    some = slice(None, None, 1 + Y.shape[1] // 2000)
    rest = (Y[:, some] - subspace.backward @ subspace.reduced[:, some]) / subspace.scales[:, None]
    rest /= np.abs(Y[:, some] / subspace.scales[:, None]).max()
    squares, variance = np.sum(rest.mean(axis=1) ** 2), rest.var(axis=1).sum()
    return bool(squares > (LARGE_MEAN / 4 + 16 / rest.shape[1]) * variance + EXACT**2)


def _is_cone_at_its_own_rank(Y: np.ndarray, given: int) -> bool:
    """Spectra show no cone at a rank that adds directions of noise, or that merges materials."""
    Y = Y[:, :: 1 + Y.shape[1] // max(2000, 4 * len(Y))]
    if is_signed(Y):
        return False
    subspace = find_subspace(Y)
    return given != subspace.rank <= 3 * given and enclosing_cone(subspace) is not None


def _unmixing(opening: Opening) -> np.ndarray:
    search = opening.search
    return search.W if search.exact or opening.independent is None else opening.independent


def _peaks(S: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's peak and its width. Of several peaks, as sources of ±1 have, that at the median."""
    S = S[:, :: 1 + S.shape[1] // 3000]
    medians = np.median(S, axis=1)
    peaks, widths = find_peaks(S - medians[:, None])
    peaks += medians
    return np.where(_mass(S, medians, widths) > SCARCE * _mass(S, peaks, widths), medians, peaks), widths


def _sharp(widths: np.ndarray) -> np.ndarray:
    """Among blunt sources, as in a recording, a peak must be far sharper to mark a zero."""
    return widths < (SHARP if np.median(widths) < 1.5 * SHARP else SHARP / 5)


def _mass(S: np.ndarray, places: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return np.count_nonzero(np.abs(S - places[:, None]) <= widths[:, None], axis=1)


def _avoids(S: np.ndarray, origin: np.ndarray, peaks: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The rows in which far fewer samples lie at `origin` than at the peak, by more than chance."""
    there, most = _mass(S, origin, widths), _mass(S, peaks, widths)
    return (there < SCARCE * most) & (most - there > 5 * np.sqrt(most + there))


def _peaks_avoid_the_origin(opening: Opening) -> bool:
    """Whether a closer look is worthwhile: a small offset, or one that cancels the sources' means."""
    search, Y = opening.search, opening.subspace.reduced
    if search.exact:
        return not search.noiseless  # an offset too small for the peaks to show would pass for noise
    if search.short_of_samples or opening.cone is not None:
        return False
    S = _unmixing(opening) @ Y
    S /= S.std(axis=1, keepdims=True) + 1e-300
    peaks, widths = _peaks(S)
    avoided = _avoids(S, 0 * peaks, peaks, widths) & _sharp(widths)
    # A search that keeps zeros at the origin gathers the offset in one source, which is then blunt.
    gathered = widths.max() > max(SHARP, 8 * np.median(widths))
    return bool(avoided.any() or gathered) or _all_shifted(S, peaks, widths)


def _all_shifted(S: np.ndarray, peaks: np.ndarray, widths: np.ndarray) -> bool:
    """Whether most sources peak a little off the origin, on the far side from their means, as if centred."""
    return bool(np.median(peaks * np.sign(peaks - S.mean(axis=1)) / widths) > SHIFTED + 2 / S.shape[1] ** 0.5)


def _from_the_mean(Y: np.ndarray, rank: int | float | None, threads: int, asked: bool) -> Offset | None:
    """Find the sources of the centred Y, and from their zeros b. Unless `asked`, the origin is the rival."""
    log.info("looking for an offset")
    mean = Y.mean(axis=1)
    centred = Y - mean[:, None]
    centred -= centred.mean(axis=1, keepdims=True)  # the rounding of a large mean would pass for a direction
    try:
        opening = _open(centred, rank, threads)
    except InputError:
        if asked:
            raise
        return None  # the given rank counts the constant as a source
    subspace, W = opening.subspace, _unmixing(opening)
    S = W @ subspace.reduced
    deviations = S.std(axis=1)
    S /= deviations[:, None]
    origin = -W @ (mean if subspace.forward is None else subspace.forward @ mean) / deviations
    peaks, widths = _peaks(S)
    sharp, shifted = _sharp(widths), _all_shifted(S - origin[:, None], peaks - origin, widths)
    # One-signed sources peak between the origin and their mean, however blunt noise has made them.
    baseline = origin @ (origin - peaks) > 0.75 * (origin @ origin) > LARGE_MEAN * len(S) / 2
    if baseline and not (sharp.any() or asked):
        return Offset(mean, opening, True)

    found, sparse = _at_the_zeros(Y, S, threads), np.median(widths) < 1.5 * SHARP
    b, A, exact, _ = _best_start(Y, found, subspace, threads) if sparse else found
    shown = asked or (baseline and not exact) or _moves_the_zeros(b, A, Y, exact) or _is_outside(b, A, Y)
    if exact:
        return Offset(b, opening) if shown else None
    worth_fitting = len(Y) <= MOST_FITTED_FEATURES and (asked or shifted or (sparse and shown))
    if worth_fitting and (learner := _fit_from(Y, b, A, rank if isinstance(rank, int) else None, threads)):
        return _fitted(Y, learner, asked, opening)
    if not shown:
        return None
    return Offset(b, opening) if sharp.any() else Offset(mean, opening, True)


def _best_start(Y: np.ndarray, best: _Estimate, subspace: Subspace, threads: int) -> _Estimate:
    """Centring can lead the search for one-signed sources astray, so try other origins until two agree."""
    rng, Z = method_stream(0, 1), subspace.reduced
    for turn in range(OTHER_STARTS if len(Z) > 1 else 0):
        if best.exact:
            break
        if turn % 2:
            # Differences of samples have no offset, whatever the sources' means, but twice their density.
            data = np.hstack([Z - rng.permutation(Z, axis=1) for _ in range(2)])
        else:
            data = (
                Y - best.b[:, None] if subspace.forward is None else subspace.forward @ (Y - best.b[:, None])
            )
        if whiten(data).rank < len(Z):
            continue
        search = Search(data, rng, threads)
        search.attempt()
        S = search.W @ Z
        found = _at_the_zeros(Y, S / S.std(axis=1, keepdims=True), threads)
        agree = turn and abs(found.cost - best.cost) < AGREEMENT * len(S)
        best = found if found.exact or found.cost < best.cost else best
        if agree:
            break
    return best


def _fit_from(Y: np.ndarray, b: np.ndarray, A: np.ndarray, atoms: int | None, threads: int) -> Learner | None:
    """A fit of b and the atoms together, if one describes Y more briefly than the sources of A do."""
    best = None
    for _ in range(MOST_FITS):
        learner = Learner(Y, method_stream(0, 0), threads, atoms, b)
        learner.improve(Factors.from_dictionary(Y - b[:, None], A))
        if not learner.ahead:
            break
        best, fit, start, b = learner, learner.factors(), b, learner.offset()
        if len(fit.W) > len(Y) or fit.deviations is None or np.mean(((b - start) / fit.deviations) ** 2) < 4:
            break
        # A fit from a poor b stalls with small coefficients in place of the rest, which the peaks then show.
        b, A = b + fit.A @ _peaks(fit.W @ (Y - b[:, None]))[0], fit.A
    return best


def _moves_the_zeros(b: np.ndarray, A: np.ndarray, Y: np.ndarray, exact: bool) -> bool:
    """Whether the origin misses the zeros of some source, which are at b."""
    W = np.linalg.pinv(A)
    S = W @ (Y - b[:, None])
    deviations = S.std(axis=1) + 1e-300
    S /= deviations[:, None]
    widths = EXACT + 4 * np.quantile(np.abs(S), 0.25, axis=1) if exact else _peaks(S)[1]
    return bool(np.any(_avoids(S, -W @ b / deviations, np.zeros(len(S)), widths) & _sharp(widths)))


def _is_outside(b: np.ndarray, A: np.ndarray, Y: np.ndarray) -> bool:
    """Whether b leaves the span of A by more than the samples about it do."""
    if A.shape[1] == len(A):
        return False
    Q = np.linalg.qr(A)[0]
    points = np.column_stack([b, Y[:, :: 1 + Y.shape[1] // 500] - b[:, None]])
    points /= np.abs(points).max()
    distances = np.linalg.norm(points - Q @ (Q.T @ points), axis=0)
    return bool(distances[0] > ABOVE_NOISE * np.sqrt(np.mean(distances[1:] ** 2)) + EXACT)


def _at_the_zeros(Y: np.ndarray, S: np.ndarray, threads: int) -> _Estimate:
    """From centred sources of unit variance: the sharp ones are zero at b, and the others have mean zero."""
    basis = np.linalg.qr(np.vstack([S, np.ones(S.shape[1])]).T)[0].T
    peaks, widths = _peaks(S)
    sharp = widths < (2 * SHARP if np.median(widths) < SHARP else SHARP)
    S = S - (sharp * peaks)[:, None]
    sharpened = S.copy()
    sharpened[sharp] = _sharpen(S[sharp], basis)
    # Rows move one by one, so two may land on the same source, or one on nothing.
    S = sharpened if has_full_rank(sharpened) and sharpened.std(axis=1).min() > 0.1 else S
    mean, means = Y.mean(axis=1), S.mean(axis=1)
    covariance = (S - means[:, None]) @ S.T
    A = np.linalg.lstsq(covariance, (S - means[:, None]) @ (Y - mean[:, None]).T)[0].T
    b = _snapped_to_a_sample(mean - A @ means, Y)
    exact = bool(sharp.all()) and is_exact(Y - b[:, None], np.linalg.pinv(A), threads)
    cost = 4 * np.log(np.sqrt(np.abs(S)).mean(axis=1)).sum() - np.linalg.slogdet(covariance)[1]
    return _Estimate(b, A, exact, cost)


def _without_sources(Y: np.ndarray, rank: int | float | None, threads: int, asked: bool) -> Offset | None:
    """With too many atoms or gaps for an unmixing matrix, only a plain baseline is found unasked."""
    filled = np.where(np.isnan(Y), np.nanmean(Y, axis=1, keepdims=True), Y)
    if not asked and (not _mean_stands_out(filled) or _is_cone_with_gaps(Y, filled)):
        return None
    log.info("looking for an offset")
    return _fitted(Y, _learned(Y, np.nanmedian(Y, axis=1), rank, threads), asked)


def _learned(Y: np.ndarray, b: np.ndarray, rank: int | float | None, threads: int) -> Learner:
    atoms = count_for_share(Y, rank) if isinstance(rank, float) else rank
    learner = Learner(Y, method_stream(0, 0), threads, atoms, b)
    learner.learn()
    return learner


def _is_cone_with_gaps(Y: np.ndarray, filled: np.ndarray) -> bool:
    """Judged with the gaps filled from the leading directions, if a few of those hold nearly everything."""
    some = slice(None, None, 1 + Y.shape[1] // 2000)
    m, gaps, filled = count_for_share(Y, 0.98) + 1, np.isnan(Y[:, some]), filled[:, some].copy()
    if 2 * m > min(filled.shape):
        return False
    for _ in range(20):
        U = Spectrum(filled).directions(m)
        filled[gaps] = (U @ (U.T @ filled))[gaps]
    return enclosing_cone(find_subspace(U @ (U.T @ filled))) is not None


def _fitted(Y: np.ndarray, learner: Learner, asked: bool, centred: Opening | None = None) -> Offset | None:
    b = _snapped_to_a_sample(learner.offset(), Y)
    if asked:
        return Offset(b, centred)
    noise = learner.factors().deviations
    assert noise is not None
    noise = np.maximum(noise, FINEST_FIT * np.nanstd(Y, axis=1)) + 1e-300
    return Offset(b, centred) if np.hypot.reduce(b / noise) > ABOVE_NOISE * np.sqrt(len(b)) else None


def _sharpen(S: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The sparse vectors near the rows of S in the span of `basis`."""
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
