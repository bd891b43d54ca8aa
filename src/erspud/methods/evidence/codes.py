"""Evidence from A and a sparse X themselves, for when no unmixing matrix gives X.

That is so with more atoms than features, with missing entries or outliers, and where W would amplify noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from erspud.methods.evidence.exactness import sparser_in_pairs
from erspud.methods.evidence.overlap import related_atoms, shared_supports
from erspud.methods.evidence.zero_pattern import COARSEST_PRECISION, ZeroPattern
from erspud.methods.outputs import Factors

# Of the equations that its samples have to spare, an atom needs this many for each of its n − 1 unknowns.
EQUATIONS_PER_UNKNOWN = 2
# A search can fit atoms to noise whose coefficients are about four times that noise.
LOUDEST_NOISE = 1 / 6
DENSEST, MAX_DRIFT = 0.7, 0.2
PARALLEL = 1 - 1e-9


@dataclass(frozen=True)
class Evidence:
    objection: str  # why the factors are not exact; empty if they are
    trusted: np.ndarray  # (m,) bool
    fault: str  # of the atoms that are not trusted
    measured: dict[str, np.ndarray]  # diagnostics, one value an atom


def examine_codes(Y: np.ndarray, factors: Factors) -> Evidence:
    """Test whether A X is exact on the sound entries of Y, and whether each atom can be trusted."""
    (n, p), m = Y.shape, len(factors.X)
    sound = ~np.isnan(Y) if factors.outliers is None else ~(np.isnan(Y) | factors.outliers)
    X = sparse.csr_array(factors.X.T)
    spare = sound.sum(axis=0) - np.diff(X.indptr)
    rows = _distinct(np.where(sound, Y, 0), spare > 0)
    X, sound, spare = X[rows], sound.T[rows], spare[rows]
    samples = np.where(sound, Y.T[rows], 0)
    scales = np.abs(samples).sum(axis=0) / np.maximum(sound.sum(axis=0), 1)
    scales[scales == 0] = 1
    residuals = (samples - X @ factors.A.T) * sound / scales
    atoms = factors.A.T / scales
    lengths = np.linalg.norm(atoms, axis=1) + 1e-300
    atoms, X = atoms / lengths[:, None], sparse.csr_array(X * lengths)

    used = sparse.csr_array(X != 0, dtype=float)
    uses, energies = used.sum(axis=0), X.multiply(X).sum(axis=0)
    variances = np.einsum("ij,ij->i", residuals, residuals) / spare
    noise = np.sqrt(variances @ used / np.maximum(energies, 1e-300))  # relative to the atom's nonzeros
    density = np.count_nonzero(factors.X, axis=1) / p
    measured = {"density": density, "zero_level": noise / np.sqrt(np.maximum(density, 1 / p))}
    equations = spare / np.maximum(np.diff(X.indptr), 1) @ used
    twins = np.square(atoms @ atoms.T) - np.eye(m) > PARALLEL
    faults = {
        "are used by too few samples": equations < EQUATIONS_PER_UNKNOWN * max(n - 1, 1),
        "repeat another": twins.any(axis=0),
    }
    if 2 * len(rows) < len(_distinct(np.nan_to_num(Y), np.ones(p, bool))):
        faults["leave most samples unexplained"] = np.ones(m, bool)

    sizes = np.abs(samples / scales).mean(axis=1, keepdims=True)
    misfits = (np.abs(residuals) > COARSEST_PRECISION * np.maximum(sizes, 1)).any(axis=1)
    objection = "A X does not fit Y to its precision" if misfits.any() else ""
    if not objection and not any(map(np.any, faults.values())):
        S = factors.X if len(rows) == p else factors.X[:, rows]
        pattern = ZeroPattern(S, 10 * (noise + 1e-12) * np.sqrt(energies / uses) / lengths)
        if not (suspects := sparser_in_pairs(pattern, S != 0, shared_supports(X.T))).any():
            return Evidence("", np.ones(m, bool), "", measured)
        faults["get no denser by adding a multiple of another"] = suspects

    measured["drift"] = _drift(X, residuals)
    faults["do not stand out from the noise"] = noise > LOUDEST_NOISE
    faults["are not sparse"] = density > DENSEST
    faults["are used together with others more than chance gives"] = related_atoms(X.T)
    faults["move when refitted on half of the samples"] = measured["drift"] > MAX_DRIFT
    fault = ", or ".join(name for name, which in faults.items() if which.any())
    return Evidence(objection or f"some atoms {fault}", ~np.any([*faults.values()], axis=0), fault, measured)


def _distinct(Y: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """The eligible samples, without zero samples and repeats, which are no further evidence."""
    columns = np.flatnonzero(eligible & Y.any(axis=0))
    keys = np.abs(np.einsum("i,ij->j", np.cos(np.arange(len(Y))) / (np.abs(Y).max(axis=1) + 1e-300), Y))
    return np.sort(columns[np.unique(keys[columns], return_index=True)[1]])


def _drift(X: sparse.csr_array, residuals: np.ndarray) -> np.ndarray:
    """How far each unit atom moves by least squares on each of two random halves of the samples."""
    p, m = X.shape
    squares = np.zeros(m)
    for half in np.array_split(np.random.default_rng(0).permutation(p), 2):
        gram = (X[half].T @ X[half]).toarray()
        energies = np.diag(gram)
        steps = np.linalg.solve(
            gram + np.diag(1e-9 * energies + (energies == 0)), X[half].T @ residuals[half]
        )
        squares += np.where(energies > 0, np.einsum("ij,ij->i", steps, steps), 1)
    return np.sqrt(np.minimum(squares / 2, 1))
