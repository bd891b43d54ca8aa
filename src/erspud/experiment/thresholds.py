"""Where, along each numeric axis, half the trials succeed."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from erspud.report.crossings import crossings
from erspud.report.series import FORMULA_COLUMNS, level, tidy, with_levels
from erspud.report.specs import AXES, FORMULA_AXES, NUMERIC_AXES

COLUMNS = [
    *("axis", "halfway", "low", "high", "bracketed", "direction"),
    *AXES,
    *FORMULA_COLUMNS,
    *("grid_from", "grid_to", "points", "trials"),
]


def thresholds(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each crossing of each series along an axis, or one row for a series that never crosses."""
    rows = tidy(summary)
    rows = rows.loc[rows["success"].notna(), [*AXES, *FORMULA_COLUMNS, "trial", "success"]]
    swept = [axis for axis in NUMERIC_AXES if rows[axis].nunique() > 1]
    found = [crossing for axis in swept for crossing in _along(rows[rows[axis].notna()], axis)]
    return pd.DataFrame(found, columns=COLUMNS).astype({"bracketed": bool, "halfway": float})


def _along(rows: pd.DataFrame, axis: str) -> Iterator[dict[str, Any]]:
    rows = with_levels(rows, [axis])
    held = [other for other in AXES if other != axis]
    position, trial, success = (rows[column].to_numpy() for column in (axis, "trial", "success"))
    formulas = {other: set(rows[f"{other}_formula"]) - {""} for other in FORMULA_AXES}
    for levels, members in rows.groupby([level(other) for other in held], sort=False).indices.items():
        if position[members].min() == position[members].max():
            continue
        series: dict[str, Any] = dict.fromkeys(FORMULA_COLUMNS, "")
        for other, text in zip(held, levels, strict=True):
            if text in formulas.get(other, ()) and not text.replace(".", "").isdigit():
                series[f"{other}_formula"] = text
            else:
                series[other] = float(text or "nan") if other in NUMERIC_AXES else text
        for crossing in crossings(position[members], trial[members], success[members]):
            yield {"axis": axis, **crossing, **series}
