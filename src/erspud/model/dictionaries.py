"""Kinds of dictionary. Each is n × m of full rank; a fixed square matrix gives its first m columns."""

from collections.abc import Callable
from math import sqrt

import numpy as np
from numpy.random import Generator

from erspud.errors import InputError
from erspud.model.choices import Choice, resolve
from erspud.model.hadamard import check_order, hadamard

# Past this, double precision no longer shows which entries of X are zero.
MAX_CONDITION = 1e12
# These have no more columns to give than rows.
_AT_MOST_SQUARE = ("identity", "hadamard")


def orthogonal(rng: Generator, n: int, m: int) -> np.ndarray:
    """Orthonormal columns, uniformly distributed. For m > n the rows are orthonormal: a tight frame."""
    if m > n:
        return orthogonal(rng, m, n).T
    Q, R = np.linalg.qr(rng.standard_normal((n, m)))
    return Q * np.sign(np.diag(R))


def dct(rng: Generator, n: int, m: int) -> np.ndarray:
    """The orthonormal DCT-II basis, lowest frequencies first. For m > n, the overcomplete DCT."""
    A = np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(m)) / max(n, m))
    return A / np.linalg.norm(A, axis=0)


def ill_conditioned(rng: Generator, n: int, m: int, *, condition: float = 1e6) -> np.ndarray:
    """Random singular vectors, and singular values spaced geometrically from 1 to 1/condition."""
    rank = min(n, m)
    return orthogonal(rng, n, rank) * np.geomspace(1, 1 / condition, rank) @ orthogonal(rng, rank, m)


DICTIONARIES: dict[str, Callable[..., np.ndarray]] = {
    "gaussian": lambda rng, n, m: rng.standard_normal((n, m)),
    "orthogonal": orthogonal,
    "identity": lambda rng, n, m: np.eye(n, m),
    "hadamard": lambda rng, n, m: hadamard(n)[:, :m] / sqrt(n),
    "dct": dct,
    "ill-conditioned": ill_conditioned,
}


def check_dictionary(dictionary: Choice | np.ndarray, n: int, m: int) -> None:
    """Refuse a kind, or a user's matrix, that cannot give an n × m dictionary of full rank."""
    if isinstance(dictionary, np.ndarray):
        if dictionary.shape != (n, m):
            raise InputError(f"dictionary: its shape is {dictionary.shape}, but n × m is {n} × {m}")
        if not np.isfinite(dictionary).all() or np.linalg.matrix_rank(dictionary) < min(n, m):
            rank = f"m = {m}" if m <= n else f"n = {n}"
            raise InputError(f"dictionary: it must be finite and of rank {rank}")
        return
    name, parameters = resolve("dictionary", dictionary, DICTIONARIES)
    if m > n and name in _AT_MOST_SQUARE:
        others = ", ".join(kind for kind in DICTIONARIES if kind not in _AT_MOST_SQUARE)
        raise InputError(f"dictionary {name}: m = {m} exceeds n = {n}; the kinds that allow it are {others}")
    if name == "hadamard":
        check_order(n)
    if not 1 <= parameters.get("condition", 1) <= MAX_CONDITION:
        raise InputError(f"dictionary {name}: condition must be from 1 to {MAX_CONDITION:g}")
