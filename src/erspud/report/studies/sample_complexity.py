"""Conjecture 3, and with it Theorems 2 and 4: how the samples needed grow with n."""

from collections.abc import Iterator, Sequence

import pandas as pd

from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Growth

# Each implies those after it.
CLAIMS = (
    Growth("Conjecture 3 says that C n ln n samples suffice for an efficient method.", 1, 1),
    Growth("Theorem 4 says that C n ln⁴ n samples suffice for an efficient method.", 1, 4),
    Growth("Theorem 2 says that C n² ln² n samples suffice for an efficient method.", 2, 2),
)


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    yield from samples_needed(rows, "sample-complexity", "Samples needed", CLAIMS)


def samples_needed(
    rows: pd.DataFrame, name: str, title: str, claims: Sequence[Growth], remark: str = ""
) -> Iterator[Section]:
    """The thresholds in p beside the floor. A weaker claim is tested only if the stronger is not upheld."""
    families = scaling.families(rows, ["n", "p"])
    if not families:
        return
    lines = {family.name: scaling.thresholds(family.rows, "p", "rising") for family in families}
    figure, (axes,) = style.panels(1, height=2.8)
    findings = []
    for index, (label, points) in enumerate(lines.items()):
        floor, unit = scaling.floor(points), scaling.n_log_n(points)
        scaling.draw_reference(axes, points["n"], floor / unit, "floor for any method" * (not index), 1)
        for claim in claims:
            findings.append(claim.test(points, f"the samples that {label} needs"))
            if findings[-1].verdict == "agrees":
                break
        if points["bracketed"].any():
            multiples = (scaling.extent(points["halfway"] / each) for each in (unit, floor))
            findings.append(
                Finding(
                    "The threshold of {} is {} times n ln n, and {} times the floor.".format(
                        label, *multiples
                    )
                )
            )
    scaling.draw(axes, lines, "rising", "threshold of p / (n ln n)", scaling.n_log_n)
    style.legend(figure)
    caption = f"{families[0].common}. {remark}A flat line is n ln n. {scaling.explain(lines)}"
    yield Section(name, title, caption, figure, findings, scaling.table(lines, "p"))
