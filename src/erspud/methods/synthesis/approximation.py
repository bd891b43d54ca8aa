"""A dictionary for samples that are not sparse, such as patches of photographs, but are to have k atoms each.

There is no true dictionary to converge on. So supports grow from one atom to k, which keeps the atoms good
for fewer, and each round codes a new batch greedily, as the dictionary's users will.
"""

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.synthesis.coding import AFRESH, Codes, free_coder, sparse_codes

ROUNDS, SAMPLES_PER_ATOM = 120, 24
# Least squares is over-relaxed for this share of the rounds, and then damped to average the batches.
LONG_STEPS, RELAXATION, DAMPING = 0.8, 1.5, 0.6
# The aim is the logarithm of each sample's squared error, down to this share of the mean.
LEAST_ERROR = 0.1
# An atom with less than this share of the average use moves to a residual.
IDLE = 0.02


def approximate(Y: np.ndarray, m: int, k: int, rng: np.random.Generator, threads: int) -> Factors:
    """m atoms, and codes with at most k of them. Y may have NaN for missing entries."""
    p, missing = Y.shape[1], np.isnan(Y)
    samples = np.nan_to_num(Y.T) / np.nanmax(np.abs(Y))
    lengths = np.linalg.norm(samples, axis=1)
    atoms = samples[rng.choice(p, m, bool(np.count_nonzero(lengths) < m), lengths / lengths.sum())]
    for progress in np.arange(ROUNDS) / ROUNDS:
        batch = rng.permutation(p)[: SAMPLES_PER_ATOM * m]
        codes = Codes.empty(samples[batch], missing.T[batch])
        coder = free_coder(atoms, codes, threads)
        coder.improve(codes, [AFRESH], 1 + int(k * progress))
        weights = 1 / (codes.energies / (codes.energies.mean() + 1e-300) + LEAST_ERROR)
        gram, pull, uses = codes.moments(weights, m)
        gram.flat[:: m + 1] += 0.02 * np.diag(gram) + 1e-12
        stretch = RELAXATION if progress < LONG_STEPS else DAMPING
        atoms = coder.columns[:m] + stretch * np.linalg.solve(gram, pull)
        idle = np.flatnonzero(uses[:m] < IDLE * uses[:m].mean())[: np.count_nonzero(codes.energies)]
        atoms[idle] = codes.residuals[np.argsort(-codes.energies)[: len(idle)]]
    A = atoms.T / np.linalg.norm(atoms, axis=1)
    return Factors.from_dictionary(Y, A, sparse_codes(A, Y, k))
