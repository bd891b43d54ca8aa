"""Minimise Σᵢ mean(−log fᵢ(sᵢ)) − log|det W| over S = W Y, fitting the densities fᵢ and W by turns."""

from collections import deque

import numpy as np
from scipy.linalg import polar

from erspud.methods.independence.densities import Densities, fit_densities, student_densities
from erspud.methods.volume.descent import MEMORY, History, Point, minimise
from erspud.methods.volume.frame import plain_frame
from erspud.methods.volume.rotation import rotate_to_independence

STEPS, MOST_ROUNDS = 8, 30  # of descent for each fit of the densities, and the number of those
TOLERANCE, WORTHWHILE = 1e-3, 5e-5  # a step's length, and a round's gain in nats an entry
NUDGE = 0.5  # the length of the random vector that is added to each row at the start
# A sample is turned down if most of its sources are over this many times their usual size, as in an artefact.
LOUDEST = 2.5
IN_TURNS = 0.2  # a negative correlation of magnitudes; two uniform sources at 45° have 0.5
# The typical source's largest correlation with another, beyond which sources that are loud together have
# drawn each other in; and the degrees of freedom of a Student t that is too broad to let them.
COLLAPSED, BROAD = 0.1, 30


def independent_components(Y: np.ndarray, W: np.ndarray) -> np.ndarray | None:
    """The unmixing matrix of Y (m × p), from a rough one. None if some source is constant."""
    centred = without_artefacts(Y, W)
    if not has_full_rank(W @ centred):
        return None
    frame = plain_frame(centred)
    m, p = frame.Z.shape
    Z = frame.Z * np.float32(np.sqrt(p))
    sparse = frame.unit_rows(W).astype(np.float32)
    # The mixtures of flat sources that a sparse start favours are fixed points too, though unstable ones.
    nudge = NUDGE / np.sqrt(m) * np.random.default_rng(0).standard_normal((m, m))
    turned = rotate_to_independence(frame.Z, sparse + nudge)
    # The sum and difference of two square waves have sharper peaks than the waves themselves.
    starts = [turned] if take_turns(magnitude_correlations(sparse @ Z), p).any() else [sparse, turned]
    if _collapsed(sparse, Z) or _collapsed(rows := _with_fitted_densities(Z, starts), Z):
        likelihood = _Likelihood(Z, turned, student_densities(m, BROAD))
        rows = minimise(likelihood.at, likelihood.start, 3 * TOLERANCE, 6 * STEPS, deque(maxlen=MEMORY))
    return rows @ frame.forward


def _with_fitted_densities(Z: np.ndarray, starts: list[np.ndarray]) -> np.ndarray:
    """From the start that describes Z most briefly."""
    history: History = deque(maxlen=MEMORY)
    length, rows, densities = min((_described(Z, start) for start in starts), key=lambda each: each[0])
    for _ in range(MOST_ROUNDS):
        likelihood, previous = _Likelihood(Z, rows, densities), length
        rows = minimise(
            likelihood.at, likelihood.start, TOLERANCE * np.minimum(densities.widths, 1), STEPS, history
        )
        length, rows, densities = _described(Z, rows)
        if previous - length < WORTHWHILE * len(Z):
            break
    return rows


def _described(Z: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray, Densities]:
    """The nats that a sample takes, the rows at unit length, and the densities of their sources."""
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    densities, entropies = fit_densities(rows @ Z)
    return entropies.sum() - np.linalg.slogdet(rows.astype(float))[1], rows, densities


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


def _collapsed(rows: np.ndarray, Z: np.ndarray) -> bool:
    """Whether sources are correlated, far beyond chance, and their magnitudes rise together."""
    m, p = Z.shape
    chance = 2 * np.sqrt(2 * np.log(m) / p)
    if np.median(np.abs(rows @ rows.T - np.eye(m)).max(axis=1)) < max(COLLAPSED, chance):
        return False
    # Made uncorrelated, or the magnitudes would rise together for that reason alone.
    return bool(np.nanmedian(magnitude_correlations(polar(rows)[0] @ Z)) > chance / 4)


def mean_correlation(S: np.ndarray) -> float:
    """Over the pairs of different rows."""
    S = S / (np.abs(S).max(axis=1, keepdims=True) + 1e-300)
    total = 1 / (S.std(axis=1) + 1e-300) @ S
    return float((total.var() - len(S)) / (len(S) * (len(S) - 1)))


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
