"""The tables and notices that every report has."""

from collections.abc import Iterator

import pandas as pd

from erspud.model.values import OUTSIDE_THE_THEOREMS
from erspud.report import words
from erspud.report.estimates import binomial_interval
from erspud.report.sections import Section
from erspud.report.series import axes, distinct_trials, is_corrupted, own_scores, takes_formulas
from erspud.theory.table import MEASURES

MOST_ROWS = 500
# Why a trial may fail under a status that trusts every atom, or succeed under one that does not.
_FAILED_THOUGH = {
    "exact": "Y is fitted by a sparse X, but A is further from the truth than the tolerance. A large error "
    "means that Y has another sparse factorisation, or that the status is wrong.",
    "approximate": "An atom is trusted up to a sine of 0.3, or if its source is beyond doubt, and the "
    "tolerance asks for more.",
}
_SUCCEEDED_THOUGH = "A is within the tolerance, but Y alone gives too little evidence for every atom."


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
        extent = f"from {words.short(crossing['grid_from'])} to {words.short(crossing['grid_to'])}"
        side = "at least" if crossing["direction"] == "always" else "at most"
        return f"not bracketed: {side} {share(crossing.get('rate', 0.5))} succeed {extent}"
    low, high = (
        f"{side} {words.short(crossing[edge])}" if pd.isna(crossing[end]) else words.short(crossing[end])
        for end, side, edge in (("low", "below", "grid_from"), ("high", "above", "grid_to"))
    )
    return f"{words.short(crossing['halfway'])} ({low} to {high})"


def share(rate: float) -> str:
    return "half" if rate == 0.5 else f"{100 * rate:g}%"


def _identifying(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The axes that vary in `table`, and the method, as text."""
    columns = {}
    for axis in names:
        text = (
            table[axis].map(words.short, na_action="ignore")
            if table[axis].dtype.kind in "fi"
            else table[axis]
        )
        if takes_formulas(table, axis):
            text = text.astype(object).fillna(table[f"{axis}_formula"])
        if axis == "method" or text.nunique(dropna=False) > 1:
            columns[words.name(axis)] = text
    return pd.DataFrame(columns)


def _shown(count: int, file: str) -> str:
    return f" The first {MOST_ROWS} of {count} rows are shown; see {file}." if count > MOST_ROWS else ""


def threshold_rows(thresholds: pd.DataFrame) -> pd.DataFrame:
    """The thresholds as text, for the page and for LaTeX. What all rows share is left out."""
    table = _identifying(thresholds, axes(thresholds))
    if (thresholds["target_rate"] != 0.5).any():
        table["success rate"] = thresholds["target_rate"].map("{:g}".format)
    if thresholds["searched"].any():
        table["found by"] = thresholds["searched"].map({False: "grid", True: "search"})
        table["found by"] = table["found by"].mask(thresholds["capped"], "search, capped")
    table["success is"] = thresholds["direction"].where(thresholds["bracketed"], "")
    table["threshold (95% interval)"] = thresholds.apply(threshold_text, axis=1)
    return table


def explain_thresholds(thresholds: pd.DataFrame) -> str:
    """What the thresholds and their intervals are."""
    rates = thresholds["target_rate"].unique()
    located = share(rates[0]) if len(rates) == 1 else "the stated share"
    text = f"Where {located} of the trials succeed, with 95% intervals."
    if not thresholds["searched"].all():
        text += " On a grid they resample whole trials, and reach at least to the points on either side."
    if thresholds["capped"].any():
        text += " A capped search reached max_trials, or is unfinished, so its interval is still too wide."
    return text + " Nothing is extrapolated."


def threshold_table(thresholds: pd.DataFrame) -> Iterator[Section]:
    if thresholds.empty:
        return
    shown = thresholds.sort_values(["searched", "bracketed"], ascending=False, kind="stable").head(MOST_ROWS)
    table = threshold_rows(shown)
    table.insert(0, "along", shown["axis"].map(words.name), allow_duplicates=True)
    caption = f"{explain_thresholds(shown)} Saved as thresholds.csv and thresholds.tex."
    yield Section(
        "thresholds", "Thresholds", caption + _shown(len(thresholds), "thresholds.csv"), table=table
    )


def status_table(rows: pd.DataFrame) -> Iterator[Section]:
    """The trials on which success, which is judged against the truth, and the status do not say the same."""
    if "status" not in rows:
        return
    rows = distinct_trials(rows)
    judged = rows[rows["success"].notna() & (rows["status"].fillna("") != "")]
    if judged.empty:
        return
    won, trusted = judged["success"] == 1, judged["status"].isin(["exact", "approximate"])
    reasons = judged["status"].map(_FAILED_THOUGH).mask(won, _SUCCEEDED_THOUGH)
    if "surplus_atoms" in judged:
        reasons = reasons.mask(judged["surplus_atoms"] > 0, "It returned more than m atoms.")
    differing = judged.assign(success=won.map({True: "yes", False: "no"}), why=reasons)[won != trusted]
    table = (
        differing.groupby(["method", "success", "status", "why"])["error"]
        .agg(["size", "median"])
        .reset_index()
    )
    table["trials"] = [
        f"{size} of {(judged['method'] == label).sum()}"
        for label, size in zip(table["method"], table["size"], strict=True)
    ]
    table = table.rename(columns={"median": "median error"})[
        ["method", "success", "status", "trials", "median error", "why"]
    ]
    caption = (
        "Success compares the answer with the true A, and needs an error within the tolerance. The status is "
        "judged from Y alone, as it would be on real data: exact and approximate trust every atom, partial "
        f"trusts some and failed none. They differ on {len(differing):,} of {len(judged):,} trials. "
        "Rates and thresholds count success alone."
    )
    yield Section("status", "Success and status", caption, table=table if len(table) else None)


def _tally(texts: pd.Series) -> str:
    counts = texts[texts.notna() & (texts != "")].value_counts()
    return "; ".join(f"{text} ({count})" for text, count in counts.items())


def cell_table(rows: pd.DataFrame) -> Section:
    rows = distinct_trials(rows)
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
