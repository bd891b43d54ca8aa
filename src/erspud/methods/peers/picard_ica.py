"""Picard (Ablin, Cardoso and Gramfort, 2018): maximum-likelihood ICA by preconditioned L-BFGS."""

import warnings

import numpy as np
from picard import picard
from picard.densities import Tanh

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened, random_rotation


def run(
    Y: np.ndarray,
    rng: np.random.Generator,
    threads: int,
    *,
    sharpness: float,
    orthogonal: bool,
    iterations: int,
    tolerance: float,
) -> Factors:
    """The score function is tanh(sharpness · s), which tends to that of the ℓ1 norm as it sharpens."""

    def learn(Z: np.ndarray) -> np.ndarray:
        # The scorer judges an unconverged answer like any other.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Picard did not converge")
            _, W, _ = picard(
                Z,
                fun=Tanh({"alpha": sharpness}),
                check_fun=False,
                ortho=orthogonal,
                extended=False,
                whiten=False,
                centering=False,
                max_iter=iterations,
                tol=tolerance,
                w_init=random_rotation(rng, len(Z)),
            )
        return np.linalg.inv(W)

    return on_whitened(Y, learn)
