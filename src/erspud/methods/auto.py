"""Take the cheapest route that passes the exactness test, and fall back on the others within a budget.

The budget counts work and never time, so a result does not depend on the machine.
"""

import numpy as np

from erspud.methods.evidence.exactness import is_exact
from erspud.methods.greedy import greedy
from erspud.methods.outputs import Factors
from erspud.methods.running import run_method
from erspud.methods.volume.search import Search

# An attempt of `volume` and an ℓ1 program both cost in proportion to m² p.
ATTEMPT_WORK, FEWEST_ATTEMPTS, MOST_ATTEMPTS = 2e8, 3, 24
PROGRAM_WORK, PROGRAMS_PER_ATOM = 2e10, 50


def run(Y: np.ndarray, rng: np.random.Generator, threads: int) -> Factors:
    """`volume`, `very-sparse`, restarts, restarts on unit-norm samples, then `adaptive-pairs`."""
    m, p = Y.shape
    attempts = int(np.clip(ATTEMPT_WORK / (m * m * p), FEWEST_ATTEMPTS, MOST_ATTEMPTS))
    programs = min(PROGRAMS_PER_ATOM * m, int(PROGRAM_WORK / (m * m * p)))
    search = Search(Y, rng, threads)

    def offer(method: str, **options: int) -> None:
        if not search.finished:
            factors = greedy(Y, run_method(method, Y, rng, threads, **options))
            if len(factors.W) == m and is_exact(Y, factors.W, threads):
                search.offer(factors.W)

    search.attempt()
    offer("very-sparse")
    search.attempt(attempts // 2)
    if not search.finished:
        search.use_unit_samples()
    search.attempt(attempts - 1 - attempts // 2)
    # With fewer programs than this, some row would not turn up even where pairs can find it.
    if programs >= 10 * m:
        offer("adaptive-pairs", budget=programs)
    return search.factors()
