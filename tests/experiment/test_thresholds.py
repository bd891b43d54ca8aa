from math import ceil, log

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression

from erspud.experiment.thresholds import thresholds
from erspud.report.crossings import crossings


def series(grid, wins, trials=10):
    """The first wins[i] trials succeed at grid[i]."""
    trial = np.tile(np.arange(trials), len(grid))
    return np.repeat(np.array(grid, dtype=float), trials), trial, 1.0 * (trial < np.repeat(wins, trials))


def test_halfway_interpolates_the_isotonic_fit():
    rng, grid = np.random.default_rng(0), np.arange(10.0, 90, 10)
    for _ in range(50):
        wins = np.array([0, *rng.binomial(11, np.linspace(0.15, 0.85, 6)), 11])
        fit = isotonic_regression(wins / 11).x
        rising = [each for each in crossings(*series(grid, wins, 11)) if each["direction"] == "rising"]
        if len(crossings(*series(grid, wins, 11))) == 1 and not np.isclose(fit, 0.5).any():
            assert rising[0]["halfway"] == pytest.approx(np.interp(0.5, fit, grid), rel=1e-5)


def test_a_geometric_grid_is_interpolated_in_the_logarithm():
    (found,) = crossings(*series([10, 100, 1000, 10000], [0, 0, 10, 10]))
    assert found["halfway"] == pytest.approx(np.sqrt(1e5), rel=1e-5)


def test_a_clean_step_is_known_only_to_lie_between_its_grid_points():
    (found,) = crossings(*series([1, 2, 3, 4], [10, 10, 0, 0]))
    assert (found["low"], found["halfway"], found["high"], found["direction"]) == (2, 2.5, 3, "falling")


def test_success_in_the_middle_has_two_thresholds():
    found = crossings(*series([1, 2, 3, 4, 5], [0, 10, 10, 10, 0]))
    assert [(each["direction"], each["halfway"]) for each in found] == [("rising", 1.5), ("falling", 4.5)]


@pytest.mark.parametrize(("wins", "direction"), [([0, 2, 4], "never"), ([6, 8, 10], "always")])
def test_a_threshold_beyond_the_grid_is_not_extrapolated(wins, direction):
    (found,) = crossings(*series([1, 2, 3], wins))
    assert (found["bracketed"], found["direction"]) == (False, direction)
    assert np.isnan([found["low"], found["halfway"], found["high"]]).all()


def test_an_interval_that_leaves_the_grid_is_open():
    (found,) = crossings(*series([1, 2, 3], [0, 3, 6]))
    assert found["bracketed"]
    assert np.isnan(found["high"])


def test_intervals_cover_the_median_when_trials_share_their_draws():
    rng, grid, covered = np.random.default_rng(1), np.linspace(-2.5, 2.5, 41), []
    for _ in range(200):
        outcomes = grid[:, None] > rng.standard_normal(20)  # each trial switches once, as with a prefix of X
        (found,) = crossings(np.repeat(grid, 20), np.tile(np.arange(20), 41), 1.0 * outcomes.ravel())
        covered.append(found["low"] <= 0 <= found["high"])
    assert 0.9 <= np.mean(covered) <= 0.995


def test_a_series_follows_a_formula_through_a_cell_that_recorded_a_number():
    cells = {(n, ceil(5 * n * log(n))): "5*n*log(n)" for n in (10, 20, 30)} | {
        (n, 300): "" for n in (10, 20, 30)
    }
    summary = pd.DataFrame(
        {"n": n, "m": n, "theta": 0.2, "p": p, "p_formula": formula, "method": "a", "trial": trial}
        | {"success": n < 25}
        for (n, p), formula in cells.items()
        for trial in range(4)
    )
    along_n = thresholds(summary).query("axis == 'n'")
    assert along_n[["p_formula", "points", "halfway"]].to_numpy().tolist() == [
        ["", 3, 25],
        ["5*n*log(n)", 3, 25],
    ]


def test_missing_trials_do_not_count_as_failures():
    summary = pd.DataFrame({"n": 5, "m": 5, "theta": 0.2, "p": [10, 20, 30], "method": "a", "trial": 0})
    found = thresholds(summary.assign(success=[True, True, False], missing=[False, False, True]))
    assert found[["bracketed", "direction", "grid_to"]].to_numpy().tolist() == [[False, "always", 20]]


def test_data_without_truth_has_no_thresholds():
    summary = pd.DataFrame({"n": [5, 6], "p": 30, "data": ["a", "b"], "method": "auto", "trial": 0})
    assert thresholds(summary).empty
