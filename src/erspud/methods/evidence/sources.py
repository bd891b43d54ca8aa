"""The errors of a linear answer, X = W Y, from how its estimating equations vary along the samples.

W solves mean ψᵢ(sᵢ) sⱼ = 0 for i ≠ j. Each block of neighbouring samples pulls W its own way, and the
spread of those pulls is the error. This sandwich estimate needs no independence of sources or of samples.
"""

from itertools import pairwise

import numpy as np

from erspud.methods.cone import are_shares, cone_variances
from erspud.methods.evidence.codes import distinct_samples
from erspud.methods.evidence.directions import stand_out
from erspud.methods.evidence.separation import separation
from erspud.methods.evidence.uncertainty import Errors, autocorrelations
from erspud.methods.independence.densities import Densities, fit_densities, student_densities
from erspud.methods.independence.likelihood import (
    BROAD,
    has_full_rank,
    magnitude_correlations,
    take_turns,
    without_artefacts,
)

BLOCKS = 24
SIGNIFICANT = 2.0  # standard errors
SOLVED, CORRELATED = 0.1, 0.2
# A source is clear with this many times the evidence that a search gains, and a drift below the next.
OVERWHELMING, STABLE = 2.0, 0.35
# Noise biases W, which no block shows. Where it swamps a source, that was measured at this times the spread.
NOISE_BIAS = 1.3


def source_errors(Y: np.ndarray, A: np.ndarray, W: np.ndarray) -> tuple[Errors, dict[str, np.ndarray]]:
    """The errors of the atoms of a complete Y, and the diagnostics that are measured on the way."""
    m, X = len(W), W @ Y
    S = without_artefacts(X, np.eye(m))
    sizes = np.sqrt(np.einsum("ij,ij->i", S, S) / max(S.shape[1], 1))
    if S.shape[1] <= 2 * m or not sizes.all():
        return Errors(np.ones(m), np.ones(m), {"are constant, or have too few samples": np.ones(m, bool)}), {}
    lengths = np.hypot.reduce(A, axis=0) * sizes
    outside, outside_freedom = _outside_span(Y, A, X, lengths)
    if m == 1:
        # It may merge atoms whose difference the noise hides (Baik, Ben Arous and Péché, 2005).
        return Errors(outside * (1 + np.sqrt(Y.shape[1] / len(Y))), np.ones(1), {}), {}
    if are_shares(X, m < len(Y)):
        return Errors(outside + cone_variances(A, X), np.ones(m), {}), {}

    S = (S / sizes[:, None]).astype(np.float32)
    # Sources that sum to a constant lose a direction once centred, and are measured from their zeros instead.
    if not has_full_rank(S.astype(float)):
        S = (X / sizes[:, None])[:, Y.any(axis=0)].astype(np.float32)
    distinct = distinct_samples(S)
    real, evidence = stand_out(S if len(distinct) > 0.9 * S.shape[1] else S[:, distinct])
    pulls, allowances = _pulls(S, W / sizes[:, None])
    drift, apart = np.minimum(np.sqrt(np.einsum("bij,bij->i", pulls, pulls)), 1), separation(S).min(axis=1)
    together, chance = magnitude_correlations(S), SIGNIFICANT / np.sqrt(S.shape[1])
    clear = real & (evidence > OVERWHELMING) & (drift < STABLE) & (apart > chance)
    # Independent sources have true atoms, and only the bound on those counts. Others only describe Y.
    clear &= np.nanmedian(together) > chance
    # The part of a pair's contrast that the search made holds nothing in place.
    pulls *= allowances / np.maximum(1 - 2 / (evidence + evidence[:, None] + 1e-300), 0.3)
    faults = {
        "stand out no more than a search finds in noise": ~real,
        "take turns with another, as mixtures of flat sources do": real & take_turns(together, S.shape[1]),
    }

    # A change of W to (I + E) W changes A by −A E, and only its part across the atom turns it.
    atoms = np.asarray(np.linalg.qr(A * (sizes / lengths.max()), mode="r"))
    units = atoms / np.linalg.norm(atoms, axis=0)
    moves = (atoms @ pulls / (lengths / lengths.max())).transpose(2, 0, 1)
    moves -= (moves @ units.T[..., None]) * units.T[:, None]
    grams = moves @ moves.transpose(0, 2, 1)
    inside = np.einsum("ibb->i", grams)
    # The products of different blocks estimate the trace of the squared covariance without bias.
    squares = np.einsum("ibc,ibc->i", grams, grams) - np.einsum("ibb,ibb->i", grams, grams)
    squares += np.square(inside) / len(pulls) + np.square(outside) / outside_freedom
    leaks = _leaks(S, ~real) * np.square(lengths[:, None] / lengths) * (1 - np.square(units.T @ units))
    variances = inside + outside + leaks.clip(min=0).sum(axis=0)
    if m == len(Y) and _reaches_white_noise(atoms, S.shape[1]):
        # Atoms may lie buried in that noise, and each source then mixes several, which makes it loud with
        # others. The correlation of magnitudes is about the share of the energy that two have in common.
        shared = np.nan_to_num(together).clip(min=0)[:, real]
        variances += shared.sum(axis=1)
        clear[:] = False
    freedom = np.maximum(np.square(variances) / (squares + 1e-300), 0.8)
    return Errors(variances, freedom, faults, clear), {"separation": apart, "drift": drift}


