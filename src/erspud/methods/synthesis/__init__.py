"""Fit A and a sparse X to Y itself: minimise ‖Y − A X‖² / σ² plus a price for each nonzero.

Use it where W Y does not serve: under noise that an ill-conditioned A would amplify, with missing or grossly
wrong entries, and with more atoms than features. `coding` is the sparse coder, `fit` one round of alternating
minimisation, `annealing` the schedule and `moves` the changes of atoms. `learner` drives them.
"""

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.synthesis.learner import Learner


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, rank: int | None) -> Factors:
    """Y may have NaN for missing entries. The number of atoms is found unless `rank` gives it."""
    learner = Learner(Y, rng, threads, rank)
    learner.learn()
    return learner.factors()
