"""Lemma 10, Theorem 12 and Facts 19 and 20: how ‖Xᵀv‖₁ concentrates, and what each argument asks for."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erspud.report import style
from erspud.report.estimates import estimates
from erspud.report.plots import draw_curve
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling
from erspud.theory import bounds

DEVIATION = 0.1  # the arguments' c
CHANCE = 0.5  # of failure, so that a requirement compares with a halfway point
LOWER_BOUND = "The vectors v come from a search, so each deviation is a lower bound on the supremum."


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
        axes.set(xlabel="p / (n ln n)", ylabel=style.name(value), title=claim)
        medians = trials.groupby(["n", "ratio"])[value].median().reset_index()
        constants = scaling.extent(medians[value] * np.sqrt(medians["ratio"]))
        findings.append(Finding(f"The {style.name(value)} is {constants} times √(n ln n / p) in every cell."))
    points = scaling.halfway_points(
        trials.assign(success=1.0 * (trials["deviation"] <= DEVIATION)), "p", "rising"
    )
    if exponent := scaling.Exponent.fit(points):
        own = scaling.slope(exponent.n, bounds.chaining(exponent.n, DEVIATION, CHANCE))
        text = f"Half the trials stay within {DEVIATION:g} μ(v) at {scaling.growth(points)}."
        findings.append(exponent.against(own, f"{text} Theorem 12's curve has slope {own:.2f}."))
    for axes in grid:
        style.log_scale(axes, "x")
        style.log_scale(axes, "y")
    style.legend(figure)

    sizes = trials.groupby("n").first().reset_index()
    low = sizes["mu_min"] / (sizes["p"] * np.sqrt(sizes["theta"] / sizes["n"]))
    high = sizes["mu_max"] / (sizes["p"] * sizes["theta"])
    for name, formula, ratio in (("μ_min", "p √(θ/n)", low), ("μ_max", "p θ", high)):
        equal = np.allclose(ratio, 1, atol=1e-4)
        remark = "" if equal else ": the slides' equality holds only up to a constant"
        findings.append(Finding.checked(equal, f"{name} is {scaling.extent(ratio)} times {formula}{remark}."))
    table = pd.DataFrame(
        {"n": sizes["n"], "θ": sizes["theta"], "μ_min / (p √(θ/n))": low, "μ_max / (p θ)": high}
    )
    caption = f"{family.setting}. {LOWER_BOUND} The means μ(v) are exact. Points are medians, with quartiles."
    title = f"Worst deviation found: {family.label}".removesuffix(": ")
    return Section("deviation", title, caption, figure, findings, table)


def _requirements(family: scaling.Family, trials: pd.DataFrame) -> Section:
    unit = trials["p"] * np.sqrt(trials["theta"] / trials["n"])
    within = trials["deviation_over_mu_min"] * trials["mu_min"] <= DEVIATION * unit
    points = scaling.halfway_points(trials.assign(success=within.astype(float)), "p", "rising")
    n = points["n"].to_numpy()
    needs = {
        "plain union bound": bounds.union_bound(n, points["density"].to_numpy(), DEVIATION, CHANCE),
        "two-level net": bounds.two_level_net(n, DEVIATION, CHANCE),
        "chaining (constant 1)": bounds.chaining(n, DEVIATION, CHANCE),
    }
    figure, (axes,) = style.panels(1, height=2.9)
    scaling.draw_thresholds(axes, points, scaling.n_log_n(points), "measured (a lower bound)", style.pen(0))
    for index, (argument, need) in enumerate(needs.items()):
        scaling.draw_reference(axes, n, need / scaling.n_log_n(points), argument, index)
    scaling.log_axes(axes, n, "p / (n ln n)")
    style.legend(figure)
    caption = (
        f"{family.setting}. The p at which half the trials deviate by at most {DEVIATION} p √(θ/n), beside "
        "what each argument requires for that. The two nets carry the slides' constants, which are for ±1 "
        f"values. {LOWER_BOUND} {scaling.THRESHOLD_BARS}"
    )
    findings = list(_requirement_findings(family, points, needs))
    table = scaling.threshold_rows([("measured", points)], "p").drop(columns="series").assign(**needs)
    title = f"Samples that concentration needs: {family.label}".removesuffix(": ")
    return Section("requirements", title, caption, figure, findings, table)


def _requirement_findings(
    family: scaling.Family, points: pd.DataFrame, needs: dict[str, np.ndarray]
) -> Iterator[Finding]:
    exponent = scaling.Exponent.fit(points)
    if exponent is None:
        yield scaling.no_exponent(family)
        return
    yield Finding(f"The measured p is {scaling.growth(points)}.")
    for argument, need in needs.items():
        own = scaling.slope(exponent.n, need[points["bracketed"]])
        text = f"{scaling.extent(need / points['halfway'])} times the measured p, with slope {own:.2f}."
        yield exponent.against(own, f"{argument.capitalize()}: it requires {text}")
    lemma = scaling.slope(exponent.n, exponent.n * np.log(exponent.n) ** 4)
    shortfall = points["halfway"] / (points["n"] * np.log(points["n"]) ** 4)
    yield exponent.against(
        lemma,
        f"Lemma 10's n ln⁴ n has slope {lemma:.2f}. The measured p is {scaling.extent(shortfall)} times "
        "n ln⁴ n itself; the lemma speaks only of large n.",
    )
    if (needs["two-level net"] > needs["plain union bound"]).all():
        yield Finding(
            "At all these sizes the two-level net's constants outweigh its gain on the union bound."
        )


def _suprema(trials: pd.DataFrame) -> Section:
    figure, (axes,) = style.panels(1, height=2.6)
    means = trials.groupby("n")[["gaussian_supremum", "exponential_supremum"]].mean()
    n = means.index.to_numpy()
    findings = []
    # Each ceiling is the union bound's on the mean of a maximum.
    facts = (
        ("Fact 19", "Gaussian", "√(ln n)", np.sqrt(np.log(n)), np.sqrt(2 * np.log(2 * n))),
        ("Fact 20", "exponential", "ln n", np.log(n), 1 + np.log(n)),
    )
    for index, (fact, law, formula, growth, ceiling) in enumerate(facts):
        mean = means[f"{law.lower()}_supremum"]
        axes.plot(n, mean / growth, label=f"{fact}: {law}, over {formula}", **style.pen(index))
        text = (
            f"{fact}: for {law} x and n = {scaling.extent(n)}, the mean is {scaling.extent(mean / growth)} "
            f"times {formula}, and at most {(mean / ceiling).max():.2f} of the union bound's ceiling."
        )
        findings.append(Finding.checked((mean <= ceiling).all(), text))
    style.log_scale(axes, "x")
    axes.set(xlabel="n", ylabel="mean of ‖x‖∞ / claimed growth")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    style.legend(figure)
    caption = (
        "The supremum of ⟨t, x⟩ over the ℓ1 ball is ‖x‖∞. Up to constants its mean is γ₂ for Gaussian x, and "
        "γ₂ + γ₁ for exponential x, so a curve that stays bounded bears the fact out."
    )
    return Section("suprema", "Facts 19 and 20", caption, figure, findings)
