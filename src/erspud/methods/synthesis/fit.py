"""A dictionary, a noise level for each feature and the codes of some samples, improved a round at a time.

The model: a sample is a few atoms, plus Gaussian noise, plus a few gross errors; or else it is unexplained,
and may have any direction. Prices and costs are twice a description length in nats.
"""

import numpy as np

from erspud.methods.synthesis.acceleration import Anderson
from erspud.methods.synthesis.coding import AFRESH, PARTLY, Coder, Codes
from erspud.methods.synthesis.pursuit import EXTEND, REFIT

# The prior odds against an atom in a sample are this times m / n, and against a gross error at least this.
ATOM_ODDS, ERROR_ODDS = 3.0, 50.0
ERROR_SIZE = 3.0  # in units of the feature's scale
# An entry this many times that scale and most of its sample is clipped, lest it drown the rest in rounding.
LARGEST_ERROR = 1e3
UNEXPLAINED_COST = 8.0  # of saying that a sample is unexplained, and how long it is
# A residual is too large for noise when its energy is this many times its degrees of freedom, and this more.
EXCESS, SLACK = 2.0, 20.0
# Residuals are weighted as by a Student t with this many degrees of freedom for each of theirs.
TAIL = 4.0
# Noise below this share of a feature's scale is rounding.
FINEST = 3e-14
# A feature's noise moves by this power of its measured excess over the others' in a round.
NOISE_DAMPING = 0.6


