"""Maximise |det W| with every row of W Y of unit ℓ1 norm (the criterion of Hu and Huang, 2023).

Use it on any square problem: it has no barrier at θ ≈ 1/√n, and costs a few dozen matrix products.
`rotation` finds a start, `descent` the optimum, and `snapping` makes it exact; `search` drives them. On noisy
data `sharpening` takes the place of that last step, and then `synthesis` fits as many atoms to Y itself.
With few samples, `messages` takes the place of the first two in restarts.
"""

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.synthesis.learner import Learner
from erspud.methods.volume.search import Search


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, restarts: int) -> Factors:
    """The best of 1 + `restarts` attempts, stopping at one that is exact or limited by noise."""
    search = Search(Y, rng, threads)
    search.attempt(1 + restarts)
    if search.noiseless or search.short_of_samples:
        return search.factors()
    learner = Learner(Y, rng, threads, len(Y))
    learner.improve(search.factors(), search.exact)
    return learner.factors()
