"""Figure 1 of Spielman, Wang and Wright (2012), with its boundary drawn over ours."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patheffects import withStroke

from erspud.report import plots, style
from erspud.report.sections import Finding, Section
from erspud.report.series import is_geometric, split
from erspud.report.studies import scaling

# The largest k whose cell is white at each n, read from the published figure.
PUBLISHED = {
    "single-column": {10: 3, 20: 5, 30: 8, 40: 8, 50: 10, 60: 10},
    "ksvd": {10: 1, 20: 1, 30: 2, 40: 2, 50: 3, 60: 3},
}
WHITE = 1e-3  # the mean error up to which a published cell looks white
# Reading the figure is uncertain by one k, and exact solves do slightly better than the published ones.
BELOW, ABOVE = 1, 2


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    rows = rows.dropna(subset=["k"])
    families = scaling.families(rows, ["n", "k"], "error")
    if not families:
        return
    with_missing = {tuple(levels.values()): part for levels, part in split(rows, ["n", "k"])}
    figure, grid = style.panels(len(families), height=2.9)
    findings = []
    table: dict[str, dict] = {}
    for axes, family in zip(grid, families, strict=True):
        method = family.levels["method"]
        shown = with_missing[tuple(family.levels.values())]
        boxes = plots.draw_phase(axes, shown, "n", "k", "success", Normalize(0, 1))
        axes.set(title=style.wrap(family.name), ylabel="k, nonzeros in a column")
        white = family.rows.groupby(["n", "k"])["error"].mean() <= WHITE
        ours = {n: _boundary(column.droplevel("n")) for n, column in white.groupby("n")}
        _draw_boundary(axes, ours, f"ours: mean error ≤ {WHITE:g}", color="black", linewidth=2.4)
        table[family.name] = ours
        exact = family.rows.groupby(["n", "k"])["success"].min().sum()
        text = f"{white.sum()} of {len(white)} cells have mean error ≤ {WHITE:g}; {exact:.0f} always succeed."
        findings.append(Finding(f"{family.name}: {text}"))
        if published := {n: k for n, k in PUBLISHED.get(method, {}).items() if n in ours}:
            _draw_boundary(
                axes, published, "published", color="#E8403A", linestyle=(0, (2, 1.2)), linewidth=1.6
            )
            table[f"published {method}"] = published
            findings.append(_comparison(family, ours, published))
    figure.colorbar(boxes, ax=grid, label=style.name("success"), aspect=25, pad=0.02)
    style.legend(figure)
    caption = (
        f"{families[0].common}. The published figure shows mean error, for Gaussian A and values and "
        "p = 5 n ln n. A boundary is the largest k up to which it is small enough to be drawn white there."
    )
    boundaries = pd.DataFrame(table).rename_axis("n").reset_index()
    yield Section("spielman", "The published phase diagram", caption, figure, findings, boundaries)


def _boundary(white: pd.Series) -> float:
    """The last k of the unbroken run of white cells from the sparsest."""
    run = white.index[white.cummin()]
    return run.max() if len(run) else white.index.min() - 1


def _draw_boundary(axes: Axes, boundary: dict, label: str, **pen: Any) -> None:
    n = np.array(list(boundary), dtype=float)
    left, right = plots.box_edges(n, is_geometric(n))
    heights = np.repeat(list(boundary.values()), 2) + 0.5
    halo = [withStroke(linewidth=3.4, foreground="white")] if "linestyle" not in pen else []
    axes.plot(
        np.column_stack([left, right]).ravel(), heights, label=label, clip_on=False, path_effects=halo, **pen
    )


def _comparison(family: scaling.Family, ours: dict, published: dict) -> Finding:
    gaps = np.array([ours[n] - k for n, k in published.items()])
    listed = ", ".join(f"{gap:+.0f}" if gap else "0" for gap in gaps)
    text = f"{family.name}: our boundary less the published one is {listed}."
    # A boundary at the top of a shortened grid says only that the true one is no lower.
    tops = family.rows.groupby("n")["k"].max()
    if any(ours[n] == tops[n] < k for n, k in published.items()):
        return Finding(f"{text} The grid stops below the published boundary.", "undecided")
    within = bool(((gaps >= -BELOW) & (gaps <= ABOVE)).all())
    return Finding.checked(within, f"{text} From −{BELOW} to +{ABOVE} at every n counts as agreement.")
