"""Attempts at the shortest description of Y, and the factors of the best."""

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.synthesis import starts
from erspud.methods.synthesis.annealing import WARM, anneal, converge
from erspud.methods.synthesis.encoding import read_codes, settle
from erspud.methods.synthesis.fit import Fit
from erspud.methods.synthesis.lengths import independent_length, noise_length, synthesis_length
from erspud.methods.synthesis.moves import Limits, is_mixed
from erspud.methods.table import RESTARTS

# By turns, attempts start from random samples, and from the best fit with its noise raised a little or fully.
AFRESH, REHEATED, MELTED = range(3)
# A Y with twice this many samples, for each feature or atom, is learned on so many. Then all refine the fit.
SAMPLES_PER_FEATURE, SAMPLES_PER_ATOM, FEWEST_SAMPLES = 200, 60, 4000
# Unless it is given, the number of atoms starts at most here,
MOST_AT_FIRST = 256
# and grows to at most this many times n, and this share of the samples.
MOST_REDUNDANCY, MOST_SHARE = 16, 0.2
# Fewer unexplained samples than this could not determine a further atom.
FEWEST_USES = 4
# In nats an entry: a real gain over another attempt, and what one model must gain over another.
PROGRESS, MARGIN = 0.003, 0.03
# Sources whose zeros are below this share of them are a better start than annealing would find.
CLEAR = 3e-3
# The covariance of noise takes this many samples a feature, and with gaps an inverse for every sample.
SHAPE_PER_FEATURE, MOST_WITH_GAPS = 2, 64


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
        self._Y, self._rng, self._threads, self._atoms, self._origin = Y, rng, threads, atoms, offset
        centred = Y if offset is None else Y - offset[:, None]
        self._scales = _scales(centred)
        # A sample of zeros says nothing of the atoms, and would pass for a perfect fit.
        informative = np.abs(centred) > 0 if offset is None else ~np.isnan(Y)
        self._live = chosen = np.flatnonzero(informative.any(axis=0))
        size = max(
            FEWEST_SAMPLES,
            SAMPLES_PER_FEATURE * min(len(Y), atoms or len(Y)),
            SAMPLES_PER_ATOM * (atoms or 0),
        )
        if len(chosen) > 2 * size:
            chosen = np.sort(rng.choice(chosen, size, replace=False))
        self._samples = self._scaled(chosen)
        self._fit: Fit | None = None
        self._linear: Factors | None = None
        self._length = self._goal = np.inf
        # Doubts about the best fit: it leaves samples unexplained, or some atoms look mixed.
        self._incomplete = self._mixed = True
        self._turn, self._idle = AFRESH, 0  # the next start, and the attempts since the last progress

    @property
    def ahead(self) -> bool:
        """Whether a fit describes Y more briefly than any linear answer that was offered."""
        return self._length < self._goal

    @property
    def promising(self) -> bool:
        """Whether a fit is so near to that, that more samples could put it ahead."""
        return self._length < self._goal + MARGIN

    def beats(self, linear: Factors) -> bool:
        """Whether a fit is ahead, and also of this further linear answer."""
        length = independent_length(self._samples, linear.A / self._scales[:, None])
        return self.ahead and self._length < length + MARGIN

    def learn(self, restarts: int = RESTARTS) -> None:
        """Anneal for as long as there is doubt and progress."""
        for _ in range(1 + restarts):
            fit, idle = self._fit, self._idle
            if idle >= 2 or (self.ahead and not self._mixed and (idle or not self._incomplete)):
                return
            # An attempt that ends behind, with much noise, shows that the data is not of this model.
            if fit is not None and self._turn and not self.ahead and fit.level > WARM:
                return
            if fit is None or self._turn % 3 == AFRESH:
                limits = self._limits()
                count = 4 * self._atoms // 3 if self._atoms else min(2 * limits.unproved, MOST_AT_FIRST)
                fit = starts.from_samples(self._samples, count + 2, self._rng)
            else:
                fit = starts.from_fit(self._samples, fit, self._turn % 3 == MELTED, self._rng)
            self._turn += 1
            self._idle += 1
            self._judge(fit, self._anneal(fit))

    def improve(self, linear: Factors, exact: bool = False) -> bool:
        """Take X = W Y as the rival, and as the start of a fit. If it is `exact`, rounding is all the noise.

        Returns False, and fits nothing, if an earlier rival was as good.
        """
        samples, A = self._samples, linear.A / self._scales[:, None]
        # Rounding is not Gaussian, which would favour the rival though the fit is the more precise.
        goal = independent_length(samples, A) + (1.0 if exact else MARGIN)
        goal = goal if exact else min(goal, noise_length(samples, A.shape[1]) - MARGIN)
        first, self._linear = self._linear is None, linear
        if not first and goal > self._goal - PROGRESS:
            return False
        self._goal = goal

        S = samples @ (linear.W * self._scales).T
        levels = starts.zero_levels(S)
        clear = exact or (levels < CLEAR * np.sqrt(np.mean(S**2, axis=0))).all()
        if first and not clear:
            self.learn()
            if self.ahead and not (self._mixed or self._incomplete):
                return True
        fit = self._equipped(starts.from_sources(samples, A, S, levels))
        converge(fit, goal)
        self._judge(fit)
        if self._fit is fit and not clear:
            # A rough start can leave one atom astray with no sign of it, which reheating mends.
            self._mixed, self._turn, self._idle = True, REHEATED, 0
        if self._mixed if exact else clear or self.ahead:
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
        lengths = np.linalg.norm(fit.atoms, axis=1, keepdims=True)
        W = np.linalg.pinv((fit.atoms / lengths).T) / lengths / self._scales
        failure = "sparse codes describe Y no more briefly than noise would" if self._like_noise() else ""
        return Factors((fit.atoms * self._scales).T, X, W, failure, outliers, fit.noise * self._scales)

    def offset(self) -> np.ndarray:
        """The constant of each feature in the shortest description."""
        assert self._origin is not None
        if self._fit is None or self._fit.offset is None or not self.ahead:
            return self._origin
        return self._origin + self._fit.offset * self._scales

    def _like_noise(self) -> bool:
        """Whether data with nothing to find would be as brief. A linear rival has settled that already."""
        (p, n), fit = self._samples.shape, self._fit
        assert fit is not None
        if self._linear is not None or fit.level < CLEAR or p < SHAPE_PER_FEATURE * n:
            return False
        if n > MOST_WITH_GAPS and fit.codes.missing.size:
            return False
        return self._length > noise_length(self._samples, len(fit.atoms)) - MARGIN

    def _scaled(self, columns: np.ndarray) -> np.ndarray:
        samples = np.ascontiguousarray(self._Y.T[columns])
        samples -= 0 if self._origin is None else self._origin
        samples /= self._scales
        return samples

    def _equipped(self, fit: Fit) -> Fit:
        fit.threads = self._threads
        if self._origin is not None and fit.offset is None:
            fit.offset = np.zeros(len(self._origin))
        return fit

    def _limits(self) -> Limits:
        if self._atoms:
            return Limits(self._atoms, self._atoms, self._atoms)
        p, n = self._samples.shape
        most = max(min(n, p), min(MOST_REDUNDANCY * n, int(MOST_SHARE * p)))
        return Limits(1, most, min(most, n if self._linear is None else len(self._linear.W)))

    def _anneal(self, fit: Fit) -> bool:
        return anneal(self._equipped(fit), self._limits(), self._goal, self._rng)

    def _judge(self, fit: Fit, finished: bool = True) -> None:
        """Keep the fit if it is the shortest so far."""
        fit.recode()
        if synthesis_length(fit) < self._goal + MARGIN:
            settle(fit)
        length = max(synthesis_length(fit), -np.inf if finished else self._goal)
        # Without noise, each sample that the coder happens to fit is worth a great deal.
        if length < self._length - PROGRESS * max(1, abs(length)):
            self._idle = 0
        if length < self._length:
            self._fit, self._length = fit, length
            self._incomplete, self._mixed = bool(fit.unexplained.sum() >= FEWEST_USES), is_mixed(fit)

    def _extended(self, fit: Fit, samples: np.ndarray) -> Fit:
        """The fit on all samples. Those that it leaves unexplained may hold atoms too rare for the subset."""
        whole = self._carried(fit, samples)
        left = self._rng.permutation(np.flatnonzero(whole.unexplained))[: len(self._samples) // 10]
        if len(left) >= FEWEST_USES:
            ordinary = self._rng.permutation(self._samples)[
                : SAMPLES_PER_ATOM * len(fit.atoms) + 5 * len(left)
            ]
            enriched = np.vstack([ordinary, samples[left]])
            known = self._carried(fit, enriched)
            found = starts.from_fit(enriched, known, True, self._rng)
            if self._anneal(found):
                settle(found)
                if synthesis_length(found) < synthesis_length(known) - PROGRESS:
                    whole = self._carried(found, samples)
        converge(whole)
        settle(whole)
        return whole

    def _carried(self, fit: Fit, samples: np.ndarray) -> Fit:
        carried = self._equipped(starts.from_atoms(samples, fit.atoms, fit.noise))
        carried.offset, carried.error_odds = fit.offset, fit.error_odds
        settle(carried)
        return carried


def _scales(Y: np.ndarray) -> np.ndarray:
    """The size of each feature, which neither its zeros nor a few gross errors decide."""
    scales = np.ones(len(Y))
    for index, row in enumerate(Y):
        sizes = np.abs(row[np.abs(row) > 0])
        if len(sizes):
            largest = 3 * np.partition(sizes, 9 * len(sizes) // 10)[9 * len(sizes) // 10]
            scales[index] = largest * np.sqrt(np.mean(np.minimum(sizes / largest, 1) ** 2))
    return scales
