from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import null_space

import erspud
from erspud.methods.evidence.coincidences import tally, unconfirmed
from erspud.methods.evidence.exactness import examine, is_exact
from erspud.methods.evidence.zero_pattern import COARSEST_PRECISION, zero_pattern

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


def is_the_only_sparsest(X):
    """By every vertex: no vector of the row space is as sparse as a row that it could replace."""
    m, p = X.shape
    nonzeros = np.count_nonzero(X, axis=1)
    for chosen in combinations(range(p), m - 1):
        normals = null_space(X[:, chosen].T)
        mixed = np.abs(normals[:, 0]) > 1e-9
        if normals.shape[1] == 1 and mixed.sum() > 1:
            vertex = normals[:, 0] @ X
            if np.sum(np.abs(vertex) > 1e-9) <= nonzeros[mixed].max():
                return False
    return True


def test_the_verdict_on_few_samples_is_that_of_trying_every_vertex():
    verdicts = []
    for seed in range(60):
        X, Y, W = problem(4, 0.4, 13, seed=seed)
        if np.linalg.matrix_rank(X) == 4 and np.count_nonzero(X, axis=1).min() > 1:
            verdicts.append(is_exact(Y, W))
            assert verdicts[-1] == is_the_only_sparsest(X)
    assert 10 < sum(verdicts) < len(verdicts) - 10


@pytest.mark.parametrize("theta", [0.1, 0.2, 0.4])
def test_unconfirmed_zeros_are_those_whose_removal_lowers_the_rank(theta):
    for seed in range(10):
        X, Y, W = problem(10, theta, 28, seed=seed)
        if np.linalg.matrix_rank(X) < 10:
            continue
        expected = [
            any(np.linalg.matrix_rank(np.delete(zeros, j, axis=1)) < 9 for j in range(zeros.shape[1]))
            for zeros in (X[:, row == 0] for row in X)
        ]
        pattern = zero_pattern(Y, W, COARSEST_PRECISION)
        supports = pattern.supports()
        found = unconfirmed(pattern, supports, tally(pattern, supports), np.ones(10, bool))
        assert found.tolist() == expected


@pytest.mark.parametrize("digits", ["%.17g", "%.8g", "%.6g"])
@pytest.mark.parametrize(("m", "theta"), [(8, 0.5), (20, 0.25), (50, 0.2), (50, 0.7)])
def test_one_and_a_half_zeros_for_each_atom_are_enough(m, theta, digits):
    rng, p = np.random.default_rng(m), round(1.5 * m / (1 - theta))
    X = rng.standard_normal((m, p)) * (rng.random((m, p)).argsort(axis=1) >= 1.5 * m)
    A = np.linalg.qr(rng.standard_normal((m, m)))[0]
    assert is_exact(np.char.mod(digits, A @ X).astype(float), A.T)


def test_few_samples_are_exact_through_recover():
    A, _, Y = erspud.sample(50, 0.1, 170)
    result = erspud.recover(Y)
    assert erspud.relative_error(result.A, A) < 1e-9
    assert result.status == "exact"


def test_a_chance_zero_is_evidence_only_at_a_fine_precision():
    rng = np.random.default_rng(0)
    for level, expected in [(1e-14, True), (1e-6, False)]:
        Y = rng.uniform(0.5, 2, (2, 300)) * rng.choice([-1, 1], (2, 300))
        Y[0, :2] = Y[1, 2:4] = level, -level
        assert is_exact(Y, np.eye(2)) == expected


def test_an_atom_that_is_used_once_could_be_any_other():
    X = problem()[0]
    X[5], X[:, 0] = 0, np.arange(12) == 5
    found = examine(X, np.eye(12))
    assert "only one nonzero" in found.objection
    assert np.flatnonzero(found.suspects).tolist() == [5]


def test_the_zeros_of_a_lattice_prove_nothing():
    rng = np.random.default_rng(0)
    for _ in range(20):
        X = problem(8, 0.7, 200, values="rademacher", seed=int(rng.integers(1000)))[0]
        mixing = rng.integers(-1, 2, (8, 8))
        assert not is_exact(X, mixing)
        assert not is_exact((5 * rng.standard_normal((8, 300))).round(), np.eye(8))


def test_mixtures_with_true_coincidences_are_caught_by_their_programs():
    X = problem(7, 0.1, 1500, values="rademacher")[0]
    # Any two rows share one atom of their three, and ±1 cancels often enough to confirm every zero.
    W = sum(np.roll(np.eye(7), shift, axis=0) for shift in (0, 1, 3))
    assert "program" in examine(X, W).objection
