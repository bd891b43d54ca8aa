import numpy as np
import pytest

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
def test_mixed_atoms_fail_and_are_named(mixing):
    A, _, Y = problem(noise=0.01)
    A[:, :2] = A[:, :2] @ mixing
    found = judge(Y, A)
    assert found.status == "failed"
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
