"""Changes to the dictionary that least squares cannot make: remove an atom, shear one, propose one."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from erspud.methods.evidence.overlap import related_atoms, shared_supports
from erspud.methods.synthesis.coding import AFRESH, ONWARD, Codes
from erspud.methods.synthesis.fit import Fit

# An atom's worth is estimated on this many of its samples, and is measured on all if it may be too low.
SCREENED, DOUBTFUL = 6, 2.0
# An atom that must prove itself saves its samples this many prices each, on top of its own.
PROOF = 2.0
# The most columns that one shear takes out of the atoms that they accompany.
SHEARED = 16
POWER_STEPS, REWEIGHTINGS = 3, 6
# A direction is proposed only if this many residuals would pay half an atom's price for it,
FEWEST_USERS = 2
# and if its squared cosine with every atom is below this. Two near copies of an atom push each other astray.
DISTINCT = 0.7
# An axis is an atom if it has this share of a typical atom's uses, and a length in this range of its length.
COMMON, WEAKEST, STRONGEST = 0.7, 0.1, 1.4


class Limits(NamedTuple):
    """On the number of atoms."""

    fewest: int
    most: int
    # With more than this, each must prove itself, as noise that is not white pays for a few false ones.
    unproved: int


def prune(fit: Fit, limits: Limits, rng: np.random.Generator) -> np.ndarray:
    """Code the samples without the atoms that cost more than they save. Returns a mask of the rest.

    Atoms go one at a time, since each of two copies is worthless only while the other stays.
    """
    codes, (m, n), (fewest, most, unproved) = fit.codes, fit.atoms.shape, limits
    users = codes.matrix(m + n).tocsc()
    uses = np.diff(users.indptr)[:m]
    # Prices take every atom to be equally common. This is what saying where a rarer one is used costs more.
    shares = np.minimum((uses + 1) / (uses.mean() + 1), 1)
    fees = fit.fees(uses) + 2 * (uses.mean() + 1) * shares * (1 - np.log(shares))
    proofs = PROOF * fit.coder.prices[:m] * uses
    proofs[_dense(uses, len(codes.sizes))] = np.inf
    variances = np.maximum(codes.energies / np.maximum(fit.freedom, 1), 1)

    atoms = np.repeat(np.arange(m), np.minimum(uses, SCREENED))
    rows = users.indices[users.indptr[atoms] + rng.integers(uses[atoms])].astype(np.int64)
    losses = _code_without(fit, rows, atoms)[1] / (variances[rows] if m > unproved else 1)
    worth = (
        np.bincount(atoms, losses, m)
        * np.maximum(uses / SCREENED, 1)
        / (fees + (proofs if m > unproved else 0))
    )

    kept, recoded = np.ones(m, bool), np.zeros(len(codes.sizes), bool)
    for atom in np.argsort(worth):
        if kept.sum() <= fewest or (worth[atom] >= DOUBTFUL and kept.sum() <= most):
            break
        rows, changed = users.indices[users.indptr[atom] : users.indptr[atom + 1]], np.flatnonzero(recoded)
        width = codes.sizes.max()
        uses_it = (codes.supports[changed, :width] == atom) & (np.arange(width) < codes.sizes[changed, None])
        rows = np.r_[rows[~recoded[rows]], changed[uses_it.any(axis=1)]]
        without, losses = _code_without(fit, rows, np.full(len(rows), atom))
        saved = np.sum(losses / variances[rows]) - proofs[atom] if kept.sum() > unproved else losses.sum()
        if saved < fees[atom] or worth[atom] >= DOUBTFUL:
            codes.put(rows, without)
            kept[atom], recoded[rows], fit.coder.prices[atom] = False, True, np.inf
    return kept


def _code_without(fit: Fit, rows: np.ndarray, atoms: np.ndarray) -> tuple[Codes, np.ndarray]:
    """The codes of the samples in `rows` when each lacks its atom, and how much more they cost."""
    codes, ceilings = fit.codes.take(rows), fit.ceilings[rows]
    before = np.minimum(codes.costs, ceilings)
    codes.costs[:] = np.inf
    fit.coder.improve(codes, [ONWARD, AFRESH], fit.most + 2, banned=atoms)
    return codes, np.minimum(codes.costs, ceilings) - before


def _dense(uses: np.ndarray, samples: int) -> np.ndarray:
    """The atoms that far more samples use than most. They stand for a mean or for correlated noise."""
    return uses > max(0.4 * samples, 2 * np.median(uses))


def is_mixed(fit: Fit) -> bool:
    """Whether some atom is used with another column, by far more samples than most, or in larger supports."""
    m, n = fit.atoms.shape
    X = fit.codes.matrix(m + n)[~fit.unexplained]
    uses, sizes = np.bincount(X.indices, minlength=m)[:m], np.diff(X.indptr)
    if not len(sizes) or _dense(uses, len(sizes)).any():
        return True
    means = np.bincount(X.indices, np.repeat(sizes, sizes), m)[:m] / np.maximum(uses, 1)
    deviations = (means - np.median(means)) * np.sqrt(uses) / max(sizes.std(), 0.5)
    return bool(deviations.max() > 4 or related_atoms(X.T)[:m].any())


def shear(fit: Fit) -> bool:
    """Add to each atom the multiples of other columns that most of its samples use beside it.

    Least squares cannot do this, since those samples are fitted already. Returns whether any atom changed.
    """
    m, n = fit.atoms.shape
    X = fit.codes.matrix(m + n).tocsc()
    uses, signs = np.diff(X.indptr)[:m, None], X.sign()
    agreements = np.abs((signs[:, :m].T @ signs).toarray())
    np.fill_diagonal(agreements, 0)
    if fit.codes.missing.size:  # an error can show only where the entry is observed
        uses = uses - np.hstack([np.zeros((m, m)), abs(signs[:, :m]).T @ fit.codes.missing])
    together = 2 * agreements > uses + np.sqrt(uses) + 2
    shares = (together * agreements / np.maximum(uses, 1)).max(axis=0)
    moved = np.zeros(m + n, bool)
    for other in np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), SHEARED)]:
        if not moved[other]:
            atoms = np.flatnonzero(together[:, other])
            both = X[:, np.r_[other, atoms]]
            rows = np.unique(both.indices[both.indptr[1] :])
            if other >= m and fit.codes.missing.size:
                rows = rows[~fit.codes.missing[rows, other - m]]
            both = both[rows].toarray()
            ratios = _robust_regression(both[:, 1:], both[:, 0])
            fit.atoms[atoms] += np.outer(ratios * fit.lengths[atoms], fit.coder.columns[other] * fit.noise)
            moved[atoms] = True
    return bool(moved.any()) or _split(fit, X[:, :m])


def _split(fit: Fit, X: sparse.csc_array) -> bool:
    """Two close atoms may have become their sum and their difference, used together in two fixed ratios.

    Shearing the sum by one of those ratios leaves a case for the next shear.
    """
    shared = shared_supports(X.T)
    uses = np.diag(shared).copy()
    np.fill_diagonal(shared, 0)
    together = (shared > (0.7 * uses + np.sqrt(uses))[:, None]) & (2 * uses < X.shape[0])
    for atom, other in np.argwhere(together)[:SHEARED]:
        both = X[:, [atom, other]].toarray()
        ratios = np.divide(*both[both.all(axis=1)].T[::-1])
        ratio = np.median(ratios[ratios * np.sort(ratios)[len(ratios) // 2] > 0])
        if np.mean(np.abs(ratios / ratio - 1) < 0.1) > 0.3:
            fit.atoms[atom] += ratio * fit.lengths[atom] * fit.coder.columns[other] * fit.noise
            return True
    return False


def _robust_regression(predictors: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Least squares, reweighted until it follows the better half of the rows."""
    weights = 1 / np.abs(predictors).sum(axis=1)
    for _ in range(REWEIGHTINGS):
        ratios = np.linalg.lstsq(predictors * weights[:, None], response * weights)[0]
        errors = np.abs(response - predictors @ ratios)
        weights = 1 / (errors + np.median(errors) + 1e-3)
    return ratios


