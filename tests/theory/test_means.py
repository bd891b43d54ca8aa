from itertools import product

import numpy as np
import pytest

from erspud.model.values import law
from erspud.theory.means import CHARACTERISTICS, extreme_means, mean_abs, rough_means
from erspud.theory.table import LAWS_WITH_EXACT_MEANS

ATOMS = {"rademacher": {1: 0.5, -1: 0.5}, "skewed": {2: 0.2, -0.5: 0.8}}


def enumerated(V, theta, name):
    atoms = {0: 1 - theta} | {value: theta * chance for value, chance in ATOMS[name].items()}
    outcomes = np.array(list(product(atoms, repeat=V.shape[-1])))
    chances = np.prod(list(product(atoms.values(), repeat=V.shape[-1])), axis=1)
    return np.abs(V @ outcomes.T) @ chances


@pytest.mark.parametrize("name", ATOMS)
@pytest.mark.parametrize("theta", [0.05, 0.5, 1.0])
def test_discrete_means_match_enumeration(name, theta):
    random = np.random.default_rng(0).standard_normal((5, 7))
    for v in [*random, np.ones(7), np.eye(7)[0], np.array([1, -1, 2, 2, 0, 0, 3.0])]:
        assert mean_abs(v, theta, name) == pytest.approx(enumerated(v, theta, name), rel=1e-5)


def test_gaussian_mean_matches_the_sum_over_supports():
    v, theta = np.array([3, -1, 0.5, 0.01, 2]), 0.3
    supports = np.array(list(product([0, 1], repeat=5)))
    chances = np.where(supports, theta, 1 - theta).prod(axis=1)
    expected = np.sqrt(2 / np.pi * supports @ v**2) @ chances
    assert mean_abs(v, theta, "gaussian") == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("name", LAWS_WITH_EXACT_MEANS)
def test_characteristic_functions_are_those_of_the_model(name):
    drawn = law(name)[1](np.random.default_rng(1), 100_000)
    t = np.array([0.3, 1, 2.5])
    sampled = np.exp(1j * np.outer(t, drawn)).mean(axis=1)
    np.testing.assert_allclose(CHARACTERISTICS[name].characteristic(t), sampled, atol=0.015)


@pytest.mark.parametrize("name", ATOMS)
def test_extreme_means_bound_a_net_and_are_nearly_reached_on_it(name):
    net = np.array([v for v in product(range(-12, 13), repeat=4) if np.abs(v).sum() == 12]) / 12
    means = enumerated(net, 0.6, name)
    least, greatest = extreme_means(4, 0.6, name)
    assert means.min() * 0.99 <= least <= means.min() * (1 + 1e-6)
    assert greatest == pytest.approx(means.max(), rel=1e-6)


def test_rough_gradient_matches_differences_of_the_exact_mean():
    v = np.array([0.5, -0.3, 0.7, 0.41])
    v /= np.linalg.norm(v)
    differences = [
        mean_abs(v + h, 0.4, "uniform") - mean_abs(v - h, 0.4, "uniform") for h in 1e-4 * np.eye(4)
    ]
    np.testing.assert_allclose(
        rough_means(v[None], 0.4, "uniform")[1][0], np.divide(differences, 2e-4), atol=5e-3
    )
