"""The status of a result, from Y alone: exact, approximate or failed, and why."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from erspud.methods.exactness import examine
from erspud.methods.outputs import Factors
from erspud.methods.separation import separation

Status = Literal["exact", "approximate", "failed"]

DIAGNOSTICS = {
    "density": "share of the atom's coefficients that stand out from its zeros",
    "zero_level": "size of the atom's zeros, relative to the root mean square of its coefficients",
    "separation": "how much sparser the atom is than its even mixture with any other: 0 not at all, 1 disjoint",
    "trusted": "1 if the atom passed the checks of an exact or an approximate result, else 0",
}


@dataclass(frozen=True)
class Assessment:
    status: Status
    reason: str
    diagnostics: dict[str, np.ndarray] = field(default_factory=dict)  # DIAGNOSTICS, one value an atom


def assess(Y: np.ndarray, factors: Factors, threads: int = 1) -> Assessment:
    """Judge any method's factors of Y by their unmixing matrix."""
    atoms = len(factors.W)
    unknown = {name: np.full(atoms, np.nan) for name in DIAGNOSTICS} | {"trusted": np.zeros(atoms)}
    if factors.failure or not atoms or not np.isfinite(factors.W).all():
        return Assessment("failed", factors.failure or "there are no finite atoms", unknown)
    exactness = examine(Y, factors.W, threads)
    if not exactness.objection:
        return Assessment("exact", "every row of X passed the exactness test", unknown)
    S = factors.W @ Y
    S /= np.maximum(np.linalg.norm(S, axis=1, keepdims=True), 1e-150)
    scores = separation(S).min(axis=1)
    trusted = scores > 1.5 * np.sqrt(atoms / Y.shape[1])
    diagnostics = unknown | {"separation": scores, "trusted": trusted.astype(float)}
    return Assessment("approximate" if trusted.all() else "failed", exactness.objection, diagnostics)
