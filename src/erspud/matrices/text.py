"""Tables of text: CSV, TSV and columns separated by white space. `layout.py` finds the table in the file."""

import csv
from io import BytesIO
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from erspud.errors import InputError
from erspud.matrices.arrays import check_shape
from erspud.matrices.cells import (
    COMPLEX,
    DRESSED_NUMBER,
    MISSING,
    NUMBER,
    data_lines,
    pattern,
    split,
    split_untrimmed,
)
from erspud.matrices.layout import Layout, find_layout

MAX_BYTES = 4 * 2**30
BATCH_CELLS = 50_000
# So many evenly spaced numbers are an axis; no mixture of sparse sources gives them.
AXIS_LENGTH = 10
TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "count"}


def read_text(path: Path, variable: str | None) -> tuple[xr.DataArray, None]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 4 GiB for text; save it as .npy or .nc")
    try:
        layout = find_layout(path)
        kept = np.delete(np.arange(layout.width), layout.label_columns + layout.blank_columns)
        if not len(kept):
            raise InputError(f"{path} has labels but no columns of numbers")
        values, labels = _read_rows(path, layout)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8 (CSV UTF-8 in Excel)") from None
    coords = _row_coordinates(labels, layout)
    if layout.names:
        coords["column"] = ("column", _numbers_if_possible([layout.names[column] for column in kept], layout))
    table = xr.DataArray(values.reshape(-1, len(kept)), coords, ("row", "column"))
    check_shape(table.shape, str(path))
    _refuse_totals(table, path)
    if (gaps := np.isnan(table.to_numpy())).any():
        _refuse_notes(gaps, labels, path, layout)
        _refuse_stray_column(gaps, [layout.names[column] for column in kept] if layout.names else [], path)
        _refuse_labels_with_gaps(table.to_numpy(), path)
    return _without_axes(table, path), None


def _read_rows(path: Path, layout: Layout) -> tuple[np.ndarray, dict[int, list[str]]]:
    """The numbers, row after row, and the cells of each column of labels."""
    labels: dict[int, list[str]] = {column: [] for column in layout.label_columns}
    set_aside = sorted(layout.label_columns + layout.blank_columns, reverse=True)
    batches: list[np.ndarray] = []
    batch: list[str] = []
    start = layout.first_line
    for number, line in data_lines(path, start):
        if len(batch) >= BATCH_CELLS:
            batches.append(_numbers(batch, path, layout, start))
            batch, start = [], number
        cells = split_untrimmed(line, layout.separator)
        if len(cells) != layout.width:
            raise _first_fault(path, layout, start)
        for column in set_aside:
            cell = cells.pop(column).strip()
            if column in labels:
                labels[column].append(cell)
            elif cell:
                raise _first_fault(path, layout, start)
        batch += cells
    return np.concatenate([*batches, _numbers(batch, path, layout, start)]), labels


def _numbers(cells: list[str], path: Path, layout: Layout, start: int) -> np.ndarray:
    """Parse the cells that begin at line `start`, with NaN for those that are missing."""
    if (numbers := _finite_numbers(cells, layout)) is not None:
        return numbers
    missing = [bool(MISSING.fullmatch(cell.strip())) for cell in cells]
    filled = ["0" if gap else cell for cell, gap in zip(cells, missing, strict=True)]
    if (numbers := _finite_numbers(filled, layout)) is None:
        raise _first_fault(path, layout, start)
    return np.where(missing, np.nan, numbers)


def _finite_numbers(cells: list[str], layout: Layout) -> np.ndarray | None:
    """None unless every cell is one. They go to pandas as one column, since it is slow with many."""
    try:
        column = pd.read_csv(
            BytesIO("\n".join(cells).encode()),
            sep="\x1f",
            header=None,
            dtype=float,
            decimal="," if layout.decimal_comma else ".",
            quoting=csv.QUOTE_NONE,
            na_filter=False,
        ).to_numpy()
    except ValueError:
        return None
    return column[:, 0] if column.shape == (len(cells), 1) and np.isfinite(column).all() else None


def _first_fault(path: Path, layout: Layout, start: int) -> InputError:
    """Find what is wrong from line `start` on."""
    for number, line in data_lines(path, start):
        cells = split(line, layout.separator)
        if len(cells) != layout.width:
            return InputError(
                f"{path}, line {number} has {len(cells)} cells, but line {layout.first_line} has "
                f"{layout.width}; every row of the matrix needs the same number"
            )
        for column, cell in enumerate(cells):
            if column in layout.blank_columns:
                cause = cell and "is in a column that is otherwise empty; remove it, or name the column"
            else:
                cause = "" if column in layout.label_columns else _cause(cell, layout.decimal_comma)
            if cause:
                name = f" ({layout.names[column]})" if layout.names and layout.names[column] else ""
                what = repr(cell[:40]) if cell else "the value"
                return InputError(f"{path}, line {number}, column {column + 1}{name}: {what} {cause}")
    return InputError(f"{path}: a number from line {start} on is unreadable; look for unusual spaces")


def _cause(cell: str, decimal_comma: bool) -> str:
    """Why a cell is neither a finite number nor missing, with the remedy; empty if it is either."""
    if MISSING.fullmatch(cell):
        return ""
    if NUMBER.fullmatch(cell) and cell.isascii():
        if ("." if decimal_comma else ",") in cell:
            return f"has a {'point' if decimal_comma else 'comma'}, unlike the file's other decimal marks"
        return (
            ""
            if np.isfinite(float(cell.replace(",", ".")))
            else "is infinite; correct it, or write NA if it is unknown"
        )
    if COMPLEX.fullmatch(cell):
        return "is complex; only real matrices can be factored"
    if DRESSED_NUMBER.fullmatch(cell):
        return "is not a plain number; save it with an ordinary minus and no symbols or thousands separators"
    return "is text, not a number; labels need a whole column at the table's edge"


