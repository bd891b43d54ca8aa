from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import erspud
from erspud.methods.candidates.reducer import take
from erspud.methods.greedy import greedy
from erspud.methods.outputs import Factors
from erspud.methods.running import run_method
from erspud.scoring import score


@pytest.mark.parametrize("seed", range(10))
def test_the_error_is_the_least_over_every_permutation(seed):
    estimate, A = np.random.default_rng(seed).normal(size=(2, 6, 4))
    shuffles = [estimate[:, list(order)] for order in permutations(range(4))]
    least = min(np.linalg.norm(B * np.sum(B * A, axis=0) / np.sum(B * B, axis=0) - A) for B in shuffles)
    assert erspud.relative_error(estimate, A) == pytest.approx(least / np.linalg.norm(A))


def test_errors_far_below_the_root_of_rounding_are_resolved():
    estimate = np.array([[3e-12, -5.0], [1.0, 0.0]])
    assert erspud.relative_error(estimate, np.eye(2)) == pytest.approx(3e-12 / np.sqrt(2), rel=1e-6, abs=0)


def test_missing_and_zero_atoms_count_in_full():
    assert erspud.relative_error(np.eye(4, 3), np.eye(4)) == pytest.approx(0.5)
    assert erspud.relative_error(np.zeros((4, 4)), np.eye(4)) == 1
    assert erspud.relative_error(np.empty((4, 0)), np.eye(4)) == 1


def test_a_transposed_dictionary_is_refused():
    with pytest.raises(erspud.InputError, match="same number of rows"):
        erspud.relative_error(np.eye(3, 5), np.eye(5, 3))


def test_the_worst_atom_shows_what_the_error_hides():
    A, X = np.diag([1, 1e-9]), np.eye(2)
    wrong = Factors(np.array([[1.0, 1.0], [0.0, 1.0]]), np.array([[1.0, 1.0], [1.0, 0.0]]), np.eye(2))
    row = score(A, X, A @ X, wrong, wrong)
    assert row["error"] < 1e-9
    assert row["worst_atom_error"] == pytest.approx(np.sqrt(0.5))
    assert (row["false_nonzeros"], row["missed_nonzeros"]) == (2, 1)


def diagnosis(A, X, Y, candidates):
    return score(A, X, Y, candidates, greedy(Y, candidates))["diagnosis"]


def test_the_diagnosis_names_the_step_that_lost_a_row():
    A, X, Y = erspud.sample(8, 0.2, 150)
    found = run_method("all-pairs", Y, np.random.default_rng(0), keep="all")
    assert diagnosis(A, X, Y, found) == ""
    without_first = take(found, np.arange(1, len(found.W)))
    assert diagnosis(A, X, Y, without_first) == "the programs never produced some row"
    assert "not kept" in diagnosis(A, X, Y, replace(without_first, sparsest_dropped=int(found.nonzeros[0])))
    assert diagnosis(A, X, Y, take(found, np.arange(len(found.W))[::-1])) == "Greedy chose wrongly"
    X[3] = 0
    assert (
        diagnosis(A, X, A @ X, run_method("all-pairs", A @ X, np.random.default_rng(0)))
        == "X is rank deficient"
    )
