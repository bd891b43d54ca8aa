import numpy as np
import pytest
from scipy import signal

import erspud
from erspud.methods.evidence.separation import separation
from erspud.methods.outputs import Factors
from erspud.methods.status import DIAGNOSTICS, assess


def problem(**model):
    return erspud.sample(10, 0.2, 600, dictionary="orthogonal", **model)


def judge(Y, A):
    return assess(Y, Factors.from_dictionary(Y, A))


def test_exact_reports_the_true_densities():
    A, X, Y = problem()
    found = judge(Y, A)
    assert found.status == "exact"
    assert found.diagnostics.keys() == DIAGNOSTICS.keys()
    np.testing.assert_array_equal(found.diagnostics["density"], np.mean(X != 0, axis=1))


def test_noise_is_approximate_and_its_level_is_measured():
    A, _, Y = problem(noise=0.02)
    found = judge(Y, A)
    assert found.status == "approximate"
    np.testing.assert_allclose(found.diagnostics["zero_level"], 0.02, rtol=0.4)
    np.testing.assert_allclose(found.diagnostics["density"], 0.2, atol=0.06)


def test_a_slightly_wrong_dictionary_is_approximate():
    A, _, Y = problem()
    assert judge(Y, A + 0.02 * np.random.default_rng(0).standard_normal(A.shape)).status == "approximate"


@pytest.mark.parametrize("mixing", [[[1, 1], [1, -1]], [[1, 0], [0.8, 1]]])
def test_mixed_atoms_are_named(mixing):
    A, _, Y = problem(noise=0.01)
    A[:, :2] = A[:, :2] @ mixing
    found = judge(Y, A)
    assert found.status == "partial"
    assert not found.diagnostics["trusted"][:2].all()
    assert found.diagnostics["trusted"][2:].all()


@pytest.mark.parametrize("loudness", [0, 1])
@pytest.mark.parametrize(("n", "p"), [(2, 50), (5, 5000), (12, 30), (12, 300)])
def test_dense_gaussian_data_fails_even_after_a_search(n, p, loudness):
    rng = np.random.default_rng(0)
    Y = rng.standard_normal((n, p)) * rng.lognormal(0, loudness, p)
    assert erspud.recover(Y, "volume", threads=1, restarts=1).status == "failed"


def test_a_failure_keeps_its_reason():
    Y = problem()[2]
    found = assess(Y, Factors.failed(Y, "nothing found"))
    assert (found.status, found.reason) == ("failed", "nothing found")


def test_repeated_atoms_fail():
    A, _, Y = problem(noise=0.01)
    A[:, 0] = A[:, 1]
    assert "dependent" in judge(Y, A).reason


def test_separation_matches_its_definition():
    S = np.random.default_rng(0).laplace(size=(3, 2500))
    a, b = S[[0, 2]] / np.abs(S[[0, 2]]).sum(axis=1, keepdims=True)
    turned = (np.abs(a + b).sum() + np.abs(a - b).sum()) / np.sqrt(2) / 2
    assert separation(S)[0, 2] == pytest.approx((turned - 1) / (np.sqrt(2) - 1), abs=1e-5)


def errors_and_diagnostics(A, result):
    cosines = np.abs(result.A.T @ (A / np.linalg.norm(A, axis=0))).max(axis=1)
    return np.sqrt(1 - cosines.clip(max=1) ** 2), *map(result.diagnostics.get, ["uncertainty", "trusted"])


@pytest.mark.parametrize("method", ["auto", "fastica"])
def test_uncertainty_covers_the_true_error_and_not_much_more(method):
    trials = []
    for seed, noise in enumerate(np.geomspace(0.003, 0.2, 20)):
        A, _, Y = erspud.sample(10, 0.15, 600, noise=noise, seed=seed)
        trials.append(errors_and_diagnostics(A, erspud.recover(Y, method, threads=1)))
    errors, bounds, trusted = np.hstack(trials)
    assert trusted[errors < 0.05].mean() >= 0.9
    errors, bounds = errors[trusted == 1], bounds[trusted == 1]
    assert np.mean(errors > 0.3) <= 0.01
    assert np.mean(errors <= bounds) >= 0.9
    assert np.median(bounds) < 3 * np.median(errors)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "masked"), [("auto", 0), ("auto", 0.3), ("synthesis", 0)])
def test_noise_random_walks_and_a_burst_fail(seed, method, masked):
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((5, 5)) @ rng.standard_normal((5, 1500))
    for Y in noise, noise.cumsum(axis=1), noise * np.where(np.arange(1500) < 30, 1e4, 1):
        Y = np.where(rng.random(Y.shape) < masked, np.nan, Y)
        assert erspud.recover(Y, method, threads=1).status == "failed"


def test_a_burst_in_two_features_and_walks_far_from_the_origin_fail():
    for seed in range(25):
        noise = np.random.default_rng(seed).standard_normal((3, 1000))
        for Y in noise[:2] * np.where(np.arange(1000) < 50, 5000, 1), 30 + noise.cumsum(axis=1):
            assert erspud.recover(Y, threads=1).status == "failed"


def test_no_wrong_atom_of_waveforms_is_trusted():
    t = np.linspace(0, 2 * np.pi, 3000)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        a, b, c, d = rng.permutation([[13.3], [31.9], [74.1], [171.7]]) * t  # none locked to another
        A = rng.standard_normal((4, 4))
        X = [np.sin(a), signal.sawtooth(b), signal.square(c), signal.square(d, 0.05)]
        errors, _, trusted = errors_and_diagnostics(A, erspud.recover(A @ X, threads=1))
        assert errors[trusted == 1].max(initial=0) < 0.3


def test_only_the_sparse_sources_among_gaussian_ones_are_trusted():
    rng = np.random.default_rng(0)
    A, X = rng.standard_normal((6, 6)), rng.standard_normal((6, 2000))
    X[:3] *= 5 * (rng.random((3, 2000)) < 0.05)
    result = erspud.recover(A @ X, threads=1)
    errors, _, trusted = errors_and_diagnostics(A[:, :3], result)
    assert (result.status, trusted.sum()) == ("partial", 3)
    assert errors[trusted == 1].max() < 0.1


def test_flat_and_heavy_tailed_sources_are_both_unmixed_and_their_variance_shared():
    rng = np.random.default_rng(0)
    A, X = rng.standard_normal((6, 6)), np.r_[rng.uniform(-2, 2, (3, 8000)), rng.laplace(size=(3, 8000))]
    result = erspud.recover(A @ X, threads=1)
    assert result.status == "approximate"
    assert errors_and_diagnostics(A, result)[0].max() < 0.1
    shares = np.sum(A**2, axis=0) * X.var(axis=1) / (A @ X).var(axis=1).sum()
    np.testing.assert_allclose(np.sort(result.diagnostics["explained"]), np.sort(shares), atol=0.02)


def test_atoms_that_are_the_axes_are_said_to_unmix_nothing():
    Y = erspud.sample(6, 0.2, 300, dictionary="identity")[2]
    assert "nothing was unmixed" in erspud.recover(Y, threads=1).reason


def test_the_zeros_of_low_counts_are_not_taken_for_sparsity():
    A, X, _ = erspud.sample(8, 0.2, 1000)
    result = erspud.recover(np.random.default_rng(0).poisson(0.5 * abs(A) @ abs(X)), threads=1)
    assert result.status == "failed"
    assert "nothing was unmixed" in result.reason
