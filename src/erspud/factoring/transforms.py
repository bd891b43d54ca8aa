"""Make a recording sparse before a method sees it: remove an offset, or transform along the samples.

Both act on the samples alone, so Y = A X + b 1ᵀ keeps its A, and an unmixing matrix W found on the
prepared matrix gives the sources in the original domain as W (Y − b 1ᵀ).
"""

import numpy as np
from scipy.fft import dct, idct

from erspud.errors import InputError, unknown
from erspud.methods.outputs import Factors

# Each undoes its transform, the first up to a constant.
INVERSES = {
    "diff": lambda X: np.cumsum(np.pad(X, [(0, 0), (1, 0)]), axis=1),
    "dct": lambda X: idct(X, axis=1, norm="ortho"),
}
TRANSFORMS = {
    "diff": lambda Y: np.diff(Y, axis=1),
    "dct": lambda Y: dct(Y, axis=1, norm="ortho"),
}


def find_offset(
    Y: np.ndarray, transform: str | None = None, rank: int | None = None, threads: int = 1
) -> np.ndarray:
    """The b of Y = A X + b 1ᵀ, of shape (n,).

    A transform hides constants, so nothing then tells the offset from the sources' own means, and b is
    the mean of Y. Without one, b is the point that makes the sources sparse, which the mean is not.
    """
    Y = np.asarray(Y, dtype=float)
    if transform:
        return np.nanmean(Y, axis=1)
    from erspud.factoring.offset import sparsest_offset  # loads the methods, which a transform does not need

    return sparsest_offset(Y, rank, threads)


def prepare(
    Y: np.ndarray, offset: bool | np.ndarray = False, transform: str | None = None, rank: int | None = None
) -> np.ndarray:
    """The matrix that a method sees: Y itself with no options, and otherwise a new one in float64.

    `offset` is True to estimate it (at the given `rank`, if any), or the result of `find_offset`.
    """
    if transform is not None and transform not in TRANSFORMS:
        raise unknown("transform", transform, TRANSFORMS)
    if np.ndim(offset) == 0 and not offset and transform is None:
        return Y
    prepared = np.asarray(Y, dtype=float)
    if transform == "dct" and np.isnan(prepared).any():
        raise InputError("the transform dct needs every entry of Y, and some are missing; fill them in first")
    if np.ndim(offset) or offset:
        b = np.asarray(offset) if np.ndim(offset) else find_offset(prepared, transform, rank)
        prepared = prepared - b[:, None]
    if transform:
        prepared = TRANSFORMS[transform](prepared)
    # A column that should cancel keeps the rounding of the larger numbers it came from, and would
    # pass for a sample with a direction of its own.
    rounding = 32 * np.finfo(float).eps * np.fmax.reduce(np.abs(Y), axis=1, keepdims=True)
    prepared[:, ~(np.abs(prepared) > rounding).any(axis=0)] *= 0
    return prepared


def sources(Y: np.ndarray, factors: Factors, transform: str, offset: np.ndarray | None = None) -> np.ndarray:
    """X in the original domain, (atoms, p), from the factors of the prepared matrix."""
    centred = Y if offset is None else Y - offset[:, None]
    if len(factors.W) <= len(Y) and not np.isnan(Y).any():
        return factors.W @ centred
    X = INVERSES[transform](factors.X)
    left = np.ma.masked_invalid(centred - factors.A @ X).mean(axis=1).filled(0)
    return X + (factors.W @ left)[:, None]
