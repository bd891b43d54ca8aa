"""SPAMS's online dictionary learning, `trainDL` (Mairal, Bach, Ponce and Sapiro, 2010)."""

import numpy as np
import spams

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened, random_rotation


def run(
    Y: np.ndarray, rng: np.random.Generator, threads: int, *, penalty: float, iterations: int, batch: int
) -> Factors:
    """`penalty` weighs the ℓ1 term, relative to the typical length of a whitened sample."""

    def learn(Z: np.ndarray) -> np.ndarray:
        return spams.trainDL(
            np.asfortranarray(Z),
            D=np.asfortranarray(random_rotation(rng, len(Z))),
            lambda1=penalty * np.sqrt(len(Z)),
            iter=iterations,
            batchsize=batch,
            numThreads=threads,
            verbose=False,
        )

    return on_whitened(Y, learn)
