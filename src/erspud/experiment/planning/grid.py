"""Expand one grid mapping into checked cells."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import ceil, prod
from typing import Any

from erspud.errors import InputError
from erspud.experiment.planning.choices import dictionary_token, values_token
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.settings import Grid, Range
from erspud.experiment.storage.cells import Cell, canonical
from erspud.experiment.storage.tokens import as_choice, is_users
from erspud.experiment.userfiles.files import UserFiles
from erspud.model.dictionaries import check_dictionary
from erspud.model.formulas import evaluate
from erspud.model.sampling import check_damage, check_sparsity


def expand(grid: Grid, files: UserFiles) -> Iterator[tuple[Cell, dict[str, str]]]:
    """Each cell, with the formulas that gave its values."""
    laws = [values_token(choice, files) for choice in grid.values]
    dictionaries = [dictionary_token(choice, files) for choice in grid.dictionary]
    added = [_axis(axis, getattr(grid, axis), {}) for axis in ("noise", "masked", "outliers")]
    for extreme in (min, max):
        check_damage(*map(extreme, added))
    listed = (grid.n, grid.m, grid.theta, grid.k, grid.p)
    least = len({*laws}) * len({*dictionaries}) * prod(map(len, added))
    for items in filter(None, listed):
        least *= len({item for item in items if not isinstance(item, str | Range)}) or 1
    check_limit("cells", least, "grid")
    for dictionary in dict.fromkeys(dictionaries):
        matrix = files.matrix(dictionary) if is_users(dictionary) else None
        choice = as_choice(dictionary) if matrix is None else matrix
        for n in _axis("n", grid.n, {}):
            check_limit("features (n)", n, f"n = {n}")
            default = n if matrix is None else matrix.shape[1]
            for m, m_formula in _axis("m", grid.m or [default], {"n": n}).items():
                check_limit("atoms (m)", m, f"m = {m:.6g} at n = {n}")
                check_dictionary(choice, n, m)
                for sizes, formulas in _sparsities_and_samples(grid, n, m):
                    for values, noise, masked, outliers in product(dict.fromkeys(laws), *added):
                        sizes |= {"noise": noise, "masked": masked, "outliers": outliers}
                        cell = Cell(**sizes, values=values, dictionary=dictionary)
                        yield cell, {"m": m_formula, **formulas}


def _sparsities_and_samples(grid: Grid, n: int, m: int) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    axis = "theta" if grid.theta else "k"
    for sparsity, formula in _axis(axis, getattr(grid, axis), {"n": n, "m": m}).items():
        known = {"n": n, "m": m, axis: sparsity}
        try:
            check_sparsity(m, known.get("theta"), known.get("k"))
        except InputError as error:
            raise InputError(f"{error} (from {formula} at n = {n})" if formula else str(error)) from None
        for p, p_formula in _axis("p", grid.p, known).items():
            check_limit("entries in Y (n × p)", n * p, f"p = {p:.6g} at n = {n}")
            check_limit("entries in X (m × p)", m * p, f"p = {p:.6g} at m = {m}")
            yield known | {"p": p}, {axis: formula, "p": p_formula}


def _axis(axis: str, items: list[Any], known: dict[str, Any]) -> dict[Any, str]:
    """The distinct values of an axis in order, each with the first formula that gave it."""
    found: dict[Any, str] = {}
    for item in items:
        for number, formula in _points(axis, item, known):
            value: Any = canonical(number)
            if axis in ("n", "m", "k", "p"):
                if value % 1 and axis != "p" and not formula and not isinstance(item, Range):
                    raise InputError(f"{axis} = {item} must be a whole number")
                if value <= 0:
                    raise InputError(f"{axis} = {formula or format(value, 'g')} must be 1 or above")
                value = ceil(value)
            found[value] = found.get(value) or formula
        check_limit("cells", len(found), axis)
    return found


def _points(axis: str, item: float | str | Range, known: Mapping[str, float]) -> Iterator[tuple[float, str]]:
    """Each value of one item of an axis, with the formula that gave it (none for a number or a range)."""
    if not isinstance(item, Range):
        value = evaluate(item, known, axis)
        yield value, item.strip() if isinstance(item, str) and not _is_number(item) else ""
        return
    check_limit("steps in a range", item.steps, axis)
    start, stop = evaluate(item.start, known, axis), evaluate(item.stop, known, axis)
    if item.spacing == "log" and min(start, stop) <= 0:
        raise InputError(f"{axis}: a range with log spacing needs `from` and `to` above 0")
    for step in range(item.steps):
        share = step / max(item.steps - 1, 1)
        linear = start * (1 - share) + stop * share
        yield start ** (1 - share) * stop**share if item.spacing == "log" else linear, ""


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
