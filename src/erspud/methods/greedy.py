"""Greedy: take candidates by increasing number of nonzeros, and keep those that raise the rank."""

import numpy as np

from erspud.l1.independence import independent_rows
from erspud.l1.whitening import whiten
from erspud.methods.candidates.precision import Precision
from erspud.methods.outputs import Candidates, Factors
from erspud.threads import library_threads


def greedy(Y: np.ndarray, output: Candidates | Factors, chosen: np.ndarray | None = None) -> Factors:
    """A and X from a method's output, with unit atoms. Finished factors are passed on.

    `chosen` are the indices of the candidates to use, in place of Greedy's own choice.
    """
    if isinstance(output, Factors):
        return output.normalised()
    if not len(output.W):
        return Factors.failed(Y, "no program gave a candidate")
    with library_threads(1):
        precision = precision_of(Y, output)
        W = output.W[sparsest_basis(output, precision) if chosen is None else chosen]
        X = precision.sparse_rows(W)[0]
        lengths = np.linalg.norm(X, axis=1, keepdims=True)
        A = np.linalg.lstsq((X / lengths).T, Y.T)[0].T
    short = f"the candidates span only {len(W)} of {output.rank} dimensions" if len(W) < output.rank else ""
    return Factors(A, X / lengths, W / lengths, short).normalised()


def precision_of(Y: np.ndarray, candidates: Candidates) -> Precision:
    """The precision under which the candidates' nonzeros were counted."""
    return Precision.of(Y, whiten(Y), candidates.rounding, candidates.noise_level)


def sparsest_basis(candidates: Candidates, precision: Precision) -> np.ndarray:
    """The indices that Greedy picks: at most `rank`, and never padded."""
    W = candidates.W
    return independent_rows(W @ precision.backward, precision.resolution(W), candidates.rank)