def _leaks(S: np.ndarray, loose: np.ndarray) -> np.ndarray:
    """The squared part of source j that row i may have taken up unseen by any block, at [i, j].

    A correlation shows such a part. A small one is chance, unless the row is `loose`: held by nothing else.
    Such a row has also been rid of any correlation that chance gave it (Bartlett, 1935).
    """
    p = S.shape[1]
    correlations = S @ S.T / p
    squares = np.square(correlations) * (np.abs(correlations) > max(CORRELATED, 2 * SIGNIFICANT / np.sqrt(p)))
    if loose.any():
        lags = autocorrelations(S)
        squares[loose] = np.square(correlations[loose]) + 2 * np.abs(lags[loose] @ lags.T) / p
    return squares


def _reaches_white_noise(atoms: np.ndarray, p: int) -> bool:
    """Whether the weakest quarter of the directions, and at least three, are level as white noise is."""
    count = max(len(atoms) // 4, 3)
    weakest, edge = np.linalg.svd(atoms, compute_uv=False)[::-1], np.sqrt(len(atoms) / p)
    if len(atoms) <= count or edge >= 1:
        return False
    # Beside far stronger ones; with orthogonal atoms every direction is level.
    return bool(weakest[count - 1] < weakest[0] * (1 + edge) / (1 - edge) < weakest[-1] / 2)


def _pulls(S: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Newton step E that each block asks for, (blocks, m, m); and factors for what no block shows."""
    m = len(S)
    scores, slopes = _scores(S, student_densities(m, BROAD))
    gradients, across = _block_products(scores, S), 1 - np.eye(m)
    fitted, fitted_slopes = _scores(S, fit_densities(S)[0])
    # Chance alone gives a ratio of 1, so one far below it shows that Student's equations decided W.
    if np.square(gradients.sum(axis=0) * across).sum() > SOLVED * np.square(gradients * across).sum():
        gradients, slopes = _block_products(fitted, S), fitted_slopes
    curvatures = _block_products(slopes, np.square(S))
    a, blocks = curvatures.sum(axis=0), len(gradients)
    turning = curvatures - np.einsum("bii->bi", gradients)[..., None]
    turning = turning + turning.transpose(0, 2, 1)
    # Any pair in a plane that favours no direction shows some curvature by chance, which is discounted.
    doubt = np.minimum(SIGNIFICANT * np.sqrt(blocks) * turning.std(axis=0, ddof=1), 0.5)
    firm = np.maximum(1 - np.square(doubt / np.maximum(turning.sum(axis=0), 1e-9)), 0.2)
    gradients *= across
    # Each pair has the Hessian [[a, 1], [1, aᵀ]].
    steps = (a.T * gradients - gradients.transpose(0, 2, 1)) / np.maximum(a * a.T - 1, 0.01)
    steps = (steps - steps.mean(axis=0)) * np.sqrt(blocks / (blocks - 1))
    return steps, (1 + NOISE_BIAS * _noise_share(S, fitted, W)) / firm


def _scores(S: np.ndarray, densities: Densities) -> tuple[np.ndarray, np.ndarray]:
    """ψ(s) and ψ′(s), scaled so that mean ψ(s) s = 1."""
    scores, slopes = S.copy(), np.empty_like(S)
    densities.evaluate(scores, slopes)
    # A Newton step for each density's place, which must leave the tails of a sharp one alone.
    scores -= slopes * (scores.sum(axis=1) / slopes.sum(axis=1))[:, None]
    weights = S.shape[1] / np.abs(np.einsum("ij,ij->i", scores, S))[:, None]
    return np.multiply(scores, weights, out=scores), np.multiply(slopes, weights, out=slopes)


def _noise_share(S: np.ndarray, scores: np.ndarray, W: np.ndarray) -> float:
    """The most of a source's variance that may be white noise in Y, if the sources show any.

    Such noise gives the sources the covariance σ² W Wᵀ, which shows in their scores' nonlinear parts.
    """
    m, p = S.shape
    W = W / np.abs(W).max()
    shape, nonlinear = W @ W.T, scores - S
    products = (nonlinear @ nonlinear.T).astype(float) / p
    excess, pattern = np.diag(products), shape * (1 - np.eye(m))
    chance = np.sqrt(2 * excess @ np.square(pattern) @ excess / p)
    if np.vdot(products, pattern) <= SIGNIFICANT * chance:
        return 0.0
    # The noise in a source is at most the inverse of its Fisher information (Stam, 1959).
    return float(np.diag(shape).max() * np.min(1 / (1 + excess) / np.diag(shape)))


def _block_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    p = left.shape[1]
    ends = np.linspace(0, p, min(BLOCKS, p) + 1).astype(int)
    return np.array([left[:, a:b] @ right[:, a:b].T for a, b in pairwise(ends)], float) / p


def _outside_span(
    Y: np.ndarray, A: np.ndarray, X: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each atom's variance outside the span of all, as in a regression on X, and its degrees of freedom."""
    (n, p), m = Y.shape, len(X)
    if m == n:
        return np.zeros(m), 1.0
    some = slice(None, None, 1 + p // 2000)
    residuals = (Y[:, some] - A @ X[:, some]) / lengths.max()
    noise = np.mean(np.square(residuals), axis=1) + 1e-300
    shares = noise / noise.sum()
    return noise.sum() / p * np.square(lengths.max() / lengths), min(1 / (shares @ shares), n - m)
