from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import erspud
from erspud.l1.careful import CarefulSolver
from erspud.l1.dense import DenseSolver
from erspud.l1.duality import checked
from erspud.l1.reference import ReferenceSolver
from erspud.l1.solver import Solver
from erspud.l1.sparse import SparseSolver
from erspud.l1.whitening import whiten


def pair_sums(Y, count, seed=0):
    i, j = np.random.default_rng(seed).integers(Y.shape[1], size=(2, count))
    R = (Y[:, i] + Y[:, j]).T
    return R[np.abs(R).max(axis=1) > 1e-13 * np.abs(Y).max()]


def highs(X, b):
    """The optimum through the dual program, with nothing of the package involved."""
    p = X.shape[1]
    bounds = [(-1, 1)] * p + [(None, None)]
    return -linprog(np.r_[np.zeros(p), -1], A_eq=np.c_[X, -b], b_eq=np.zeros(len(b)), bounds=bounds).fun


def awkward(kind):
    settings = {
        "tied": {"values": "rademacher"},
        "ill-conditioned": {"dictionary": {"name": "ill-conditioned", "condition": 1e8}},
        "tall": {"m": 6},
        "noisy": {"noise": 1e-10},
    }.get(kind, {})
    Y = erspud.sample(10, 0.7 if kind == "dense" else 0.2, 120, seed=3, **settings)[2]
    return {
        "zero columns": np.c_[np.zeros((10, 60)), Y],
        "repeated columns": np.c_[Y, Y[:, :50], -3 * Y[:, :20]],
        "huge": Y * 1e12,
        "tiny": Y * 1e-12,
        "mixed units": Y * np.geomspace(1e-12, 1e12, 10)[:, None],
        "uneven samples": Y * np.geomspace(1e-4, 1, 120),
    }.get(kind, Y)


@pytest.mark.parametrize(
    "kind",
    [
        *("sparse", "dense", "tied", "zero columns", "repeated columns", "ill-conditioned"),
        *("huge", "tiny", "mixed units", "uneven samples", "tall", "noisy"),
    ],
)
def test_native_and_reference_agree_by_objective(kind):
    Y = awkward(kind)
    R = pair_sums(Y, 300)
    native, reference = erspud.solve_l1(Y, R), erspud.solve_l1(Y, R[:12], solver="cvxpy")
    np.testing.assert_allclose(native.objective[:12], reference.objective, rtol=2e-9)
    assert max(native.gap.max(), reference.gap.max()) <= 1e-9
    accuracy = 1e-6 if kind == "ill-conditioned" else 1e-9
    np.testing.assert_allclose(np.sum(native.W * R, axis=1), 1, rtol=accuracy)
    np.testing.assert_allclose(np.abs(native.W @ Y).sum(axis=1), native.objective, rtol=accuracy)


@pytest.mark.parametrize("solver", ["native", "cvxpy"])
def test_tied_programs_end_at_a_vertex(solver):
    Y = erspud.sample(6, 0.5, 30, values="rademacher", dictionary="identity")[2]
    for s in erspud.solve_l1(Y, pair_sums(Y, 40), solver).W @ Y:
        assert np.linalg.matrix_rank(Y[:, np.abs(s) < 1e-10]) == 5


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(2, 4), st.integers(0, 6), st.booleans(), st.integers(0, 10**6))
def test_small_programs_match_a_search_of_every_vertex(n, extra, integers, seed):
    rng = np.random.default_rng(seed)
    Y = np.c_[np.eye(n), rng.integers(-2, 3, (n, extra)) if integers else rng.normal(size=(n, extra))]
    R = rng.integers(1, 4, (20, n)) * rng.choice([-1, 1], (20, n))
    for r, objective in zip(R, erspud.solve_l1(Y, R).objective, strict=True):
        systems = [np.vstack([r, *columns]) for columns in combinations(Y.T, n - 1)]
        vertices = [np.linalg.inv(system)[:, 0] for system in systems if abs(np.linalg.det(system)) > 1e-9]
        assert objective == pytest.approx(min(np.abs(w @ Y).sum() for w in vertices), rel=1e-9)


@pytest.mark.parametrize("values", ["gaussian", "rademacher", "skewed"])
@pytest.mark.parametrize("theta", [0.1, 0.2])
def test_proofs_in_the_sparse_basis_are_true(values, theta):
    A, X, Y = erspud.sample(16, theta, 250, values=values, seed=11)
    B, R = pair_sums(X, 3000), pair_sums(X, 3000) @ A.T
    prepared = Solver(Y)
    prepared.expect(len(R), lambda indices: R[indices])
    fast, plain = prepared.solve(R), Solver(Y).solve(R)
    assert np.mean(fast.vertex >= 0) > 0.1
    assert (plain.vertex < 0).all()
    np.testing.assert_allclose(fast.objective, plain.objective, rtol=1e-9)
    np.testing.assert_allclose(fast.objective[:15], [highs(X, b) for b in B[:15]], rtol=1e-7)


