import subprocess
import sys
from dataclasses import fields
from itertools import combinations

import numpy as np
import pytest

import erspud
from erspud.methods.all_pairs import every_pair
from erspud.methods.greedy import greedy
from erspud.methods.outputs import Factors
from erspud.methods.running import merge_shards, run_method, run_shard


def run(name, Y, threads=1, **options):
    return run_method(name, Y, np.random.default_rng(0), threads, **options)


def error_of(name, A, Y, **options):
    return erspud.relative_error(greedy(Y, run(name, Y, **options)).A, A)


def assert_identical(one, other):
    for field in fields(one):
        np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name), field.name)


@pytest.mark.parametrize(
    "name", ["all-pairs", "random-pairs", "single-column", "adaptive-pairs", "projected", "very-sparse"]
)
@pytest.mark.parametrize("values", ["gaussian", "rademacher"])
@pytest.mark.parametrize("n", [8, 13])
def test_sparse_square_and_tall_problems_are_recovered_exactly(name, values, n):
    A, X, Y = erspud.sample(n, 0.2, 250, m=8, values=values)
    factors = greedy(Y, run(name, Y))
    assert erspud.relative_error(factors.A, A) < 1e-12
    assert np.count_nonzero(factors.X) == np.count_nonzero(X)
    np.testing.assert_allclose(factors.A @ factors.X, Y, atol=1e-10)
    np.testing.assert_allclose(factors.W @ Y, factors.X, atol=1e-10)


@pytest.mark.parametrize("p", [1, 2, 3, 8, 9])
def test_every_pair_is_listed_once(p):
    programs = every_pair(np.ones((1, p)), np.random.default_rng(0))
    assert sorted(map(tuple, programs.pairs(np.arange(programs.count)))) == list(combinations(range(p), 2))


def test_all_pairs_matches_the_slides_algorithm_written_out():
    Y = erspud.sample(5, 0.5, 24, seed=4)[2]
    R = np.array([Y[:, i] + Y[:, j] for i, j in combinations(range(24), 2)])
    S = erspud.solve_l1(Y, R[R.any(axis=1)], solver="cvxpy").W @ Y
    supports, counts = np.unique(np.abs(S) > 1e-9, axis=0, return_counts=True)

    found = run("all-pairs", Y, keep="all")
    assert (found.solved, found.skipped) == (len(S), len(R) - len(S))
    ours = {tuple(s): count for s, count in zip(np.abs(found.W @ Y) > 1e-9, found.count, strict=True)}
    assert ours == dict(zip(map(tuple, supports), counts, strict=True))
    again = erspud.solve_l1(Y, Y.T[found.pair].sum(axis=1)).W
    np.testing.assert_array_equal(np.abs(again @ Y) > 1e-9, np.abs(found.W @ Y) > 1e-9)


def test_pairs_that_sum_to_zero_are_skipped_and_counted():
    _, X, Y = erspud.sample(6, 0.15, 80, values="rademacher")
    assert run("all-pairs", Y).skipped == sum(not (a + b).any() for a, b in combinations(X.T, 2))


@pytest.mark.parametrize(("theta", "values"), [(0.2, "rademacher"), (0.75, "gaussian")])
def test_pruning_changes_neither_greedy_nor_the_counts(theta, values):
    Y = erspud.sample(8, theta, 90, values=values)[2]
    few, every = run("all-pairs", Y, keep=3), run("all-pairs", Y, keep="all")
    assert len(few.W) <= 3 + 8 < len(every.W)
    assert_identical(greedy(Y, few), greedy(Y, every))
    assert few.sparsest_dropped == every.nonzeros[~np.isin(every.zero_set, few.zero_set)].min()
    for index in np.lexsort((every.zero_set, every.nonzeros))[:3]:
        assert few.count[few.zero_set == every.zero_set[index]] == every.count[index]


@pytest.mark.parametrize(("n", "theta", "values"), [(8, 0.2, "rademacher"), (6, 0.9, "gaussian")])
def test_threads_and_shards_give_the_unsplit_result(n, theta, values):
    Y = erspud.sample(n, theta, 280, m=6, values=values)[2]
    whole = run("all-pairs", Y)
    assert_identical(run("all-pairs", Y, threads=3), whole)
    for shards in (2, 5):
        parts = [run_shard(Y, np.random.default_rng(0), 2, shard, shards) for shard in range(shards)]
        assert_identical(merge_shards(Y, [block for part in parts for block in part]), whole)


