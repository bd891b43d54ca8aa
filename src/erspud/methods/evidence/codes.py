"""Evidence from A and a sparse X themselves, for when no unmixing matrix gives X.

That is so with more atoms than features, with missing entries or outliers, and where W would amplify noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, pdtrc

from erspud.l1.whitening import EPSILON
from erspud.methods.evidence.exactness import sparser_in_pairs
from erspud.methods.evidence.overlap import related_atoms, shared_supports
from erspud.methods.evidence.uncertainty import Errors, autocorrelations
from erspud.methods.evidence.zero_pattern import COARSEST_PRECISION, ZeroPattern
from erspud.methods.outputs import Factors
from erspud.methods.synthesis.coding import AFRESH, Codes, free_coder, sparse_codes

# Of the equations that its samples have to spare, an atom needs this many for each of its unknowns.
EQUATIONS_PER_UNKNOWN = 2
# Selection alone gives atoms that are fitted to noise coefficients of about this many times that noise.
SELECTED = 3.7
DENSEST = 0.7
DEPENDENT = 1e-9  # squared distance from the span of others
# A residual points along a direction if chance would bring it so close this seldom.
CHANCE = 2e-3
COMPLETE_PER_FEATURE = 10


@dataclass(frozen=True)
class Evidence:
    objection: str  # why the factors are not exact; empty if they are
    fits: bool  # whether A X is Y, to the data's precision, on every sound entry
    errors: Errors
    measured: dict[str, np.ndarray]  # diagnostics, one value an atom

    @property
    def sound(self) -> bool:
        """Whether the data determines every atom."""
        return not self.errors.undetermined.any()


def enough_complete(Y: np.ndarray, complete: np.ndarray) -> bool:
    """Whether the samples that miss no entry are enough for an unmixing matrix."""
    return bool(np.count_nonzero(Y[:, complete].any(axis=0)) >= COMPLETE_PER_FEATURE * len(Y))


def examine_codes(Y: np.ndarray, factors: Factors, objection: str = "") -> Evidence:
    """Whether A X is exact on the sound entries of Y, barring an earlier `objection`; and what to trust."""
    p, m, density = Y.shape[1], len(factors.X), np.count_nonzero(factors.X, axis=1) / Y.shape[1]
    distinct = distinct_samples(np.nan_to_num(Y))
    samples = np.ascontiguousarray(Y.T[distinct])
    observed = ~np.isnan(samples)
    sound = observed if factors.outliers is None else observed & ~factors.outliers.T[distinct]
    scales = np.abs(samples).sum(axis=0, where=sound) / np.maximum(sound.sum(axis=0), 1)
    scales[scales == 0] = 1
    samples /= scales
    atoms = factors.A.T / scales
    lengths = np.hypot.reduce(atoms, axis=1) + 1e-300
    atoms, X = atoms / lengths[:, None], sparse.csr_array(sparse.csr_array(factors.X.T)[distinct] * lengths)
    errors = np.where(observed, samples - X @ atoms, 0)
    sizes = np.maximum(np.abs(samples).sum(axis=1, where=sound, keepdims=True) / len(Y), 1)
    fits = bool((np.abs(errors) <= COARSEST_PRECISION * sizes).all(where=sound))

    # A sample with no more sound entries than atoms is fitted whatever they are, and so is no evidence.
    aside, telling = ~sound.any(axis=1), sound.sum(axis=1) > np.diff(X.indptr)
    if 2 * telling.sum() <= len(distinct):
        fault = "leave most samples dense or unexplained"
        nothing = Errors(np.ones(m), np.ones(m), {fault: np.ones(m, bool)})
        return Evidence(f"the atoms {fault}", fits, nothing, {"density": density})
    X, residuals = X[telling], errors[telling] * sound[telling]
    used, supports = sparse.csr_array(X != 0, dtype=float), np.diff(X.indptr)
    energies = X.multiply(X).sum(axis=0)
    variances = np.einsum("ij,ij->i", residuals, residuals) / (sound.sum(axis=1)[telling] - supports)
    noise = np.sqrt(variances @ used / np.maximum(energies, 1e-300))  # relative to the atom's nonzeros
    measured = {"density": density, "zero_level": noise / np.sqrt(np.maximum(density, 1 / p))}
    faults = _undetermined(atoms, used, sound[telling], observed[telling])
    mixed = {
        "are not sparse": density > DENSEST,
        "are used together with others more than chance gives": related_atoms(X.T),
    }
    variance, freedom = _spread(atoms, scales, X, residuals, sound[telling], noise)
    measured["drift"] = np.sqrt(np.minimum(variance, 1))
    errors = errors[telling] * ~sound[telling]
    size = np.mean(supports + np.count_nonzero(errors, axis=1))
    if not fits:
        objection = "A X does not fit Y to its precision"
    elif np.sum(~telling & ~aside) > 5 + 3 * pdtrc(observed.sum(axis=1) - 1, size).sum():
        objection = "more samples are dense than chance gives, which a further atom may explain"
    elif _hide_an_atom(samples[aside], atoms, int(np.median(supports))):
        objection = "the samples that were set aside share a direction, which may be a further atom"
    elif _repeat(errors):
        objection = "the entries that were set aside repeat a pattern, which may be a further atom"
    elif not objection and not any(map(np.any, faults.values())):
        S = factors.X if telling.sum() == p else factors.X[:, distinct[telling]]
        pattern = ZeroPattern(S, 10 * (noise + 1e-12) * np.sqrt(energies / used.sum(axis=0)) / lengths)
        if not (suspects := sparser_in_pairs(pattern, S != 0, shared_supports(X.T))).any():
            return Evidence("", fits, Errors(variance, freedom, {}), measured)
        faults["get no denser by adding a multiple of another"] = suspects

    faults["do not stand out from the noise"] = SELECTED * noise >= 1
    faults |= mixed
    variance += _absorbed(X, np.any([*mixed.values()], axis=0))
    fault = ", or ".join(name for name, which in faults.items() if which.any())
    return Evidence(objection or f"some atoms {fault}", fits, Errors(variance, freedom, faults), measured)


def _spread(
    atoms: np.ndarray,
    scales: np.ndarray,
    X: sparse.csr_array,
    residuals: np.ndarray,
    sound: np.ndarray,
    noise: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The variance of each atom's direction in the units of Y, and its degrees of freedom.

    It is that of least squares on X, but the codes are fitted too, and follow an atom that is off.
    """
    m, n = atoms.shape
    gram = (X.T @ X).toarray()
    energies = np.diag(gram) + 1e-100
    sizes = np.sqrt(energies)
    collinear = np.diag(np.linalg.inv(gram / sizes / sizes[:, None] + 1e-9 * np.eye(m)))
    # A sample's other atoms hide the error in their own directions.
    seen = np.maximum(sound.sum(axis=1) - np.diff(X.indptr), 0) / max(n - 1, 1)
    squares = sparse.csr_array(X.multiply(X))
    visible = np.maximum(seen @ squares / energies, 0.01)
    copies = 1 + 2 * np.sum(np.square(autocorrelations(residuals.T[:16]).mean(axis=0)))
    # An atom draws in the noise that lies along it, which takes this share from the pull back to the truth.
    restoring = np.maximum(1 - np.square(SELECTED * noise), 0.01)
    # The atoms take up some of the residual's degrees of freedom.
    left = max(1 - m / max(seen.sum(), 1), 0.01)
    # Noise swaps an atom for its nearest in some samples.
    swaps = 1 + np.square(atoms @ atoms.T - np.eye(m)).max(axis=1)
    factors = (
        swaps * copies * collinear / left / visible / np.square(energies * visible * restoring).clip(1e-250)
    )
    units = scales / scales.max()
    by_feature = squares.T @ np.square(residuals * units) + np.square(EPSILON * units) * energies[:, None]
    variances = factors * by_feature.sum(axis=1) / (np.square(atoms) @ np.square(units) + 1e-300)
    # The rounding of the fit itself leaves this much.
    variances += (4 * EPSILON) ** 2
    shares = by_feature / (by_feature.sum(axis=1, keepdims=True) + 1e-300)
    return variances, np.clip(1 / (np.einsum("ij,ij->i", shares, shares) + 1e-300) - 1, 1, n)


