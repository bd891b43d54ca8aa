import numpy as np
import pytest

import erspud
from erspud.methods.rank import estimate_rank

WELL_CONDITIONED = {"name": "ill-conditioned", "condition": 3}


@pytest.mark.parametrize("values", ["gaussian", "rademacher"])
@pytest.mark.parametrize(("n", "theta", "p"), [(2, 0.3, 40), (3, 0.3, 60), (10, 0.2, 116), (20, 0.33, 300)])
def test_square_data_keeps_its_rank(n, theta, p, values):
    for seed in range(40):
        _, X, Y = erspud.sample(n, theta, p, values=values, seed=seed)
        assert estimate_rank(Y) == np.linalg.matrix_rank(X)


@pytest.mark.parametrize("small", [1, 2, 6, "geometric"])
def test_ill_conditioning_is_not_taken_for_noise(small):
    for seed in range(5):
        Q, X, _ = erspud.sample(12, 0.2, 400, dictionary="orthogonal", seed=seed)
        spectrum = np.geomspace(1, 1e-8, 12) if small == "geometric" else [1] * (12 - small) + [1e-8] * small
        assert estimate_rank(Q * spectrum @ Q.T @ X) == 12


@pytest.mark.parametrize("dictionary", ["gaussian", "orthogonal", "identity"])
@pytest.mark.parametrize("units", [np.geomspace(1e-9, 1e9, 12), [1.0] * 6 + [1e-6] * 6])
def test_features_in_different_units_keep_the_rank(dictionary, units):
    Y = erspud.sample(12, 0.2, 400, dictionary=dictionary)[2]
    assert estimate_rank(np.array(units)[:, None] * Y) == 12


@pytest.mark.parametrize("m", [1, 5, 11])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_exact_tall_data(m, scale):
    assert estimate_rank(scale * erspud.sample(12, 0.3, 200, m=m)[2]) == m


@pytest.mark.parametrize("m", [5, 11])
def test_rounded_tall_data(m):
    Y = erspud.sample(12, 0.3, 200, m=m)[2]
    assert estimate_rank(Y.astype(np.float32)) == m
    assert estimate_rank(np.char.mod("%.6g", Y).astype(float)) == m
    assert estimate_rank(Y.round(5)) == m


@pytest.mark.parametrize(("m", "noise"), [(3, 0.05), (10, 1e-7), (10, 0.05), (18, 0.01), (19, 1e-3)])
def test_noisy_tall_data(m, noise):
    assert estimate_rank(erspud.sample(20, 0.2, 1000, m=m, noise=noise, dictionary=WELL_CONDITIONED)[2]) == m


def test_one_direction_of_noise_in_few_samples():
    ranks = [estimate_rank(erspud.sample(6, 0.25, 100, m=5, noise=1e-3, seed=seed)[2]) for seed in range(10)]
    assert ranks == [5] * 10


def test_zero_features_and_zero_matrix():
    Y = erspud.sample(5, 0.3, 100)[2]
    assert estimate_rank(np.vstack([Y, np.zeros(100)])) == 5
    assert estimate_rank(0 * Y) == 0


def test_more_features_than_samples():
    assert estimate_rank(erspud.sample(200, 0.3, 80, m=4, noise=0.01)[2]) == 4
