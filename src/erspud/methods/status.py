"""A result's status, from Y alone: exact, approximate, partial or failed, and why. See docs/status.md."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.linalg.blas import dnrm2

from erspud.l1.whitening import EPSILON
from erspud.methods import auto
from erspud.methods.evidence.codes import Evidence, enough_complete, examine_codes
from erspud.methods.evidence.exactness import Exactness, examine, unexplained
from erspud.methods.evidence.separation import separation
from erspud.methods.evidence.sources import source_errors
from erspud.methods.evidence.uncertainty import Errors
from erspud.methods.independence.likelihood import has_full_rank, mean_correlation
from erspud.methods.outputs import Factors
from erspud.methods.volume.search import CLEAN
from erspud.methods.volume.snapping import measure_zeros
from erspud.threads import library_threads

Status = Literal["exact", "approximate", "partial", "failed"]

DIAGNOSTICS = {
    "density": "share of the atom's coefficients that stand out from its zeros",
    "zero_level": "root mean square of the atom's zeros, relative to that of all its coefficients",
    "separation": "how much sparser the atom is than its even mixture with any other; 0 is not at all",
    "drift": "sine of the angle by which the atom's source turns when refitted on half of the samples",
    "uncertainty": "95% bound on the sine of the atom's angle to the true one; 1 if it is not determined",
    "explained": "the atom's share of the variance of Y",
    "trusted": "1 if the atom's uncertainty is at most 0.3 or its source is beyond doubt, else 0",
}
MAX_UNCERTAINTY = 0.3
# A single atom has no other to be told from, so it must leave no more than this share of the norm of Y.
MAX_UNEXPLAINED = 0.3
ALONG_AN_AXIS = 0.995  # the largest entry of a unit atom


@dataclass(frozen=True)
class Assessment:
    status: Status
    reason: str
    diagnostics: dict[str, np.ndarray]  # each of DIAGNOSTICS, one value an atom; NaN where it was not needed


def assess(
    Y: np.ndarray,
    factors: Factors,
    threads: int = 1,
    method: str = "",
    options: Mapping[str, Any] | None = None,
) -> Assessment:
    """Judge any method's factors of Y: by their unmixing matrix where that says all, and else by A and X.

    An answer that is not exact is held against that of `auto`, unless `method` is `auto` itself.
    """
    Y, W = np.asarray(Y, dtype=float), factors.W
    if factors.failure or not len(W) or not np.isfinite(W).all():
        return _verdict("failed", factors.failure or "there are no finite atoms", np.ones(len(W)))
    with library_threads(threads):
        k = (options or {}).get("k") if method == "synthesis" else None
        judged = _judge(Y, factors, threads, by_auto=method == "auto" or bool(k))
        judged.diagnostics["explained"] = _explained(Y, factors)
    # Data that is not sparse has many such approximations, each of them steady, and no true atoms.
    if k and judged.status != "exact":
        return _distrusted(judged, f"{k} atoms a sample only approximate Y, so no atom is trusted")
    axes = np.abs(factors.A).max(axis=0) > ALONG_AN_AXIS * np.hypot.reduce(factors.A, axis=0)
    if not len(W) == len(Y) == len(set(np.abs(factors.A).argmax(axis=0)[axes])) > 1:
        return judged
    unmixed = "nothing was unmixed, as the atoms are the axes of Y"
    # Low counts are correlated, and their zeros are those of counting.
    if mean_correlation(factors.X) < 4 / np.sqrt(Y.shape[1]):
        return replace(judged, reason=f"{unmixed}; {judged.reason}")
    return _distrusted(judged, f"{unmixed}, though its features rise together")


def _distrusted(judged: Assessment, reason: str) -> Assessment:
    atoms = len(judged.diagnostics["trusted"])
    doubted = {"trusted": np.zeros(atoms), "uncertainty": np.ones(atoms)}
    return Assessment("failed", reason, judged.diagnostics | doubted)


def _judge(Y: np.ndarray, factors: Factors, threads: int, by_auto: bool) -> Assessment:
    W, complete = factors.W, ~np.isnan(Y).any(axis=0)
    aside = _describe_outliers(factors.outliers, Y)
    if len(W) > len(Y) or not (complete.all() or enough_complete(Y, complete)):
        evidence = examine_codes(Y, factors)
        if evidence.objection and factors.outliers is None and complete.all() and not by_auto:
            return _against_auto(Y, factors, evidence.objection, evidence.measured, threads)
        return _assess_codes(evidence, aside)
    linear = Y if complete.all() else Y[:, complete]
    exactness = examine(linear, W, threads)
    if factors.outliers is None:
        if not exactness.objection:
            return _describe_exact(linear, factors, exactness)
        return _assess_linear(linear, factors, exactness.objection, threads, by_auto)
    # Where Y is whole and nothing was set aside, the test of W Y is the stricter one.
    stricter = complete.all() and not factors.outliers.any()
    evidence = examine_codes(Y, factors, exactness.objection if stricter else "")
    # The complete samples alone could lack an atom, unless they need as many as there are features.
    if evidence.fits and not exactness.objection and (complete.all() or len(W) == len(Y)):
        return _describe_exact(linear, factors, exactness, aside, evidence.errors)
    coded = _assess_codes(evidence, aside)
    if coded.status == "failed" and exactness.objection:
        return _assess_linear(linear, factors, exactness.objection, threads, by_auto)
    return coded


def _verdict(status: Status, reason: str, uncertainty: np.ndarray, **measured: np.ndarray) -> Assessment:
    measured = {"uncertainty": uncertainty, "trusted": (uncertainty <= MAX_UNCERTAINTY) * 1.0} | measured
    unmeasured = np.full(len(uncertainty), np.nan)
    return Assessment(status, reason, {name: measured.get(name, unmeasured) for name in DIAGNOSTICS})


def _describe_exact(
    Y: np.ndarray, factors: Factors, exactness: Exactness, aside: str = "", errors: Errors | None = None
) -> Assessment:
    assert exactness.supports is not None
    assert exactness.zero_level is not None
    density, levels = exactness.supports.mean(axis=1), exactness.zero_level.astype(float)
    reason = f"{1 - density.mean():.0%} of X is zero to {levels.max():.0e}, and no row can be made sparser"
    if len(density) == 1:
        reason = "Y has rank one, and so only one factorisation"
    if errors is None or errors.undetermined.any():
        # Each row of W is a regression on its zeros, and its error moves every other atom along its own.
        sizes = np.hypot.reduce(factors.A, axis=0) * np.abs(factors.X).max(axis=1)
        shares = np.square(sizes / sizes.max())
        leaks = shares @ (np.square(levels) / (Y.shape[1] * (1 - density) + 1)) / (shares + 1e-300)
        errors = Errors(leaks + len(density) * EPSILON**2, np.full(len(density), 4.0), {})
    bounds = np.minimum(errors.bounds(), MAX_UNCERTAINTY)
    return _verdict("exact", reason + aside, bounds, density=density, zero_level=levels)


def _assess_codes(evidence: Evidence, aside: str) -> Assessment:
    measured = evidence.measured
    if evidence.objection:
        return _grade(evidence.errors, evidence.objection + aside, measured)
    zeros, level = 1 - measured["density"].mean(), measured["zero_level"].max()
    reason = f"{zeros:.0%} of X is zero, A X fits Y to {level:.0e}, and no row can be made sparser{aside}"
    return _verdict("exact", reason, np.minimum(evidence.errors.bounds(), MAX_UNCERTAINTY), **measured)


def _assess_linear(
    Y: np.ndarray, factors: Factors, objection: str, threads: int, by_auto: bool
) -> Assessment:
    S = factors.W @ Y
    m, p = S.shape
    if not has_full_rank(S):
        return _verdict("failed", "the rows of X are linearly dependent", np.ones(m))
    S /= np.abs(S).max(axis=1, keepdims=True)
    S *= np.sqrt(p / np.einsum("ij,ij->i", S, S))[:, None]
    levels, zeros = measure_zeros(S)
    measured = {"density": 1 - zeros / p, "zero_level": levels}
    left = unexplained(Y, factors.W) if m < len(Y) else 0.0
    remainder = f"; {left:.2g} of the norm of Y is left unexplained" if left > 1e-3 else ""
    if m == 1 and left > MAX_UNEXPLAINED:
        return _verdict("failed", f"there is one atom{remainder}", np.ones(1), **measured)
    if not by_auto and m > 1:
        measured["separation"] = separation(S).min(axis=1)
        return _against_auto(Y, factors, objection + remainder, measured, threads)
    errors, checks = source_errors(Y, factors.A, factors.W)
    # Sources with clear zeros are no recording, and are loud together only if they are still mixed.
    errors = replace(errors, clear=errors.clear & (np.median(levels) > CLEAN))
    return _grade(errors, objection + remainder, measured | checks)


def _against_auto(
    Y: np.ndarray, factors: Factors, objection: str, measured: dict[str, np.ndarray], threads: int
) -> Assessment:
    """Most of a method's error is often its own and not the data's, and only a better fit shows that."""
    best = auto.reference(Y, len(factors.W), threads)
    errors = _errors_of_auto(Y, best, threads)
    errors, distances = errors.of_nearest(factors.A, best.A)
    drift = np.sqrt(np.minimum(errors.variances, 1))
    return _grade(errors, objection, measured | {"drift": drift}, distances)


def _errors_of_auto(Y: np.ndarray, best: Factors, threads: int) -> Errors:
    m = len(best.W)
    if best.failure:
        return Errors(
            np.ones(m), np.ones(m), {"stand out no more than a search finds in noise": np.ones(m, bool)}
        )
    if best.outliers is not None:
        errors = examine_codes(Y, best).errors
        if m > len(Y) or not errors.undetermined.all():
            return errors
    if not examine(Y, best.W, threads).objection:
        return Errors(np.full(m, 1e-30), np.ones(m), {})
    return source_errors(Y, best.A, best.W)[0]


def _grade(
    errors: Errors, objection: str, measured: dict[str, np.ndarray], distances: np.ndarray | float = 0.0
) -> Assessment:
    bounds = errors.bounds(distances)
    trusted = (bounds <= MAX_UNCERTAINTY) | errors.clear
    measured = measured | {"trusted": trusted.astype(float)}
    if trusted.all():
        reason = f"every atom is trusted (uncertainty at most {bounds.max():.1g}), but {objection}"
        return _verdict("approximate", reason, bounds, **measured)
    faults = errors.faults | {f"may be off by more than {MAX_UNCERTAINTY}": ~trusted & ~errors.undetermined}
    listed = " and ".join(f"{which.sum()} {name}" for name, which in faults.items() if which.any())
    count = f"{trusted.sum() or 'none'} of the {len(trusted)} atoms can be trusted"
    return _verdict("partial" if trusted.any() else "failed", f"{count}: {listed}", bounds, **measured)


def _explained(Y: np.ndarray, factors: Factors) -> np.ndarray:
    """The variance of each atom's part of Y over that of Y. Correlated sources' shares need not sum to 1."""
    deviations = np.nanstd(Y, axis=1) if np.isnan(Y).any() else _deviations(Y)
    parts = np.hypot.reduce(factors.A, axis=0) * _deviations(factors.X)
    return np.square(parts / (np.hypot.reduce(deviations) or np.inf))


def _deviations(rows: np.ndarray) -> np.ndarray:
    """By BLAS, which neither overflows nor copies the matrix."""
    return np.array([dnrm2(row - row.mean()) for row in rows]) / np.sqrt(rows.shape[1])


def _describe_outliers(outliers: np.ndarray | None, Y: np.ndarray) -> str:
    if outliers is None:
        return ""
    whole = outliers.any(axis=0) & (outliers | np.isnan(Y)).all(axis=0)
    counts = {"samples": np.count_nonzero(whole), "entries": np.count_nonzero(outliers[:, ~whole])}
    listed = " and ".join(f"{count:,} of the {name}" for name, count in counts.items() if count)
    return listed and f"; {listed} had to be set aside"
