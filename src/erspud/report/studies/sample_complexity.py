"""Theorems 2 and 4 and Conjecture 3: how the p at which half the trials succeed grows with n."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.theory.bounds import zero_row_bound

# The claim, its curve, and the curve's powers of n and of ln n.
CLAIMS = (("Conjecture 3", "n ln n", 1, 1), ("Theorem 4", "n ln⁴ n", 1, 4), ("Theorem 2", "n² ln² n", 2, 2))


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    families = scaling.families(rows, ["n", "p"])
    if not families:
        return
    figure, (wide, close) = style.panels(2, height=2.9)
    labelled = []
    findings: list[Finding] = []
    for index, family in enumerate(families):
        points = scaling.halfway_points(family.rows, "p", "rising")
        label, pen, unit = family.name, style.pen(index), scaling.n_log_n(points)
        for axes in (wide, close):
            scaling.draw_thresholds(axes, points, unit, label, pen)
            floor = zero_row_bound(points["m"], points["density"]) / unit
            axes.plot(points["n"], floor, color=pen["color"], linestyle=(0, (1, 1)), linewidth=1)
        labelled.append((label, points))
        findings += growth_findings(family, points)
    n = np.unique(rows["n"])
    for index, (claim, curve, power, logs) in enumerate(CLAIMS[1:]):
        scaling.draw_reference(
            wide, n, n ** (power - 1) * np.log(n) ** (logs - 1), f"{curve} ({claim})", 2 * index
        )
    wide.plot([], [], color=style.REFERENCE, linestyle=(0, (1, 1)), linewidth=1, label="zero-row lower bound")
    for axes, title in (
        (wide, "Beside the theorems"),
        (close, "Close up: flat would be n ln n (Conjecture 3)"),
    ):
        scaling.log_axes(axes, n, "p / (n ln n) at half success")
        axes.set_title(title)
    style.legend(figure)
    caption = (
        f"{families[0].common}. The theorems leave their constants open, so they are drawn with 1 and "
        "only slopes can be compared. Below the dotted bound, most X have a row of zeros. "
    )
    table = scaling.threshold_rows(labelled, "p at half success")
    yield Section(
        "sample-complexity", "Samples needed", caption + scaling.THRESHOLD_BARS, figure, findings, table
    )


def growth_findings(
    family: scaling.Family, points: pd.DataFrame, claims: tuple = CLAIMS
) -> Iterator[Finding]:
    """The fitted power of n against each claim's own slope over the same sizes, and the zero-row bound."""
    exponent = scaling.Exponent.fit(points)
    if exponent is None:
        yield scaling.no_exponent(family)
        return
    points = points[points["bracketed"]]
    yield Finding(f"{family.prefix}half the trials succeed at {scaling.growth(points)}.")
    for claim, curve, power, logs in claims:
        own = scaling.slope(exponent.n, exponent.n**power * np.log(exponent.n) ** logs)
        text = f"{family.prefix}{claim} allows {curve}, whose own slope over these sizes is {own:.2f}."
        yield exponent.against(own, text)
    floor = zero_row_bound(points["m"], points["density"])
    yield Finding.checked(
        (scaling.known_range(points)[1] >= floor).all(),
        f"{family.prefix}the thresholds are {scaling.extent(points['halfway'] / floor)} times the zero-row "
        f"lower bound, whose slope is {scaling.slope(exponent.n, floor):.2f}.",
    )
