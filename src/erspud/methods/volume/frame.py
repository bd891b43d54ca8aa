"""The coordinates that the search works in: loud samples turned down, then whitened."""

from dataclasses import dataclass

import numpy as np

# Below this ratio of eigenvalues, the Gram matrix no longer whitens to single precision.
GRAM_LIMIT = 1e-9


@dataclass(frozen=True)
class Frame:
    Y: np.ndarray  # (m, p) float64: the nonzero samples, each times its weight
    Z: np.ndarray  # (m, p) float32 with orthonormal rows
    forward: np.ndarray  # (m, m): Z = forward @ Y
    backward: np.ndarray  # (m, m): its inverse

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
        U, singular, _ = np.linalg.svd(np.linalg.qr((Y / sizes[:, None]).T, mode="r").T)
        forward, backward = (U / singular).T / sizes, U * singular * sizes[:, None]
    return Frame(Y, (forward @ Y).astype(np.float32), forward, backward)


def levelled(frame: Frame, floor: float = 0.3) -> Frame:
    """Bring each sample to one length, which leaves A as it is and stops a loud few from ruling the search.

    Samples shorter than `floor` times the root mean square may be mere noise, and are raised no further.
    """
    m, p = frame.Z.shape
    lengths = np.sqrt(np.einsum("ij,ij->j", frame.Z, frame.Z))
    weights = 1 / np.maximum(lengths * np.float32(np.sqrt(p / m)), np.float32(floor))
    Z = frame.Z * weights
    energies, U = np.linalg.eigh((Z @ Z.T).astype(float))
    if floor < 0.01 or energies[0] < 0.01 * energies[-1]:
        return plain_frame(frame.Y * weights)
    step = (U / np.sqrt(energies)).T
    backward = frame.backward @ (U * np.sqrt(energies))
    return Frame(frame.Y * weights, step.astype(np.float32) @ Z, step @ frame.forward, backward)