def test_optima_that_leave_the_support_of_b_are_proved_on_a_wider_one():
    X = erspud.sample(48, 2 / 48, 200, seed=1)[1]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    R = pair_sums(X, 4000)
    R /= np.linalg.norm(R, axis=1, keepdims=True)
    W, objective, gap, _ = SparseSolver(X, np.eye(48), X).solve(R)
    outside = np.flatnonzero((gap <= 1e-9) & ((W != 0) & (R == 0)).any(axis=1))
    assert len(outside) >= 10
    np.testing.assert_allclose(objective[outside[:20]], [highs(X, R[t]) for t in outside[:20]], rtol=1e-8)


def test_a_wrong_basis_proves_nothing_false():
    X = erspud.sample(10, 0.15, 200, seed=2)[1]
    X = X[:, X.any(axis=0)]
    whitening = whiten(X)
    mixing = np.eye(10)
    mixing[0, 1] = mixing[4, 7] = 1
    mixing /= np.linalg.norm(mixing @ X, axis=1, keepdims=True)
    R = whitening.unit_vectors(pair_sums(X, 2000))[0]
    _, objective, gap, _ = SparseSolver(whitening.Z, mixing @ whitening.backward, mixing @ X).solve(R)
    proved = gap <= 1e-9
    assert 0.1 < proved.mean() < 1
    true = erspud.solve_l1(whitening.Z, R[proved]).objective
    np.testing.assert_allclose(objective[proved], true, rtol=1e-9)


def test_results_do_not_depend_on_threads():
    Y = erspud.sample(14, 0.15, 200, values="rademacher")[2]
    R = pair_sums(Y, 3000)
    one, three = erspud.solve_l1(Y, R, threads=1), erspud.solve_l1(Y, R, threads=3)
    assert (one.W == three.W).all()


def test_the_gap_exposes_a_point_that_is_not_optimal():
    whitening = whiten(awkward("dense"))
    R = whitening.unit_vectors(pair_sums(awkward("dense"), 10))[0]
    W, U = DenseSolver(whitening.Z).solve(R)
    _, best, _ = checked(whitening.Z, R, W, U)
    _, worse, gap = checked(whitening.Z, R, W + 1e-5, U)
    assert (gap >= 1 - best / worse - 1e-13).all()
    assert gap.min() > 1e-9
    assert checked(whitening.Z, R, W, np.sign(U))[2].min() > 1e-3


def spoil(monkeypatch, solver):
    honest = solver.solve
    monkeypatch.setattr(solver, "solve", lambda self, R: (honest(self, R)[0] + 1e-3, honest(self, R)[1]))


@pytest.mark.parametrize("rescuer", [CarefulSolver, ReferenceSolver])
def test_a_missed_gap_is_solved_again(monkeypatch, rescuer):
    Y = awkward("dense")
    R = pair_sums(Y, 5)
    for solver in {DenseSolver, CarefulSolver, ReferenceSolver} - {rescuer}:
        spoil(monkeypatch, solver)
    np.testing.assert_allclose(erspud.solve_l1(Y, R).objective, [highs(Y, r) for r in R], rtol=1e-8)


def test_a_gap_that_no_solver_closes_is_an_error(monkeypatch):
    for solver in (DenseSolver, CarefulSolver, ReferenceSolver):
        spoil(monkeypatch, solver)
    with pytest.raises(ArithmeticError, match="duality gap"):
        erspud.solve_l1(awkward("dense"), np.ones((1, 10)))


@pytest.mark.parametrize("noise", [1e-12, 1e-11, 1e-9])
def test_ties_blurred_by_faint_noise_are_proved_without_the_reference(monkeypatch, noise):
    spoil(monkeypatch, ReferenceSolver)
    for seed in range(4):
        Y = erspud.sample(12, 0.12, 50, values="rademacher", noise=noise, seed=seed)[2]
        assert erspud.solve_l1(Y, pair_sums(Y, 150)).gap.max() <= 1e-9


def test_zero_r_is_infeasible_and_r_outside_the_span_costs_nothing():
    Y = awkward("tall")
    R = np.vstack([np.zeros(10), np.ones(10), Y.sum(axis=1)])
    solution = erspud.solve_l1(Y, R)
    assert solution.objective[:2].tolist() == [np.inf, 0]
    assert np.isnan(solution.W[0]).all()
    assert solution.W[1] @ R[1] == pytest.approx(1)
    np.testing.assert_allclose(solution.W[1] @ Y, 0, atol=1e-12)
    assert solution.objective[2] == pytest.approx(highs(Y, R[2]), rel=1e-7)


def test_no_programs_give_an_empty_solution():
    assert erspud.solve_l1(np.eye(3), np.empty((0, 3))).W.shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(3), np.ones((2, 4))), "R must be T × 3"),
        (([[1, np.nan]], [[1]]), r"Y\[0, 1\] is nan"),
        ((np.eye(2) * 1j, np.eye(2)), "real numbers"),
        ((np.eye(2), np.eye(2), "cvx"), "did you mean 'cvxpy'"),
        ((np.eye(2), np.eye(2), "native", 0), "threads = 0"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(erspud.InputError, match=message):
        erspud.solve_l1(*arguments)
