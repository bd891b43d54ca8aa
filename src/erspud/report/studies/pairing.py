"""Why all pairs: the samples that each way of choosing the programs needs."""

from collections.abc import Iterator

import pandas as pd

from erspud.report import style
from erspud.report.sections import Finding, Section
from erspud.report.studies import scaling

RANDOM_PAIRS_POWER = 1.99  # with ±1 values, random pairs need p of at least n to this power


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    families = scaling.families(rows, ["n", "p", "method"])
    if not families:
        return
    figure, grid = style.panels(len(families), height=2.8, sharey=True)
    methods = list(rows["method"].unique())
    labelled, findings = [], []
    for axes, family in zip(grid, families, strict=True):
        found = {
            method: scaling.halfway_points(part, "p", "rising")
            for method, part in family.rows.groupby("method", sort=False)
        }
        for method, points in found.items():
            pen = style.pen(methods.index(method))
            scaling.draw_thresholds(axes, points, scaling.n_log_n(points), method, pen)
            labelled.append((family.prefix + method, points))
            exponent = scaling.Exponent.fit(points)
            if exponent is not None:
                own = scaling.slope(exponent.n, scaling.n_log_n(points[points["bracketed"]]))
                text = f"{method} needs a power of n of {exponent}, where n ln n has {own:.2f}."
                if method.startswith("random-pairs") and family.levels["values"] == "rademacher":
                    text += f" Błasiok and Nelson's lower bound has {RANDOM_PAIRS_POWER}."
                    findings.append(exponent.against(RANDOM_PAIRS_POWER, family.prefix + text, at_most=False))
                else:
                    findings.append(Finding(family.prefix + text))
        findings += _comparisons(family, found)
        axes.set_title(style.wrap(family.label))
    for axes in grid:
        scaling.log_axes(axes, rows["n"], "p / (n ln n) at half success" if axes is grid[0] else "")
    style.legend(figure)
    caption = (
        f"{families[0].common}. The claim is that all pairs needs fewer samples. {scaling.THRESHOLD_BARS}"
    )
    table = scaling.threshold_rows(labelled, "p at half success")
    yield Section("pairing", "Samples needed by each choice of programs", caption, figure, findings, table)


def _comparisons(family: scaling.Family, found: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    """Each other method against all pairs, at the largest n that both ran."""
    best = next((method for method in found if method.startswith(("all-pairs", "adaptive-pairs"))), None)
    for method in found:
        shared = set() if best in (None, method) else set(found[method]["n"]) & set(found[str(best)]["n"])
        if not shared:
            continue
        both = pd.concat([found[name][found[name]["n"] == max(shared)] for name in (str(best), method)])
        (low, other_low), (high, other_high) = scaling.known_range(both.reset_index(drop=True))
        start = f"{family.prefix}at n = {max(shared):g}, {method}"
        if both["bracketed"].all():
            text = (
                f"{start} needs {both['halfway'].iloc[1] / both['halfway'].iloc[0]:.2g} times the p of {best}"
            )
        else:
            text = f"{start} needs a p of {other_low:g} to {other_high:g}, and {best} of {low:g} to {high:g}"
        if other_low >= high or other_high <= low:
            yield Finding.checked(other_low >= high, f"{text}.")
        else:
            yield Finding(f"{text}; their intervals overlap.", "undecided")
