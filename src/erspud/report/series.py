"""Split a summary into series: sets of cells that differ only along the axes being followed.

An axis that a formula ties to a followed one, such as p = 5*n*log(n) along n, is held at its formula rather
than at a number.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from erspud.errors import InputError
from erspud.model.formulas import evaluate
from erspud.report.specs import COLUMNS, CORRUPTION_AXES, FORMULA_AXES, NUMERIC_AXES, TEXT_AXES

FORMULA_COLUMNS = tuple(f"{axis}_formula" for axis in FORMULA_AXES)
TEXT_COLUMNS = (*TEXT_AXES, *FORMULA_COLUMNS)


def varied(rows: pd.DataFrame) -> list[str]:
    """The options under `vary`, which are known by their columns of formulas."""
    return [name for name in rows.columns if f"{name}_formula" in rows and name not in FORMULA_AXES]


def axes(rows: pd.DataFrame) -> list[str]:
    """Every axis of a table, each after those that its formulas can name."""
    return [*NUMERIC_AXES, *varied(rows), *TEXT_AXES]


def is_numeric(rows: pd.DataFrame, axis: str) -> bool:
    return axis in NUMERIC_AXES or (axis in varied(rows) and rows[axis].dtype.kind in "fi")


def takes_formulas(rows: pd.DataFrame, axis: str) -> bool:
    return f"{axis}_formula" in rows and is_numeric(rows, axis)


def own_scores(rows: pd.DataFrame) -> list[str]:
    """The columns that the user's scores added."""
    taken = COLUMNS.union(varied(rows))
    return [name for name in rows.columns if name not in taken and rows[name].dtype.kind == "f"]


def tidy(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary with every column that the report reads, as floats with NaN or as text with ''."""
    numbers = (*NUMERIC_AXES, "success", "error", "oracle_error", "atoms", "seconds", "search")
    rows = summary.reindex(columns=list(dict.fromkeys([*summary, *numbers, *TEXT_COLUMNS, "missing"])))
    rows = rows.astype(dict.fromkeys(numbers, float)).reset_index(drop=True)
    for column in [*TEXT_COLUMNS, *(f"{name}_formula" for name in varied(rows))]:
        rows[column] = rows[column].astype(object).fillna("").astype(str)
    rows["missing"] = rows["missing"].astype(float) == 1
    rows.loc[rows["missing"], "success"] = np.nan
    # A square dictionary follows n, unless its m is a number that the grid also holds fixed.
    plain, square = rows["m_formula"] == "", rows["m"] == rows["n"]
    rows.loc[plain & square & ~rows["m"].isin(rows.loc[plain & ~square, "m"]), "m_formula"] = "n"
    return rows


def distinct_trials(rows: pd.DataFrame) -> pd.DataFrame:
    """A search may share a trial with a grid or with another search, and each has its row for it."""
    has_searches = "search" in rows and rows["search"].notna().any()
    return rows.drop_duplicates([*axes(rows), "trial"]) if has_searches else rows


def is_corrupted(rows: pd.DataFrame) -> bool:
    """Whether any cell has noise, missing entries or gross errors, so that the oracle is worth showing."""
    return bool((rows[list(CORRUPTION_AXES)] > 0).any(axis=None) or (rows["corruption"] != "").any())


def level(axis: str) -> str:
    """The column in which `with_levels` names each row's place on `axis`."""
    return f"{axis}_level"


def with_levels(rows: pd.DataFrame, followed: Iterable[str]) -> pd.DataFrame:
    """Name the level of every axis that is not followed. A row that lies on several levels is repeated."""
    followed = set(followed)
    moving = set(followed)
    for axis in axes(rows):
        if axis in followed:
            continue
        if not is_numeric(rows, axis):
            rows = rows.assign(**{level(axis): rows[axis]})
            continue
        given = rows[f"{axis}_formula"].unique() if takes_formulas(rows, axis) else []
        tied = [formula for formula in given if moving & set(re.findall(r"[a-z]+", formula))]
        numbers = rows[axis].map({value: number(value) for value in rows[axis].dropna().unique()})
        rows = rows.assign(**{level(axis): numbers.astype(object).fillna("")})
        if tied:
            moving.add(axis)
            free = ~rows[f"{axis}_formula"].isin(tied)
            rows = rows.assign(**{f"{axis}_own": rows[f"{axis}_formula"].mask(free, rows[level(axis)])})
            parts = [rows[rows[level(axis)].isin(rows.loc[free, level(axis)])]]
            parts += [rows[_obeys(rows, axis, text)].assign(**{level(axis): text}) for text in tied]
            rows = pd.concat(parts, ignore_index=True)
    # A series made only of cells borrowed from other formulas would repeat them.
    series = [rows[level(axis)] for axis in axes(rows) if axis not in followed]
    kept = np.ones(len(rows), dtype=bool)
    for axis in moving - followed:
        kept &= (rows[f"{axis}_own"] == rows[level(axis)]).groupby(series).transform("any").to_numpy()
    return rows[kept]


def _obeys(rows: pd.DataFrame, axis: str, formula: str) -> np.ndarray:
    """Which rows have the value that `formula` gives. A cell that two entries share records only one."""
    names = [name for name in NUMERIC_AXES if name in re.findall(r"[a-z]+", formula)]
    inputs, place = np.unique(rows[names].fillna(-1).to_numpy(), axis=0, return_inverse=True)
    results = np.full(len(inputs), np.nan)
    for index, values in enumerate(inputs):
        known = {name: value for name, value in zip(names, values.tolist(), strict=True) if value >= 0}
        with suppress(InputError):  # the formula may belong to another part of the grid
            results[index] = evaluate(formula, known)
    expected = np.ceil(results[place] - 1e-9) if axis in ("m", "k", "p") else results[place]
    return (
        np.isclose(rows[axis], expected, rtol=1e-9, atol=0) | (rows[f"{axis}_formula"] == formula).to_numpy()
    )


def split(
    rows: pd.DataFrame, followed: Sequence[str], first: Sequence[str] = ()
) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """Each series along `followed`, with the level of every other axis; ordered by `first`, then by size."""
    held = [axis for axis in dict.fromkeys([*first, *axes(rows)]) if axis not in followed]
    rows = with_levels(rows, followed)
    ranks = [
        rows.groupby(level(axis))[axis].transform("mean").fillna(-1)
        if is_numeric(rows, axis)
        else pd.factorize(rows[axis])[0]
        for axis in held
    ]
    ordered = rows.iloc[np.lexsort(ranks[::-1])]
    for levels, series in ordered.groupby([level(axis) for axis in held], sort=False):
        yield dict(zip(held, levels, strict=True)), series


def longest_series(rows: pd.DataFrame, axis: str) -> int:
    """The most values that `axis` takes while all else is held."""
    if rows[axis].nunique() < 2:
        return 1
    held = [level(other) for other in axes(rows) if other != axis]
    return int(with_levels(rows, [axis]).groupby(held)[axis].nunique().max())


def is_geometric(values: Iterable[float]) -> bool:
    """Whether a grid is more evenly spaced on a logarithmic axis than on a linear one."""
    grid = np.unique(list(values))
    if len(grid) < 2 or grid[0] <= 0:
        return False
    linear, logarithmic = np.diff(grid), np.diff(np.log(grid))
    if len(grid) == 2:
        return bool(grid[1] >= 10 * grid[0])
    return bool(logarithmic.std() / logarithmic.mean() < linear.std() / linear.mean())


def number(value: float) -> str:
    """An axis value as text, exact enough to tell any two cells apart."""
    return f"{value:.12g}"
