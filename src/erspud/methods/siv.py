"""Gottlieb and Neylon's sparsest independent vector: one program for each coordinate of Y as given."""

import numpy as np

from erspud.methods.candidates.programs import NO_COLUMN, Programs, solve_all
from erspud.methods.candidates.reducer import Keep
from erspud.methods.outputs import Candidates


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep) -> Candidates:
    axes = np.eye(len(Y))
    programs = Programs(len(Y), lambda rows: axes[rows], lambda rows: np.full((len(rows), 2), NO_COLUMN))
    return solve_all(Y, programs, threads, solver, keep)