def _absorbed(X: sparse.csr_array, mixed: np.ndarray) -> np.ndarray:
    """The squared shift of each unit atom that the `mixed` ones can hide, as they are in its samples anyway.

    It shows as a correlation of their coefficients, which is itself known only as well as chance allows.
    """
    theirs = X[:, np.flatnonzero(mixed)].toarray()
    squares = sparse.csr_array(X.multiply(X)).T
    shifts = np.square(X.T @ theirs).sum(axis=1) + squares @ np.square(theirs).sum(axis=1)
    return shifts / np.square(squares.sum(axis=1) + 1e-100)


def _undetermined(
    atoms: np.ndarray, used: sparse.csr_array, sound: np.ndarray, observed: np.ndarray
) -> dict[str, np.ndarray]:
    """The unit atoms that the samples which use them do not pin down, by the reason."""
    supports = np.diff(used.indptr)
    scarce = np.zeros(len(atoms), bool)
    # Atoms must be fixed both among the features and within their own span, which may be smaller.
    rank = int(np.linalg.matrix_rank(atoms, tol=1e-9))
    for dimension in {atoms.shape[1], rank}:
        spare = np.maximum(np.minimum(sound.sum(axis=1), dimension) - supports, 0)
        scarce |= spare / np.maximum(supports, 1) @ used < EQUATIONS_PER_UNKNOWN * (dimension - 1)
    codes = Codes.empty(atoms)
    free_coder(atoms, codes).improve(codes, [AFRESH], min(2, max(rank - 1, 1)), banned=np.arange(len(atoms)))
    return {
        "are used by too few samples": scarce | (used.sum(axis=0) == 0),
        "repeat another, or combine two": codes.energies < DEPENDENT,
        "have an entry that is mostly set aside": (used.T @ sound <= 0.4 * (used.T @ observed)).any(axis=1),
    }


