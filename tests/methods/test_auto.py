import numpy as np
import pytest

import erspud
from erspud.methods import auto
from erspud.methods.opening import Opening
from erspud.methods.synthesis.learner import Learner
from erspud.methods.volume.search import Search


@pytest.fixture
def fallbacks(monkeypatch):
    """The other methods that `auto` calls."""
    names, run_method = [], auto.run_method
    monkeypatch.setattr(
        auto,
        "run_method",
        lambda name, *rest, **options: names.append(name) or run_method(name, *rest, **options),
    )
    return names


def run(Y):
    return auto.run(Y, np.random.default_rng(0), 1, None)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_an_easy_problem_needs_no_fallback(noise, fallbacks):
    A, _, Y = erspud.sample(15, 0.15, 400, dictionary="orthogonal", noise=noise)
    assert erspud.relative_error(run(Y).A, A) < noise + 1e-12
    assert fallbacks == []


@pytest.mark.parametrize(
    ("theta", "expected"), [(0.08, ["very-sparse"]), (0.3, ["very-sparse", "adaptive-pairs"])]
)
def test_falls_back_until_a_route_is_exact(theta, expected, fallbacks, monkeypatch):
    monkeypatch.setattr(Search, "attempt", lambda *_: None)
    monkeypatch.setattr(Learner, "learn", lambda *_: None)
    monkeypatch.setattr(Opening, "independent", None)
    A, _, Y = erspud.sample(15, theta, 500)
    assert erspud.relative_error(run(Y).A, A) < 1e-11
    assert fallbacks == expected


def test_a_row_with_too_few_zeros_for_any_l1_criterion_is_found():
    """With six nonzeros in ten, nearly half of these leave one row or two to the random vertices."""
    for trial in range(10):
        A, _, Y = erspud.sample(10, None, 116, k=6, trial=trial)
        assert erspud.relative_error(run(Y).A, A) < 1e-10


def test_samples_of_very_unequal_loudness():
    for seed in range(3):
        A, _, Y = erspud.sample(15, 0.25, 300, seed=seed)
        loudness = np.random.default_rng(seed).lognormal(0, 4, 300)
        assert erspud.relative_error(run(Y * loudness).A, A) < 1e-9


@pytest.mark.parametrize(("theta", "p"), [(0.2, 230), (0.3, 300)])
def test_twice_the_fewest_samples_are_enough(theta, p):
    """No descent finds these rows, and independent components of so few samples would suggest an offset."""
    A, X, Y = erspud.sample(96, theta, p)
    found = erspud.recover(Y, threads=1)
    assert erspud.relative_error(found.A, A) < 1e-10
    assert np.count_nonzero(found.X) == np.count_nonzero(X)
    assert (found.status, found.offset) == ("exact", None)


def test_too_few_clean_samples_fail_without_a_fallback(fallbacks, monkeypatch):
    monkeypatch.setattr(auto, "Learner", None)
    A, _, Y = erspud.sample(48, 0.3, 105)
    found = erspud.recover(Y, threads=1)
    assert erspud.relative_error(found.A, A) > 1e-3
    assert found.status != "exact"
    assert fallbacks == ["very-sparse"]


@pytest.mark.parametrize("damage", [{"noise": 1e-3}, {"outliers": 0.005}], ids=str)
def test_few_samples_that_are_not_clean_still_reach_sparse_codes(damage):
    A, _, Y = erspud.sample(32, 0.15, 160, **damage)
    assert erspud.relative_error(run(Y).A, A) < 2e-3
