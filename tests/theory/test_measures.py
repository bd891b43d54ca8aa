from itertools import combinations, product

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.linalg import null_space
from scipy.special import erf

from erspud.errors import InputError
from erspud.model.sampling import sample_x
from erspud.theory import bounds, uniqueness
from erspud.theory.table import MEASURES, run_measure


def run(name, X, options=None, **cell):
    defaults = {"n": len(X), "m": len(X), "k": None, "values": "gaussian", "dictionary": "gaussian"}
    result = run_measure(name, X, np.random.default_rng(0), defaults | cell, **(options or {}))
    assert tuple(result) == MEASURES[name].outputs
    return result


def net_deviations(X, theta, values, fineness):
    """The worst deviations over every v with coordinates in multiples of 1/fineness, by enumeration."""
    m, p = X.shape
    heads = np.array(list(product(range(-fineness, fineness + 1), repeat=m - 1)))
    net = np.column_stack([heads, fineness - np.abs(heads).sum(axis=1)]) / fineness
    net = net[net[:, -1] >= 0]
    if values == "gaussian":
        supports = np.array(list(product([0, 1], repeat=m)))
        means = np.sqrt(2 / np.pi * net**2 @ supports.T) @ np.where(supports, theta, 1 - theta).prod(axis=1)
    else:
        signs = np.array(list(product([-1, 0, 1], repeat=m)))
        means = np.abs(net @ signs.T) @ np.where(signs, theta / 2, 1 - theta).prod(axis=1)
    deviations = np.abs(np.abs(net @ X).sum(axis=1) / p - means)
    return np.array([(deviations / means).max(), deviations.max() / means.min()])


@pytest.mark.parametrize("values", ["gaussian", "rademacher"])
@pytest.mark.parametrize(("m", "fineness"), [(2, 1200), (3, 120), (4, 24)])
def test_search_finds_what_an_exhaustive_net_finds(m, fineness, values):
    for trial in range(4):
        X = sample_x(m, 60, 0.5, None, values, 0, trial)
        found = run("concentration", X, theta=0.5, values=values)
        ratios = [found["deviation"], found["deviation_over_mu_min"]] / net_deviations(
            X, 0.5, values, fineness
        )
        assert (ratios > 0.97).all()
        assert (ratios < 1.05).all()


def brute_force_uniqueness(X):
    """From every vector that vanishes on m − 1 independent columns: the sparsest are among them."""
    m, nonzeros = len(X), np.count_nonzero(X, axis=1)
    if np.linalg.matrix_rank(X) < m:
        return False, False
    unique = sparsest = True
    for columns in combinations(np.unique(X, axis=1).T, m - 1):
        kernel = null_space(np.array(columns))
        used = np.abs(kernel[:, 0]) > 1e-9
        if kernel.shape[1] == 1 and used.sum() > 1:
            count = (np.abs(kernel[:, 0] @ X) > 1e-9).sum()
            unique &= count > nonzeros[used].max()
            sparsest &= count > nonzeros.max()
    return unique, sparsest


@pytest.mark.parametrize("values", ["gaussian", "rademacher"])
def test_uniqueness_matches_brute_force(values):
    seen = set()
    for trial, (m, p, theta) in product(range(12), [(3, 50, 0.3), (3, 20, 0.4), (4, 14, 0.35), (4, 12, 0.6)]):
        X = sample_x(m, p, theta, None, values, 0, trial)
        found = run("uniqueness", X)
        assert (found["unique"], found["sparsest"]) == brute_force_uniqueness(X)
        seen.add((found["unique"], found["sparsest"]))
    assert seen == {(0, 0), (1, 0), (1, 1)}


def test_a_search_that_runs_out_is_undecided(monkeypatch):
    monkeypatch.setattr(uniqueness, "MOST_STEPS", 10)
    found = run("uniqueness", sample_x(5, 200, 0.7, None, "gaussian", 0, 0))
    assert found["undecided"] == 1
    assert np.isnan(found["unique"])


@pytest.mark.parametrize("added", [1, 2, 3])
def test_singularity_matches_a_count_of_sign_matrices(added):
    signs = np.array(list(product([-1, 1], repeat=added**2))).reshape(-1, added, added)
    expected = np.mean(np.linalg.det(signs).round() == 0)
    found = run("singularity", np.ones((2, 1)), {"draws": 5000}, n=2 + added, dictionary="identity")
    assert found["singular"] == pytest.approx(expected, abs=0.025)


def test_suprema_match_their_integrals():
    found = run("suprema", np.ones((50, 1)), {"draws": 3000})
    gaussian = quad(lambda t: 1 - erf(t / np.sqrt(2)) ** 50, 0, 10)[0]
    assert found["gaussian_supremum"] == pytest.approx(gaussian, rel=0.02)
    assert found["exponential_supremum"] == pytest.approx(sum(1 / k for k in range(1, 51)), rel=0.02)


@pytest.mark.parametrize(("theta", "rate"), [(0.05, 0.5), (0.3, 0.5), (0.6, 0.9)])
def test_the_floor_is_the_least_p_at_which_every_row_has_a_nonzero_and_enough_zeros(theta, rate):
    def share(p):
        nonzeros = (np.random.default_rng(0).random((4000, 20, p)) < theta).sum(axis=2)
        return ((nonzeros >= 1) & (p - nonzeros >= 19)).all(axis=1).mean()

    p = bounds.fewest_samples(20, theta, rate)
    assert share(p - 1) - 0.015 < rate < share(p) + 0.015


def test_bounds_grow_as_their_arguments_say():
    n = np.array([1e8, 1e10])
    needs = [
        bounds.union_bound(n, 2 / n, 0.1, 0.5),
        bounds.two_level_net(n, 0.1, 0.5),
        bounds.chaining(n, 0.1, 0.5),
    ]
    exponents = [np.log10(need[1] / need[0] * np.log(n[0]) / np.log(n[1])) / 2 for need in needs]
    np.testing.assert_allclose(exponents, [2, 1.5, 1], atol=0.01)


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("concentration", {"theta": None, "k": 2}, "give theta in place of k"),
        ("concentration", {"theta": 0.1, "values": {"name": "student-t"}}, "needs exact means"),
        ("uniqueness", {"m": 13}, "m up to 12"),
        ("singularity", {"dictionary": "mine.csv"}, "dictionary must be one of"),
        ("uniquness", {}, "did you mean 'uniqueness'"),
    ],
)
def test_a_measure_refuses_a_cell_it_is_not_defined_on(name, cell, message):
    with pytest.raises(InputError, match=message):
        run(name, np.ones((3, 5)), **cell)
