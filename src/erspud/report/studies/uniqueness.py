"""Theorem 1: when X is the only sparsest factor, beside when an algorithm finds it."""

from collections.abc import Iterator

import pandas as pd

from erspud.report import plots, style
from erspud.report.estimates import explain
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Growth, trend

PROPERTIES = {
    "full_rank": "X has full rank",
    "unique": "X is the only sparsest factor",
    "sparsest": "The rows of X are the sparsest vectors",
}


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    if "unique" not in rows or rows["full_rank"].isna().all():
        return
    # Each property stands beside the algorithms as if it were one more method.
    events = pd.concat(
        [rows.assign(method=text, success=rows[column]) for column, text in PROPERTIES.items()] + [rows]
    ).dropna(subset=["success"])
    undecided = int(rows["undecided"].sum())
    for family in scaling.families(events, ["n", "p", "method"]):
        lines = family.rows.assign(line=family.rows["method"])
        figure = plots.curves(
            [(f"n = {n:g}", part) for n, part in lines.groupby("n")], "p", "success", "method"
        )
        for axes in figure.axes:
            axes.set_ylabel("share of trials" if axes.get_ylabel() else "")
        figure.suptitle(style.wrap(family.label, 100), fontsize="medium")
        found = {
            str(event): scaling.thresholds(part, "p", "rising")
            for event, part in lines.groupby("method", sort=False)
        }
        findings = list(_findings(family, found))
        if undecided:
            text = (
                f"In the whole study the search ran out of steps on {undecided} trials; the rates omit them."
            )
            findings.append(Finding(text))
        caption = (
            f"{family.setting}. The properties of X are decided by exhaustive search. X is the only sparsest "
            "factor when every combination of rows has more nonzeros than each row in it; its rows are the "
            f"sparsest vectors when every combination has more than the densest row. {explain('success')}"
        )
        table = scaling.table(found, "p")
        title = f"Uniqueness and recovery: {family.label}" if family.label else "Uniqueness and recovery"
        yield Section("uniqueness", title, caption, figure, findings, table)


def _findings(family: scaling.Family, found: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    if (points := found.get(PROPERTIES["unique"])) is not None:
        claim = Growth(f"Theorem 1 says that C n ln n samples make the factors unique{family.case}.", 1, 1)
        yield claim.test(points, "the samples that make X the only sparsest factor")
    if (points := found.get(PROPERTIES["sparsest"])) is not None:
        yield Finding(trend(points, "the samples that make the rows of X the sparsest vectors"))
    trials = family.rows.pivot_table(index=["n", "p", "trial"], columns="method", values="success")
    for method in (event for event in found if event not in PROPERTIES.values()):
        both = trials.reindex(columns=[PROPERTIES["unique"], method]).dropna()
        unique, recovered = (both.iloc[:, column] == 1 for column in (0, 1))
        yield Finding(
            f"{method} recovered A in {(unique & recovered).sum()} of the {unique.sum()} trials where X was "
            f"the only sparsest factor, and in {(~unique & recovered).sum()} of the other {(~unique).sum()}."
        )
