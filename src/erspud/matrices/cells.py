"""The lines and cells of a text table, and what a cell looks like."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

NUMBER = re.compile(r"[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
# Na is sodium and nA a unit, so only those two letters mind their case.
MISSING = re.compile(
    r"|[.?]|(?-i:NA|na)|n/a|n\.a\.|[-+]?nan|null|none|<na>|#[a-z/]+0?[!?]|#n/a", re.IGNORECASE
)
# 1,234.5, (2.5), 12.5%, 1.5D+00: never names, so they are reported instead of passing for labels.
DRESSED_NUMBER = re.compile(r"\W*\d+([,.\s]\d{3})*[.,]\d+(\W*|D[-+]\d+)")
COMPLEX = re.compile(r"\(?[-+\d.e\s]*\d(i|j|im)\)?", re.IGNORECASE)
# Headings of columns that say which row this is. A spreadsheet or pandas adds units or its own placeholder.
INDEX_NAME = re.compile(
    r"(time|timestamp|date|datetime)(\s*[(\[].*|_[mun]?s(ec)?)?"
    r"|(row|sample|feature|channel)([ _]id)?|index|id|unnamed: 0",
    re.IGNORECASE,
)


def data_lines(
    path: Path, first: int = 1, comments: tuple[str, ...] = ("# ", "% ")
) -> Iterator[tuple[int, str]]:
    """The numbered lines from `first` on, without comments and those that hold only separators."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if number >= first and line.lstrip(' \t\n,;"') and not line.startswith(comments):
                yield number, line.rstrip("\n")


def split_untrimmed(line: str, separator: str | None) -> list[str]:
    """A line's cells, unquoted. No separator means any white space."""
    if '"' not in line:
        return line.split(separator)
    line = line if separator else line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))


def split(line: str, separator: str | None) -> list[str]:
    return [cell.strip() for cell in split_untrimmed(line, separator)]


def pattern(label: str) -> str:
    """What the labels of one column share, unlike a note among them: `a` for words and `9` for a number."""
    numbers = re.sub(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?", "9", label)
    return re.sub(r"[^\W\d]([^\W\d]|[ '-])*", "a", numbers)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or stands in the place of one, as opposed to being a name or empty."""
    return bool(cell) and any(form.fullmatch(cell) for form in (NUMBER, MISSING, DRESSED_NUMBER, COMPLEX))
