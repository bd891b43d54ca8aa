"""Code new samples as a method coded its own."""

from dataclasses import dataclass

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.synthesis.coding import sparse_codes
from erspud.methods.synthesis.encoding import least_squares, read_codes, settle
from erspud.methods.synthesis.fit import plausible_size
from erspud.methods.synthesis.starts import from_atoms
from erspud.threads import library_threads, thread_count

# A sample that the old noise leaves dense is coded again under each of these, relative to a feature.
NOISE_LEVELS = (1e-11, 1e-7, 1e-5, 1e-3)
ERROR_ODDS = 1e3  # against a gross error in an entry of a new sample
# Samples at a time, as entries, so that memory does not grow with their number.
CHUNK = 2**22
ENOUGH_SAMPLES = 20_000  # to measure the sizes of coefficients and of supports


@dataclass(frozen=True)
class Encoder:
    A: np.ndarray  # (n, m)
    W: np.ndarray  # (m, n)
    sizes: np.ndarray  # (m,) root mean square of each atom's nonzero coefficients
    scales: np.ndarray  # (n,) root mean square of each feature
    noise: np.ndarray  # (n,) relative to those
    most: int  # the largest plausible support; 0 if X is dense
    k: int | None  # the size of every support, if that was fixed

    @classmethod
    def of(cls, factors: Factors, zero_level: float = 0.0, k: int | None = None) -> "Encoder":
        """`zero_level` stands in for the noise, if the method did not measure it."""
        some = slice(None, None, 1 + factors.X.shape[1] // ENOUGH_SAMPLES)
        A, X = factors.A, factors.X[:, some]
        if factors.outliers is not None:
            X = X[:, ~factors.outliers[:, some].all(axis=0)]
        used, norms = X != 0, np.sqrt(np.einsum("ij,ij->i", X, X))
        sizes = np.where(
            norms > 0, norms / np.sqrt(np.maximum(used.sum(axis=1), 1)), norms.max(initial=0) or 1
        )
        scales = np.hypot.reduce(A * norms, axis=1, initial=0) / np.sqrt(max(X.shape[1], 1))
        scales[scales == 0] = 1
        noise = np.full(len(A), zero_level) if factors.deviations is None else factors.deviations / scales
        supports = used.sum(axis=0)
        supports = supports[supports > 0]
        dense = not len(supports) or (supports == len(X)).mean() > 0.5
        most = 0 if dense else plausible_size(float(np.median(supports)))
        return cls(A, factors.W, sizes, scales, np.maximum(noise, NOISE_LEVELS[0]), most, k)

    def __call__(self, Y: np.ndarray, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The codes (m × p) of Y, which may have NaN for missing entries, and the entries set aside."""
        count = thread_count(threads)
        with library_threads(count):
            return self._encode(Y, count)

    def _encode(self, Y: np.ndarray, threads: int) -> tuple[np.ndarray, np.ndarray]:
        (n, p), m = Y.shape, len(self.W)
        aside = np.zeros((n, p), bool)
        if self.k:
            return sparse_codes(self.A, Y, self.k), aside
        atoms = (self.A * self.sizes).T / self.scales
        if not self.most:
            X, damaged = self.W @ Y, np.isnan(Y).any(axis=0)
            X[:, damaged] = (least_squares(atoms, Y.T[damaged] / self.scales) * self.sizes).T
            return X, aside
        X = np.empty((m, p))
        for start in range(0, p, step := max(CHUNK // (m + n), 1)):
            columns = np.arange(start, min(start + step, p))
            for level in (0, *(level for level in NOISE_LEVELS if level > 3 * self.noise.min())):
                samples = np.ascontiguousarray(Y.T[columns] / self.scales)
                fit = from_atoms(samples, atoms, np.maximum(self.noise, level), self.most)
                fit.threads, fit.error_odds = threads, ERROR_ODDS
                settle(fit)
                codes, errors = read_codes(fit, samples)
                better = ~fit.hard | (level == 0)
                X.T[columns[better]], aside.T[columns[better]] = codes[better] * self.sizes, errors[better]
                if not len(columns := columns[fit.hard]):
                    break
        return X, aside
