"""The pairs in random order, until Greedy's answer passes the exactness test or the budget runs out."""

import numpy as np

from erspud.methods.all_pairs import every_pair
from erspud.methods.exactness import is_exact
from erspud.methods.greedy import sparsest_basis
from erspud.methods.outputs import Candidates
from erspud.methods.programs import Search
from erspud.methods.reducer import Keep

FIRST_ROUND = 6  # programs for each atom; a round then adds half as many as have been solved
LONGEST_ROUND = 2**16


def run(
    Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep, budget: int | None
) -> Candidates:
    m, p = Y.shape
    search = Search(Y, threads, solver, keep)
    programs = every_pair(Y, rng.permutation(p))
    total = min(programs.count, budget or programs.count)
    search.solver.expect(total, programs.vectors)
    done = min(FIRST_ROUND * m, total)
    found = search.span(programs, range(done))
    refused: set[int] = set()
    while done < total:
        basis = sparsest_basis(found, search.reducer.precision)
        rows = set(found.zero_set[basis].tolist())
        if len(basis) == m and rows != refused and is_exact(Y, found.W[basis], threads):
            break
        span = range(done, min(total, done + min(done // 2, LONGEST_ROUND)))
        found, refused, done = search.reducer.merge([found, search.span(programs, span)]), rows, span.stop
    return found
