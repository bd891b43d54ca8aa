"""The error and time of every method and peer on the same data."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from erspud.report import plots, style, words
from erspud.report.sections import Finding, Section
from erspud.report.series import is_corrupted
from erspud.report.studies import scaling


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    for family in scaling.families(rows, ["method"], "error"):
        groups = family.rows.groupby("method", sort=False)
        table = pd.DataFrame(
            {
                "successes": groups["success"].sum().astype(int),
                "trials": groups.size(),
                "median error": groups["error"].median(),
                "median seconds": groups["seconds"].median(),
            }
        )
        figure, (error, time) = style.panels(2, height=0.19 * len(table) + 0.3, sharey=True)
        _draw_trials(error, family.rows, "error", list(table.index))
        _draw_trials(time, family.rows, "seconds", list(table.index))
        if is_corrupted(family.rows):
            oracle = family.rows["oracle_error"].median()
            error.axvline(oracle, color=style.REFERENCE, linestyle="--", linewidth=1, label=plots.ORACLE)
        error.set_yticks(range(len(table)), [style.wrap(method, 30) for method in table.index])
        error.set_ylim(len(table) - 0.5, -0.5)
        style.log_scale(error, "x")
        style.log_scale(time, "x")
        figure.suptitle(style.wrap(family.label, 100), fontsize="medium")
        style.legend(figure)
        caption = (
            f"{family.setting}. Every method saw the same Y. Seconds include Greedy but not compilation."
        )
        title = f"Error and time: {family.label}" if family.label else "Error and time"
        yield Section("peers", title, caption, figure, list(_findings(family, table)), table.reset_index())


def _draw_trials(axes: Axes, rows: pd.DataFrame, value: str, methods: list[str]) -> None:
    numbers, place = rows[value].clip(lower=plots.ERROR_FLOOR), rows["method"].map(methods.index)
    axes.plot(numbers, place, "|", color=style.COLOURS[5], markersize=6, label="a trial")
    medians = numbers.groupby(place).median()
    axes.plot(medians, medians.index, "o", color=style.COLOURS[0], markersize=4.5, label="median")
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    axes.set_xlabel(words.name(value))


def _findings(family: scaling.Family, table: pd.DataFrame) -> Iterator[Finding]:
    always = table[table["successes"] == table["trials"]]
    rest = table.drop(always.index)
    if len(always):
        fastest = always["median seconds"].idxmin()
        yield Finding(
            f"Successful in every trial: {', '.join(always.index)}. The fastest of them is {fastest}."
        )
    if len(rest):
        yield Finding(
            f"Of {'the others' if len(always) else 'these methods'}, {rest['median error'].idxmin()} has the "
            f"least median error, {rest['median error'].min():.2g}."
        )
    if is_corrupted(family.rows):
        yield Finding(f"Least squares on the true X has error {family.rows['oracle_error'].median():.2g}.")
