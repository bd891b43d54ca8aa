"""Rough time and memory of one trial, for planning jobs. Light to import, and never part of a result.

The constants are for one core of a recent server; `benchmarks/wide.py` shows how far off they are.
"""

from collections.abc import Mapping
from math import log, sqrt
from typing import Any

BLOCK = 16384  # programs of all-pairs that are pruned together; shards are runs of whole blocks

# Seconds for each m² p, for the methods that work by matrix products.
_PRODUCT_SECONDS = {
    "very-sparse": 5e-10,
    "volume": 1e-8,
    "auto": 2e-8,
    "fastica": 1e-8,
    "l4": 1e-8,
    "picard": 1e-7,
    "spams": 6e-8,
    "ksvd": 2e-6,
    "sklearn": 8e-6,
}


def max_shards(p: int) -> int:
    """The number of blocks in all pairs of p columns."""
    return max(1, -(-(p * (p - 1) // 2) // BLOCK))


def _share_recoverable(m: int, p: int, theta: float) -> float:
    """About how many of the programs have a sparse optimum, which is cheap to prove."""
    enough_samples = min(1.0, p * theta / (3 * log(m + 1))) * min(1.0, p / (8 * m))
    return enough_samples / (1 + (theta * sqrt(m) / 1.3) ** 5)


def seconds(
    method: str, n: int, m: int, p: int, theta: float, options: Mapping[str, Any], damaged: bool = False
) -> float:
    """One trial on one thread. `damaged` means that Y has noise, missing entries or gross errors."""
    reduction = 1e-3 + 3e-10 * n * n * p
    if method == "synthesis" or (method in ("auto", "volume") and (damaged or m > n)):
        # Sparse coding, sample by sample. Damage lengthens every code.
        return reduction + p * (7e-9 * n * m + 2e-6 * max(n, m)) * (4 if damaged else 1)
    if method in ("auto", "volume") and p <= 3.5 * m:
        return reduction + 5e-3 * m + 6e-8 * m * m * p  # hundreds of steps of message passing
    if method in _PRODUCT_SECONDS:
        return reduction + _PRODUCT_SECONDS[method] * (min(n, m) * m + 400) * p
    m = n if options.get("rectangular") == "augment" else m
    pairs = p * (p - 1) / 2
    programs = {"random-pairs": p / 2, "single-column": p, "projected": m * p, "siv": m}.get(method, pairs)
    recoverable = _share_recoverable(m, p, theta)
    if method == "adaptive-pairs":
        programs = min(
            options.get("budget") or pairs, pairs if recoverable < 0.5 else 20 * m / recoverable**4
        )
    if options.get("solver") == "cvxpy":
        return reduction + programs * (5e-3 + 3e-6 * m * p)
    dense = 1e-5 + 2.5e-9 * m * p + 2.2e-9 * m**3
    proved = 7e-6 + 4e-9 * theta * m * p
    pilot = min(programs, 6 * m)
    return 3e-3 + reduction + 2 * pilot * dense + (programs - pilot) * (proved + (1 - recoverable) * dense)


def memory_mb(method: str, n: int, m: int, p: int) -> float:
    """Peak memory of a process that runs one trial, its libraries included."""
    return 400 + 8e-6 * ((10 * n + 4 * max(n, m)) * p + 20 * max(n, m) ** 2)
