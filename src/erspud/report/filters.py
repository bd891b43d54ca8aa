"""A figure's `where`, and formulas on the rows of the summary or of the thresholds."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from erspud.errors import InputError
from erspud.model.formulas import evaluate
from erspud.report.series import is_numeric, takes_formulas
from erspud.report.specs import NUMERIC_AXES, FigureSpec


def filtered(rows: pd.DataFrame, spec: FigureSpec) -> pd.DataFrame:
    """The rows that have, on each axis of `where`, one of its values or a value in its range."""
    for axis, wanted in (spec.where or {}).items():
        if isinstance(wanted, dict):
            if not is_numeric(rows, axis):
                raise InputError(f"{axis} is not a number, so `where` cannot give it a range")
            low, high = (
                _number(rows, axis, wanted[end]) if end in wanted else rows[axis] for end in ("from", "to")
            )
            rows = rows[rows[axis].between(low - 1e-9 * abs(low), high + 1e-9 * abs(high))]
        elif is_numeric(rows, axis):
            rows = _with_numbers(rows, axis, spec.chosen(axis))
        else:
            texts = set(map(str, spec.chosen(axis)))
            # A law, a dictionary or a file is also known without its options or its folder.
            bare = rows[axis].astype(str).str.replace(r"\(.*", "", regex=True).replace("", "none")
            named = bare.isin(texts) | bare.str.replace(".*/", "", regex=True).isin(texts)
            rows = rows[rows[axis].isin(texts) | (named & (axis != "method"))]
    return rows


def _with_numbers(rows: pd.DataFrame, axis: str, wanted: list[Any]) -> pd.DataFrame:
    """A cell that two entries of the grid share records one of them; it gets the one that was asked for."""
    recorded = rows[f"{axis}_formula"] if takes_formulas(rows, axis) else pd.Series("", rows.index)
    asked = pd.Series(None, rows.index, object)
    for value in wanted:
        same = recorded.str.replace(" ", "") == str(value).replace(" ", "")
        formula = value if isinstance(value, str) else ""
        equal = np.isclose(rows[axis], _number(rows, axis, value), rtol=1e-9, atol=0)
        asked = asked.mask(equal & asked.isna(), recorded[same].iloc[0] if same.any() else formula).mask(
            same, recorded
        )
    return (rows.assign(**{f"{axis}_formula": asked}) if takes_formulas(rows, axis) else rows)[asked.notna()]


def _number(rows: pd.DataFrame, axis: str, formula: Any) -> pd.Series:
    values = evaluated(rows, formula)
    return np.ceil(values - 1e-9) if axis in ("m", "k", "p") else values


def evaluated(rows: pd.DataFrame, formula: float | str) -> pd.Series:
    """A number or a formula on each row. It is NaN where the row lacks an axis that the formula names."""
    names = [axis for axis in NUMERIC_AXES if axis in rows]
    values = np.full(len(rows), np.nan)
    for members in rows.groupby(names, dropna=False).indices.values():
        with suppress(InputError):
            values[members] = evaluate(formula, rows[names].iloc[members[0]].dropna().to_dict())
    return pd.Series(values, rows.index)
