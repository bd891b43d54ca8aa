import numpy as np
import pytest

import erspud
from erspud.methods.evidence.exactness import examine, is_exact

ILL_CONDITIONED = {"name": "ill-conditioned", "condition": 1e8}


def problem(n=12, theta=0.2, p=300, **model):
    A, X, Y = erspud.sample(n, theta, p, **model)
    return X, Y, np.linalg.pinv(A)


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"values": "rademacher"},
        {"values": "skewed"},
        {"theta": None, "k": 1},
        {"theta": None, "k": 1, "values": "rademacher"},
        {"theta": 0.6},
        {"n": 2, "p": 60},
        {"n": 3, "p": 60},
        {"m": 5},
        {"m": 1},
        {"dictionary": ILL_CONDITIONED},
    ],
    ids=str,
)
def test_the_truth_is_exact(model):
    for seed in range(5):
        assert is_exact(*problem(seed=seed, **model)[1:])


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_does_not_matter(scale):
    _, Y, W = problem()
    assert is_exact(scale * Y, W)
    assert is_exact(Y, W * np.geomspace(scale, 1, 12)[:, None])


def test_rounded_data_is_exact_to_its_precision():
    _, Y, W = problem()
    assert is_exact(Y.astype(np.float32), W)
    assert is_exact(np.char.mod("%.6g", Y).astype(float), W)


def test_noise_is_not_exact():
    assert not is_exact(*problem(noise=1e-4)[1:])


@pytest.mark.parametrize("values", ["gaussian", "rademacher"])
@pytest.mark.parametrize("multiple", [1, 1e-3, 1e-6])
def test_a_row_with_some_of_another_is_caught(values, multiple):
    _, Y, W = problem(values=values, dictionary="orthogonal")
    W[3] += multiple * W[7]
    found = examine(Y, W)
    assert "adding a multiple" in found.objection
    assert found.suspects[3]


def test_rows_that_mix_the_same_atoms_are_caught_by_their_zeros():
    X = problem(theta=0.15, p=600)[0]
    X[:3, :6] = np.random.default_rng(0).standard_normal((3, 6))
    # Each of three mixtures vanishes on two samples of its own, so no pair of them gets any sparser.
    W = np.eye(12)
    W[:3, :3] = [np.cross(X[:3, j], X[:3, j + 1]) for j in (0, 2, 4)]
    X[:3, np.count_nonzero(X[:3], axis=0) == 1] = 0  # these would give a pair away
    X[:3, 6:60] = np.random.default_rng(1).standard_normal((3, 54)) * (
        np.arange(54) % 3 != np.arange(3)[:, None]
    )
    assert "traded" in examine(X, W).objection


def test_an_inexact_answer_cannot_hide_behind_ill_conditioning():
    _, Y, W = problem(dictionary=ILL_CONDITIONED)
    leaks = np.eye(12) + 1e-4 * np.random.default_rng(0).standard_normal((12, 12))
    assert "refit" in examine(Y, leaks @ W).objection


@pytest.mark.parametrize("copies", [1, 10])
def test_the_zeros_that_any_data_has_prove_nothing(copies):
    Y = np.repeat(np.random.default_rng(0).standard_normal((8, 20)), copies, axis=1)
    assert not is_exact(np.hstack([Y, 0 * Y]), np.linalg.inv(Y[:, ::copies][:, :8]))


def test_a_few_stuck_samples_prove_nothing():
    Y = np.random.default_rng(0).standard_normal((8, 100))
    assert not is_exact(np.hstack([Y, np.repeat(Y[:, :2], 200, axis=1)]), np.linalg.inv(Y[:, :8]))


def test_missing_repeated_and_broken_rows():
    _, Y, W = problem()
    assert "do not explain" in examine(Y, W[:-1]).objection
    for broken in (W[:0], W[:1], np.vstack([W[:-1], W[0]]), W * np.nan, np.vstack([W[:-1], 0 * W[0]])):
        assert not is_exact(Y, broken)
