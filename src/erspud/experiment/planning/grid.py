"""Expand one grid mapping into checked cells."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from math import prod
from typing import Any

from erspud.errors import InputError
from erspud.experiment.planning import choices
from erspud.experiment.planning.axes import Varied, axis_values
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.settings import Grid, Range
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.tokens import as_choice, is_users
from erspud.experiment.userfiles.files import UserFiles
from erspud.model.dictionaries import check_dictionary
from erspud.model.sampling import check_damage, check_sparsity


def expand(grid: Grid, files: UserFiles) -> Iterator[tuple[Cell, dict[str, str], tuple[Varied, ...]]]:
    """Each cell, with the formulas that gave its values, and the options of its model that are varied."""
    added = [axis_values(axis, getattr(grid, axis), {}) for axis in ("noise", "masked", "outliers")]
    for extreme in (min, max):
        check_damage(*map(extreme, added))
    law = "coefficients" if grid.coefficients else "values"
    kinds = [getattr(grid, axis) for axis in (law, "dictionary", "corruption")]
    least = prod(len({*map(repr, each)}) for each in kinds if each) * prod(map(len, added))
    for items in filter(None, (grid.n, grid.m, grid.theta, grid.k, grid.p)):
        least *= len({item for item in items if not isinstance(item, str | Range)}) or 1
    check_limit("cells", least, "grid")
    tokens = choices.ModelTokens(files)
    for dictionary in grid.dictionary:
        for known, formulas in _sizes(grid, dictionary, files):
            laws = tokens.of(law, getattr(grid, law), known)
            others = (
                tokens.of("dictionary", [dictionary], known),
                tokens.of("corruption", grid.corruption, known),
            )
            for *chosen, noise, masked, outliers in product(laws, *others, *added):
                named: dict[str, Any] = known | {axis: token for axis, token, _ in chosen}
                cell = Cell(**named, noise=noise, masked=masked, outliers=outliers)
                if not is_users(cell.dictionary):
                    _check_kind(cell.dictionary, cell.n, cell.atoms)
                yield cell, formulas, tuple(each for *_, varied in chosen for each in varied)


def _sizes(grid: Grid, dictionary: Any, files: UserFiles) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    is_file = choices.is_matrix_file(dictionary)
    matrix = files.matrix(choices.model_token("dictionary", dictionary, files)) if is_file else None
    for n in axis_values("n", grid.n, {}):
        check_limit("features (n)", n, f"n = {n}")
        default = n if matrix is None else matrix.shape[1]
        for m, m_formula in axis_values("m", grid.m or [default], {"n": n}).items():
            check_limit("atoms (m)", m, f"m = {m:.6g} at n = {n}")
            if matrix is not None:
                check_dictionary(matrix, n, m)
            for known, formulas in _sparsities_and_samples(grid, n, m):
                yield known, {"m": m_formula, **formulas}


@cache
def _check_kind(dictionary: str, n: int, m: int) -> None:
    check_dictionary(as_choice(dictionary), n, m)


def _sparsities_and_samples(grid: Grid, n: int, m: int) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    axis = "theta" if grid.theta else "k"
    for sparsity, formula in axis_values(axis, getattr(grid, axis), {"n": n, "m": m}).items():
        known = {"n": n, "m": m, axis: sparsity}
        try:
            check_sparsity(m, known.get("theta"), known.get("k"))
        except InputError as error:
            raise InputError(f"{error} (from {formula} at n = {n})" if formula else str(error)) from None
        for p, p_formula in axis_values("p", grid.p, known).items():
            check_limit("entries in Y (n × p)", n * p, f"p = {p:.6g} at n = {n}")
            check_limit("entries in X (m × p)", m * p, f"p = {p:.6g} at m = {m}")
            yield known | {"p": p}, {axis: formula, "p": p_formula}
