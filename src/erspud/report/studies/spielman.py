"""Figure 1 of Spielman, Wang and Wright (2012), with its boundary drawn over ours."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patheffects import withStroke
from scipy.special import stdtrit

from erspud.report import plots, style, words
from erspud.report.sections import Finding, Section
from erspud.report.series import is_geometric, split
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Claim

# The largest k whose cell is white at each n, read from the published figure.
PUBLISHED = {
    "single-column": {10: 3, 20: 5, 30: 8, 40: 8, 50: 10, 60: 10},
    "ksvd": {10: 1, 20: 1, 30: 2, 40: 2, 50: 3, 60: 3},
}
WHITE = 1e-3  # the mean error up to which a published cell looks white
# A boundary is a whole number, read from a figure of ten trials, so a gap is uncertain by at least a row.
LEAST_SPREAD = 1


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
        text = f"a mean error of at most {WHITE:g} in {white.sum()} of {len(white)} cells"
        findings.append(Finding(f"{family.name} has {text}, and succeeds in every trial of {exact:.0f}."))
        if published := {n: k for n, k in PUBLISHED.get(method, {}).items() if n in ours}:
            _draw_boundary(
                axes, published, "published", color="#E8403A", linestyle=(0, (2, 1.2)), linewidth=1.6
            )
            table[f"published {method}"] = published
            findings.append(_comparison(family, ours, published))
    figure.colorbar(boxes, ax=grid, label=words.name("success"), aspect=25, pad=0.02)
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
    """The limit is halfway between the two published boundaries, so a match with the wrong one would show."""
    gaps = np.array([ours[n] - k for n, k in published.items()])
    listed = ", ".join(f"{gap:+.0f}" if gap else "0" for gap in gaps).replace("-", "−")
    text = f"At n = {', '.join(map(str, published))} our boundary less the published one is {listed} rows."
    claim = Claim(
        f"The paper's boundary for {family.name} is where that method stops succeeding.",
        "The figure is reproduced, as closely as that.",
        "The figure is not reproduced.",
    )
    # A boundary at the top of a shortened grid says only that the true one is no lower.
    tops = family.rows.groupby("n")["k"].max()
    if any(ours[n] == tops[n] < k for n, k in published.items()):
        return claim.undecided(f"{text} The grid stops below the published boundary.")
    if len(gaps) < 2:
        return claim.undecided(text)
    margin = stdtrit(len(gaps) - 1, 0.975) * max(gaps.std(ddof=1), LEAST_SPREAD) / np.sqrt(len(gaps))
    limit = float(np.mean([PUBLISHED["single-column"][n] - PUBLISHED["ksvd"][n] for n in published])) / 2
    text += (
        f" The mean is {gaps.mean():+.1f} ± {margin:.1f}, and the test allows {limit:.1f} either way, "
        "which is half the distance between the paper's boundaries for ER-SpUD(SC) and K-SVD."
    )
    return claim.test(text, gaps.mean() - margin, gaps.mean() + margin, -limit, limit)
