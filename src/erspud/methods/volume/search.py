"""Attempts at the volume criterion's optimum from several starts, and the factors of the best."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from erspud.methods.evidence.coincidences import by_chance, tally
from erspud.methods.evidence.exactness import Exactness, examine, shears
from erspud.methods.evidence.overlap import related_atoms, shared_supports
from erspud.methods.evidence.separation import chance_separation, separation
from erspud.methods.evidence.zero_pattern import COARSEST_PRECISION, zero_pattern
from erspud.methods.outputs import Factors
from erspud.methods.synthesis.fit import plausible_size
from erspud.methods.volume.descent import descend
from erspud.methods.volume.frame import Frame, levelled, plain_frame, unit_frame
from erspud.methods.volume.messages import pass_messages
from erspud.methods.volume.rotation import rotate
from erspud.methods.volume.sharpening import sharpen
from erspud.methods.volume.snapping import Snapped, snap
from erspud.methods.volume.vertices import sparser_row

# The level of a row's zeros, relative to the row, that is clearly apart from its nonzeros.
CLEAN = 3e-3
# Zeros within this factor of double-precision rounding hold no noise to fit; nor does so faint a leak.
ROUNDING, FAINTEST_LEAK = 100, 1e-11
# The largest zero, relative to its row, that an ill-conditioned A can make of that rounding.
FINEST_NOISE = 1e-9
# Differences in cost, for each atom: between finds of one optimum, and more than a last descent may add.
SAME_COST, MUCH_WORSE = 1e-3, 0.15
# Up to these numbers of samples an atom, messages are passed in every attempt, every restart, and every other
# restart. Descents do better with more samples of ±1, and with fewer atoms than the last figure.
SCARCE_SAMPLES, FEW_SAMPLES, MODEST_SAMPLES, MANY_ATOMS = 2, 5, 10, 17
# Clean data relates a few rows that are still mixed. Damage relates nearly all, given enough to tell.
MOST_RELATED, FEWEST_PROVED = 0.2, 10
MOST_SHEARS = 10


@dataclass(frozen=True)
class Attempt:
    W: np.ndarray  # (m, m), acting on Y
    clean: np.ndarray  # (m,) bool: rows with clear zeros, and more of them than any data would allow
    noiseless: bool  # whether all the zeros are down to double precision
    exactness: Exactness

    @property
    def exact(self) -> bool:
        return not self.exactness.objection


class Search:
    """Remembers the best attempt on a Y (m × p) of full row rank."""

    def __init__(self, Y: np.ndarray, rng: np.random.Generator, threads: int) -> None:
        largest = max(Y.max(), -Y.min())
        # Gram matrices square the entries, which must not overflow.
        self._unit = 1.0 if 1e-50 < largest < 1e50 else np.ldexp(1.0, np.frexp(largest)[1] - 1)
        self._Y, self._rng, self._threads = Y if self._unit == 1 else Y / self._unit, rng, threads
        self._plain = plain_frame(self._Y)
        self._frame = levelled(self._plain)
        unsettled = np.ones(len(Y), bool)
        self._best = Attempt(self._frame.forward, ~unsettled, False, Exactness("no attempt", unsettled))
        self._cost = np.inf
        self._attempts = self._confirmations = 0
        self.finished = len(Y) == 1  # whether more attempts are pointless
        m, p = self._plain.Z.shape
        self.few_samples = m >= MANY_ATOMS and p <= FEW_SAMPLES * m
        self.passed_messages = False

    def use_unit_samples(self) -> None:
        """From now on give every sample the same length, however quiet it is."""
        self._frame = unit_frame(self._frame)
        self._cost = _cost(self._frame, self._best.W)

    def attempt(self, count: int = 1) -> None:
        """Make up to `count` attempts, each from a new start."""
        for _ in range(count):
            if self.finished:
                return
            passing = self._passes_messages()
            if passing and not self.passed_messages:
                self.use_unit_samples()
                self.passed_messages = True
            frame, previous = self._frame, self._cost
            if passing:
                rows = pass_messages(frame.Z, self._start())
            else:
                rows = descend(frame.Z, self._start(), widths=0.3, concave=False, tolerance=0.05, steps=60)
            cost = self._settle(rows, np.inf)
            if not self._best.exact:
                rows, widths = sharpen(frame.Z, rows)
                cost = min(cost, self._settle(rows, 5 * widths))
            if self.few_samples:
                self._shear()
            self._attempts += 1
            gain = (previous - cost) / len(rows)
            if gain > -SAME_COST:
                self._confirmations = 0 if gain > SAME_COST else self._confirmations + 1
            self.finished = self._best.exact or self._limited_by_data()

    def complete(self, draws: int) -> None:
        """Where most rows are exact and a few are not, seek each of those among `draws` random vertices."""
        stuck, W = np.flatnonzero(~self._best.clean), self._best.W.copy()
        if self._best.exact or not 0 < 2 * len(stuck) < len(W):
            return
        for row in stuck.tolist():
            if (found := sparser_row(self._frame.Y, W, row, draws, self._rng)) is None:
                return
            W[row] = found
        self._settle(self._frame.unit_rows(W), CLEAN)

    def offer(self, W: np.ndarray) -> None:
        """Make an attempt from the unmixing matrix of another method, whose zeros are clear already."""
        self._settle(self._frame.unit_rows(W * self._unit), CLEAN)
        self.finished = self._best.exact

    @property
    def W(self) -> np.ndarray:
        """The unmixing matrix of the best attempt."""
        return self._best.W / self._unit

    @property
    def has_zeros(self) -> bool:
        """Whether some row of the best attempt has clear zeros."""
        return bool(self._best.clean.any())

    @property
    def exact(self) -> bool:
        """Whether the best attempt passes the exactness test, if only down to some slight noise."""
        return self._best.exact

    @property
    def noiseless(self) -> bool:
        """Whether its zeros are down to double precision, with no sign of mixed atoms or of gross errors."""
        best, m = self._best, len(self._Y)
        if m == 1 or not best.noiseless or (supports := best.exactness.supports) is None:
            return m == 1
        if _has_full_sample(supports):
            return False
        return best.exact or not related_atoms(sparse.csr_array(supports)).any()

    @property
    def short_of_samples(self) -> bool:
        """Whether samples are few, and the best attempt is not exact but has unrelated rows with true zeros.

        Noise would leave no such row. An offset, gross errors or further atoms would relate their supports.
        """
        if self.exact or not self.few_samples:
            return False
        pattern = zero_pattern(self._Y, self._best.W, COARSEST_PRECISION)
        supports = pattern.supports()
        counts = tally(pattern, supports)
        proved = ~by_chance(counts) & (counts.precisions < FINEST_NOISE) & (counts.uses > 0)
        if proved.sum() < FEWEST_PROVED or _has_full_sample(supports[proved]):
            return False
        return bool(related_atoms(sparse.csr_array(supports[proved])).mean() < MOST_RELATED)

    @property
    def limited_by_noise(self) -> bool:
        """Whether more attempts are pointless, and no row is stuck beside exact ones."""
        return self.finished and len(set(self._best.clean)) == 1

    def factors(self) -> Factors:
        """The best attempt. X has true zeros if there is no noise, and is W Y otherwise."""
        found = self._unmix()
        return Factors(found.A * self._unit, found.X, found.W / self._unit)

    def _unmix(self) -> Factors:
        best, Y, plain = self._best, self._Y, self._plain
        if len(Y) == 1:
            return Factors(np.ones((1, 1)), Y, np.ones((1, 1)))
        if (supports := best.exactness.supports) is not None:
            # Clearing noisy zeros would let A amplify them.
            return Factors.from_unmixing(Y, best.W, supports if best.noiseless else True)
        # Levelling helps the search, but would weigh the noise unevenly.
        rows, widths = sharpen(plain.Z, plain.unit_rows(best.W))
        snapped = snap(plain, rows, 5 * widths, self._threads)
        W = np.where(best.clean[:, None], best.W, _clean_rows(plain, rows, snapped)[0])
        return Factors.from_unmixing(Y, W if self._no_worse(W) else best.W)

    def _no_worse(self, W: np.ndarray) -> bool:
        """A fit to the samples as they are goes astray when a loud few decide it."""
        uneven = np.mean(self._plain.lengths() ** 4) > 5
        return _cost(self._frame, W) < self._cost + MUCH_WORSE * len(W) / (5 if uneven else 1)

    def _passes_messages(self) -> bool:
        m, p = self._plain.Z.shape
        limit = MODEST_SAMPLES if self._attempts % 2 else FEW_SAMPLES if self._attempts else SCARCE_SAMPLES
        return m >= MANY_ATOMS and p <= limit * m

    def _start(self) -> np.ndarray:
        """First the loudest samples, which lean towards single atoms; later, random rows.

        Two restarts in three keep the rows of the best attempt that look right.
        """
        Z, m = self._frame.Z, len(self._Y)
        start = self._rng.standard_normal((m, m))
        if self._attempts == 0:
            loudest = Z[:, np.sort(np.argpartition(-self._plain.lengths(), m - 1)[:m])].T
            return rotate(Z, loudest + 0.01 * start / np.sqrt(Z.shape[1]))  # samples may repeat
        if self._attempts % 3 == 0:
            return rotate(Z, start)
        kept = self._best.clean & ~self._best.exactness.suspects
        start[kept] = self._frame.unit_rows(self._best.W[kept])
        start[~kept] = np.linalg.qr(np.vstack([start[kept], start[~kept]]).T)[0].T[kept.sum() :]
        return start

    def _settle(self, rows: np.ndarray, thresholds: np.ndarray | float) -> float:
        """Snap the rows, keep the outcome if it is the best so far, and return its cost."""
        snapped = snap(self._frame, rows, thresholds, self._threads)
        W, clean = _clean_rows(self._frame, rows, snapped)
        noiseless = bool(np.all(snapped.levels < ROUNDING * snapped.floors))
        exactness = Exactness("unsettled", ~clean)
        if clean.all():
            # The test tells a search under slight noise just as well that it may stop.
            exactness = examine(self._Y, W, self._threads, precision=1.0, hasty=noiseless)
        if noiseless and exactness.supports is not None:
            # A faint leak of one source into another is among the nonzeros of a snap, and the test's zeros.
            supports = exactness.supports
            odd = self._frame.Y.shape[1] - snapped.zeros > np.count_nonzero(supports, axis=1) + 1
            S = np.abs(W[odd] @ self._Y)
            leaks = (S * ~supports[odd]).max(axis=1) / S.max(axis=1)
            noiseless = bool(np.all(leaks < np.maximum(FAINTEST_LEAK, ROUNDING * snapped.floors[odd])))
        cost = _cost(self._frame, W) if exactness.objection else -np.inf
        if cost < self._cost:
            self._best, self._cost = Attempt(W, clean, noiseless, exactness), cost
        return cost

    def _shear(self) -> None:
        """Take out of each row the faint multiple of another that a few samples let pass for nonzeros."""
        for _ in range(MOST_SHEARS):
            best = self._best
            if best.exact or best.exactness.supports is None:
                return
            pattern, W = zero_pattern(self._Y, best.W, 1.0), best.W.copy()
            supports = pattern.supports()
            for i, j, sample, gain in shears(pattern, supports, shared_supports(sparse.csr_array(supports))):
                if gain > 0:
                    mixed, source = best.W[[i, j]] @ self._Y[:, sample]
                    W[i] -= mixed / source * best.W[j]
            if np.array_equal(W, best.W):
                return
            self._settle(self._frame.unit_rows(W), CLEAN)
            if self._best is best:
                return

    def _limited_by_data(self) -> bool:
        """Whether the atoms stand well apart, and only noise or a dense source keeps them from being exact.

        Some rows with exact zeros suggest that the rest are stuck, until other starts end in the same place.
        """
        best = self._best
        noisy = not best.clean.any() or (best.clean.all() and best.exactness.supports is None)
        if not noisy and self._confirmations < 3:
            return False
        S = self._frame.unit_rows(best.W).astype(np.float32) @ self._frame.Z
        return bool(separation(S).min() > 1.5 * chance_separation(*S.shape))


def _has_full_sample(supports: np.ndarray) -> bool:
    """Whether some sample uses every row, beyond chance, as one wrong entry makes it."""
    sizes = np.count_nonzero(supports, axis=0)
    return bool(sizes.max() == len(supports) > plausible_size(np.median(sizes[sizes > 0])))


def _clean_rows(frame: Frame, rows: np.ndarray, snapped: Snapped) -> tuple[np.ndarray, np.ndarray]:
    """A W that takes from `snapped` the rows that came out clean, and which those are."""
    m, p = frame.Z.shape
    clean = (snapped.levels < CLEAN) & (snapped.zeros >= min(2 * m, p // 2))
    unsnapped = rows @ frame.forward
    W = np.where(clean[:, None], snapped.W, unsnapped)
    return (W, clean) if _invertible(frame, W) else (unsnapped, np.zeros(m, bool))


def _invertible(frame: Frame, W: np.ndarray) -> bool:
    """Rows snap one by one, so two may land on the same source."""
    return bool(np.abs(np.diag(np.linalg.qr(frame.unit_rows(W).T, mode="r"))).min() > 1e-2)


def _cost(frame: Frame, W: np.ndarray) -> float:
    """The volume criterion with the ℓ½ norm, which ranks sparse answers more surely than ℓ1 does."""
    rows = frame.unit_rows(W)
    roots = np.sqrt(np.abs(rows.astype(np.float32) @ frame.Z))
    return float(2 * np.log(roots.mean(axis=1)).sum() - np.linalg.slogdet(rows)[1])
