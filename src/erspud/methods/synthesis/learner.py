"""Attempts at the shortest description of Y, and the factors of the best."""

import numpy as np

from erspud.methods.candidates.noise import spread_of_small
from erspud.methods.evidence.overlap import related_atoms
from erspud.methods.outputs import Factors
from erspud.methods.synthesis.annealing import HOT, WARM, anneal, converge
from erspud.methods.synthesis.encoding import STANDING_OUT, read_codes, settle, start_linearly
from erspud.methods.synthesis.fit import FINEST, Fit
from erspud.methods.synthesis.lengths import independent_length, isotropic_length, synthesis_length
from erspud.methods.synthesis.moves import Limits
from erspud.methods.table import RESTARTS

# Attempts start from random samples, or from the best fit with its noise raised a little or all the way.
STARTS = ("afresh", "warm", "hot")
# The assumed noise at the start of annealing, and the length of a new atom, in units of a feature's scale.
FIRST_NOISE, FIRST_LENGTH = 1.3, 3.0
# Atoms are learned on this many samples for each feature or atom, if Y has twice as many; then all refine them.
SAMPLES_PER_FEATURE, SAMPLES_PER_ATOM, FEWEST_SAMPLES = 200, 60, 4000
# Unless it is given, the number of atoms is at most this many times n, and this share of the samples.
MOST_REDUNDANCY, MOST_SHARE = 16, 0.2
# Fewer unexplained samples than this could not determine a further atom.
FEWEST_USES = 4
# In nats for each entry: a real gain over another attempt, and what a linear answer must gain over a fit.
PROGRESS, MARGIN = 0.003, 0.03
# A source has clear zeros if they are below this share of it. A fit from such sources starts this much hotter.
CLEAR, CAUTION = 3e-3, 5.0


