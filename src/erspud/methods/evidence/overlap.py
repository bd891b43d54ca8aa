"""Which rows of a sparse X are nonzero together more often than chance gives."""

import numpy as np
from scipy import sparse

# The share of one row's support that another covers beyond chance, and its size in standard deviations.
SUBSTANTIAL, SIGNIFICANT = 0.2, 5.0


def shared_supports(X: sparse.sparray) -> np.ndarray:
    """m × m: the number of samples in which both rows are nonzero."""
    indicator = sparse.csr_array(X != 0, dtype=np.float32)
    return (indicator @ indicator.T).toarray()


def excess_overlap(shared: np.ndarray, p: int) -> np.ndarray:
    """m × m: the share of row k's support that row i covers beyond chance, at [i, k]. All of it is 1."""
    uses = np.maximum(np.diag(shared), 1)
    densities = _densities(uses, p)
    return (shared / uses - densities) / (1 - densities) - np.eye(len(shared))


def related_atoms(X: sparse.sparray) -> np.ndarray:
    """A mask of the rows in such a pair. Atoms that mix true ones, or stand in for a missing one, are."""
    shared = shared_supports(X)
    uses = np.maximum(np.diag(shared), 1)
    densities = _densities(uses, X.shape[1])
    chance = np.sqrt(densities / (1 - densities) / uses) + 0.5 / uses
    related = excess_overlap(shared, X.shape[1]) > np.maximum(SUBSTANTIAL, SIGNIFICANT * chance)
    return related.any(axis=0) | related.any(axis=1)


def _densities(uses: np.ndarray, p: int) -> np.ndarray:
    return np.minimum(uses[:, None] / max(p, 1), 0.999)
