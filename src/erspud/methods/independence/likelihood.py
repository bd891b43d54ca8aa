"""Minimise Σᵢ mean(−log fᵢ(sᵢ)) − log|det W| over S = W Y, fitting the densities fᵢ and W by turns."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.linalg import polar

from erspud.methods.independence.densities import Densities, fit_densities, student_densities
from erspud.methods.volume.descent import MEMORY, History, Point, minimise
from erspud.methods.volume.frame import plain_frame
from erspud.methods.volume.rotation import ascend

STEPS, MOST_ROUNDS = 8, 30  # of descent for each fit of the densities, and the number of those
TOLERANCE, WORTHWHILE = 1e-3, 5e-5  # a step's length, and a round's gain in nats an entry
# A sample is turned down if most of its sources are over this many times their usual size, as in an artefact.
LOUDEST = 2.5
# mean|s| / √mean s² is 0.8 for a Gaussian. Above this a source is no sparser, and an ℓ1 start is blind.
FLAT = 0.78
IN_TURNS = 0.2  # a negative correlation of magnitudes; two uniform sources at 45° have 0.5
# The typical source's largest correlation with another, beyond which sources that are loud together have
# drawn each other in; and the degrees of freedom of a Student t that is too broad to let them.
COLLAPSED, BROAD = 0.1, 30


@dataclass(frozen=True)
class Independent:
    W: np.ndarray  # (m, m), acting on Y
    S: np.ndarray  # (m, p) float32: the centred sources of the nonzero samples, with artefacts turned down
    densities: Densities  # of those
    broad: bool  # whether the densities are Student's, not fitted


def independent_components(Y: np.ndarray, W: np.ndarray) -> Independent | None:
    """From a rough W for Y (m × p). None if Y loses rank once centred, so that some source is constant."""
    centred = without_artefacts(Y, W)
    if not has_full_rank(W @ centred):
        return None
    frame = plain_frame(centred)
    Z = frame.Z * np.float32(np.sqrt(frame.Z.shape[1]))
    rows = _with_flat_sources(Z, frame.unit_rows(W).astype(np.float32))
    history: History = deque(maxlen=MEMORY)
    length = np.inf
    for _ in range(MOST_ROUNDS):
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        S = rows @ Z
        if broad := _collapsed(rows, Z):
            densities = student_densities(len(Z), BROAD)
            likelihood = _Likelihood(Z, ascend(frame.Z, rows), densities)
            rows = minimise(likelihood.at, likelihood.start, 3 * TOLERANCE, 15 * STEPS, deque(maxlen=MEMORY))
            S = rows @ Z
            break
        densities = fit_densities(S)
        likelihood = _Likelihood(Z, rows, densities)
        previous, length = length, likelihood.start.value
        if previous - length < WORTHWHILE * len(Z):
            break
        tolerances = TOLERANCE * np.minimum(densities.widths, 1)
        rows = minimise(likelihood.at, likelihood.start, tolerances, STEPS, history)
    return Independent(rows @ frame.forward, S, densities, broad)


def has_full_rank(S: np.ndarray) -> bool:
    """Whether the rows are independent to single precision, whatever their scales."""
    S = S / (np.abs(S).max(axis=1, keepdims=True) + 1e-300)
    gram = S @ S.T
    sizes = np.sqrt(np.diag(gram))
    return bool(sizes.all() and np.linalg.eigvalsh(gram / sizes / sizes[:, None])[0] > 1e-8)


def without_artefacts(Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    """The nonzero samples, centred, with those turned down that are loud in most of the sources at once."""
    Y = Y if Y.any(axis=0).all() else Y[:, Y.any(axis=0)]
    some = slice(None, None, 1 + Y.shape[1] // 2000)
    Y = Y - np.median(Y[:, some], axis=1, keepdims=True)
    sizes = np.abs(W @ Y)
    # Neither the zeros of a sparse source nor a brief artefact decide this size.
    sizes /= np.maximum(np.quantile(sizes[:, some], 0.9, axis=1, keepdims=True) / 2.5, 1e-300)
    loud = np.flatnonzero(2 * np.count_nonzero(sizes > LOUDEST, axis=0) > max(len(Y), 2))
    Y[:, loud] *= np.minimum(LOUDEST / np.median(sizes[:, loud], axis=0), 1) ** 2
    Y -= Y.mean(axis=1, keepdims=True)
    return Y


def _with_flat_sources(Z: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Unmix the rows that are not sparse among themselves. The ℓ3 fixed point finds flat sources too."""
    S = rows @ Z
    flat = (np.abs(S).mean(axis=1) > FLAT) | take_turns(magnitude_correlations(S), S.shape[1])
    if (count := np.count_nonzero(flat)) > 1:
        frame = plain_frame(S[flat].astype(float))
        # The mixtures that ℓ1 favours are fixed points too, so the start must lie elsewhere.
        turn = ascend(frame.Z, np.random.default_rng(0).standard_normal((count, count)), settled=0.9999)
        rows[flat] = turn @ frame.forward @ rows[flat]
    return rows


def _collapsed(rows: np.ndarray, Z: np.ndarray) -> bool:
    """Whether sources are correlated, far beyond chance, and their magnitudes rise together."""
    m, p = Z.shape
    chance = 2 * np.sqrt(2 * np.log(m) / p)
    if np.median(np.abs(rows @ rows.T - np.eye(m)).max(axis=1)) < max(COLLAPSED, chance):
        return False
    # Made uncorrelated, or the magnitudes would rise together for that reason alone.
    return bool(np.nanmedian(magnitude_correlations(polar(rows)[0] @ Z)) > chance / 4)


def magnitude_correlations(S: np.ndarray) -> np.ndarray:
    """m × m, with NaN on the diagonal."""
    sizes = np.abs(S)
    sizes -= sizes.mean(axis=1, keepdims=True)
    products = sizes @ sizes.T
    deviations = np.sqrt(np.diag(products)) + 1e-15
    np.fill_diagonal(products, np.nan)
    return products / deviations / deviations[:, None]


def take_turns(correlations: np.ndarray, p: int) -> np.ndarray:
    """The sources that are loud when another is quiet, as the sum and difference of two flat ones are."""
    return np.nanmin(correlations, axis=1) < -max(IN_TURNS, 4 / np.sqrt(p))


class _Likelihood:
    """The curvature is measured once, at the start; L-BFGS learns what changes."""

    def __init__(self, Z: np.ndarray, start: np.ndarray, densities: Densities) -> None:
        self._Z, self._densities, self._scores = Z, densities, start @ Z
        squares, slopes = np.square(self._scores), np.empty_like(Z)
        entropies = densities.evaluate(self._scores, slopes)
        self._curvature = slopes @ squares.T / Z.shape[1]
        self.start = self._point(start, entropies)

    def at(self, W: np.ndarray) -> Point:
        return self._point(W, self._densities.evaluate(np.matmul(W, self._Z, out=self._scores)))

    def _point(self, W: np.ndarray, entropies: np.ndarray) -> Point:
        gradient = self._scores @ self._Z.T @ W.T / self._Z.shape[1] - np.eye(len(W), dtype=np.float32)
        return Point(W, entropies.sum() - np.linalg.slogdet(W.astype(float))[1], gradient, self._curvature)
