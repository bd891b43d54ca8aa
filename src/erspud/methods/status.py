"""The status of a result, from Y alone: exact, approximate or failed, and why. See docs/status.md."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from erspud.methods.evidence.codes import Evidence, enough_complete, examine_codes
from erspud.methods.evidence.exactness import Exactness, examine, unexplained
from erspud.methods.evidence.separation import chance_separation, separation
from erspud.methods.outputs import Factors
from erspud.methods.volume.descent import descend
from erspud.methods.volume.frame import Frame, levelled, plain_frame
from erspud.methods.volume.snapping import measure_zeros
from erspud.threads import library_threads

Status = Literal["exact", "approximate", "failed"]

DIAGNOSTICS = {
    "density": "share of the atom's coefficients that stand out from its zeros",
    "zero_level": "root mean square of the atom's zeros, relative to that of all its coefficients",
    "separation": "how much sparser the atom is than its even mixture with any other; 0 is not at all",
    "drift": "sine of the angle by which the atom's source turns when refitted on half of the samples",
    "trusted": "1 if the atom passed the checks of an exact or an approximate result, else 0",
}
MAX_DRIFT = 0.4
# A single atom has no other to be told from, so it must leave no more than this share of the norm of Y.
MAX_UNEXPLAINED = 0.3


@dataclass(frozen=True)
class Assessment:
    status: Status
    reason: str
    diagnostics: dict[str, np.ndarray]  # each of DIAGNOSTICS, one value an atom; NaN where it was not needed


def assess(Y: np.ndarray, factors: Factors, threads: int = 1) -> Assessment:
    """Judge any method's factors of Y: by their unmixing matrix where that says all, and else by A and X."""
    Y, W = np.asarray(Y, dtype=float), factors.W
    if factors.failure or not len(W) or not np.isfinite(W).all():
        return _verdict("failed", factors.failure or "there are no finite atoms", np.zeros(len(W)))
    with library_threads(threads):
        complete = ~np.isnan(Y).any(axis=0)
        if len(W) > len(Y) or not (complete.all() or enough_complete(Y, complete)):
            return _assess_codes(Y, factors, examine_codes(Y, factors))
        linear = Y if complete.all() else Y[:, complete]
        exactness = examine(linear, W, threads)
        if factors.outliers is None:
            return (
                _assess_inexact(linear, W, exactness) if exactness.objection else _describe_exact(exactness)
            )
        # Where Y is whole and nothing was set aside, the test of W Y is the stricter one.
        stricter = complete.all() and not factors.outliers.any()
        evidence = examine_codes(Y, factors, exactness.objection if stricter else "")
        # The complete samples alone could lack an atom, unless they need as many as there are features.
        if evidence.fits and not exactness.objection and (complete.all() or len(W) == len(Y)):
            return _describe_exact(exactness, _describe_outliers(factors.outliers, Y))
        coded = _assess_codes(Y, factors, evidence)
        if coded.status == "failed" and exactness.objection:
            return _assess_inexact(linear, W, exactness)
        return coded


def _verdict(status: Status, reason: str, trusted: np.ndarray, **measured: np.ndarray) -> Assessment:
    measured["trusted"] = trusted.astype(float)
    unmeasured = np.full(len(trusted), np.nan)
    return Assessment(status, reason, {name: measured.get(name, unmeasured) for name in DIAGNOSTICS})


def _describe_exact(exactness: Exactness, aside: str = "") -> Assessment:
    assert exactness.supports is not None
    assert exactness.zero_level is not None
    density, levels = exactness.supports.mean(axis=1), exactness.zero_level.astype(float)
    reason = f"{1 - density.mean():.0%} of X is zero to {levels.max():.0e}, and no row can be made sparser"
    if len(density) == 1:
        reason = "Y has rank one, and so only one factorisation"
    return _verdict("exact", reason + aside, ~exactness.suspects, density=density, zero_level=levels)


def _assess_codes(Y: np.ndarray, factors: Factors, evidence: Evidence) -> Assessment:
    trusted, measured, objection = evidence.trusted, evidence.measured, evidence.objection
    aside = _describe_outliers(factors.outliers, Y)
    if not objection:
        zeros, level = 1 - measured["density"].mean(), measured["zero_level"].max()
        reason = f"{zeros:.0%} of X is zero, A X fits Y to {level:.0e}, and no row can be made sparser{aside}"
        return _verdict("exact", reason, trusted, **measured)
    if not trusted.all():
        reason = f"{np.sum(~trusted)} of the {len(trusted)} atoms {evidence.fault}"
        return _verdict("failed", reason, trusted, **measured)
    return _verdict("approximate", _stable_but(objection + aside, measured["drift"]), trusted, **measured)


