from itertools import combinations

import numpy as np
import pytest

from erspud.methods.synthesis.coding import AFRESH, PARTLY, Coder, Codes, sparse_codes
from erspud.methods.synthesis.pursuit import EXTEND, REFIT


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    return rng.normal(size=(20, 30)) * rng.uniform(0.5, 2, 30), rng.normal(size=(20, 15))


def energy(D, y, support):
    return np.sum((y - D[:, support] @ np.linalg.lstsq(D[:, support], y)[0]) ** 2)


def forward_selection(D, y, most, residual=0.0):
    support, x = [], np.zeros(D.shape[1])
    while len(support) < most and energy(D, y, support) > len(y) * residual**2:
        others = set(range(D.shape[1])) - set(support)
        support.append(min(others, key=lambda atom: energy(D, y, [*support, atom])))
    x[support] = np.linalg.lstsq(D[:, support], y)[0]
    return x


@pytest.mark.parametrize(("most", "residual"), [(6, 0.0), (20, 0.4)])
def test_codes_are_those_of_forward_selection_by_brute_force(problem, most, residual):
    D, Y = problem
    expected = np.column_stack([forward_selection(D, y, most, residual) for y in Y.T])
    np.testing.assert_allclose(sparse_codes(D, Y, most, residual), expected, atol=1e-10)


def test_only_what_is_observed_is_fitted(problem):
    D, Y = problem
    observed = np.random.default_rng(1).random(Y.shape) < 0.6
    observed[:, 0] = False
    X = sparse_codes(D, Y, 4, observed=observed)
    assert not X[:, 0].any()
    for j, rows in list(enumerate(observed.T))[1:]:
        np.testing.assert_allclose(X[:, j], forward_selection(D[rows], Y[rows, j], 4), atol=1e-10)


def test_more_tries_reach_the_cheapest_support_more_often():
    rng = np.random.default_rng(0)
    D, samples, price = rng.normal(size=(6, 10)), 2 * rng.normal(size=(60, 6)), 2.5
    supports = [list(each) for size in range(6) for each in combinations(range(10), size)]
    least = np.array([min(energy(D, y, each) + price * len(each) for each in supports) for y in samples])
    codes, coder = Codes.empty(samples), Coder(D.T, np.full(10, price))
    coder.improve(codes, [AFRESH], 5)
    at_first = np.isclose(codes.costs, least).mean()
    coder.improve(codes, [PARTLY, 0.3, 0.1] * 40, 5)
    assert (codes.costs > least - 1e-9).all()
    assert np.isclose(codes.costs, least).mean() > max(at_first + 0.1, 0.8)
    np.testing.assert_allclose(codes.matrix(10) @ coder.columns + codes.residuals, samples, atol=1e-12)
    for j, size in enumerate(codes.sizes):
        used = coder.columns[codes.supports[j, :size]]
        assert codes.volumes[j] == pytest.approx(np.linalg.det(used @ used.T))


def test_a_coefficient_too_small_for_single_precision_is_found():
    D = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    x = np.array([1e12, 0, 0, 1e3, 0, 0, 0, -5e11])
    codes, coder = Codes.empty((D @ x)[None]), Coder(D.T, np.full(8, 50.0))
    coder.improve(codes, [AFRESH], 5)
    coder.improve(codes, [EXTEND], 5)
    np.testing.assert_allclose(codes.matrix(8).toarray()[0], x, rtol=1e-5)


def test_elimination_drops_what_a_start_does_not_need(problem):
    D = problem[0] / np.linalg.norm(problem[0], axis=0)
    codes = Codes.empty((D[:, [3, 7]] @ [10.0, -20.0])[None])
    codes.start_from(np.arange(30)[None] < 12)
    Coder(D.T, np.ones(30)).improve(codes, [REFIT], 20)
    np.testing.assert_allclose(codes.matrix(30).toarray()[0], 10.0 * np.eye(30)[3] - 20 * np.eye(30)[7])
