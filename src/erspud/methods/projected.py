"""ER-SpUD(proj): m rounds, each of which keeps the sparsest optimum that the earlier ones cannot span.

A round's vectors r are the columns of Y projected off the w's already chosen. The projection is taken in
whitened coordinates, so that the result does not depend on A.
"""

from dataclasses import replace

import numpy as np

from erspud.methods.candidates.programs import Search, one_for_each_column
from erspud.methods.candidates.reducer import Keep, take
from erspud.methods.outputs import Candidates


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep) -> Candidates:
    m, p = Y.shape
    search = Search(Y, threads, solver, keep)
    search.solver.expect(m * p, lambda indices: Y.T[indices % p])
    whitening, precision = search.solver.whitening, search.reducer.precision
    rest, chosen = whitening.Z.copy(), []
    frame = np.empty((m, 0))
    for number in range(m):
        found = search.all(one_for_each_column(whitening.backward @ rest))
        best = take(found, np.arange(len(found.W))[:1])
        runner_up = int(found.nonzeros[1]) if len(found.W) > 1 else -1
        chosen.append(replace(best, program=best.program + number * p, sparsest_dropped=runner_up))
        frame = np.linalg.qr(np.column_stack([frame, (best.W @ whitening.backward).T]))[0]
        rest = whitening.Z - frame @ (frame.T @ whitening.Z)
        rest[:, np.linalg.norm(rest, axis=0) <= np.sqrt(precision.rounding) * precision.loudness] = 0.0
    return search.reducer.merge(chosen)
