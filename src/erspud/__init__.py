"""Exact recovery of a dictionary A and sparse coefficients X from Y = A X."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from erspud.errors import InputError
    from erspud.experiment.loading import load
    from erspud.experiment.module import snakefile, stage_files
    from erspud.factoring.estimator import ERSpUD
    from erspud.factoring.recovery import recover
    from erspud.l1.solver import solve_l1
    from erspud.model.sampling import sample
    from erspud.scoring import relative_error

__all__ = [
    "ERSpUD",
    "InputError",
    "load",
    "recover",
    "relative_error",
    "sample",
    "snakefile",
    "solve_l1",
    "stage_files",
]

# Imported on first use: numba, xarray and scikit-learn take seconds that `erspud --help` should not pay.
_HOMES = {
    "ERSpUD": "factoring.estimator",
    "InputError": "errors",
    "load": "experiment.loading",
    "recover": "factoring.recovery",
    "relative_error": "scoring",
    "sample": "model.sampling",
    "snakefile": "experiment.module",
    "solve_l1": "l1.solver",
    "stage_files": "experiment.module",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("erspud")
    if name not in _HOMES:
        raise AttributeError(f"module 'erspud' has no attribute {name!r}")
    return getattr(import_module(f"erspud.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
