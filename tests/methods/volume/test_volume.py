import numpy as np
import pytest
from scipy.optimize import linprog

import erspud
from erspud.methods.running import run_method

WELL_CONDITIONED = {"name": "ill-conditioned", "condition": 3}


def volume(Y, **options):
    return run_method("volume", Y, np.random.default_rng(0), **options)


def over_oracle(A, X, Y):
    oracle = np.linalg.lstsq(X.T, Y.T)[0].T
    return erspud.relative_error(volume(Y).A, A) / erspud.relative_error(oracle, A)


@pytest.mark.parametrize(
    "model",
    [
        {"theta": 0.1},
        {"theta": 0.45},
        {"theta": None, "k": 1},
        {"theta": None, "k": 1, "values": "rademacher"},
        {"theta": 0.05, "values": "rademacher"},
        {"theta": 0.25, "values": "rademacher"},
        {"theta": 0.2, "values": "skewed"},
        {"theta": 0.2, "values": "student-t"},
        {"theta": 0.2, "m": 7},
    ],
    ids=str,
)
def test_recovers_the_atoms_and_the_support(model):
    for seed in range(3):
        A, X, Y = erspud.sample(20, p=400, seed=seed, **model)
        found = volume(Y)
        assert erspud.relative_error(found.A, A) < 1e-11
        assert np.count_nonzero(found.X) == np.count_nonzero(X)
        np.testing.assert_allclose(found.A @ found.X, Y, atol=1e-9)


def test_a_faint_leak_between_two_rows_is_not_left_in():
    A, _, Y = erspud.sample(60, None, 1229, k=2, seed=77682, trial=1)
    assert erspud.relative_error(erspud.recover(Y, threads=1).A, A) < 1e-12


def test_each_row_solves_its_own_program():
    Y = erspud.sample(8, 0.35, 150)[2]
    found = volume(Y)
    for s, r in zip(found.X, found.A.T, strict=True):
        bounds = [(-1, 1)] * 150 + [(None, None)]
        dual = linprog(-np.eye(151)[-1], A_eq=np.column_stack([Y, -r]), b_eq=np.zeros(8), bounds=bounds)
        assert np.abs(s).sum() == pytest.approx(-dual.fun, rel=1e-8)


@pytest.mark.parametrize("units", [1e-12, 1e12, 1e-140, np.geomspace(1e-8, 1e8, 12)[:, None]])
def test_units_drop_out(units):
    A, _, Y = erspud.sample(12, 0.2, 300)
    assert erspud.relative_error(volume(units * Y).A / units, A) < 1e-11


def test_ill_conditioning_costs_only_its_digits():
    A, _, Y = erspud.sample(12, 0.2, 300, dictionary={"name": "ill-conditioned", "condition": 1e8})
    assert erspud.relative_error(volume(Y).A, A) < 1e-7


@pytest.mark.parametrize("noise", [1e-7, 1e-4, 1e-2, 0.05])
def test_noise_costs_less_than_twice_the_oracle(noise):
    for seed in range(3):
        assert (
            over_oracle(*erspud.sample(20, 0.2, 300, dictionary=WELL_CONDITIONED, noise=noise, seed=seed)) < 2
        )


@pytest.mark.parametrize("noise", [1e-4, 0.03])
def test_a_gaussian_dictionary_does_not_amplify_noise(noise):
    for seed in range(5):
        assert over_oracle(*erspud.sample(20, 0.15, 500, noise=noise, seed=seed)) < 1.5


def test_a_poorly_conditioned_dictionary_does_not_amplify_rounding():
    A, X, Y = erspud.sample(30, 0.1, 600, dictionary={"name": "ill-conditioned", "condition": 1e4})
    assert over_oracle(A, X, Y.astype(np.float32).astype(float)) < 2


def test_sources_that_are_only_heavy_tailed():
    A, _, Y = erspud.sample(6, 1.0, 20_000, values="laplace")
    assert erspud.relative_error(volume(Y).A, A) < 0.03


def test_quantised_sources_with_few_zeros_are_exact():
    rng = np.random.default_rng(0)
    A, X = rng.standard_normal((4, 4)), np.round(rng.laplace(0, 8, (4, 20_000)))
    assert erspud.relative_error(volume(A @ X).A, A) < 1e-11


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n", "p"), [(1, 1), (1, 9), (2, 2), (4, 2), (4, 5), (6, 12)])
def test_hopeless_sizes_still_factor_y(n, p):
    Y = np.random.default_rng(0).standard_normal((n, p))
    found = volume(Y)
    np.testing.assert_allclose(found.A @ found.W @ Y, Y, atol=1e-9)


def test_few_samples_leave_no_row_mixed_with_a_faint_other():
    A, _, Y = erspud.sample(64, 0.06, 160, seed=3)
    assert erspud.relative_error(volume(Y, restarts=0).A, A) < 1e-11
