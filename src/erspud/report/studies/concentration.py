"""Lemma 10, Theorem 12 and Facts 19 and 20: how ‖Xᵀv‖₁ concentrates, and what each argument asks for."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from erspud.report import style, words
from erspud.report.estimates import estimates
from erspud.report.plots import draw_curve
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.report.studies.verdicts import Growth, power, slope, trend
from erspud.theory import bounds

DEVIATION = 0.1  # the arguments' c
CHANCE = 0.5  # of failure, so that a requirement compares with a halfway point
LOWER_BOUND = (
    "The vectors v come from a search, so each deviation is a lower bound on the supremum. "
    "That cannot bear out an upper bound, so no claim is tested here."
)


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    for family in scaling.families(rows, ["n", "p"], "deviation"):
        # The arguments speak of X alone, whose number of rows they call n.
        trials = family.rows.assign(n=family.rows["m"]).query("n > 1")
        if len(trials):
            yield _deviations(family, trials)
            yield _requirements(family, trials)
    for family in scaling.families(rows, ["n"], "gaussian_supremum"):
        if (family.rows["n"] > 1).any():
            yield _suprema(family.rows.query("n > 1"))


def _deviations(family: scaling.Family, trials: pd.DataFrame) -> Section:
    figure, grid = style.panels(2, height=2.7, sharey=True)
    trials = trials.assign(ratio=trials["p"] / scaling.n_log_n(trials))
    findings = []
    ratios = np.array([trials["ratio"].min(), trials["ratio"].max()])
    claims = {"deviation": "Theorem 12", "deviation_over_mu_min": "Lemma 10"}
    for axes, (value, claim) in zip(grid, claims.items(), strict=True):
        for index, (n, part) in enumerate(trials.groupby("n")):
            cells = estimates(part, ["ratio"], value)
            draw_curve(axes, cells["ratio"], cells, label=f"n = {n:g}", **style.pen(index))
        scaling.draw_reference(axes, ratios, ratios**-0.5, "√(n ln n / p)")
        axes.set(xlabel="p / (n ln n)", ylabel=words.name(value), title=claim)
        medians = trials.groupby(["n", "ratio"])[value].median().reset_index()
        constants = scaling.extent(medians[value] * np.sqrt(medians["ratio"]))
        findings.append(Finding(f"The {words.name(value)} is {constants} times √(n ln n / p) in every cell."))
    points = scaling.thresholds(
        trials.assign(success=1.0 * (trials["deviation"] <= DEVIATION)), "p", "rising"
    )
    findings.append(
        Finding(trend(points, f"the samples that keep the deviation found within {DEVIATION:g} μ(v)"))
    )
    for axes in grid:
        style.log_scale(axes, "x")
        style.log_scale(axes, "y")
    style.legend(figure)

    sizes = trials.groupby("n").first().reset_index()
    low = sizes["mu_min"] / (sizes["p"] * np.sqrt(sizes["theta"] / sizes["n"]))
    high = sizes["mu_max"] / (sizes["p"] * sizes["theta"])
    means = f"μ_min is {scaling.extent(low)} times p √(θ/n), and μ_max is {scaling.extent(high)} times p θ"
    findings.append(Finding(f"The least mean {means}."))
    table = pd.DataFrame(
        {"n": sizes["n"], "θ": sizes["theta"], "μ_min / (p √(θ/n))": low, "μ_max / (p θ)": high}
    )
    caption = f"{family.setting}. {LOWER_BOUND} The means μ(v) are exact. Points are medians, with quartiles."
    title = f"Worst deviation found: {family.label}".removesuffix(": ")
    return Section("deviation", title, caption, figure, findings, table)


def _requirements(family: scaling.Family, trials: pd.DataFrame) -> Section:
    unit = trials["p"] * np.sqrt(trials["theta"] / trials["n"])
    within = trials["deviation_over_mu_min"] * trials["mu_min"] <= DEVIATION * unit
    points = scaling.thresholds(trials.assign(success=within.astype(float)), "p", "rising")
    n = points["n"].to_numpy()
    needs = {
        "plain union bound": bounds.union_bound(n, points["density"].to_numpy(), DEVIATION, CHANCE),
        "two-level net": bounds.two_level_net(n, DEVIATION, CHANCE),
        "chaining bound (constant 1)": bounds.chaining(n, DEVIATION, CHANCE),
    }
    figure, (axes,) = style.panels(1, height=2.9)
    lines = {"measured (a lower bound)": points}
    for index, (argument, need) in enumerate(needs.items()):
        scaling.draw_reference(axes, n, need / scaling.n_log_n(points), argument, index)
    scaling.draw(axes, lines, "rising", "p / (n ln n)", scaling.n_log_n, dict.fromkeys(lines, style.pen(0)))
    style.legend(figure)
    caption = (
        f"{family.setting}. The p at which half the trials deviate by at most {DEVIATION} p √(θ/n), beside "
        "what each argument requires for that. The two nets carry the slides' constants, which are for ±1 "
        f"values. {LOWER_BOUND} {scaling.explain(lines)}"
    )
    findings = list(_requirement_findings(points, needs))
    table = scaling.table(lines, "p").drop(columns="series").assign(**needs)
    title = f"Samples that concentration needs: {family.label}".removesuffix(": ")
    return Section("requirements", title, caption, figure, findings, table)


def _requirement_findings(points: pd.DataFrame, needs: dict[str, np.ndarray]) -> Iterator[Finding]:
    yield Finding(trend(points, "the measured p"))
    if points["bracketed"].sum() > 1:
        for argument, need in needs.items():
            ratios, growth = scaling.extent(need / points["halfway"]), power(slope(points["n"], need))
            yield Finding(f"The {argument} asks for {ratios} times the measured p, and grows as {growth}.")


def _suprema(trials: pd.DataFrame) -> Section:
    figure, (axes,) = style.panels(1, height=2.6)
    findings = []
    facts = (("Fact 19", "Gaussian", "√(ln n)", 0.5), ("Fact 20", "exponential", "ln n", 1))
    for index, (fact, law, formula, logs) in enumerate(facts):
        means = trials.groupby("n")[f"{law.lower()}_supremum"].agg(["mean", "sem", "count"]).reset_index()
        n, mean, margin = means["n"], means["mean"], stdtrit(means["count"] - 1, 0.975) * means["sem"]
        axes.plot(n, mean / np.log(n) ** logs, label=f"{fact}: {law}, over {formula}", **style.pen(index))
        points = means.assign(halfway=mean, low=mean - margin, high=mean + margin, bracketed=True)
        statement = f"{fact} rests on the mean of ‖x‖∞ being at most C {formula} for {law} x."
        # The two facts differ by half a factor of ln n, so the limit is half of that.
        findings.append(Growth(statement, 0, logs, limit=(0, logs + 0.25)).test(points, "the mean"))
    style.log_scale(axes, "x")
    axes.set(xlabel="n", ylabel="mean of ‖x‖∞ / claimed growth")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    style.legend(figure)
    caption = (
        "The supremum of ⟨t, x⟩ over the ℓ1 ball is ‖x‖∞. Up to constants its mean is γ₂ for Gaussian x, and "
        "γ₂ + γ₁ for exponential x, so a curve that stays bounded bears the fact out."
    )
    return Section("suprema", "Facts 19 and 20", caption, figure, findings)
