"""Theorems 6 and 11: a tall A, by reduction or by augmentation, and whether the latter is invertible."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erspud.report import figures, style
from erspud.report.estimates import binomial_interval
from erspud.report.plots import draw_curve
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    yield from _recovery(rows)
    yield from _singularity(rows)


def _recovery(rows: pd.DataFrame) -> Iterator[Section]:
    families = scaling.families(figures.having(rows, "success"), ["n", "p"])
    if not families:
        return
    figure, (axes,) = style.panels(1, height=2.8)
    labelled, findings = [], []
    for index, family in enumerate(families):
        points = scaling.halfway_points(family.rows, "p", "rising")
        label = family.name
        scaling.draw_thresholds(axes, points, 1, label, style.pen(index))
        labelled.append((label, points))
        exponent = scaling.Exponent.fit(points)
        if exponent is None:
            findings.append(scaling.no_exponent(family))
            continue
        own = scaling.slope(exponent.n, exponent.n * np.log(exponent.n) ** 4)
        text = (
            f"{label}: half the trials succeed at p = {scaling.extent(points['halfway'])}, a power of n of "
            f"{exponent}. Theorem 6 allows n ln⁴ n, whose own slope over these sizes is {own:.2f}."
        )
        findings.append(exponent.against(own, text))
    scaling.log_axes(axes, pd.concat([points["n"] for _, points in labelled]), "p at half success")
    style.legend(figure)
    caption = (
        f"{families[0].common}. Reducing works in the row space of Y, so n should not matter. Augmenting "
        f"adds n − m random atoms and solves a square problem of size n. {scaling.THRESHOLD_BARS}"
    )
    table = scaling.threshold_rows(labelled, "p at half success")
    yield Section("rectangular", "Samples needed for a tall dictionary", caption, figure, findings, table)


def _singularity(rows: pd.DataFrame) -> Iterator[Section]:
    families = scaling.families(rows, ["n"], "singular")
    if not families:
        return
    figure, (axes,) = style.panels(1, height=2.8)
    findings = []
    for index, family in enumerate(families):
        counted = family.rows.assign(count=(family.rows["singular"] * family.rows["draws"]).round())
        cells = counted.groupby(counted["n"] - counted["m"])[["count", "draws"]].sum()
        cells["centre"] = cells["count"] / cells["draws"]
        cells["low"], cells["high"] = binomial_interval(cells["count"], cells["draws"])
        pen, never = style.pen(index), cells["count"] == 0
        draw_curve(axes, cells.index, cells.mask(never, axis=0), label=family.label or "singular", **pen)
        axes.plot(
            cells.index[never], cells["high"][never], "v", color=pen["color"], mfc="white", markersize=6
        )
        findings.append(_decay(family, cells))
    style.log_scale(axes, "y")
    axes.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    axes.set(xlabel="n − m, the columns added", ylabel="share of [A Ã] that are singular")
    style.legend(figure)
    caption = (
        "Ã has independent ±1 entries. Bars are 95% binomial intervals over all draws; an open triangle is "
        "the upper end where none was singular."
    )
    yield Section("singularity", "How often the augmented dictionary is singular", caption, figure, findings)


def _decay(family: scaling.Family, cells: pd.DataFrame) -> Finding:
    """Theorem 11 promises a rate of at most (1 − δ)^(n − m) for some δ > 0, once n is large."""
    peak, last = cells["centre"].idxmax(), cells.index[-1]
    if not cells["count"].any():
        return Finding(f"{family.prefix}none of {cells['draws'].sum():.0f} draws was singular.", "agrees")
    added = cells[cells.index > 0]
    base = (added["high"] ** (1 / added.index.to_numpy())).max()
    text = (
        f"{family.prefix}the share peaks at {cells['centre'][peak]:.2g} with {peak:g} columns added, and is "
        f"{cells['centre'][last]:.2g} with {last:g}. Every share is under {base:.2f} to the power n − m, the "
        "form of Theorem 11."
    )
    return Finding(text, "agrees" if cells["high"][last] < cells["low"][peak] else "undecided")
