"""Dictionaries for 8 × 8 patches less their means, which are coded apart."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from scipy.fft import dct
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.image import extract_patches_2d

from erspud.applications.photographs import photograph
from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import random_samples
from erspud.model.seeds import stream

SIDE = 8


def dct_atoms() -> np.ndarray:
    """The two-dimensional DCT of JPEG without its constant atom, (64, 63)."""
    cosines = dct(np.eye(SIDE), axis=0, norm="ortho").T
    return np.kron(cosines, cosines)[:, 1:]


def training_patches(names: Sequence[str], count: int, seed: int) -> np.ndarray:
    """About `count` patches less their means, (64, count), drawn equally from the photographs."""
    each = -(-count // len(names))
    patches = [
        extract_patches_2d(
            photograph(name),
            (SIDE, SIDE),
            max_patches=each,
            random_state=stream(seed, 0, "patches", name).integers(2**31),
        )
        for name in names
    ]
    Y = np.concatenate(patches).reshape(-1, SIDE**2).T
    return Y - Y.mean(axis=0)


def learn_by_method(Y: np.ndarray, factor: Callable[[np.ndarray], Factors]) -> np.ndarray:
    """The atoms that a method finds, in the 63 coordinates that patches without a mean have."""
    basis = dct_atoms()
    return basis @ factor(basis.T @ Y).A


def learn_by_scikit_learn(
    Y: np.ndarray, atoms: int, seed: int, penalty: float = 0.1, epochs: int = 5
) -> np.ndarray:
    """Its learner as it is used on images: in batches, on patches that are not whitened."""
    model = MiniBatchDictionaryLearning(
        atoms,
        alpha=penalty,
        max_iter=epochs,
        fit_algorithm="cd",
        max_no_improvement=None,
        tol=0,
        random_state=stream(seed, 0, "scikit-learn").integers(2**31),
    )
    # Its lasso need not converge on every patch for the dictionary to do so.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        D = model.fit(Y.T).components_.T
    return D / np.linalg.norm(D, axis=0)


def learn_by_spams(
    Y: np.ndarray, atoms: int, seed: int, penalty: float = 0.15, batches: int = 1000
) -> np.ndarray:
    """Its learner as its manual uses it on images: on patches of unit length."""
    import spams

    Y = Y[:, Y.any(axis=0)]
    Y = np.asfortranarray(Y / np.linalg.norm(Y, axis=0))
    start = np.asfortranarray(random_samples(stream(seed, 0, "SPAMS"), Y, atoms))
    return spams.trainDL(
        Y, D=start, lambda1=penalty, iter=batches, batchsize=400, numThreads=1, verbose=False
    )


LEARNERS = {"scikit-learn": learn_by_scikit_learn, "SPAMS": learn_by_spams}