def _row_coordinates(labels: dict[int, list[str]], layout: Layout) -> dict[str, Any]:
    """The first column of labels names the rows, and any others become further coordinates."""
    coords: dict[str, Any] = {}
    for column, cells in labels.items():
        heading = layout.names[column] if layout.names else ""
        name = f"label_{column + 1}" if coords else "row"
        attrs = {"long_name": heading} if heading else {}
        coords[name] = ("row", _numbers_if_possible(cells, layout), attrs)
    return coords


def _numbers_if_possible(labels: list[str], layout: Layout) -> np.ndarray:
    try:
        if all(label.lstrip("-").isdigit() for label in labels):
            # 007 is a name, and so is an identifier too long for an integer.
            plain = all(len(label) < 19 and (label[0] != "0" or label == "0") for label in labels)
            return np.array(list(map(int, labels)) if plain else labels)
        return np.array(
            [float(label.replace(",", ".") if layout.decimal_comma else label) for label in labels]
        )
    except ValueError:
        return np.array(labels, dtype=object)


def _refuse_totals(table: xr.DataArray, path: Path) -> None:
    """A spreadsheet's closing row or column would pass for one more sample or feature."""
    for dim in ("row", "column"):
        if dim in table.coords and (last := str(table[dim][-1].item())).lower().rstrip(":") in TOTALS:
            raise InputError(
                f"{path}: the last {dim} is called {last!r}; remove it, or rename it if it is data"
            )


def _refuse_notes(gaps: np.ndarray, labels: dict[int, list[str]], path: Path, layout: Layout) -> None:
    """A footer or a subheading, padded with separators, would pass for a row with its entries missing."""
    bare = gaps.any(axis=1) & ((~gaps).sum(axis=1) <= 1)
    if not labels or bare.all() or not bare.any():
        return
    patterns = list(map(pattern, labels[min(labels)]))
    usual = set(compress(patterns, ~bare))
    for (number, line), own, is_bare in zip(data_lines(path, layout.first_line), patterns, bare, strict=True):
        if is_bare and own not in usual:
            cells = np.delete(split(line, layout.separator), layout.label_columns + layout.blank_columns)
            if "" in cells:
                raise InputError(
                    f"{path}, line {number}: {line[:40]!r} looks like a note, not a row of the matrix; "
                    "remove it, or write NA in its empty cells if it is data"
                )


def _refuse_stray_column(gaps: np.ndarray, names: list[str], path: Path) -> None:
    """A spreadsheet pads every row to the longest, so one cell too many would make a column."""
    is_unnamed = not names[-1] if any(names) else not gaps[:, :-1].any()
    if is_unnamed and gaps.shape[1] > 1 and 0.5 < gaps[:, -1].mean() < 1:
        raise InputError(
            f"{path}: row {gaps[:, -1].argmin() + 1} of the data has a cell in a last column that is mostly "
            "empty and has no name; remove it, or name the columns in a header if it is data"
        )


def _refuse_labels_with_gaps(values: np.ndarray, path: Path) -> None:
    """The numbers of groups, written once for each or in merged cells, would pass for a feature with gaps."""
    first, rest = values[:, 0], values[:, 1:]
    seen = first[~np.isnan(first)]
    counts_up = 1 < len(seen) <= len(first) / 2 and (np.diff(seen) > 0).all() and not (seen % 1).any()
    if counts_up and not np.isnan(first[0]) and (rest % 1 > 0).any():
        raise InputError(
            f"{path}: the first column of numbers counts up from {seen[0]:g} with gaps, and may be labels; "
            "head it `id` if it is, and otherwise move it to the right"
        )


def _without_axes(table: xr.DataArray, path: Path) -> xr.DataArray:
    """Turn a first column or row of counts, times or the like into labels, where there are none yet."""
    for along, across in (("row", "column"), ("column", "row")):
        if along in table.coords or table.sizes[across] < 2 or table.sizes[along] < 2:
            continue
        first, rest = table.isel({across: 0}), table.isel({across: slice(1, None)})
        if _is_axis(first.to_numpy(), rest.to_numpy(), f"{path}: the first {across}"):
            attrs = {"long_name": str(first[across].item())} if across in table.coords else {}
            table = rest.assign_coords({along: (along, first.to_numpy(), attrs)})
    return table


def _is_axis(first: np.ndarray, rest: np.ndarray, place: str) -> bool:
    seen = np.flatnonzero(~np.isnan(first))
    if len(seen) < min(len(first), AXIS_LENGTH):
        return False
    steps = np.diff(first[seen]) / np.diff(seen)
    if len(first) >= AXIS_LENGTH:
        # Times are often rounded to few digits.
        return bool(np.abs(steps - steps.mean()).max() < 0.3 * abs(steps.mean()))
    if first[0] not in (0, 1) or (steps != 1).any():
        return False
    if (rest % 1 > 0).any():
        return True
    if first[0] == 0 and len(first) > 2:
        raise InputError(
            f"{place} counts 0, 1, 2... and may be labels or data; give the table a named header"
        )
    return False
