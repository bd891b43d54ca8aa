"""The tables and notices that every report has."""

from collections.abc import Iterator

import pandas as pd

from erspud.model.values import OUTSIDE_THE_THEOREMS
from erspud.report import style
from erspud.report.estimates import binomial_interval
from erspud.report.sections import Section
from erspud.report.series import axes, is_corrupted, own_scores, takes_formulas
from erspud.theory.table import MEASURES

MOST_ROWS = 500


def notices(rows: pd.DataFrame) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    if rows["missing"].any():
        cells = rows.groupby(axes(rows), dropna=False)["missing"].any()
        yield (
            f"This sweep is unfinished: {cells.sum()} of {len(cells)} cells, counting each method, lack "
            "trials. They are marked with a red ×, and every number comes from the finished trials alone."
        )
    for law in rows["values"].unique():
        if law.startswith(tuple(OUTSIDE_THE_THEOREMS)):
            yield f"The law {law} has heavier tails than a subgaussian one, so it lies outside the theorems."
    if is_corrupted(rows):
        yield (
            "The theorems assume no noise, missing entries or outliers. In a cell that has any, judge the "
            "error against that of least squares on the true X and the sound entries, which the plots of "
            "error show beside it."
        )
    if "surplus_atoms" in rows and (surplus := (rows["surplus_atoms"] > 0).sum()):
        yield (
            f"{surplus:,} trials returned more than m atoms, and so count as failures, though their error "
            "takes only the m that match best."
        )
    if ((rows["data"] != "") & rows["error"].isna() & ~rows["missing"]).any():
        yield "Data with no truth has no error and no success rate. Its status is judged from Y alone."


def threshold_text(crossing: pd.Series) -> str:
    """A threshold with its interval, or the reason that there is none."""
    if not crossing["bracketed"]:
        extent = f"from {style.short(crossing['grid_from'])} to {style.short(crossing['grid_to'])}"
        share = "at least half" if crossing["direction"] == "always" else "at most half"
        return f"not bracketed: {share} succeed {extent}"
    low, high = ("beyond the grid" if pd.isna(end) else style.short(end) for end in crossing[["low", "high"]])
    return f"{style.short(crossing['halfway'])} ({low} to {high})"


def _identifying(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The axes that vary in `table`, and the method, as text."""
    columns = {}
    for axis in names:
        text = (
            table[axis].map(style.short, na_action="ignore")
            if table[axis].dtype.kind in "fi"
            else table[axis]
        )
        if takes_formulas(table, axis):
            text = text.astype(object).fillna(table[f"{axis}_formula"])
        if axis == "method" or text.nunique(dropna=False) > 1:
            columns[style.name(axis)] = text
    return pd.DataFrame(columns)


def _shown(count: int, file: str) -> str:
    return f" The first {MOST_ROWS} of {count} rows are shown; see {file}." if count > MOST_ROWS else ""


def threshold_table(thresholds: pd.DataFrame) -> Iterator[Section]:
    if thresholds.empty:
        return
    shown = thresholds.sort_values("bracketed", ascending=False, kind="stable").head(MOST_ROWS)
    table = _identifying(shown, axes(shown))
    table.insert(0, "along", shown["axis"].map(style.name))
    table["success is"] = shown["direction"].where(shown["bracketed"], "")
    table["halfway point (95% interval)"] = shown.apply(threshold_text, axis=1)
    caption = (
        "Where half the trials succeed. Intervals resample whole trials, and reach at least to the grid "
        "points on either side. Nothing is extrapolated."
    )
    yield Section(
        "thresholds", "Thresholds", caption + _shown(len(thresholds), "thresholds.csv"), table=table
    )


def _tally(texts: pd.Series) -> str:
    counts = texts[texts.notna() & (texts != "")].value_counts()
    return "; ".join(f"{text} ({count})" for text, count in counts.items())


def cell_table(rows: pd.DataFrame) -> Section:
    cell = rows.groupby(axes(rows), dropna=False, sort=False).ngroup()
    groups = rows[cell < MOST_ROWS].groupby(cell)
    table = _identifying(groups[axes(rows)].first(), axes(rows))
    table["trials"] = groups.size() - groups["missing"].sum()
    if rows["missing"].any():
        table["missing"] = groups["missing"].sum()
    wins, runs = groups["success"].sum(), groups["success"].count()
    if runs.any():
        table["success rate (95% interval)"] = [
            f"{won / ran:.2f} ({low:.2f} to {high:.2f})" if ran else ""
            for won, ran, low, high in zip(wins, runs, *binomial_interval(wins, runs), strict=True)
        ]
    for value in ("error", *(["oracle_error"] if is_corrupted(rows) else []), *own_scores(rows), "seconds"):
        table[f"median {value}"] = groups[value].median()
    if "atoms_recovered" in rows:
        table["mean share of atoms recovered"] = groups["atoms_recovered"].mean()
    if ((rows["atoms"] != rows["m"]) & rows["atoms"].notna()).any():
        table["atoms found"] = groups["atoms"].agg(lambda atoms: _tally(atoms.dropna().astype(int)))
    for output in (output for measure in MEASURES.values() for output in measure.outputs if output in rows):
        table[f"mean {output}"] = groups[output].mean()
    if "status" in rows:
        table["status"] = groups["status"].agg(_tally)
    if "diagnosis" in rows:
        table["why trials failed"] = rows["diagnosis"][rows["success"] == 0].groupby(cell).agg(_tally)
    caption = "One row for each cell and method." + _shown(cell.max() + 1, "summary.csv")
    return Section("cells", "Cells", caption, table=table.replace("", None).dropna(axis=1, how="all"))
