from dataclasses import replace

import numpy as np
import pytest

import erspud
from erspud.methods.outputs import Factors
from erspud.methods.status import assess


def problem(**model):
    return erspud.sample(12, None, **{"p": 1000, "m": 24, "k": 3} | model)


def judge(Y, A, X):
    return assess(Y, Factors.from_dictionary(Y, A, X))


def test_the_truth_is_exact_and_noise_is_approximate_and_measured():
    A, X, Y = problem(masked=0.1)
    assert judge(Y, A, X).status == "exact"
    A, X, Y = problem(noise=0.02, dictionary="orthogonal")
    found = judge(Y, A, X)
    assert found.status == "approximate"
    sources = np.linalg.norm(A, axis=0) * np.sqrt(np.mean(X**2, axis=1))
    # The true X is not the least-squares one, so its residual holds all of the noise.
    np.testing.assert_allclose(found.diagnostics["zero_level"], 0.02 * Y.std() / sources, rtol=0.4)


def test_a_gross_error_must_have_been_set_aside():
    A, X, Y = problem()
    outliers = np.zeros(Y.shape, bool)
    Y[3, 5], outliers[3, 5] = 100, True
    factors = Factors.from_dictionary(Y, A, X)
    assert assess(Y, factors).status != "exact"
    found = assess(Y, replace(factors, outliers=outliers))
    assert found.status == "exact"
    assert "1 of the entries had to be set aside" in found.reason


@pytest.mark.parametrize(("mixing", "wrong"), [([[1, 1], [1, -1]], [0, 1]), ([[1, 0], [0.01, 1]], [])])
def test_mixed_atoms_fit_exactly_and_are_not_exact(mixing, wrong):
    A, X, Y = problem()
    A[:, :2], X[:2] = A[:, :2] @ mixing, np.linalg.solve(mixing, X[:2])
    found = judge(Y, A, X)
    assert found.status == ("partial" if wrong else "approximate")
    assert np.flatnonzero(found.diagnostics["trusted"] == 0).tolist() == wrong


def test_an_atom_split_in_two_is_trusted_once():
    A, X, Y = problem()
    X = np.vstack([X, X[0] * (np.arange(1000) < 500)])
    X[0, :500] = 0
    assert judge(Y, np.column_stack([A, A[:, 0]]), X).diagnostics["trusted"][[0, -1]].sum() == 1


@pytest.mark.parametrize("copies", [1, 50])
def test_too_few_samples_are_no_evidence_however_often_they_repeat(copies):
    A, X, Y = problem(p=30)
    assert "too few samples" in judge(np.tile(Y, copies), A, np.tile(X, copies)).reason


@pytest.mark.parametrize("junk", [True, False])
def test_samples_that_were_set_aside_must_hide_no_atom(junk):
    A, X, Y = problem()
    users = X[0] != 0
    if junk:
        Y[:, users] = np.random.default_rng(0).standard_normal((12, users.sum()))
    factors = replace(Factors.from_dictionary(Y, A[:, 1:], X[1:]), outliers=np.tile(users, (12, 1)))
    assert assess(Y, factors).status == ("exact" if junk else "approximate")


def test_dense_codes_fit_anything_and_fail():
    Y, A = problem()[2], problem(seed=1)[0]
    assert assess(Y, Factors.from_dictionary(Y, A)).status == "failed"