@pytest.mark.parametrize("noise", [1e-7, 1e-4, 1e-2])
def test_the_zero_threshold_follows_the_noise(noise):
    A, X, Y = erspud.sample(12, 0.15, 300, dictionary="orthogonal", noise=noise)
    found = run("single-column", Y)
    assert found.noise_level == pytest.approx((Y - A @ X).std(), rel=0.4)
    assert erspud.relative_error(greedy(Y, found).A, A) < noise


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_and_conditioning_drop_out(scale):
    A, X, Y = erspud.sample(10, 0.2, 200, dictionary={"name": "ill-conditioned", "condition": 1e8})
    factors = greedy(Y * scale, run("single-column", Y * scale))
    assert erspud.relative_error(factors.A, A) < 1e-7
    assert np.count_nonzero(factors.X) == np.count_nonzero(X)


@pytest.mark.parametrize("trial", range(5))
def test_a_tall_ill_conditioned_dictionary_is_recovered(trial):
    A, _, Y = erspud.sample(8, 0.25, 90, m=5, dictionary="ill-conditioned", trial=trial)
    assert error_of("all-pairs", A, Y) < 1e-9


@pytest.mark.parametrize("name", ["single-column", "very-sparse"])
def test_features_in_small_units_keep_their_accuracy_in_a_tall_dictionary(name):
    A, _, Y = erspud.sample(12, 0.2, 200, m=6)
    units = np.geomspace(1e-9, 1e9, 12)[:, None]
    assert erspud.relative_error(greedy(Y * units, run(name, Y * units)).A / units, A) < 1e-9


def test_single_precision_data_is_recovered_to_its_precision():
    A, _, Y = erspud.sample(10, 0.2, 200)
    assert error_of("single-column", A, Y.astype(np.float32).astype(float)) < 1e-6


def test_greedy_never_pads():
    Y = erspud.sample(20, 0.1, 300)[2]
    factors = greedy(Y, run("siv", Y))
    assert f"only {len(factors.X)} of 20" in factors.failure
    assert np.linalg.matrix_rank(factors.X) == len(factors.X) < 20


def test_siv_recovers_when_the_coordinates_are_the_atoms():
    A, _, Y = erspud.sample(10, 0.2, 200, dictionary="identity")
    assert error_of("siv", A, Y) < 1e-12


def test_all_pairs_succeeds_on_signs_where_disjoint_pairs_and_single_columns_fail():
    A, _, Y = erspud.sample(30, 0.17, 511, values="rademacher")
    assert error_of("adaptive-pairs", A, Y) < 1e-12
    assert min(error_of("random-pairs", A, Y), error_of("single-column", A, Y)) > 1e-2


def test_adaptive_pairs_stops_early_only_on_success():
    assert run("adaptive-pairs", erspud.sample(10, 0.2, 200)[2]).solved < 1000
    dense = erspud.sample(10, 1.0, 60)[2]
    assert run("adaptive-pairs", dense).solved == 60 * 59 // 2
    assert run("adaptive-pairs", dense, budget=500).solved == 500


def test_adaptive_pairs_that_never_stops_is_all_pairs_ties_and_all():
    Y = erspud.sample(8, 0.9, 14, values="rademacher")[2]
    assert_identical(run("adaptive-pairs", Y), run("all-pairs", Y))


@pytest.mark.parametrize("model", [{"theta": 0.2}, {}])
def test_augment_recovers_a_tall_dictionary(model):
    A, _, Y = erspud.sample(14, 0.2, 300, m=8)
    assert error_of("adaptive-pairs", A, Y, rectangular="augment", **model) < 1e-11


def test_very_sparse_fails_without_parallel_columns():
    assert "parallel columns span only 0" in run("very-sparse", erspud.sample(8, 1.0, 100)[2]).failure


@pytest.mark.parametrize("name", ["all-pairs", "random-pairs", "adaptive-pairs", "projected", "very-sparse"])
@pytest.mark.parametrize("p", [1, 2, 7])
@pytest.mark.parametrize("theta", [0.001, 0.3])
def test_too_few_samples_is_a_failure_and_not_a_crash(name, p, theta):
    A, _, Y = erspud.sample(8, theta, p)
    assert error_of(name, A, Y) > 0.1


def test_rounding_cannot_change_the_order_or_signs_of_tied_atoms():
    A = erspud.sample(8, 0.2, 5, dictionary="hadamard")[0]
    rng = np.random.default_rng(0)
    results = []
    for _ in range(5):
        shuffled = A[:, rng.permutation(8)] * rng.choice([-1, 1], 8) + 1e-13 * rng.normal(size=(8, 8))
        results.append(Factors.from_dictionary(A, shuffled).normalised().A)
    np.testing.assert_allclose(results, [results[0]] * 5, atol=1e-11)


def test_warming_up_leaves_no_kernel_to_load_during_a_timed_run():
    script = """
import gc, erspud, numba, numpy as np
from erspud.methods.running import run_method, warm_up

def loaded():
    kernels = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
    return {(each.__name__, len(each.signatures)) for each in kernels if each.signatures}

warm_up("single-column")
before = loaded()
run_method("single-column", erspud.sample(20, 0.1, 400)[2], np.random.default_rng(0))
assert before and loaded() == before, loaded() - before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
