"""What a search found, from its rows of the summary."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import pandas as pd

from erspud.searching import Search, Tally, locate


def searches(rows: pd.DataFrame) -> Iterator[tuple[Search, pd.DataFrame]]:
    """Each search with its rows."""
    for _, own in rows.groupby("search"):
        yield Search(*(own[f"search_{field.name}"].iloc[0] for field in fields(Search))), own


def located(search: Search, rows: pd.DataFrame) -> dict[str, Any]:
    """Its row of the thresholds, but for the axes that it holds. `rows` are finished trials."""
    counts = rows.groupby(search.axis)["success"].agg(["sum", "count"])
    found = locate(search, [Tally(value, int(wins), int(runs)) for value, wins, runs in counts.itertuples()])
    extent = {"grid_from": search.start, "grid_to": search.stop, "points": len(counts), "trials": len(rows)}
    return {"axis": search.axis, **found._asdict(), **extent, "target_rate": search.rate, "searched": True}
