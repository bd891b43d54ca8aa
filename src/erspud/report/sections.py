"""What a report is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd

if TYPE_CHECKING:  # the summary writes tables, and needs no matplotlib
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Finding:
    """A measurement in words. One that tests a claim has the claim before it, and a conclusion after."""

    text: str
    verdict: Literal["agrees", "disagrees", "undecided", "measured"] = "measured"
    claim: str = ""
    conclusion: str = ""


@dataclass(frozen=True)
class Section:
    """A heading on the page. Its figure is also saved as figures/NAME.png and figures/NAME.pdf."""

    name: str
    title: str
    caption: str = ""
    figure: "Figure | None" = None
    findings: Sequence[Finding] = ()
    table: pd.DataFrame | None = None
