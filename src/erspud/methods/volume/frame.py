"""The coordinates that the search works in: loud samples turned down, then whitened."""

from dataclasses import dataclass

import numpy as np

from erspud.l1.whitening import principal_directions

# Below this ratio of eigenvalues, the Gram matrix no longer whitens to single precision.
GRAM_LIMIT = 1e-9
# A sample shorter than this share of the root mean square may be mere noise.
QUIET = 0.3


@dataclass(frozen=True)
class Frame:
    Y: np.ndarray  # (m, p) float64: the nonzero samples, each times its weight
    Z: np.ndarray  # (m, p) float32 with orthonormal rows
    forward: np.ndarray  # (m, m): Z = forward @ Y
    backward: np.ndarray  # (m, m): its inverse

    def lengths(self) -> np.ndarray:
        """Of the whitened samples, relative to their root mean square."""
        m, p = self.Z.shape
        return np.sqrt(np.einsum("ij,ij->j", self.Z, self.Z) * np.float32(p / m))

    def unit_rows(self, W: np.ndarray) -> np.ndarray:
        """Rows that act on Z as those of W act on Y, up to scale."""
        rows = W @ self.backward
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def plain_frame(Y: np.ndarray) -> Frame:
    """Whiten the nonzero samples of a Y of full row rank as they are."""
    nonzero = Y.any(axis=0)
    Y = Y if nonzero.all() else np.ascontiguousarray(Y[:, nonzero])
    gram = Y @ Y.T
    sizes = np.sqrt(np.diag(gram))
    energies, U = np.linalg.eigh(gram / sizes / sizes[:, None])
    if energies[0] > GRAM_LIMIT * energies[-1]:
        forward, backward = (U / np.sqrt(energies)).T / sizes, U * np.sqrt(energies) * sizes[:, None]
    else:
        U, singular = principal_directions(Y / sizes[:, None])
        forward, backward = (U / singular).T / sizes, U * singular * sizes[:, None]
    return Frame(Y, (forward @ Y).astype(np.float32), forward, backward)


def unit_frame(frame: Frame) -> Frame:
    """Give every sample the same length, however quiet it is."""
    for _ in range(4):  # lengths are measured after whitening, which they change in turn
        frame = plain_frame(frame.Y / np.maximum(frame.lengths(), 1e-9))
    return frame


def levelled(frame: Frame) -> Frame:
    """Bring each sample to one length, which leaves A as it is and stops a loud few from ruling the search.

    Quiet samples are raised no further than those of length QUIET, unless they are many and of
    very unequal lengths, which noise is not.
    """
    lengths = frame.lengths()
    low, middle = np.quantile(lengths[:: 1 + len(lengths) // 10_000], [0.1, 0.4])
    if middle < QUIET and middle > 3 * low:
        return unit_frame(frame)
    weights = 1 / np.maximum(lengths, np.float32(QUIET))
    Z = frame.Z * weights
    energies, U = np.linalg.eigh((Z @ Z.T).astype(float))
    if energies[0] < 0.01 * energies[-1]:
        return plain_frame(frame.Y * weights)
    step = (U / np.sqrt(energies)).T
    backward = frame.backward @ (U * np.sqrt(energies))
    return Frame(frame.Y * weights, step.astype(np.float32) @ Z, step @ frame.forward, backward)
