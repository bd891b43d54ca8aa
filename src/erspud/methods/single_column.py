"""ER-SpUD(SC): one program for each column of Y."""

import numpy as np

from erspud.methods.candidates.programs import one_for_each_column, solve_all
from erspud.methods.candidates.reducer import Keep
from erspud.methods.outputs import Candidates


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep) -> Candidates:
    return solve_all(Y, one_for_each_column(Y), threads, solver, keep)
