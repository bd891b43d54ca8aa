"""Theorem 5: at θ = c/n, about n ln n samples suffice."""

from collections.abc import Iterator

import pandas as pd

from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.sample_complexity import growth_findings


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    families = scaling.families(rows, ["n", "p"])
    if not families:
        return
    figure, (samples,) = style.panels(1, height=2.7)
    labelled = []
    findings: list[Finding] = []
    for index, family in enumerate(families):
        points = scaling.halfway_points(family.rows, "p", "rising")
        label = family.name
        scaling.draw_thresholds(samples, points, scaling.n_log_n(points), label, style.pen(index))
        labelled.append((label, points))
        findings += growth_findings(family, points, (("Theorem 5", "n ln n", 1, 1),))
    scaling.log_axes(samples, rows["n"], "p / (n ln n) at half success")
    style.legend(figure)
    caption = (
        f"{families[0].common}. The slides give no algorithm; very-sparse is our construction. It takes "
        f"the atoms from groups of parallel columns of Y. A flat line is n ln n. {scaling.THRESHOLD_BARS}"
    )
    table = scaling.threshold_rows(labelled, "p at half success")
    yield Section("very-sparse", "Samples needed when X is very sparse", caption, figure, findings, table)