class Fit:
    """Works on `samples` (p × n, with NaN for a missing entry) whose features have unit scale.

    Attributes
    ----------
    atoms : (m, n)
        Each is as long as the root mean square of its nonzero coefficients.
    noise : (n,)
        The deviations that the next round assumes. While annealing they are above the residual's.
    offset : (n,) or None
        A constant of each feature, if one is being fitted.
    variance
        Of the typical sample's residual in the last round, relative to the assumed.
    most
        The largest support that is plausible, going by the typical one unless it is given.
    """

    def __init__(
        self, samples: np.ndarray, atoms: np.ndarray, noise: np.ndarray, most: int | None = None
    ) -> None:
        missing = np.isnan(samples)
        self._samples = np.where(missing, 0.0, samples) if missing.any() else samples
        if np.abs(self._samples).max(initial=0) > LARGEST_ERROR:
            bounds = LARGEST_ERROR * np.maximum(
                np.quantile(np.abs(self._samples), 0.7, axis=1, method="lower"), 1
            )
            self._samples = self._samples.clip(-bounds[:, None], bounds[:, None])
        self.atoms, self.noise, self.threads = atoms, noise, 1
        self.offset: np.ndarray | None = None
        self.codes = Codes.empty(np.empty(samples.shape), missing)
        self.observed = samples.shape[1] - self.codes.missing.sum(axis=1)
        self._spreads = np.einsum("ij,ij->i", self._samples, self._samples) / np.maximum(self.observed, 1)
        self.variance, self.rounds, self.error_odds = 1.0, 0, ERROR_ODDS
        self.most, self._most_is_given = most or samples.shape[1], most is not None

    @property
    def level(self) -> float:
        """The geometric mean of the assumed noise."""
        return float(np.exp(np.log(self.noise).mean()))

    @property
    def exact(self) -> bool:
        """Whether no noise is left but rounding."""
        return bool(self.noise.max() == FINEST)

    @property
    def at_noise(self) -> bool:
        """Whether the assumed noise has come down to the residual."""
        return self.variance > 0.9

    @property
    def freedom(self) -> np.ndarray:
        """The degrees of freedom of each residual."""
        return self.atoms.shape[1] - self.codes.sizes

    @property
    def misfits(self) -> np.ndarray:
        """The samples whose residual or support is larger than the model allows."""
        freedom = self.freedom
        return (self.codes.energies > EXCESS * freedom + SLACK) | (self.observed - freedom > self.most)

    @property
    def unexplained(self) -> np.ndarray:
        """The misfits that their codes describe no more briefly than their own entries do."""
        return self.misfits & (self.codes.costs > self.ceilings)

    @property
    def hard(self) -> np.ndarray:
        """The misfits, and the samples whose support fits anything and so may hide a smaller one."""
        return self.misfits | ((self.freedom == 0) & (self.observed > 1))

    def code_afresh(self) -> None:
        """Code every sample from nothing, under the present atoms and noise."""
        self._prepare()
        self.coder.improve(self.codes, [AFRESH], self.most)
        self._measure()

    def recode(self, thorough: bool = False) -> None:
        """Refit each support to the present atoms and noise, and search on where it may have a better one."""
        codes = self.codes
        self._prepare()
        self.coder.improve(codes, [REFIT], self.atoms.shape[1])
        self._measure()
        settled = 4 * self.variance if self.variance < 0.25 else 0.5
        rows = np.flatnonzero(codes.energies >= settled * self.freedom)
        self.coder.improve(codes, [EXTEND], self.most, rows=rows)
        rows = rows[codes.energies[rows] >= settled * self.freedom[rows]]
        if not thorough:
            rows = rows[codes.costs[rows] >= _median(codes.costs)]
        self.coder.improve(codes, [AFRESH if thorough else PARTLY], self.most, rows=rows, seed=self.rounds)
        self._measure()

    def _prepare(self) -> None:
        """Whiten the samples, and price the columns."""
        codes, (m, n) = self.codes, self.atoms.shape
        centred = self._samples if self.offset is None else self._samples - self.offset
        np.multiply(centred, 1 / self.noise, out=codes.samples)
        atoms = self.atoms / self.noise
        self.lengths = np.r_[np.sqrt(np.einsum("ij,ij->i", atoms, atoms)), ERROR_SIZE / self.noise]
        prices = np.log1p(self.lengths**2)
        prices[:m] += 2 * np.log(ATOM_ODDS * max(m / n, 1))
        prices[m:] += 2 * np.log(self.error_odds)
        self.coder = Coder(atoms, prices, self.threads)
        self.ceilings = self.observed * (1 + np.log1p(self._spreads / self.level**2)) + UNEXPLAINED_COST
        codes.costs[:] = np.inf
        self.rounds += 1

    def _measure(self) -> None:
        freedom = self.freedom
        spare = freedom[freedom > 0]
        # The median of χ² falls short of its mean by this factor (Wilson and Hilferty).
        shortfall = 1 - 2 / (9 * spare)
        variances = self.codes.energies[freedom > 0] / (spare * shortfall * shortfall * shortfall)
        self.variance = max(_median(variances), 1e-6) if len(spare) else 1.0
        if not self._most_is_given:
            self.most = plausible_size(_median(self.observed - freedom))

    def weights(self) -> np.ndarray:
        """Of each sample in a fit: near 1, or less as far as its residual is larger than most."""
        freedom = self.freedom
        return freedom / (freedom + self.codes.energies / (TAIL * max(self.variance, 0.2)) + 1e-300)

    def update(self, relaxation: float = 1.0, anderson: Anderson | None = None) -> float:
        """Move the atoms by weighted least squares, and measure each feature's share of the noise.

        Returns the energy of the largest move in a typical sample that uses the atom.
        """
        codes, (m, n) = self.codes, self.atoms.shape
        weights = self.weights()
        gram, pull, uses = codes.moments(weights, m)
        atoms, lengths, total = self.coder.columns[:m], self.lengths[:m], weights.sum() + 1e-300
        energies = np.diag(gram).copy()
        gram.flat[:: m + 1] += 1e-6 * energies + 0.01 * lengths**2 + 1e-300
        # The codes absorb this share of any error in a feature, so a plain step would fall short by as much.
        leverage = (uses[:m] @ np.square(atoms) + uses[m:]) / total
        stretch = relaxation - 1 + 1 / (1 - np.minimum(leverage, 0.6))
        step = np.linalg.solve(gram, pull) * stretch
        if anderson:
            # Its history must not change with the noise, so it gets unit atoms in the samples' own units.
            units = np.linalg.norm(self.atoms, axis=1, keepdims=True) / lengths[:, None] / self.noise
            point = atoms / units
            plain = (atoms + step) * self.noise
            plain = plain / np.linalg.norm(plain, axis=1, keepdims=True) - point
            step = anderson.step(point, plain, units * np.sqrt(energies)[:, None]) * units
        moved, sizes = atoms + step, np.sqrt((energies + lengths**2) / (uses[:m] + 1))
        self.atoms = moved * (sizes / np.sqrt(np.einsum("ij,ij->i", moved, moved)))[:, None] * self.noise
        if self.offset is not None:
            means = weights @ codes.matrix(m + n)[:, :m]
            shift = weights @ codes.residuals * stretch - means @ step / 2
            self.offset = self.offset + shift / total * self.noise

        if self.variance > 0.5:  # until then, the assumed noise hides errors
            errors = max(uses[m:].sum() - weights @ (n - self.observed), 0)
            self.error_odds = max(weights @ self.observed / (errors + 1), ERROR_ODDS)
        squares = weights @ np.square(codes.residuals)
        shares = squares / (1 - np.minimum(leverage, 0.8))
        self._shares = shares / (shares.mean() + 1e-300)
        return float(np.max(np.einsum("ij,ij->i", step, step) * energies / (uses[:m] + 1)))

    def cool(self, least: float, power: float = 1.0) -> None:
        """Multiply each assumed variance by that power of the measured one, or else by `least`."""
        factors = np.maximum((self.variance * self._shares**NOISE_DAMPING) ** power, least)
        self.noise = np.maximum(self.noise * np.sqrt(factors), FINEST)

    def replace_atoms(self, kept: np.ndarray, new: np.ndarray) -> None:
        """Keep the atoms of a mask, and add others. The supports carry over to the next round."""
        n, count = self.atoms.shape[1], int(kept.sum()) + len(new)
        self.atoms = np.vstack([self.atoms[kept], new])
        places = np.r_[np.where(kept, np.cumsum(kept) - 1, count + n), count + np.arange(n)].astype(np.uint32)
        used = self.codes.supports[:, : self.codes.sizes.max()]
        used[:] = places.take(used, mode="clip")

    def fees(self, uses: np.ndarray) -> np.ndarray:
        """The cost of stating each atom as precisely as its `uses` determine it."""
        m, n = self.atoms.shape
        return (n - 1) * np.log1p(uses * self.lengths[:m] ** 2 / n)


def plausible_size(typical: float) -> int:
    """The largest support that independent atoms give, when the typical one has this size."""
    return int(typical + 3 * np.sqrt(typical) + 3)


def _median(values: np.ndarray) -> float:
    """A tenth of the time of NumPy's, which matters in a round of a millisecond."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
