"""What the studies off the clean model share: a phase diagram for each method, and what they show."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from erspud.report import plots
from erspud.report.sections import Finding

# A colour scale that reached down to rounding would show every inexact error in one colour.
LEAST_ERROR_DRAWN = 1e-4
SUCCESS_COLOURS = "Colour is the share of trials in a cell."
ERROR_COLOURS = (
    f"Colour is the median over trials. Errors below {LEAST_ERROR_DRAWN:g} are drawn at that value."
)


def sparsities(rows: pd.DataFrame) -> list[str]:
    """Which of `theta` and `k` the cells use."""
    return [axis for axis in ("theta", "k") if rows[axis].notna().any()]


def diagrams(rows: pd.DataFrame, x: str, y: str, value: str, oracle: bool = False) -> Figure:
    """A panel for each method and, if asked, one for least squares on the true X."""
    panels = [(str(method), own) for method, own in rows.groupby("method", sort=False)]
    if oracle:
        first = panels[0][1]
        panels.append((plots.ORACLE, first.assign(error=first["oracle_error"])))
    panels = [(title, own.assign(error=own["error"].clip(lower=LEAST_ERROR_DRAWN))) for title, own in panels]
    return plots.phases(panels, x, y, value)


def successes(rows: pd.DataFrame, x: str, y: str) -> Iterator[Finding]:
    """How much of the grid each method recovers."""
    for method, own in rows.groupby("method", sort=False):
        rates = own.groupby([x, y])["success"].mean()
        yield Finding(
            f"{method} succeeds in {own['success'].sum():.0f} of {len(own)} trials, and in most trials of "
            f"{(rates > 0.5).sum()} of {len(rates)} cells."
        )


def errors(rows: pd.DataFrame, x: str, y: str) -> Iterator[Finding]:
    """Each method's error and time, and how often it is the most accurate."""
    medians = rows.pivot_table("error", [x, y], "method", "median", sort=False)
    for method, own in rows.groupby("method", sort=False):
        least = (medians[method] == medians.min(axis=1)).sum()
        rank = f" It has the least in {least} of {medians[method].count()} cells." * (medians.shape[1] > 1)
        yield Finding(
            f"{method}: a cell's median error is {medians[method].min():.2g} to {medians[method].max():.2g}."
            f"{rank} The median trial takes {own['seconds'].median():.2g} s."
        )