def propose(fit: Fit, kept: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """New atoms: up to `count` directions in which the residuals are heavy-tailed."""
    codes, m = fit.codes, len(kept)
    atoms, weights = fit.coder.columns[:m][kept], fit.weights()
    residuals = (codes.residuals * np.sqrt(weights / fit.variance)[:, None]).astype(np.float32)
    chances = np.minimum(codes.costs, fit.ceilings) ** 2 * weights + 1e-300
    directions = _unit(residuals[rng.choice(len(chances), count, p=chances / chances.sum())])
    for _ in range(POWER_STEPS):
        scores = directions @ residuals.T
        directions = _unit((scores * scores * scores) @ residuals)
    price = np.median(fit.coder.prices[:m][kept])
    directions = directions[(np.square(directions @ codes.residuals.T) > price / 2) @ weights > FEWEST_USERS]
    new = np.square(directions @ atoms.T).max(axis=1) < DISTINCT
    new &= ~np.tril(np.square(directions @ directions.T) * new > DISTINCT, -1).any(axis=1)
    return directions[new] * np.median(fit.lengths[:m][kept]) * fit.noise


def common_axes(fit: Fit) -> np.ndarray:
    """The axes that are used about as often and as strongly as atoms, and so are no gross errors."""
    m, n = fit.atoms.shape
    X = fit.codes.matrix(m + n)[~fit.unexplained]
    uses = np.bincount(X.indices, minlength=m + n)
    lengths = np.sqrt(np.bincount(X.indices, X.data**2, m + n) / np.maximum(uses, 1))
    shares = uses[:m] / max(uses[:m].sum(), 1)
    typical, strengths = shares @ uses[:m], lengths[m:] / (shares @ lengths[:m] + 1e-100)
    common = uses[m:] > max(COMMON * typical, 0.02 * X.shape[0], 5)
    gross = (strengths > STRONGEST) & (uses[m:] < 3 * typical)
    return (np.diag(lengths[m:]) * fit.noise)[common & (strengths > WEAKEST) & ~gross]


def _unit(rows: np.ndarray) -> np.ndarray:
    rows = rows / (np.abs(rows).max(axis=1, keepdims=True) + 1e-30)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)
