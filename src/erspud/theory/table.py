"""Every measure, its options and its revision. Light to import: the Snakefile reads it."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import PositiveInt

from erspud.errors import InputError
from erspud.options import StrictOptions, look_up

if TYPE_CHECKING:
    import numpy as np

# The exact test of uniqueness takes time exponential in m.
MAX_UNIQUENESS_ATOMS = 12
LAWS_WITH_EXACT_MEANS = ["gaussian", "rademacher", "uniform", "skewed", "laplace"]


class SearchOptions(StrictOptions):
    starts: PositiveInt = 12
    steps: PositiveInt = 60


class DrawOptions(StrictOptions):
    draws: PositiveInt = 1000


@dataclass(frozen=True)
class Measure:
    """`module` has `measure(X, rng, cell, **options)`, which returns a number for each of `outputs`."""

    module: str
    outputs: tuple[str, ...]
    options: type[StrictOptions] = StrictOptions
    revision: int = 1  # raise it when the measure's numbers change


MEASURES = {
    "concentration": Measure(
        "concentration", ("deviation", "deviation_over_mu_min", "mu_min", "mu_max"), SearchOptions
    ),
    "suprema": Measure("suprema", ("gaussian_supremum", "exponential_supremum"), DrawOptions),
    "uniqueness": Measure("uniqueness", ("unique", "sparsest", "full_rank", "undecided")),
    "singularity": Measure("singularity", ("singular", "draws"), DrawOptions),
}


def resolve_measure(name: str, options: Mapping[str, Any]) -> tuple[Measure, StrictOptions]:
    return look_up("measure", MEASURES, name, options)


def check_cell(name: str, cell: Mapping[str, Any]) -> None:
    """Refuse a cell on which the measure is not defined."""
    from erspud.model.dictionaries import DICTIONARIES

    def built_in(axis: str, table: Container[str]) -> bool:
        choice = cell[axis]
        return (choice["name"] if isinstance(choice, Mapping) else choice) in table

    if name == "concentration" and (cell.get("theta") is None or cell.get("k") is not None):
        raise InputError("measure concentration needs independent entries: give theta in place of k")
    if name == "concentration" and not built_in("values", LAWS_WITH_EXACT_MEANS):
        raise InputError(
            f"measure concentration needs exact means, which exist for values {LAWS_WITH_EXACT_MEANS}"
        )
    if name == "uniqueness" and cell["m"] > MAX_UNIQUENESS_ATOMS:
        raise InputError(f"measure uniqueness takes m up to {MAX_UNIQUENESS_ATOMS}, not m = {cell['m']}")
    if name in ("uniqueness", "singularity") and cell["m"] > cell["n"]:
        raise InputError(
            f"measure {name} needs A to have rank m, but m = {cell['m']} exceeds n = {cell['n']}"
        )
    if name == "singularity" and not built_in("dictionary", DICTIONARIES):
        raise InputError(f"measure singularity draws A, so dictionary must be one of {list(DICTIONARIES)}")


def run_measure(
    name: str, X: "np.ndarray", rng: "np.random.Generator", cell: Mapping[str, Any], **options: Any
) -> dict[str, float]:
    """One trial's numbers. `cell` has n, m, theta, k, p, values and dictionary, as `erspud.sample` does."""
    measure, checked = resolve_measure(name, options)
    check_cell(name, cell)
    return import_module(f"erspud.theory.{measure.module}").measure(X, rng, cell, **checked.model_dump())