class Learner:
    """Remembers the best description of a Y (n × p, with NaN for a missing entry), by `atoms` atoms if given.

    With `offset`, a first guess, it fits a constant for each feature too.
    """

    def __init__(
        self,
        Y: np.ndarray,
        rng: np.random.Generator,
        threads: int,
        atoms: int | None = None,
        offset: np.ndarray | None = None,
    ) -> None:
        self._Y, self._rng, self._threads, self._atoms = Y, rng, threads, atoms
        self._origin = offset
        centred = Y if offset is None else Y - offset[:, None]
        self._scales = _scales(centred)
        # A sample of zeros says nothing of the atoms, and would pass for a perfect fit.
        self._live = np.flatnonzero((np.abs(centred) > 0).any(axis=0) | (offset is not None))
        self._size = max(FEWEST_SAMPLES, SAMPLES_PER_FEATURE * len(Y), SAMPLES_PER_ATOM * (atoms or 0))
        chosen = (
            self._live
            if len(self._live) <= 2 * self._size
            else np.sort(rng.choice(self._live, self._size, False))
        )
        self._samples = self._scaled(chosen)
        self._fit: Fit | None = None
        self._linear: Factors | None = None
        self._length = self._goal = np.inf
        # Doubts about the best fit: it leaves samples unexplained, or its atoms are used together.
        self._incomplete = self._mixed = True
        self._turns = 0

    @property
    def ahead(self) -> bool:
        """Whether a fit describes Y more briefly than any linear answer that was offered."""
        return self._length < self._goal

    def learn(self, restarts: int = RESTARTS) -> None:
        """Anneal for as long as there is doubt and progress: afresh, and from the best fit by turns."""
        idle = 0
        for _ in range(1 + restarts):
            fit = self._fit
            if idle == 2 or (self.ahead and not self._mixed and (idle or not self._incomplete)):
                return
            # A fit that is behind and leaves much noise shows that the data is not of this model.
            if fit is not None and not self.ahead and fit.level > WARM and self._turns:
                return
            start = STARTS[self._turns % len(STARTS)] if fit is not None else "afresh"
            self._turns += 1
            found = self._anneal(self._samples, None if start == "afresh" else fit, start == "warm")
            idle = 0 if self._judge(*found) else idle + 1

    def improve(self, linear: Factors, exact: bool = False) -> bool:
        """Take X = W Y as a rival, and as the start of a fit. If it is `exact`, rounding is all the noise.

        It replaces any earlier rival. Returns False, and fits nothing, if that one was as good.
        """
        samples, A = self._samples, linear.A / self._scales[:, None]
        # Rounding is not Gaussian, which would favour the rival though the fit is the more precise.
        goal = (
            independent_length(samples, A) + 1
            if exact
            else min(independent_length(samples, A) + MARGIN, isotropic_length(samples) - MARGIN)
        )
        first = self._linear is None
        self._linear = linear
        if not first and goal > self._goal - PROGRESS:
            return False
        self._goal = goal

        S = samples @ (linear.W * self._scales).T
        sizes = np.sqrt(np.mean(S**2, axis=0))
        levels = np.array([spread_of_small(row) for row in np.sort(np.abs(S.T))])
        clear = exact or (levels < CLEAR * sizes).all()
        if first and not clear:
            self.learn()
            if self.ahead and not (self._mixed or self._incomplete):
                return True
        X = S * (np.abs(S) > STANDING_OUT * levels)
        noise = np.maximum(np.sqrt(np.mean((samples - X @ A.T) ** 2, axis=0)), FINEST)
        lengths = np.sqrt((np.sum(X**2, axis=0) + sizes**2) / (np.count_nonzero(X, axis=0) + 1))
        fit = self._new_fit(samples, (A * lengths).T, np.clip(CAUTION * noise, None, np.maximum(noise, 0.05)))
        fit.codes.start_from(X != 0)
        converge(fit, goal)
        self._judge(fit)
        if self._fit is fit and not clear:
            # A rough start can leave one atom astray with no sign of it, which a warm attempt mends.
            self._mixed, self._turns = True, STARTS.index("warm")
        if not exact and (clear or self.ahead):
            self.learn()
        return True

    def factors(self) -> Factors:
        """The shortest description, fitted to every sample."""
        if self._fit is None or not self.ahead:
            assert self._linear is not None
            return self._linear
        fit, samples = self._fit, self._samples
        if len(samples) < len(self._live):
            samples = self._scaled(self._live)
            fit = self._extended(fit, samples)
        codes, aside = read_codes(fit, samples)
        (m, n), p = fit.atoms.shape, self._Y.shape[1]
        X, outliers = np.zeros((m, p)), np.zeros((n, p), bool)
        X[:, self._live], outliers[:, self._live] = codes.T, aside.T
        A = fit.atoms.T * self._scales[:, None]
        # With independent atoms, the features' units must cost W no accuracy.
        units = self._scales if m <= n else np.ones(n)
        lengths = np.linalg.norm(A / units[:, None], axis=0)
        W = np.linalg.pinv(A / units[:, None] / lengths) / units / lengths[:, None]
        return Factors(A, X, W, outliers=outliers, deviations=fit.noise * self._scales)

    def offset(self) -> np.ndarray:
        """The constant of each feature in the shortest description."""
        assert self._origin is not None
        if self._fit is None or self._fit.offset is None or not self.ahead:
            return self._origin
        return self._origin + self._fit.offset * self._scales

    def _scaled(self, columns: np.ndarray) -> np.ndarray:
        samples = np.ascontiguousarray(self._Y.T[columns])
        samples -= 0 if self._origin is None else self._origin
        samples /= self._scales
        return samples

    def _new_fit(self, samples: np.ndarray, atoms: np.ndarray, noise: np.ndarray) -> Fit:
        offset = None if self._origin is None else np.zeros(len(noise))
        return Fit(samples, atoms, noise, self._threads, offset)

    def _anneal(self, samples: np.ndarray, previous: Fit | None, warm: bool = False) -> tuple[Fit, bool]:
        """Start from more atoms than are needed: random samples, after those of a `previous` fit."""
        (p, n), rng = samples.shape, self._rng
        rank = n if self._linear is None else len(self._linear.W)
        most = self._atoms or max(min(n, p), min(MOST_REDUNDANCY * n, int(MOST_SHARE * p)))
        count = most + most // 3 + 2 if self._atoms else min(2 * rank + 2, 256, most)
        old, chances = np.empty((0, n)), None
        if previous is not None:
            old, count = previous.atoms, len(previous.atoms) // 4 + 2
            chances = np.minimum(previous.codes.costs, previous.ceilings) ** 4
            chances /= chances.sum()
        new = np.nan_to_num(samples[rng.choice(p, count, count > p or previous is not None, chances)]).clip(
            -4, 4
        )
        new += 0.1 * rng.standard_normal(new.shape)
        new *= FIRST_LENGTH / np.linalg.norm(new, axis=1, keepdims=True)
        fit = self._new_fit(samples, np.vstack([old, new]), np.full(n, FIRST_NOISE))
        if warm and previous is not None:
            fit.noise = np.maximum(1.2 * previous.noise, 0.99 * HOT)
            fit.codes.start_from(previous.codes.matrix(sum(old.shape))[:, : len(old)].toarray() != 0)
        limits = (self._atoms,) * 3 if self._atoms else (1, most, min(rank, most))
        return fit, anneal(fit, Limits(*limits), self._goal, rng)

    def _judge(self, fit: Fit, finished: bool = True) -> bool:
        """Keep the fit if it is the shortest so far. Returns whether that is real progress."""
        fit.recode()
        if synthesis_length(fit) < self._goal + MARGIN:
            settle(fit)
        length = synthesis_length(fit) if finished else max(synthesis_length(fit), self._goal)
        # Without noise, a sample more or less that the coder happens to fit is worth a great deal.
        progress = length < self._length - PROGRESS * max(1, abs(length))
        if length < self._length:
            self._fit, self._length = fit, length
            self._incomplete, self._mixed = bool(fit.unexplained.sum() >= FEWEST_USES), _mixed(fit)
        return progress

    def _extended(self, fit: Fit, samples: np.ndarray) -> Fit:
        """The fit on all samples. Those that it leaves unexplained may hold atoms too rare for the subset."""
        whole = self._carried(fit, samples)
        left = np.flatnonzero(whole.unexplained)
        if len(left) >= FEWEST_USES:
            mixed = np.vstack([self._samples, samples[self._rng.permutation(left)[: self._size // 10]]])
            known = self._carried(fit, mixed)
            found, finished = self._anneal(mixed, known)
            settle(found)
            if finished and synthesis_length(found) < synthesis_length(known) - PROGRESS:
                whole = self._carried(found, samples)
        converge(whole)
        settle(whole)
        return whole

    def _carried(self, fit: Fit, samples: np.ndarray) -> Fit:
        carried = Fit(samples, fit.atoms, fit.noise, self._threads, fit.offset)
        if len(fit.atoms) <= samples.shape[1]:
            start_linearly(carried, samples @ np.linalg.pinv(fit.atoms))
        carried.error_odds = fit.error_odds
        settle(carried)
        return carried


def _mixed(fit: Fit) -> bool:
    """Whether some atom is used with another column, by far more samples than the rest, or in larger supports."""
    m, n = fit.atoms.shape
    X = fit.codes.matrix(m + n)[~fit.unexplained]
    uses, sizes = np.bincount(X.indices, minlength=m)[:m], np.diff(X.indptr)
    if (
        not len(sizes)
        or related_atoms(X.T)[:m].any()
        or uses.max() > max(3 * np.median(uses), len(sizes) / 2)
    ):
        return True
    means = np.bincount(X.indices, np.repeat(sizes, sizes), m)[:m] / np.maximum(uses, 1)
    return bool(np.max((means - np.median(means)) * np.sqrt(uses)) > 4 * max(sizes.std(), 0.5))


def _scales(Y: np.ndarray) -> np.ndarray:
    """The size of each feature, which neither its zeros nor a few gross errors decide."""
    scales = np.ones(len(Y))
    for index, row in enumerate(Y[:, :: 1 + Y.shape[1] // 50_000]):
        sizes = np.abs(row[np.abs(row) > 0])
        if len(sizes):
            largest = 3 * np.partition(sizes, 9 * len(sizes) // 10)[9 * len(sizes) // 10]
            scales[index] = largest * np.sqrt(np.mean(np.minimum(sizes / largest, 1) ** 2))
    return scales
