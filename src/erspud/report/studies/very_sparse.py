"""Theorem 5: at θ = c/n, about n ln n samples suffice."""

from collections.abc import Iterator

import pandas as pd

from erspud.report.sections import Section
from erspud.report.studies.sample_complexity import samples_needed
from erspud.report.studies.verdicts import Growth

CLAIM = Growth("Theorem 5 says that C n ln n samples suffice when θ is a constant over n.", 1, 1)
REMARK = "The slides give no algorithm; very-sparse takes the atoms from groups of parallel columns of Y. "


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    yield from samples_needed(rows, "very-sparse", "Samples needed when X is very sparse", [CLAIM], REMARK)
