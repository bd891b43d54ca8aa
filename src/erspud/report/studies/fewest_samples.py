"""Problem 1 against Problem 2: the least p that any method could need, beside what each method needs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Claim
from erspud.report.threshold_plots import draw_thresholds

AIMED_N, AIMED_DENSITIES, AIMED_RATIO = 128, (0.1, 0.3), 2
AIM = Claim(
    "At n = 128 and θ from 0.1 to 0.3, auto should need at most twice the floor.",
    "Every interval lies within that.",
    "An interval lies wholly above that.",
)
FLOOR = "floor for any method"
EXPLANATION = (
    "Below the floor, X usually has a row with no nonzero or with fewer than m − 1 zeros. "
    "A method that is never exact may have a looser tolerance, which the top of this page states."
)


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    for family in scaling.families(rows, ["n", "theta", "p", "method"]):
        # A formula such as 2/n is one series along n.
        density = (
            family.rows["theta_formula"].replace("", None).fillna(family.rows["theta"].map("{:g}".format))
        )
        points = pd.concat(
            scaling.thresholds(part, "p", "rising").assign(method=method, theta=theta)
            for (method, theta), part in family.rows.groupby(["method", density], sort=False)
        ).reset_index(drop=True)
        points = points.assign(floor=scaling.floor(points)).sort_values(["density", "n"], kind="stable")
        yield from _against_n(family, points)
        yield from _against_theta(family, points)


def _against_n(family: scaling.Family, points: pd.DataFrame) -> Iterator[Section]:
    panels = [(theta, own) for theta, own in points.groupby("theta", sort=False) if own["n"].nunique() > 1]
    if not panels:
        return
    figure, grid = style.panels(len(panels), height=2.9, sharey=True)
    for axes, (theta, own) in zip(grid, panels, strict=True):
        sizes = own.drop_duplicates("n").sort_values("n")
        scaling.draw_reference(axes, sizes["n"], sizes["floor"] / sizes["n"], FLOOR)
        lines = {str(method): part.sort_values("n") for method, part in own.groupby("method")}
        ylabel = "threshold of p / n" * (axes is grid[0])
        scaling.draw(axes, lines, "rising", ylabel, lambda part: part["n"], style.pens(points["method"]))
        axes.set_title(f"θ = {theta}")
    style.log_scale(grid[0], "y")  # for the span of all panels
    style.legend(figure)
    every = {f"{method}, θ = {theta}": own for (method, theta), own in points.groupby(["method", "theta"])}
    caption = f"{family.setting}. {EXPLANATION} {scaling.explain(every)}"
    table = scaling.table(every, "p").assign(floor=pd.concat(every.values())["floor"].to_numpy())
    yield Section(
        "fewest-samples", "The fewest samples, against n", caption, figure, list(_ratios(points)), table
    )


def _ratios(points: pd.DataFrame) -> Iterator[Finding]:
    for method, own in points.groupby("method", sort=False):
        share = f"{(~own['bracketed']).sum()} of its {len(own)} cases"
        text = f"In {share} the threshold of {method} is beyond the range tried."
        if own["bracketed"].any():
            ratios, sizes = scaling.extent(own["halfway"] / own["floor"]), scaling.extent(own["n"])
            measured = f"For n = {sizes}, {method} needs {ratios} times the floor."
            text = measured if own["bracketed"].all() else f"{measured} {text}"
        yield Finding(text)


def _against_theta(family: scaling.Family, points: pd.DataFrame) -> Iterator[Section]:
    """At each n that has more than the fewest densities, or at every n if all have as many."""
    counts = points.groupby("n")["density"].nunique()
    sizes = counts.index[(counts == counts.max()) & (counts > 1)]
    if sizes.empty:
        return
    figure, grid = style.panels(len(sizes), height=2.9, sharey=True)
    pens = style.pens(points["method"])
    for axes, n in zip(grid, sizes, strict=True):
        own = points[points["n"] == n]
        scaling.draw_reference(axes, own["density"], own["floor"] / n, FLOOR)
        scaling.draw_reference(axes, own["density"], AIMED_RATIO * own["floor"] / n, "twice the floor", 1)
        for method, part in own.groupby("method"):
            draw_thresholds(axes, part["density"], part, "rising", n, label=method, **pens[str(method)])
        style.grid_scale(axes, "x", own["density"])
        axes.set(title=f"n = {n:g}", xlabel="θ", ylabel="threshold of p / n" * (axes is grid[0]))
    style.log_scale(grid[0], "y")
    for axes in grid:
        style.dodge(axes)
    style.legend(figure)
    caption = f"{family.setting}. {EXPLANATION} {scaling.explain({'': points})}"
    yield Section(
        "fewest-samples-theta", "The fewest samples, against θ", caption, figure, list(_aim(points))
    )


def _aim(points: pd.DataFrame) -> Iterator[Finding]:
    own = points[(points["method"] == "auto") & (points["n"] == AIMED_N)]
    own = own[own["density"].between(*AIMED_DENSITIES)]
    if not {*AIMED_DENSITIES} <= {*own["density"]}:
        return
    low, high = (ends / own["floor"] for ends in scaling.known_range(own))
    each = (
        f"{least:.2f} to {most:.2f} at θ = {theta:g}"
        if np.isfinite(most)
        else f"over {least:.2f} at θ = {theta:g}"
        for least, most, theta in zip(low, high, own["density"], strict=True)
    )
    text = f"As a multiple of the floor, its threshold is {', '.join(each)}."
    yield AIM.test(text, low.max(), high.max(), most=AIMED_RATIO)
