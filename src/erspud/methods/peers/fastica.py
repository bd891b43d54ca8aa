"""scikit-learn's FastICA (Hyvärinen, 1999), in its parallel form."""

import warnings

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened, random_rotation


def run(
    Y: np.ndarray, rng: np.random.Generator, threads: int, *, contrast: str, iterations: int, tolerance: float
) -> Factors:
    def learn(Z: np.ndarray) -> np.ndarray:
        start = random_rotation(rng, len(Z))
        model = FastICA(whiten=False, fun=contrast, max_iter=iterations, tol=tolerance, w_init=start)
        # The scorer judges an unconverged answer like any other.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(Z.T).mixing_

    return on_whitened(Y, learn)
