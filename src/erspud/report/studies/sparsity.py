"""The range 2/n ≤ θ ≤ α/√n: the largest θ that is recovered, against n."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from erspud.model.values import OUTSIDE_THE_THEOREMS
from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Growth, trend

# The rival claim is that only the range's other end, c/n, is recovered.
HALFWAY_TO_THE_RIVAL = (-0.75, 0)


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    pens = {law: style.pen(index) for index, law in enumerate(rows["values"].unique())}
    covered = rows["method"] == "all-pairs"
    yield from _section(rows[covered], "sparsity", "The densest X that all pairs recover", pens)
    yield from _section(rows[~covered], "sparsity-others", "Stand-ins, which the theorems do not cover", pens)


def _section(rows: pd.DataFrame, name: str, title: str, by_law: dict[str, dict]) -> Iterator[Section]:
    families = scaling.families(rows, ["n", "theta"])
    if not families:
        return
    lines = {family.name: scaling.thresholds(family.rows, "theta", "falling") for family in families}
    laws = [family.levels["values"] for family in families]
    pens = [by_law[law] for law in laws] if len({*laws}) == len(laws) else map(style.pen, range(len(laws)))
    named = dict(zip(lines, pens, strict=True))
    figure, (plain, scaled) = style.panels(2, height=2.9)
    n = np.unique(rows["n"])
    scaling.draw_reference(plain, n, n**-0.5, "1/√n")
    scaling.draw_reference(plain, n, 2 / n, "2/n", 1)
    scaling.draw(plain, lines, "falling", "threshold of θ", pens=named)
    scaling.draw(scaled, lines, "falling", "threshold of θ × √n", lambda points: points["n"] ** -0.5, named)
    style.legend(figure)
    findings = [_finding(family, lines[family.name]) for family in families]
    caption = f"{families[0].common}. On the right, a flat line is θ = α/√n. {scaling.explain(lines)}"
    yield Section(name, title, caption, figure, findings, scaling.table(lines, "θ"))


def _finding(family: scaling.Family, points: pd.DataFrame) -> Finding:
    law, method = family.levels["values"], family.levels["method"]
    subject = f"the densest θ that {method} recovers{family.case}"
    alphas = (points["halfway"] * np.sqrt(points["n"])).dropna()
    size = f" The thresholds are {scaling.extent(alphas)} times 1/√n." if len(alphas) else ""
    if law.startswith(tuple(OUTSIDE_THE_THEOREMS)):
        return Finding(f"{trend(points, subject)}{size} This law is outside the theorems.")
    if method != "all-pairs":
        return Finding(trend(points, subject) + size)
    statement = f"Theorem 4 says that θ may be as large as α/√n{family.case}, and does not exclude more."
    finding = Growth(statement, -0.5, limit=HALFWAY_TO_THE_RIVAL).test(points, "the densest θ recovered")
    return replace(finding, text=finding.text + size)
