"""Tables of text: CSV, TSV and columns separated by white space.

`layout.py` finds the table. NumPy parses it, since its parser rounds correctly and pandas's default does not.
"""

from array import array
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from erspud.errors import InputError
from erspud.matrices.arrays import check_shape
from erspud.matrices.cells import COMPLEX, DRESSED_NUMBER, MISSING, NUMBER, numbered_lines, split
from erspud.matrices.layout import Layout, find_layout

MAX_BYTES = 4 * 2**30
# So many evenly spaced numbers are an axis; no mixture of sparse sources gives them.
AXIS_LENGTH = 10
SWAP_MARKS = str.maketrans(",.", ".,")


def read_text(path: Path, variable: str | None) -> tuple[xr.DataArray, None]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 4 GiB for text; save it as .npy or .nc")
    try:
        layout = find_layout(path)
        values = _values(path, layout)
        coords = _row_labels(path, layout, values)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8 (CSV UTF-8 in Excel)") from None
    kept = np.delete(np.arange(layout.width), layout.label_columns + layout.blank_columns)
    if layout.names:
        coords["column"] = ("column", _numbers_if_possible(np.array(layout.names)[kept], layout))
    table = xr.DataArray(values if len(kept) == layout.width else values[:, kept], coords, ("row", "column"))
    check_shape(table.shape, str(path))
    return _without_axes(table, path), None


def _data_lines(path: Path, layout: Layout) -> Iterator[tuple[int, str]]:
    return (each for each in numbered_lines(path, layout.first_line) if not each[1].startswith(("# ", "% ")))


def _load(lines: Iterator[str], layout: Layout, **options: Any) -> np.ndarray:
    return np.loadtxt(lines, delimiter=layout.separator, quotechar='"', comments=None, ndmin=2, **options)


def _values(path: Path, layout: Layout) -> np.ndarray:
    """Every column as numbers, with zeros in those that hold none."""
    line_numbers = array("q")

    def lines() -> Iterator[str]:
        for number, line in _data_lines(path, layout):
            line_numbers.append(number)
            yield line.translate(SWAP_MARKS) if layout.decimal_comma else line

    # Converters rather than `usecols`, which would let a row with too many cells pass.
    converters: dict[int, Any] = dict.fromkeys(layout.label_columns, lambda _: 0)
    converters |= dict.fromkeys(layout.blank_columns, lambda cell: np.nan if cell.strip() else 0)
    try:
        values = _load(lines(), layout, converters=converters)
    except UnicodeDecodeError:
        raise
    except ValueError:
        raise _fault(path, layout, line_numbers[-1]) from None
    finite = np.isfinite(values).all(axis=1)
    if not finite.all():
        raise _fault(path, layout, line_numbers[finite.argmin()])
    return values


def _fault(path: Path, layout: Layout, number: int) -> InputError:
    """Say what is wrong with a line."""
    ((_, line),) = islice(numbered_lines(path, number), 1)
    cells = split(line, layout.separator)
    if len(cells) != layout.width:
        return InputError(
            f"{path}, line {number} has {len(cells)} cells, but line {layout.first_line} has {layout.width}; "
            "every row of the matrix needs the same number"
        )
    for column, cell in enumerate(cells):
        if column in layout.blank_columns:
            cause = cell and "is in a column that is otherwise empty; remove it"
        else:
            cause = "" if column in layout.label_columns else _cause(cell, layout.decimal_comma)
        if cause:
            name = f" ({layout.names[column]})" if layout.names and layout.names[column] else ""
            what = repr(cell[:40]) if cell else "the value"
            return InputError(f"{path}, line {number}, column {column + 1}{name}: {what} {cause}")
    return InputError(f"{path}, line {number}: cannot read {line.strip()[:60]!r} as numbers")


def _cause(cell: str, decimal_comma: bool) -> str:
    """Why a cell is no finite number, with the remedy; empty if it is one."""
    if MISSING.fullmatch(cell) or cell.lower() == "-nan":
        return "is missing (NaN); fill it in or drop that sample"
    if NUMBER.fullmatch(cell) and cell.isascii():
        if ("." if decimal_comma else ",") in cell:
            return f"has a {'point' if decimal_comma else 'comma'}, unlike the file's other decimal marks"
        return (
            ""
            if np.isfinite(float(cell.replace(",", ".")))
            else "is infinite; correct it or drop that sample"
        )
    if COMPLEX.fullmatch(cell):
        return "is complex; only real matrices can be factored"
    if DRESSED_NUMBER.fullmatch(cell):
        return "is not a plain number; save it with an ordinary minus and no symbols or thousands separators"
    return "is text, not a number; only the leading columns may hold labels"


def _row_labels(path: Path, layout: Layout, values: np.ndarray) -> dict[str, Any]:
    """The first column of labels names the rows, and any others become further coordinates."""
    if not layout.label_columns:
        return {}
    lines = (line for _, line in _data_lines(path, layout))
    text = _load(lines, layout, usecols=layout.label_columns, dtype=object).astype(str)
    coords = {}
    for column, labels in zip(layout.label_columns, text.T, strict=True):
        heading = layout.names[column] if layout.names else ""
        name = f"label_{column + 1}" if coords else "row"
        attrs = {"long_name": heading} if heading else {}
        coords[name] = ("row", _numbers_if_possible(np.strings.strip(labels), layout), attrs)
    return coords


def _numbers_if_possible(labels: np.ndarray, layout: Layout) -> np.ndarray:
    try:
        numbers = (np.strings.replace(labels, ",", ".") if layout.decimal_comma else labels).astype(float)
    except ValueError:
        return labels
    if not np.strings.isdigit(np.strings.lstrip(labels, "-")).all():
        return numbers
    # 007 is a name, and so is an identifier too long for a float.
    plain = np.abs(numbers).max() < 2**53 and (numbers.astype(np.int64).astype(str) == labels).all()
    return numbers.astype(np.int64) if plain else labels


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
    steps = np.diff(first)
    if len(first) >= AXIS_LENGTH:
        # Times are often rounded to few digits.
        return bool(np.abs(steps - steps.mean()).max() < 0.3 * abs(steps.mean()))
    if first[0] not in (0, 1) or (steps != 1).any():
        return False
    if (rest != np.round(rest)).any():
        return True
    if first[0] == 0 and len(first) > 2:
        raise InputError(
            f"{place} counts 0, 1, 2... and may be labels or data; give the table a named header"
        )
    return False
