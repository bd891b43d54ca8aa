"""The search alone, on success rates whose thresholds are known."""

import numpy as np
import pytest
from scipy.stats import norm

from erspud.searching import Search, Tally, locate, next_round


def run(search, rate_at, rng, cap=400):
    """What the search finds, and its trials."""
    tallies = []
    while not tallies or (locate(search, tallies).capped and sum(each.runs for each in tallies) < cap):
        for value, trials in next_round(search, tallies, 6).items():
            assert search.start <= value <= search.stop
            tallies.append(Tally(value, int(rng.binomial(trials, rate_at(value))), trials))
    return locate(search, tallies), tallies


# Each passes its rate at z = 0, where z is the logarithm of the value over the threshold. None is logistic.
CURVES = {
    "normal": (0.5, 1, lambda z: norm.cdf(z / 0.15)),
    "skewed": (0.5, 1, lambda z: 0.5 ** np.exp(-z / 0.15)),
    "plateau": (0.5, 1, lambda z: 0.8 * norm.cdf(z / 0.1 + norm.ppf(0.5 / 0.8))),
    "nine in ten": (0.9, 1, lambda z: norm.cdf(z / 0.1 + norm.ppf(0.9))),
    "falling, not told so": (0.5, 0.5, lambda z: norm.cdf(-z / 0.1)),
}


@pytest.mark.parametrize("name", CURVES)
def test_intervals_cover_and_are_as_narrow_as_asked(name):
    rate, rising, curve = CURVES[name]
    search, rng = Search("p", rate, 100, 20_000, 0.1, rising, True, rising < 1), np.random.default_rng(0)
    covered = 0
    for truth in np.geomspace(200, 8000, 100):
        found, _ = run(search, lambda value, truth=truth: curve(np.log(value / truth)), rng)
        covered += found.low <= truth <= found.high
        assert found.capped or 0.9 <= found.low / found.halfway < found.high / found.halfway <= 1.1
    assert covered >= 89  # a true 95% gives fewer once in 200 times


@pytest.mark.parametrize("rising", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize(
    ("rate", "direction"), [(0, "never"), (0.2, "never"), (0.8, "always"), (1, "always")]
)
def test_a_range_with_no_crossing_is_reported_as_such(rising, rate, direction):
    found, _ = run(
        Search("x", 0.5, 1, 100, 0.05, rising, False, 0 < rising < 1),
        lambda _: rate,
        np.random.default_rng(1),
    )
    assert (found.bracketed, found.direction, found.capped) == (False, direction, False)
    assert np.isnan([found.halfway, found.low, found.high]).all()


def test_a_step_between_whole_numbers_ends_the_search():
    search = Search("k", 0.5, 1, 12, 0.001, 0.1, whole=True)
    found, tallies = run(search, lambda k: float(k <= 5), np.random.default_rng(0))
    assert 4.9 < found.low < found.high < 6.1
    assert (found.direction, found.capped) == ("falling", False)
    assert sum(each.runs for each in tallies) < 60


def test_a_tiny_threshold_is_found_on_a_range_from_zero():
    search = Search("noise", 0.5, 0, 1, 0.1, 0, whole=False)
    found, _ = run(search, lambda noise: float(noise < 3e-6), np.random.default_rng(0))
    assert found.low <= 3e-6 <= found.high < 3.7e-6


@pytest.mark.parametrize(("rising", "side"), [(0, 1), (1, 0)])
@pytest.mark.parametrize("window", [(0.03, 0.4), (0.2, 0.3), (0.012, 0.02)])
def test_a_window_of_success_gives_the_edge_that_is_asked_for(rising, side, window):
    search = Search("theta", 0.5, 0.01, 0.9, 0.05, rising, whole=False, window=True)
    found, _ = run(search, lambda theta: float(window[0] < theta < window[1]), np.random.default_rng(0))
    assert found.low <= window[side] <= found.high


@pytest.mark.parametrize("rising", [0.1, 0.5])
@pytest.mark.parametrize(
    ("stretch", "edge", "direction"),
    [((0, 2.5), 2.5, "falling"), ((0.4, 99), 0.4, "rising"), ((0.4, 2.5), 2.5, "falling")],
)
def test_the_direction_is_found_in_few_trials(rising, stretch, edge, direction):
    search = Search("x", 0.5, 0.1, 10, 0.05, rising, whole=False, window=True)
    found, tallies = run(search, lambda x: float(stretch[0] < x < stretch[1]), np.random.default_rng(0))
    assert found.low < edge < found.high
    assert found.direction == direction
    assert sum(each.runs for each in tallies) < 80


def test_the_rounds_are_those_that_stored_searches_ran():
    """Another choice of values would leave every archived search without its cells."""
    _, tallies = run(
        Search("p", 0.5, 10, 1000, 0.1, 1, True),
        lambda p: norm.cdf(np.log(p / 70) / 0.2),
        np.random.default_rng(0),
    )
    assert " ".join(f"{value:g}*{runs}" for value, _, runs in tallies) == (
        "100*2 18*2 150*2 39*2 25*2 59*2 60*2 50*2 73*2 73*3 60*2 90*2 76*4 60*3 95*3 75*5 64*4 87*4 70*7"
        " 61*7 80*6"
    )
