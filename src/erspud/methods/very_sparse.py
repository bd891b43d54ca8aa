"""For θ = c/n: a column of X with one nonzero makes a column of Y parallel to an atom.

So the atoms are the largest independent groups of parallel columns. The slides state the theorem for this
regime without an algorithm; the construction is ours.
"""

import numpy as np

from erspud.l1.independence import independent_rows
from erspud.l1.whitening import whiten
from erspud.methods.candidates.precision import Precision
from erspud.methods.outputs import Factors

PROBES = 4


def run(Y: np.ndarray, rng: np.random.Generator, threads: int) -> Factors:
    m = len(Y)
    whitening = whiten(Y)
    precision = Precision.of(Y, whitening, whitening.rounding, 0.0)
    audible = np.flatnonzero(precision.loudness)
    units = whitening.Z.T[audible] / precision.loudness[audible, None]

    # Parallel columns cast the same shadows up to sign, so sorting by one shadow makes them neighbours.
    shadows = np.abs(units @ rng.standard_normal((m, PROBES)))
    order = np.argsort(shadows[:, 0])
    apart = np.abs(np.diff(shadows[order], axis=0)).max(axis=1) > precision.rounding
    starts = np.flatnonzero(np.r_[True, apart])
    sizes = np.diff(np.r_[starts, len(order)])
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]
    members = order[starts[largest]]

    tolerances = np.full(len(members), np.sqrt(precision.rounding))
    atoms = audible[members[independent_rows(units[members], tolerances, m)]]
    if len(atoms) < m:
        return Factors.failed(Y, f"the groups of parallel columns span only {len(atoms)} of {m} dimensions")
    W = np.linalg.solve(whitening.Z[:, atoms], whitening.forward)
    return Factors(Y[:, atoms], precision.sparse_rows(W)[0], W)