def _hide_an_atom(samples: np.ndarray, atoms: np.ndarray, k: int) -> bool:
    """Whether several of the samples, once coded by k atoms, have nearly parallel residuals."""
    samples, freedom = samples[:2000], atoms.shape[1] - k
    if len(samples) < 5 or freedom < 2:
        return False
    observed, samples = ~np.isnan(samples), np.nan_to_num(samples)
    samples /= np.abs(samples).max(axis=1, keepdims=True)
    residuals = (samples - sparse_codes(atoms.T, samples.T, k, observed=observed.T).T @ atoms) * observed
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-300
    directions = residuals[:100]
    for _ in range(4):
        directions = (directions @ residuals.T) ** 3 @ residuals
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
    close = np.square(directions @ residuals.T) > betaincinv(0.5, (freedom - 1) / 2, 1 - CHANCE)
    return bool(close.sum(axis=1).max() > 5 + 0.05 * len(samples))


def _repeat(errors: np.ndarray) -> bool:
    """Whether five samples have parallel errors in two or more features."""
    errors = errors[np.count_nonzero(errors, axis=1) > 1]
    keys = np.sort(np.abs(errors @ np.cos(np.arange(errors.shape[1]))) / np.hypot.reduce(errors, axis=1))
    return bool((keys[4:] - keys[:-4] < 1e-9).any())


def distinct_samples(Y: np.ndarray) -> np.ndarray:
    """The samples without zero samples and repeats, which are no further evidence."""
    columns = np.flatnonzero(Y.any(axis=0))
    keys = np.abs(np.einsum("i,ij->j", np.cos(np.arange(len(Y))) / (np.abs(Y).max(axis=1) + 1e-300), Y))
    return np.sort(columns[np.unique(keys[columns], return_index=True)[1]])
