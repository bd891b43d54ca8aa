"""The original ER-SpUD(DC): the sums of p/2 disjoint random pairs of columns."""

import numpy as np

from erspud.methods.candidates.programs import column_sums, solve_all
from erspud.methods.candidates.reducer import Keep
from erspud.methods.outputs import Candidates


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep) -> Candidates:
    count = Y.shape[1] // 2
    pairs = np.sort(rng.permutation(Y.shape[1])[: 2 * count].reshape(count, 2))
    return solve_all(Y, column_sums(Y, count, lambda indices: pairs[indices]), threads, solver, keep)
