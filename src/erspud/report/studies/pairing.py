"""Why all pairs: the samples that each way of choosing the programs needs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Claim, trend
from erspud.report.tables import threshold_text

RIVALS = ("random-pairs", "single-column")


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    covered = rows["method"].isin(["all-pairs", *RIVALS])
    yield from _section(rows[covered], "pairing", "Samples needed by each choice of programs")
    yield from _section(rows[~covered], "pairing-others", "Other methods, which the claim does not cover")


def _section(rows: pd.DataFrame, name: str, title: str) -> Iterator[Section]:
    families = scaling.families(rows, ["n", "p", "method"])
    if not families:
        return
    figure, grid = style.panels(len(families), height=2.8, sharey=True)
    everything = {}
    findings: list[Finding] = []
    for axes, family in zip(grid, families, strict=True):
        by_method = family.rows.groupby("method", sort=False)
        lines = {str(method): scaling.thresholds(part, "p", "rising") for method, part in by_method}
        ylabel = "threshold of p / (n ln n)" * (axes is grid[0])
        scaling.draw(axes, lines, "rising", ylabel, scaling.n_log_n, style.pens(rows["method"]))
        axes.set_title(style.wrap(family.label))
        findings += _comparisons(family, lines)
        for method, points in lines.items():
            findings.append(Finding(trend(points, f"the samples that {method} needs{family.case}")))
            everything[family.prefix + method] = points
    style.log_scale(grid[0], "y")  # for the span of all panels
    style.legend(figure)
    caption = f"{families[0].common}. {scaling.explain(everything)}"
    yield Section(name, title, caption, figure, findings, scaling.table(everything, "p"))


def _comparisons(family: scaling.Family, lines: scaling.Lines) -> Iterator[Finding]:
    """Each rival against all pairs, at the largest n that both ran."""
    for rival in RIVALS:
        both = [lines[name].set_index("n") for name in ("all-pairs", rival) if name in lines]
        if len(both) < 2 or not (shared := {*both[0].index} & {*both[1].index}):
            continue
        points = pd.DataFrame([each.loc[max(shared)] for each in both]).reset_index(drop=True)
        ours, theirs = (threshold_text(point) for _, point in points.iterrows())
        text = f"At n = {max(shared):g} the threshold of p is {ours} for all-pairs and {theirs} for {rival}"
        if points["bracketed"].all():
            text += f", a ratio of {points['halfway'][1] / points['halfway'][0]:.2g}"
        claim = Claim(
            f"All pairs of columns need fewer samples than {rival} does{family.case}.",
            "The intervals lie apart, with all-pairs below.",
            "The intervals lie apart, with all-pairs above.",
        )
        low, high = (ends.to_numpy() for ends in scaling.known_range(points))
        with np.errstate(divide="ignore"):
            yield claim.test(f"{text}.", low[1] / high[0], high[1] / low[0], least=1)
