"""The range 2/n ≤ θ ≤ α/√n: the largest θ that is recovered, against n."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erspud.model.values import OUTSIDE_THE_THEOREMS
from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    families = scaling.families(rows, ["n", "theta"])
    if not families:
        return
    figure, (plain, scaled) = style.panels(2, height=2.9)
    labelled = []
    findings: list[Finding] = []
    for index, family in enumerate(families):
        points = scaling.halfway_points(family.rows, "theta", "falling")
        label = family.name
        # A slight sideways shift keeps the bars of different laws apart.
        shifted = points.assign(n=points["n"] * 1.012 ** (index - (len(families) - 1) / 2))
        scaling.draw_thresholds(plain, shifted, 1, label, style.pen(index))
        scaling.draw_thresholds(scaled, shifted, points["n"] ** -0.5, label, style.pen(index))
        labelled.append((label, points))
        findings += _findings(family, points)
    n = np.unique(rows["n"])
    scaling.draw_reference(plain, n, n**-0.5, "1/√n")
    scaling.draw_reference(plain, n, 2 / n, "2/n", 1)
    scaling.log_axes(plain, n, "θ at half success")
    scaling.log_axes(scaled, n, "θ √n at half success")
    style.legend(figure)
    caption = (
        f"{families[0].common}. On the right, flat is θ = α/√n. The theorems promise recovery up to some "
        f"α/√n, so a threshold that falls more slowly agrees with them. {scaling.THRESHOLD_BARS}"
    )
    table = scaling.threshold_rows(labelled, "θ at half success")
    yield Section("sparsity", "The densest X recovered", caption, figure, findings, table)


def _findings(family: scaling.Family, points: pd.DataFrame) -> Iterator[Finding]:
    exponent = scaling.Exponent.fit(points)
    if exponent is None:
        yield scaling.no_exponent(family)
        return
    alphas = (points["halfway"] * np.sqrt(points["n"])).dropna()
    text = (
        f"{family.prefix}the fitted α is {np.exp(np.log(alphas).mean()):.2f} ({scaling.extent(alphas)} at "
        f"single sizes). Left free, the power of n is {exponent}, where α/√n has −0.5."
    )
    if family.levels["values"].startswith(tuple(OUTSIDE_THE_THEOREMS)):
        yield Finding(f"{text} This law is outside the theorems.")
    else:
        finding = exponent.against(-0.5, text, at_most=False)
        if finding.verdict == "disagrees" and family.levels["method"].startswith("adaptive-pairs"):
            finding = Finding(f"{finding.text} A budget on the pairs can also cause this.", "disagrees")
        yield finding
    short = points["n"][scaling.known_range(points)[1] < 2 / points["n"]]
    if len(short):
        sizes = ", ".join(f"{n:g}" for n in short)
        yield Finding(f"{family.prefix}the threshold is below 2/n at n = {sizes}: the range is empty there.")
