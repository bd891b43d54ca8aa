"""Kinds of dictionary. Each is n × m with rank m; a fixed square matrix gives its first m columns."""

from collections.abc import Callable
from math import sqrt

import numpy as np
from numpy.random import Generator

from erspud.errors import InputError
from erspud.model.choices import Choice, resolve
from erspud.model.hadamard import check_order, hadamard

# Past this, double precision no longer shows which entries of X are zero.
MAX_CONDITION = 1e12


def orthogonal(rng: Generator, n: int, m: int) -> np.ndarray:
    """Orthonormal columns, uniformly distributed."""
    Q, R = np.linalg.qr(rng.standard_normal((n, m)))
    return Q * np.sign(np.diag(R))


def dct(rng: Generator, n: int, m: int) -> np.ndarray:
    """The orthonormal DCT-II basis, lowest frequencies first."""
    A = np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(m)) / n)
    return A / np.linalg.norm(A, axis=0)


def ill_conditioned(rng: Generator, n: int, m: int, *, condition: float = 1e6) -> np.ndarray:
    """Random singular vectors, and singular values spaced geometrically from 1 to 1/condition."""
    return orthogonal(rng, n, m) * np.geomspace(1, 1 / condition, m) @ orthogonal(rng, m, m)


DICTIONARIES: dict[str, Callable[..., np.ndarray]] = {
    "gaussian": lambda rng, n, m: rng.standard_normal((n, m)),
    "orthogonal": orthogonal,
    "identity": lambda rng, n, m: np.eye(n, m),
    "hadamard": lambda rng, n, m: hadamard(n)[:, :m] / sqrt(n),
    "dct": dct,
    "ill-conditioned": ill_conditioned,
}


def check_dictionary(dictionary: Choice | np.ndarray, n: int, m: int) -> None:
    """Refuse a kind, or a user's matrix, that cannot give an n × m dictionary of rank m."""
    if m > n:
        raise InputError(f"m = {m} exceeds n = {n}; A must have rank m, so choose m ≤ n")
    if isinstance(dictionary, np.ndarray):
        if dictionary.shape != (n, m):
            raise InputError(f"dictionary: its shape is {dictionary.shape}, but n × m is {n} × {m}")
        if not np.isfinite(dictionary).all() or np.linalg.matrix_rank(dictionary) < m:
            raise InputError(f"dictionary: it must be finite and of rank m = {m}")
        return
    name, parameters = resolve("dictionary", dictionary, DICTIONARIES)
    if name == "hadamard":
        check_order(n)
    if not 1 <= parameters.get("condition", 1) <= MAX_CONDITION:
        raise InputError(f"dictionary {name}: condition must be from 1 to {MAX_CONDITION:g}")
