"""Work out, from its first lines, how a text table is laid out."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median_high

from erspud.errors import InputError
from erspud.matrices.cells import INDEX_NAME, MISSING, NUMBER, data_lines, is_value, pattern, split

HEAD_LINES = 400
HEAD_CHARACTERS = 100_000
# Enough of a very long line to tell its separator, or a header from data.
GLANCE = 200
# A column that is empty in so many rows is not so by chance.
BLANK_ROWS = 100
COMMENT = re.compile(r"[#%]+ *(?![A-Z/]+0?[!?]|(?i:N/A))")
WITH_UNIT = re.compile(r"[-+]?\d+[.,]\d+\s*\D{1,5}")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str | None  # None for white space
    decimal_comma: bool
    first_line: int  # of the data
    width: int
    names: Row | None
    label_columns: list[int]  # these name the rows
    blank_columns: list[int]  # left by a margin or a separator at the end of each line


def find_layout(path: Path) -> Layout:
    numbers, lines = _head(path)
    uncommented = [line for line in lines if not COMMENT.match(line)]
    separator = _separator(uncommented[len(uncommented) // 2 :])
    rows = [split(line[mark.end() :] if (mark := COMMENT.match(line)) else line, separator) for line in lines]
    commented = [bool(COMMENT.match(line)) for line in lines]
    start = _first_data_row(rows, commented)
    if start is None:
        raise InputError(f"{path} holds no rows of numbers in its first {HEAD_LINES} lines")
    width = len(rows[start])
    data = [row for row in rows[start:] if len(row) == width]
    names = _names(rows[:start], data)
    blank = [
        column
        for column, cell in enumerate(data[0])
        if not cell and not (names and names[column]) and not any(row[column] for row in data)
    ]
    if blank and len(data) < BLANK_ROWS:
        for _, line in data_lines(path, numbers[-1]):
            if len(row := split(line, separator)) == width:
                blank = [column for column in blank if not row[column]]
    labels = _label_columns(names, data, blank, may_be_prose=separator is None or commented[start - 1])
    skipped = {*labels, *blank}
    cells = [cell for row in data for column, cell in enumerate(row[:GLANCE]) if column not in skipped]
    comma = _decimal_comma(cells, separator, path)
    return Layout(separator, comma, numbers[start], width, names, labels, blank)


def _head(path: Path) -> tuple[list[int], list[str]]:
    numbers, lines, size = [], [], 0
    for number, line in data_lines(path, comments=()):
        numbers.append(number)
        lines.append(line)
        size += len(line)
        if len(lines) == HEAD_LINES or (size > HEAD_CHARACTERS and len(line) * 3 < size):
            break
    return numbers, lines


def _separator(lines: list[str]) -> str | None:
    """The one that leaves the fewest cells that are not numbers; the earlier of equals."""

    def misfit(separator: str | None) -> float:
        rows = [split(line[: 25 * GLANCE], separator) for line in lines[:10]]
        useful = [row for row in rows if len(row) > 1 and any(map(is_value, row))]
        if 2 * len(useful) < len(rows) or not useful:
            return float("inf")
        return median_high(sum(bool(cell) and not is_value(cell) for cell in row) for row in useful)

    return min(("\t", ";", ",", None), key=misfit)


def _first_data_row(rows: list[Row], commented: list[bool]) -> int | None:
    """Skip titles, export details and headers, but nothing that may be a damaged row of data."""
    counts = [
        0 if comment else sum(map(is_value, row[:GLANCE]))
        for row, comment in zip(rows, commented, strict=True)
    ]
    if not any(counts):
        return None
    typical = median_high(count for count in counts if count)
    below_header = False
    for index, (row, count) in enumerate(zip(rows, counts, strict=True)):
        if count and (2 * count > typical or is_value(row[0]) or below_header):
            if not below_header and _is_numeric_header(row, rows[index + 1 :]):
                return index + 1
            while index and not commented[index - 1] and _is_data_with_gaps(rows, index - 1):
                index -= 1
            return index
        below_header |= not commented[index] and not count and sum(map(bool, row)) >= max(typical, 3)
    return None


def _is_data_with_gaps(rows: list[Row], index: int) -> bool:
    """Whether a row just above the data is one of them with most cells empty, rather than a title."""
    row, width = rows[index], len(rows[index + 1])
    data = [each for each in rows[index + 1 :] if len(each) == width]
    if len(row) != width or all(row):
        return False
    texts = [column for column, cell in enumerate(row) if cell and not is_value(cell)]
    if not texts:
        return True
    for column in texts:
        labels = {pattern(each[column]) for each in data if not is_value(each[column])}
        if pattern(row[column]) not in labels or any(NUMBER.fullmatch(each[column]) for each in data):
            return False
    # It has a label like theirs, but so has the `Rate,250,,` of an export.
    has_header = any(len(each) == width and all(each[1:]) for each in rows[:index])
    return has_header or (any(map(is_value, row)) and not all(map(all, data)))


def _is_numeric_header(row: Row, below: list[Row]) -> bool:
    """Numbers that name the columns, as pandas writes by default, beside labels for the rows."""
    if not below:
        return False
    if len(row) == len(below[0]) - 1 and _counts(row):  # white space swallows the empty corner
        return True
    if row[0]:
        return bool(INDEX_NAME.fullmatch(row[0]))
    column = [each[0] for each in below]
    counted = all(map(str.isdigit, column)) and _increasing(column)
    named = all(cell and not is_value(cell) for cell in column)
    return counted or named or (all(column) and _counts(row[1:]))


def _counts(row: Row) -> bool:
    return all(cell == str(count) for count, cell in enumerate(row))


def _increasing(cells: Row) -> bool:
    if not all(map(NUMBER.fullmatch, cells)):
        return False
    return all(a < b for a, b in pairwise(float(cell.replace(",", ".")) for cell in cells))


def _names(above: list[Row], data: list[Row]) -> Row | None:
    """The column names: the rows just above the data that are as wide, joined if there are several."""
    width = len(data[0])
    header: list[Row] = []
    for row in reversed(above):
        if len(row) == width - 1:
            # Either the data's lines end in a separator, or R has left out the heading of its row names.
            if not any(each[-1] for each in data):
                row = [*row, ""]
            elif (data[0][0] and not is_value(data[0][0])) or _are_row_numbers([each[0] for each in data]):
                row = ["", *row]
        if len(row) == width and any(row[1:]):
            header.insert(0, row)
        elif header or len(row) != width:
            break
    if len(header) == 1:
        return header[0]
    return [" ".join(filter(None, cells)) for cells in zip(*header, strict=True)] or None


def _are_row_numbers(cells: Row) -> bool:
    return all(map(str.isdigit, cells)) and "0" not in cells[1:] and len(set(cells)) == len(cells)


def _label_columns(names: Row | None, data: list[Row], blank: list[int], may_be_prose: bool) -> list[int]:
    """Text at either edge, an unnamed first column, and the columns whose heading marks an index."""
    columns = sorted(set(range(len(data[0]))) - set(blank))
    labels = {column for column in columns if names and INDEX_NAME.fullmatch(names[column])}
    if names and names[columns[0]] == "t":
        labels.add(columns[0])
    if may_be_prose:  # "time series data" above three columns is no header
        labels = {column for column in labels if _increasing([row[column] for row in data])}
    if names and not names[columns[0]] and all(names[column] for column in columns[1:]):
        labels.add(columns[0])

    def is_label(column: int) -> bool:
        cells = [row[column] for row in data if not MISSING.fullmatch(row[column])]
        return column in labels or (any(cells) and not any(map(_is_amount, cells)))

    return sorted({*labels, *takewhile(is_label, columns), *takewhile(is_label, reversed(columns))})


def _is_amount(cell: str) -> bool:
    return is_value(cell) or bool(WITH_UNIT.fullmatch(cell))


def _decimal_comma(cells: Row, separator: str | None, path: Path) -> bool:
    if separator == ",":
        return False
    numbers = list(filter(NUMBER.fullmatch, cells))
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    # Where semicolons separate, a point may group thousands as well.
    marked = commas or (points if separator == ";" else [])
    whole = any(re.fullmatch(r"-?[1-9]\d*", cell) for cell in numbers)
    if marked and whole and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked):
        raise InputError(
            f"{path}: {marked[0]} may have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or with more than three decimals"
        )
    return len(commas) > len(points) or (separator == ";" and not points)
