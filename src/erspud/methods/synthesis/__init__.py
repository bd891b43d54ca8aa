"""Fit A and a sparse X to Y itself: minimise ‖Y − A X‖² / σ² plus a price for each nonzero.

Use it where W Y does not serve: under noise that an ill-conditioned A would amplify, with missing or grossly
wrong entries, and with more atoms than features. `coding` is the sparse coder, `fit` one round of alternating
minimisation, `annealing` the schedule and `moves` the changes of atoms. `learner` drives them.
`approximation` is for data that is not sparse at all.
"""

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.synthesis.approximation import approximate
from erspud.methods.synthesis.learner import Learner
from erspud.methods.table import RESTARTS


def run(
    Y: np.ndarray,
    rng: np.random.Generator,
    threads: int,
    rank: int | None,
    restarts: int = RESTARTS,
    k: int | None = None,
    opening: object = None,
) -> Factors:
    """Y may have NaN for missing entries. The number of atoms is found unless `rank` gives it."""
    if k:
        return approximate(Y, rank or len(Y), k, rng, threads)
    learner = Learner(Y, rng, threads, rank)
    learner.learn(restarts)
    return learner.factors()
