"""Matching, stretching and projection (Zhai et al., 2020): maximise Σ (W Z)⁴ over orthogonal W."""

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened, random_rotation


def run(
    Y: np.ndarray, rng: np.random.Generator, threads: int, *, iterations: int, tolerance: float
) -> Factors:
    def learn(Z: np.ndarray) -> np.ndarray:
        W = random_rotation(rng, len(Z))
        for _ in range(iterations):
            S = W @ Z
            U, _, Vt = np.linalg.svd((S * S * S) @ Z.T)
            previous, W = W, U @ Vt
            if 1 - np.einsum("ij,ij->i", W, previous).min() < tolerance:
                break
        return W.T

    return on_whitened(Y, learn)
