"""Hadamard matrices by Sylvester's doubling and Paley's two constructions over prime fields."""

from math import isqrt

import numpy as np

from erspud.errors import InputError

_DOUBLE = np.array([[1.0, 1.0], [1.0, -1.0]])


def _is_prime(q: int) -> bool:
    return q > 1 and all(q % divisor for divisor in range(2, isqrt(q) + 1))


def _conference(q: int) -> np.ndarray:
    """The conference matrix of order q + 1: antisymmetric for q = 3 mod 4, symmetric for q = 1 mod 4."""
    residues = np.arange(q)
    character = np.where(np.isin(residues, residues**2 % q), 1.0, -1.0)
    character[0] = 0
    matrix = np.ones((q + 1, q + 1))
    matrix[0, 0] = 0
    matrix[1:, 0] = character[-1]
    matrix[1:, 1:] = character[(residues[:, None] - residues) % q]
    return matrix


def _constructible(n: int) -> bool:
    paley = n % 4 == 0 and (_is_prime(n - 1) or (n % 8 == 4 and _is_prime(n // 2 - 1)))
    return n == 1 or paley or (n % 2 == 0 and n > 0 and _constructible(n // 2))


def check_order(n: int) -> None:
    """Refuse an order that does not exist or that these constructions miss."""
    if _constructible(n):
        return
    nearest = min(filter(_constructible, range(1, 2 * n + 2)), key=lambda order: abs(order - n))
    cause = "does not exist" if n % 4 else "has no Sylvester or Paley construction"
    raise InputError(f"dictionary: a Hadamard matrix of size n = {n} {cause}; the nearest size is {nearest}")


def hadamard(n: int) -> np.ndarray:
    """An n × n matrix of ±1 with orthogonal columns."""
    check_order(n)
    if n == 1:
        return np.ones((1, 1))
    if _constructible(n // 2):
        return np.kron(_DOUBLE, hadamard(n // 2))
    if _is_prime(n - 1):
        return _conference(n - 1) + np.eye(n)
    return np.kron(_conference(n // 2 - 1), _DOUBLE) + np.kron(np.eye(n // 2), [[1, -1], [-1, -1]])
