"""scikit-learn's dictionary learning: alternate between the lasso and the atoms."""

import warnings

import numpy as np
from sklearn.decomposition import DictionaryLearning
from sklearn.exceptions import ConvergenceWarning

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened


def run(
    Y: np.ndarray,
    rng: np.random.Generator,
    threads: int,
    *,
    penalty: float,
    iterations: int,
    tolerance: float,
) -> Factors:
    """`penalty` weighs the ℓ1 term, relative to the typical length of a whitened sample."""

    def learn(Z: np.ndarray) -> np.ndarray:
        model = DictionaryLearning(
            len(Z),
            alpha=penalty * np.sqrt(len(Z)),
            max_iter=iterations,
            tol=tolerance,
            fit_algorithm="cd",
            random_state=int(rng.integers(2**31)),
        )
        # The scorer judges an unconverged answer like any other.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(Z.T).components_.T

    return on_whitened(Y, learn)
