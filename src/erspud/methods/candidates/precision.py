"""What counts as a zero of s = wᵀY, and as a new direction, at the precision of the data."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from erspud.l1.whitening import Whitening

NOISE_DEVIATIONS = 5.0
# However noisy a candidate, entries above this share of its typical one count, lest pure noise look sparse.
LARGEST_ZERO = 0.5
COARSEST_ANGLE = 0.5


@dataclass(frozen=True)
class Precision:
    Y: np.ndarray
    backward: np.ndarray  # W @ backward has the lengths and angles of W Y, in m numbers a row
    loudness: np.ndarray  # (p,) length of each whitened column
    rounding: float
    noise_level: float

    @classmethod
    def of(cls, Y: np.ndarray, whitening: Whitening, rounding: float, noise_level: float) -> "Precision":
        return cls(Y, whitening.backward, np.linalg.norm(whitening.Z, axis=0), rounding, noise_level)

    def sparse_rows(self, W: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """W Y with its zeros made exact, each row's count of nonzeros, and a digest of each zero set."""
        S = W @ self.Y
        lengths, noise = self._lengths_and_noise(W)
        floors = np.minimum(NOISE_DEVIATIONS * noise, LARGEST_ZERO) * lengths / np.sqrt(S.shape[1])
        return S, *_clear_zeros(S, self.rounding * lengths, self.loudness, floors)

    def resolution(self, W: np.ndarray) -> np.ndarray:
        """The sine of the least angle that tells each row of W Y from others.

        It is midway, on a log scale, between the row's error and a right angle.
        """
        return np.minimum(np.sqrt(self.rounding + self._lengths_and_noise(W)[1]), COARSEST_ANGLE)

    def _lengths_and_noise(self, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The length of each row of W Y, and the relative length of the noise in it."""
        lengths = np.linalg.norm(W @ self.backward, axis=1)
        return lengths, np.linalg.norm(self.noise_level * W, axis=1) * np.sqrt(self.Y.shape[1]) / lengths


@njit(cache=True, nogil=True)
def _clear_zeros(
    S: np.ndarray, relative: np.ndarray, loudness: np.ndarray, floors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    tags = np.empty(len(loudness), np.int64)
    for j in range(len(tags)):
        # Mixes the bits of j; a zero set's digest is the wrapping sum of the tags outside it.
        tag = (j + 1) * 0x2545F4914F6CDD1D
        tag = (tag ^ (tag >> 29)) * 0x5851F42D4C957F2D
        tags[j] = tag ^ (tag >> 32)
    nonzeros, digests = np.empty(len(S), np.int64), np.empty(len(S), np.int64)
    for t in range(len(S)):
        count, digest, scale, floor = 0, 0, relative[t], floors[t]
        for j in range(len(tags)):
            nonzero = abs(S[t, j]) > scale * loudness[j] + floor
            S[t, j] = S[t, j] if nonzero else 0.0
            count += nonzero
            digest += tags[j] if nonzero else 0
        nonzeros[t], digests[t] = count, digest
    return nonzeros, digests
