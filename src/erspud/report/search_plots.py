"""Where each search ran its trials, and what came of them."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from erspud.report import plots, style, words
from erspud.report.searches import located, searches
from erspud.report.sections import Section
from erspud.report.series import axes as axes_of
from erspud.report.series import number

MOST_PANELS = 12


def trial_sections(rows: pd.DataFrame, axis: str) -> Iterator[Section]:
    """A panel for each search along `axis`. Most values have too few trials for a curve with bars."""
    finished = rows[rows["success"].notna()]
    shown = list(islice(searches(finished), MOST_PANELS))
    if not shown:
        return
    figure, grid = style.panels(len(shown), sharey=True)
    pens, panels = style.pens(rows["method"]), []
    for axes, (search, own) in zip(grid, shown, strict=True):
        cells, found = own.groupby(axis)["success"].agg(["mean", "count"]), located(search, own)
        colour = pens[own["method"].iloc[0]]["color"]
        areas = cells["count"] * min(5, 200 / cells["count"].max())
        axes.scatter(cells.index, cells["mean"], areas, colour, alpha=0.45, linewidths=0)
        axes.axhline(search.rate, color=style.REFERENCE, linewidth=0.5, linestyle=":")
        axes.plot([found["low"], found["high"]], [search.rate] * 2, color="black", solid_capstyle="butt")
        axes.plot(found["halfway"], search.rate, "|", color="black", markersize=8)
        axes.set_ylim(-0.08, 1.08)
        if cells.index.min() > 0:
            style.log_scale(axes, "x")
        panels.append((words.describe(_levels(own, finished)), own))
    plots.label_panels(grid, panels, words.name(axis), words.name("success"))
    caption = "A dot's area is in proportion to its trials. The black bar is the threshold's 95% interval."
    if (count := finished["search"].nunique()) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {count} searches are drawn."
    yield Section(f"search-{axis}", f"The trials of each search along {words.name(axis)}", caption, figure)


def _levels(own: pd.DataFrame, rows: pd.DataFrame) -> dict[str, str]:
    """The axes that one search holds, and that set it apart from the others."""
    held = {
        axis: own[axis].iloc[0] for axis in axes_of(rows) if own[axis].nunique() == 1 < rows[axis].nunique()
    }
    return {axis: value if isinstance(value, str) else number(value) for axis, value in held.items()}
