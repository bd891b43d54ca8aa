"""The preconditioning that the peers share."""

from collections.abc import Callable

import numpy as np

from erspud.l1.whitening import whiten
from erspud.methods.outputs import Factors


def on_whitened(Y: np.ndarray, learn: Callable[[np.ndarray], np.ndarray]) -> Factors:
    """Factors of Y from `learn(Z)`, which returns a dictionary for Y whitened to rows of unit variance.

    Y is not centred: the model's mean is zero, and removing a sample mean would fill in the zeros of X.
    """
    if Y.shape[1] <= len(Y):
        return Factors.failed(Y, "there are no more samples than atoms")
    whitening = whiten(Y)
    if whitening.rank < len(Y):
        return Factors.failed(Y, f"Y has rank {whitening.rank}, not {len(Y)}")
    try:
        atoms = learn(whitening.Z * np.sqrt(Y.shape[1]))
    except np.linalg.LinAlgError as error:
        return Factors.failed(Y, f"the method broke down: {error}")
    if not np.isfinite(atoms).all():
        return Factors.failed(Y, "the method diverged")
    return Factors.from_dictionary(Y, whitening.backward @ atoms)


def random_rotation(rng: np.random.Generator, m: int) -> np.ndarray:
    """An orthogonal starting point."""
    return np.linalg.qr(rng.standard_normal((m, m)))[0]
