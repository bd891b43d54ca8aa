"""The pairs in random order, until Greedy's answer passes the exactness test or the budget runs out.

The order and the chunks are those of `all-pairs`, so the two settle every tie alike.
"""

from contextlib import closing
from itertools import accumulate, takewhile

import numpy as np

from erspud.methods.all_pairs import chunks_of, every_pair
from erspud.methods.candidates.programs import Search
from erspud.methods.candidates.reducer import Keep
from erspud.methods.cost import max_shards
from erspud.methods.evidence.exactness import is_exact
from erspud.methods.greedy import sparsest_basis
from erspud.methods.outputs import Candidates


def run(
    Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep, budget: int | None
) -> Candidates:
    m, p = Y.shape
    search, programs = Search(Y, threads, solver, keep), every_pair(Y, rng)
    search.expect(programs)
    most = budget or programs.count + 1
    every = (chunk for block in range(max_shards(p)) for chunk in chunks_of(block, Y))
    chunks = (chunk[: most - chunk.start] for chunk in takewhile(lambda chunk: chunk.start < most, every))
    refused: set[int] = set()
    with closing(search.each(programs, chunks)) as solved:
        for found in accumulate(solved, lambda before, new: search.reducer.merge([before, new])):
            basis = sparsest_basis(found, search.reducer.precision)
            rows = set(found.zero_set[basis].tolist())
            if len(basis) == m and rows != refused and is_exact(Y, found.W[basis]):
                break
            refused = rows
    return found
