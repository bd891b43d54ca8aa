"""Where the success rate crosses one half along each axis of the grid, and what each search found."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from erspud.report.crossings import crossings
from erspud.report.searches import located, searches
from erspud.report.series import axes, is_numeric, level, tidy, with_levels


def thresholds(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each crossing of each series along an axis, or one row for a series that never crosses."""
    rows = tidy(summary)
    series = [*axes(rows), *_formula_columns(rows)]
    rows = rows[rows["success"].notna()]
    found = [located(search, own) | _held(own, search.axis) for search, own in searches(rows)]
    rows = rows.loc[rows["search"].isna(), [*series, "trial", "success"]]
    swept = [axis for axis in axes(rows) if is_numeric(rows, axis) and rows[axis].nunique() > 1]
    found += [crossing for axis in swept for crossing in _along(rows[rows[axis].notna()], axis)]
    first = ("axis", "halfway", "low", "high", "bracketed", "direction")
    last = ("grid_from", "grid_to", "points", "trials", "target_rate", "searched", "capped")
    table = pd.DataFrame(found, columns=[*first, *series, *last])
    return table.astype({"halfway": float} | dict.fromkeys(("bracketed", "searched", "capped"), bool))


def _held(rows: pd.DataFrame, searched: str) -> dict[str, Any]:
    """Each other axis of one search, at its value or, where it moves with the search, at its formula."""
    held: dict[str, Any] = dict.fromkeys(_formula_columns(rows), "")
    for axis in axes(rows):
        if axis != searched:
            column = axis if rows[axis].nunique() < 2 else f"{axis}_formula"
            held[column] = rows[column].iloc[0]
    return held


def _formula_columns(rows: pd.DataFrame) -> list[str]:
    return [f"{axis}_formula" for axis in axes(rows) if f"{axis}_formula" in rows]


def _along(rows: pd.DataFrame, axis: str) -> Iterator[dict[str, Any]]:
    rows = with_levels(rows, [axis])
    held = [other for other in axes(rows) if other != axis]
    position, trial, success = (rows[column].to_numpy() for column in (axis, "trial", "success"))
    formulas = {name: set(rows[name]) - {""} for name in _formula_columns(rows)}
    numeric = [other for other in held if is_numeric(rows, other)]
    for levels, members in rows.groupby([level(other) for other in held], sort=False).indices.items():
        if position[members].min() == position[members].max():
            continue
        series: dict[str, Any] = dict.fromkeys(formulas, "")
        for other, text in zip(held, levels, strict=True):
            if text in formulas.get(f"{other}_formula", ()) and not text.replace(".", "").isdigit():
                series[f"{other}_formula"] = text
            else:
                series[other] = float(text or "nan") if other in numeric else text
        for crossing in crossings(position[members], trial[members], success[members]):
            yield {"axis": axis, **crossing, **series}
