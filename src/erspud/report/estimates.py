"""What is plotted for a cell: one number from its trials, with an interval."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from erspud.report.series import distinct_trials

# Values that are 0 or 1 in a trial, and so a rate in a cell.
RATES = frozenset({"success", "unique", "sparsest", "full_rank", "undecided"})


def binomial_interval(wins: ArrayLike, runs: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's 95% interval for a rate."""
    wins = np.asarray(wins, dtype=float)
    losses = np.asarray(runs, dtype=float) - wins
    return (
        np.where(wins > 0, betaincinv(wins, losses + 1, 0.025), 0.0),
        np.where(losses > 0, betaincinv(wins + 1, losses, 0.975), 1.0),
    )


def estimates(rows: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """For each cell: `centre`, `low`, `high`, the `trials` that have a value, and whether any is `missing`.

    A rate comes with its binomial interval, and anything else is a median with its quartiles.
    """
    groups = distinct_trials(rows).groupby(list(by), dropna=False, sort=rows[by[0]].dtype == float)
    values = groups[value]
    cells = pd.DataFrame({"trials": values.count(), "missing": groups["missing"].any()})
    if value in RATES:
        cells["centre"] = values.mean()
        cells["low"], cells["high"] = binomial_interval(values.sum(), cells["trials"])
    else:
        cells["centre"], cells["low"], cells["high"] = values.median(), *map(values.quantile, (0.25, 0.75))
    return cells.reset_index()


def explain(value: str) -> str:
    """What a curve of `value` shows, for its caption."""
    if value in RATES:
        return "Bars are 95% binomial intervals (Clopper–Pearson)."
    return "Points are medians over trials, and bars join the quartiles."