def _describe_outliers(outliers: np.ndarray | None, Y: np.ndarray) -> str:
    if outliers is None:
        return ""
    whole = outliers.any(axis=0) & (outliers | np.isnan(Y)).all(axis=0)
    counts = {"samples": np.count_nonzero(whole), "entries": np.count_nonzero(outliers[:, ~whole])}
    listed = " and ".join(f"{count:,} of the {name}" for name, count in counts.items() if count)
    return listed and f"; {listed} had to be set aside"


def _stable_but(objection: str, drift: np.ndarray) -> str:
    return f"every atom is sparse and stable (drift at most {drift.max():.1g}), but {objection}"


def _assess_inexact(Y: np.ndarray, W: np.ndarray, exactness: Exactness) -> Assessment:
    S = W @ Y
    m, p = S.shape
    S /= np.maximum(np.abs(S).max(axis=1, keepdims=True), np.finfo(float).tiny)
    gram = S @ S.T
    sizes = np.sqrt(np.diag(gram))
    if not sizes.all() or np.linalg.eigvalsh(gram / sizes / sizes[:, None])[0] < 1e-8:
        return _verdict("failed", "the rows of X are linearly dependent", np.zeros(m))
    S *= np.sqrt(p) / sizes[:, None]
    levels, zeros = measure_zeros(S)
    measured = {"density": 1 - zeros / p, "zero_level": levels}
    left = unexplained(Y, W) if m < len(Y) else 0.0
    remainder = f"; {left:.2g} of the norm of Y is left unexplained" if left > 1e-3 else ""
    if m == 1:
        enough = left <= MAX_UNEXPLAINED
        reason = f"there is one atom{remainder}"
        return _verdict("approximate" if enough else "failed", reason, np.array([enough]), **measured)

    # A repeated sample is no further evidence.
    distinct = np.unique(np.abs(np.cos(np.arange(m)) @ S).round(12), return_index=True)[1]
    plain = plain_frame(S if len(distinct) == p else S[:, np.sort(distinct)])
    widths = np.clip(3 * levels, 0.03, 0.3)
    trusted, fault, checks = _check_atoms(levelled(plain), widths)
    measured |= checks
    if not trusted.all():
        return _verdict("failed", f"{m - trusted.sum()} of the {m} atoms {fault}", trusted, **measured)
    reason = _stable_but(exactness.objection + remainder, measured["drift"])
    return _verdict("approximate", reason, trusted, **measured)


def _check_atoms(frame: Frame, widths: np.ndarray) -> tuple[np.ndarray, str, dict[str, np.ndarray]]:
    """Which rows of the frame's Y are separated and stable, the others' fault, and what was measured."""
    checks = {"separation": separation(frame.Y).min(axis=1)}
    separated = checks["separation"] > chance_separation(*frame.Y.shape)
    mixed = "are no sparser than their mixtures with other atoms, beyond what chance gives"
    if not separated.any():
        return separated, mixed, checks
    checks["drift"] = _drift(frame, widths)
    stable = checks["drift"] <= MAX_DRIFT
    moving = "move when refitted on half of the samples"
    fault = moving if separated.all() else mixed if stable[separated].all() else f"{mixed}, or {moving}"
    return separated & stable, fault, checks


def _drift(frame: Frame, widths: np.ndarray) -> np.ndarray:
    """How far each row of the frame's Y turns when the search goes on from it on each half of the samples."""
    m, p = frame.Z.shape
    rows = frame.unit_rows(np.eye(m))
    squares = np.zeros(m)
    for half in np.array_split(np.random.default_rng(0).permutation(p), 2):
        Z = np.take(frame.Z, np.sort(half), axis=1) * np.float32(np.sqrt(2))
        if np.linalg.eigvalsh(Z @ Z.T)[0] < 1e-4:
            return np.ones(m)  # this half lacks some atom altogether
        moved = descend(Z, rows, widths, concave=True, tolerance=0.07 * widths, steps=12)
        squares += 1 - np.sum(moved * rows, axis=1) ** 2 / np.sum(moved**2, axis=1)
    return np.sqrt(np.maximum(squares, 0) / 2)
