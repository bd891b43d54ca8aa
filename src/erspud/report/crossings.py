"""The point on one series at which half the trials succeed, and its interval."""

from functools import cache
from typing import Any

import numpy as np

from erspud.report.series import is_geometric

RESAMPLES = 1000


def crossings(position: np.ndarray, trial: np.ndarray, success: np.ndarray) -> list[dict[str, Any]]:
    """Each end of the stretch on which trials mostly succeed, or one entry if no end lies within the grid.

    The arguments have an entry for each finished trial of one series.

    `halfway` interpolates the monotone fit of the success rate, in the logarithm on a geometric grid.
    `low` and `high` are its 95% interval over resamples of whole trials, and reach at least to the grid
    points on either side. Nothing is extrapolated: an estimate or an end beyond the grid is NaN.
    `direction` is `rising` or `falling`; where `bracketed` is false, it is `always` or `never`, for whether
    success or failure prevails throughout.
    """
    grid, point = np.unique(position, return_inverse=True)
    trials, draw = np.unique(trial, return_inverse=True)
    ran, won = np.zeros((2, len(trials), len(grid)))
    ran[draw, point], won[draw, point] = 1, success
    blank = dict.fromkeys(("halfway", "low", "high"), np.nan)
    extent = {"grid_from": grid[0], "grid_to": grid[-1], "points": len(grid), "trials": len(trials)}
    source = {"target_rate": 0.5, "searched": False, "capped": False}
    return [blank | crossing | extent | source for crossing in _ends(grid, won, ran)]


def _ends(grid: np.ndarray, won: np.ndarray, ran: np.ndarray) -> list[dict[str, Any]]:
    # The best stretch is the one with the largest lead of successes over failures.
    lead = np.concatenate([[0], np.cumsum((won - ran / 2).sum(axis=0))])
    gain = lead - np.minimum.accumulate(lead)
    stop = len(gain) - 1 - int(gain[::-1].argmax())
    start = int(lead[: stop + 1].argmin())
    if gain[stop] <= 0 or stop - start == len(grid):
        return [{"bracketed": False, "direction": "always" if gain[stop] > 0 else "never"}]

    geometric = is_geometric(grid)
    scaled = np.log(grid) if geometric else grid
    weights = _resamples(len(ran))
    wins, runs = weights @ won, weights @ ran
    peak = start + int((wins[0] / runs[0])[start:stop].argmax())
    found = []
    for direction, sign, side, crosses in (
        ("rising", 1, slice(0, stop), start > 0),
        ("falling", -1, slice(None, peak - 1 if start else None, -1), stop < len(grid)),
    ):
        if crosses:
            ends = np.sort(sign * _interval(sign * scaled[side], wins[:, side], runs[:, side]))
            ends = np.where(np.isfinite(ends), np.exp(ends) if geometric else ends, np.nan)
            low, halfway, high = (float(f"{end:.6g}") for end in ends)
            found.append(
                {"halfway": halfway, "low": low, "high": high, "bracketed": True, "direction": direction}
            )
    return found


@cache
def _resamples(trials: int) -> np.ndarray:
    """How often each trial appears in each resample. The first row is the sample itself."""
    drawn = np.random.default_rng(0).multinomial(trials, np.full(trials, 1 / trials), RESAMPLES)
    return np.vstack([np.ones(trials), drawn])


def _interval(x: np.ndarray, wins: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Lower end, estimate and upper end of a rising crossing, from one row of counts for each resample."""
    points = _halfway(x, wins, runs)
    low, high = np.quantile(points[1:], [0.025, 0.975], method="inverted_cdf")
    below, above = x[x < points[0]].max(initial=-np.inf), x[x > points[0]].min(initial=np.inf)
    return np.array([min(low, below), points[0], max(high, above)])


def _halfway(x: np.ndarray, wins: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Where each row's isotonic regression reaches 1/2; ∓inf where it does not rise through 1/2."""
    wins, runs = (np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0))) for counts in (wins, runs))
    lead = wins - runs / 2
    # The fit passes 1/2 where the lead is least. Two such places enclose a stretch at exactly 1/2.
    first, last = lead.argmin(axis=1), len(x) - lead[:, ::-1].argmin(axis=1)
    ends = []
    for cut in (first, last):
        cut = cut.clip(1, len(x) - 1)[:, None]
        pooled = runs - np.take_along_axis(runs, cut, axis=1)
        rates = (wins - np.take_along_axis(wins, cut, axis=1)) / np.where(pooled == 0, 1, pooled)
        before = rates.max(axis=1, where=pooled < 0, initial=0)
        after = rates.min(axis=1, where=pooled > 0, initial=1)
        share = (0.5 - before) / np.where(after > before, after - before, 1)
        ends.append(x[cut[:, 0] - 1] + share * np.diff(x)[cut[:, 0] - 1])
    return np.select([first == 0, last == len(x)], [-np.inf, np.inf], np.mean(ends, axis=0))
