"""Code new samples as a recovery coded its own."""

from dataclasses import dataclass

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.synthesis.encoding import encode, least_squares
from erspud.methods.synthesis.fit import plausible_size
from erspud.threads import library_threads

# New samples are given this many times the noise of the old ones where that is mere rounding,
ROUNDING_ROOM = 1e3
# and up to this much, relative to a feature.
COARSEST_ROUNDING = 1e-9


@dataclass(frozen=True)
class Encoder:
    A: np.ndarray  # (n, m) unit atoms
    W: np.ndarray  # (m, n)
    sizes: np.ndarray  # (m,) root mean square of each atom's nonzero coefficients
    deviations: np.ndarray  # (n,) the noise in each feature
    most: int  # the largest plausible support; 0 if X is dense

    @classmethod
    def of(cls, factors: Factors, zero_levels: np.ndarray) -> "Encoder":
        """`zero_levels` is the status's diagnostic, which gives the noise if the method did not."""
        A, X = factors.A, factors.X[:, :: 1 + factors.X.shape[1] // 20_000]
        used, energies = X != 0, np.einsum("ij,ij->i", X, X)
        sizes = np.sqrt(energies / np.maximum(used.sum(axis=1), 1))
        sizes[sizes == 0] = sizes.max(initial=0) or 1.0
        scales = np.sqrt(np.square(A) @ energies / X.shape[1])
        deviations = factors.deviations
        if deviations is None:
            deviations = scales * np.max(zero_levels, initial=0, where=np.isfinite(zero_levels))
        deviations = np.maximum(
            deviations, np.minimum(ROUNDING_ROOM * deviations, COARSEST_ROUNDING * scales)
        )
        supports = used.sum(axis=0)
        supports = supports[supports > 0]
        dense = not len(supports) or (supports == len(X)).mean() > 0.5
        return cls(
            A, factors.W, sizes, deviations, 0 if dense else plausible_size(float(np.median(supports)))
        )

    def __call__(self, Y: np.ndarray, threads: int) -> np.ndarray:
        """The codes (m × p) of Y, which may have NaN for missing entries."""
        with library_threads(threads):
            if self.most:
                return (
                    encode(Y, self.A * self.sizes, self.deviations, self.most, threads) * self.sizes[:, None]
                )
            X, damaged = self.W @ Y, np.isnan(Y).any(axis=0)
            X[:, damaged] = (least_squares((self.A * self.sizes).T, Y.T[damaged]) * self.sizes).T
            return X
