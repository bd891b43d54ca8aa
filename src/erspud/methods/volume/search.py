"""One search for the volume criterion's optimum: attempts from several starts, then the best one's factors."""

from dataclasses import dataclass

import numpy as np

from erspud.methods.exactness import Exactness, examine
from erspud.methods.outputs import Factors
from erspud.methods.separation import chance_separation, separation
from erspud.methods.volume.descent import descend
from erspud.methods.volume.frame import Frame, levelled, plain_frame
from erspud.methods.volume.refitting import refit
from erspud.methods.volume.rotation import rotate
from erspud.methods.volume.sharpening import sharpen
from erspud.methods.volume.snapping import Snapped, snap

# Levels of a row's zeros, relative to the row: clearly apart from its nonzeros, and far enough to guess them.
CLEAN, BLURRED = 3e-3, 0.15
# Zeros within this factor of double-precision rounding hold no noise to fit.
ROUNDING = 100


@dataclass(frozen=True)
class Attempt:
    W: np.ndarray  # (m, m), acting on Y
    clean: np.ndarray  # (m,) bool: rows with clear zeros, and more of them than any data would allow
    noiseless: bool  # whether all those zeros are down to double precision
    exactness: Exactness

    @property
    def exact(self) -> bool:
        return not self.exactness.objection


class Search:
    """Remembers the best attempt on a Y (m × p) of full row rank."""

    def __init__(self, Y: np.ndarray, rng: np.random.Generator, threads: int) -> None:
        self._Y, self._rng, self._threads = Y, rng, threads
        self._plain = plain_frame(Y)
        self._frame = levelled(self._plain)
        self._best: Attempt | None = None
        self._cost = np.inf
        self._attempts = 0
        self.finished = False  # whether more attempts are pointless: the best is exact, or limited by noise

    def use_unit_samples(self) -> None:
        """From now on give every sample the same length, however quiet it is."""
        for _ in range(3):  # lengths are measured after whitening, which they change in turn
            self._frame = levelled(self._frame, 1e-9)
        if self._best is not None:
            self._cost = _cost(self._frame, self._best.W)

    def attempt(self, count: int = 1) -> None:
        """Make up to `count` attempts, each from a new start."""
        for _ in range(count):
            if self.finished:
                return
            self._refine(descend(self._frame.Z, self._start(), 0.3, False, 0.05, 60))
            self._attempts += 1

    def offer(self, W: np.ndarray) -> None:
        """Make an attempt from another method's unmixing matrix."""
        start = W @ self._frame.backward
        if np.linalg.cond(start / np.linalg.norm(start, axis=1, keepdims=True)) < 1e4:
            self._refine(start, 1e-3)

    def factors(self) -> Factors:
        """The best attempt, fitted as closely as its noise allows. X is sparse where its zeros are clear."""
        assert self._best is not None
        best, Y, plain = self._best, self._Y, self._plain
        W, supports = best.W, best.exactness.supports
        if supports is None or not best.clean.all():
            # Levelling helps the search, but would weigh noise unevenly.
            sharp, widths = sharpen(plain.Z, W @ plain.backward)
            snapped = snap(plain, sharp, 5 * widths, self._threads)
            W = np.where(best.clean[:, None], W, sharp @ plain.forward)
            if snapped.levels.max() < BLURRED and _invertible(plain, snapped.W):
                guess = np.abs(snapped.W @ Y) > snapped.thresholds[:, None]
                return refit(Y, snapped.W, guess) or _unmixed(Y, W, True)
            return _unmixed(Y, W, True)
        return (None if best.noiseless else refit(Y, W, supports)) or _unmixed(Y, W, supports)

    def _start(self) -> np.ndarray:
        """First the loudest samples, which lean towards single atoms. Then in turn the best rows so far, or none."""
        Z, m = self._frame.Z, len(self._Y)
        if self._best is None:
            loudness = np.einsum("ij,ij->j", self._plain.Z, self._plain.Z)
            nudge = 0.01 * self._rng.standard_normal((m, m)) / np.sqrt(Z.shape[1])
            return rotate(Z, Z[:, np.argsort(-loudness, kind="stable")[:m]].T + nudge)
        start = self._rng.standard_normal((m, m))
        kept = self._best.clean & ~self._best.exactness.suspects
        if self._attempts % 3 == 0:
            return rotate(Z, start)
        start[kept] = self._best.W[kept] @ self._frame.backward
        order = np.argsort(~kept, kind="stable")
        start[~kept] = np.linalg.qr(start[order].T)[0].T[kept.sum() :]
        return start

    def _refine(self, start: np.ndarray, threshold: float = np.inf) -> None:
        frame = self._frame
        snapped = snap(frame, start, threshold, self._threads)
        attempt = self._judge(start, snapped)
        if not attempt.exact:
            self._keep(attempt)
            start, widths = sharpen(frame.Z, start)
            attempt = self._judge(start, snap(frame, start, 5 * widths, self._threads))
        self._keep(attempt)
        assert self._best is not None
        best = self._best
        stuck = best.clean.any() and (best.exactness.supports is not None or not best.clean.all())
        self.finished = best.exact or (not stuck and _clearly_separated(frame, best.W))

    def _judge(self, start: np.ndarray, snapped: Snapped) -> Attempt:
        m, p = self._frame.Z.shape
        clean = (snapped.levels < CLEAN) & (snapped.zeros >= min(2 * m, p // 2))
        W = np.where(clean[:, None], snapped.W, start @ self._frame.forward)
        if not _invertible(self._frame, W):
            W, clean = start @ self._frame.forward, np.zeros(m, bool)
        noiseless = bool(np.all(snapped.levels < ROUNDING * snapped.floors))
        exactness = examine(self._Y, W, self._threads) if clean.all() else Exactness("unsettled", ~clean)
        return Attempt(W, clean, noiseless, exactness)

    def _keep(self, attempt: Attempt) -> None:
        cost = -np.inf if attempt.exact else _cost(self._frame, attempt.W)
        if self._best is None or cost < self._cost:
            self._best, self._cost = attempt, cost


def _unit_rows(frame: Frame, W: np.ndarray) -> np.ndarray:
    rows = W @ frame.backward
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _invertible(frame: Frame, W: np.ndarray) -> bool:
    """Rows snap one by one, so two may land on the same source."""
    rows = _unit_rows(frame, W)
    try:
        return bool(np.diag(np.linalg.cholesky(rows @ rows.T)).min() > 1e-2)
    except np.linalg.LinAlgError:
        return False


def _clearly_separated(frame: Frame, W: np.ndarray) -> bool:
    S = _unit_rows(frame, W).astype(np.float32) @ frame.Z
    return bool(separation(S).min() > 1.5 * chance_separation(*S.shape))


def _cost(frame: Frame, W: np.ndarray) -> float:
    """The volume criterion with the ℓ½ norm, which ranks sparse answers more surely than ℓ1. Less is better."""
    rows = _unit_rows(frame, W)
    roots = np.sqrt(np.abs(rows.astype(np.float32) @ frame.Z))
    return float(2 * np.log(roots.mean(axis=1)).sum() - np.linalg.slogdet(rows)[1])


def _unmixed(Y: np.ndarray, W: np.ndarray, supports: np.ndarray | bool) -> Factors:
    sizes = np.abs(Y).max(axis=1)
    return Factors(np.linalg.inv(W * sizes) * sizes[:, None], np.where(supports, W @ Y, 0.0), W)
