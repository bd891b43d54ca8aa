"""The lines and cells of a text table, and what a cell looks like."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

NUMBER = re.compile(r"[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
MISSING = re.compile(r"|na|n/a|nan|null|none|<na>|#[a-z/]+0?[!?]|#n/a", re.IGNORECASE)
# 1,234.5, (2.5), 12.5% and the like: never a name, so they are reported instead of passing for labels.
DRESSED_NUMBER = re.compile(r"\W*\d+([,.\s]\d{3})*[.,]\d+\W*")
COMPLEX = re.compile(r"\(?[-+\d.e\s]*\d(i|j|im)\)?", re.IGNORECASE)
# Headings of columns that say which row this is. A spreadsheet or pandas adds units or its own placeholder.
INDEX_NAME = re.compile(
    r"(time|timestamp|date|datetime)(\s*[(\[].*|_[mun]?s(ec)?)?|index|id|(row|sample|feature|channel)([ _]id)?"
    r"|unnamed: 0",
    re.IGNORECASE,
)


def numbered_lines(path: Path, first: int = 1) -> Iterator[tuple[int, str]]:
    """The lines from number `first` on that hold anything but separators."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if number >= first and line.strip(' \t\n,;"'):
                yield number, line


def split(line: str, separator: str | None) -> list[str]:
    """A line's cells, unquoted and trimmed. No separator means any white space."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    line = line.rstrip("\n") if separator else line.strip().replace("\t", " ")
    (cells,) = csv.reader([line], delimiter=separator or " ", skipinitialspace=True)
    return [cell.strip() for cell in cells]


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or stands in the place of one, as opposed to being a name or empty."""
    return bool(cell) and any(form.fullmatch(cell) for form in (NUMBER, MISSING, DRESSED_NUMBER, COMPLEX))
