"""SPAMS's online dictionary learning, `trainDL` (Mairal, Bach, Ponce and Sapiro, 2010)."""

import numpy as np
import spams

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened, random_rotation, random_samples


def run(
    Y: np.ndarray,
    rng: np.random.Generator,
    threads: int,
    *,
    atoms: int,
    penalty: float,
    iterations: int,
    batch: int,
) -> Factors:
    """`penalty` weighs the ℓ1 term, relative to the typical length of a whitened sample.

    With r times as many atoms as features, the penalty is r times lower and there are r times the iterations.
    """
    n = len(Y)
    redundancy = atoms / n
    weight = penalty * np.sqrt(n) / redundancy

    def learn(Z: np.ndarray) -> np.ndarray:
        return spams.trainDL(
            np.asfortranarray(Z),
            D=np.asfortranarray(random_samples(rng, Z, atoms) if atoms > n else random_rotation(rng, n)),
            lambda1=weight,
            iter=round(iterations * redundancy),
            batchsize=batch,
            numThreads=threads,
            verbose=False,
        )

    def code(D: np.ndarray, Z: np.ndarray) -> np.ndarray:
        codes = spams.lasso(np.asfortranarray(Z), D=np.asfortranarray(D), lambda1=weight, numThreads=threads)
        return codes.toarray()

    return on_whitened(Y, learn, code)
