"""Theorems 6 and 11: a tall A, by reduction or by augmentation, and whether the latter is invertible."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erspud.report import figures, style
from erspud.report.estimates import binomial_interval
from erspud.report.plots import draw_curve
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Claim, Growth, trend

RECOVERY = Growth("Theorem 6 says that C n ln⁴ n samples suffice for a tall dictionary.", 1, 4)
# Fewer singular draws than this give too rough a rate to extrapolate from.
FEWEST_SINGULAR = 100


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    yield from _recovery(rows)
    yield from _singularity(rows)


def _recovery(rows: pd.DataFrame) -> Iterator[Section]:
    families = scaling.families(figures.having(rows, "success"), ["n", "p"])
    if not families:
        return
    lines = {family.name: scaling.thresholds(family.rows, "p", "rising") for family in families}
    figure, (axes,) = style.panels(1, height=2.8)
    scaling.draw(axes, lines, "rising", "threshold of p / (n ln n)", scaling.n_log_n)
    style.legend(figure)
    findings = [_growth(points, f"the samples that {label} needs") for label, points in lines.items()]
    caption = (
        f"{families[0].common}. Reducing works in the row space of Y. Augmenting adds n − m random atoms and "
        "solves a square problem of size n; unlike any other method, it is told the true θ and law for that. "
        f"{scaling.explain(lines)}"
    )
    table = scaling.table(lines, "p")
    yield Section("rectangular", "Samples needed for a tall dictionary", caption, figure, findings, table)


def _growth(points: pd.DataFrame, subject: str) -> Finding:
    if points["m"].is_unique:
        return RECOVERY.test(points, subject)
    shared = "Sizes with the same m share their X, so the margin is not valid and no claim is tested."
    return Finding(f"{trend(points, subject)} {shared}")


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
    """Fit an exponential and a power law to the peak and the middle, and try both on the last size."""
    cells = cells[cells.index > 0]
    if not cells["count"].any():
        return Finding(f"None of {cells['draws'].sum():.0f} draws{family.case} was singular.")
    rate, peak, last = cells["centre"], cells["centre"].idxmax(), cells.index[-1]
    middle = cells.index[np.abs(cells.index - (peak + last) / 2).argmin()]
    seen = ", ".join(f"{rate[added]:.2g} at {added:g}" for added in dict.fromkeys([peak, middle, last]))
    text = f"By the number of columns added, the share is {seen}."
    claim = Claim(
        f"Theorem 11 says that the share of singular matrices falls exponentially in n − m{family.case}.",
        "The last share is nearer the exponential, or below it.",
        "The last share is nearer the power law, or above it.",
    )
    if not peak < middle < last or cells["count"][middle] < FEWEST_SINGULAR:
        return claim.undecided(f"{text} Too few draws past the peak are singular to fit a curve.")
    fall = np.array([cells["low"][middle] / cells["high"][peak], cells["high"][middle] / cells["low"][peak]])
    steps = np.array([(last - middle) / (middle - peak), np.log(last / middle) / np.log(middle / peak)])
    exponential, power_law = rate[middle] * (rate[middle] / rate[peak]) ** steps
    text += f" From the first two, an exponential predicts {exponential:.2g} for the last,"
    text += f" and a power law {power_law:.2g}."
    # The limit lies halfway between the two predictions, and has an interval of its own.
    limits = cells.loc[middle, ["low", "high"]].to_numpy(float) * fall ** steps.mean()
    return claim.test(text, cells["low"][last] / limits[1], cells["high"][last] / limits[0], most=1)
