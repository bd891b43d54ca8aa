"""Make a recording sparse before a method sees it: remove an offset, or transform along the samples.

Both act on the samples alone, so Y = A X + b 1ᵀ keeps its A, and an unmixing matrix W found on the
prepared matrix gives the sources in the original domain as W (Y − b 1ᵀ).
"""

from typing import Literal

import numpy as np
from scipy.fft import dct, idct

from erspud.errors import InputError, unknown
from erspud.l1.whitening import whiten
from erspud.methods.outputs import Factors
from erspud.threads import library_threads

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
    Y: np.ndarray,
    transform: str | None = None,
    rank: int | float | None = None,
    threads: int = 1,
    unasked: bool = False,
) -> np.ndarray | None:
    """The b of Y = A X + b 1ᵀ, of shape (n,). If `unasked`, it is None unless the data shows one.

    A transform hides constants, so nothing then tells the offset from the sources' own means, and b is
    the mean of Y. Without one, b is the point that makes the sources sparse, which the mean is not.
    """
    Y = np.ascontiguousarray(Y, dtype=float)
    if transform:
        return np.nanmean(Y, axis=1) if not unasked or (transform == "dct" and _adds_a_direction(Y)) else None
    from erspud.factoring.offset import locate  # loads the methods, which a transform does not need

    with library_threads(threads):
        found = locate(Y, rank, threads, not unasked)
    return None if found is None else found.b


def _adds_a_direction(Y: np.ndarray) -> bool:
    """Whether some combination of the features is constant. After `dct` that would be an atom used once."""
    some = Y[:, :: 1 + Y.shape[1] // max(2000, 4 * len(Y))]
    if some.shape[1] < 2 or np.isnan(some).any() or not some.any():
        return False
    Z = whiten(some).Z
    return len(Z) < some.shape[1] and bool(np.abs(Z.sum(axis=1) @ Z - 1).max() < 1e-9)


def prepare(
    Y: np.ndarray,
    offset: bool | Literal["auto"] | np.ndarray | None = False,
    transform: str | None = None,
    rank: int | float | None = None,
) -> np.ndarray:
    """The matrix that a method sees: Y itself with nothing to do, and otherwise a new one in float64.

    `offset` is True or "auto" to estimate it (at the given `rank`, if any), or the result of `find_offset`.
    """
    if transform is not None and transform not in TRANSFORMS:
        raise unknown("transform", transform, TRANSFORMS)
    if not isinstance(offset, np.ndarray):
        offset = find_offset(Y, transform, rank, unasked=offset == "auto") if offset else None
    if offset is None and transform is None:
        return Y
    prepared = np.asarray(Y, dtype=float)
    if transform == "dct" and np.isnan(prepared).any():
        raise InputError("the transform dct needs every entry of Y, and some are missing; fill them in first")
    if offset is not None:
        prepared = prepared - offset[:, None]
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
