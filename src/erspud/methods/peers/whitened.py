"""The preconditioning that the peers share."""

from collections.abc import Callable

import numpy as np

from erspud.l1.whitening import whiten
from erspud.methods.outputs import Factors


def on_whitened(
    Y: np.ndarray,
    learn: Callable[[np.ndarray], np.ndarray],
    code: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> Factors:
    """Factors of Y from `learn(Z)`, which returns a dictionary for Y whitened to rows of unit variance.

    With more atoms than features, least squares gives no sparse X, so X is `code(dictionary, Z)`.
    Y is not centred: the model's mean is zero, and removing a sample mean would fill in the zeros of X.
    """
    if Y.shape[1] <= len(Y):
        return Factors.failed(Y, "there are no more samples than atoms")
    whitening = whiten(Y)
    if whitening.rank < len(Y):
        return Factors.failed(Y, f"Y has rank {whitening.rank}, not {len(Y)}")
    scale = np.sqrt(Y.shape[1])
    try:
        atoms = learn(whitening.Z * scale)
    except np.linalg.LinAlgError as error:
        return Factors.failed(Y, f"the method broke down: {error}")
    if not np.isfinite(atoms).all():
        return Factors.failed(Y, "the method diverged")
    X = code(atoms, whitening.Z * scale) / scale if code and atoms.shape[1] > len(Y) else None
    return Factors.from_dictionary(Y, whitening.backward @ atoms, X)


def random_samples(rng: np.random.Generator, Z: np.ndarray, count: int) -> np.ndarray:
    """A starting point of nonzero samples with unit length. They repeat only if there are too few."""
    nonzero = np.flatnonzero(Z.any(axis=0))
    D = Z[:, rng.choice(nonzero, count, replace=count > len(nonzero))]
    return D / np.linalg.norm(D, axis=0)


def random_rotation(rng: np.random.Generator, m: int) -> np.ndarray:
    """An orthogonal starting point."""
    return np.linalg.qr(rng.standard_normal((m, m)))[0]
