import numpy as np
import pytest

import erspud
from erspud.methods.cone import enclosing_cone
from erspud.methods.subspace import find_subspace


def scene(X, noise, seed=0):
    rng = np.random.default_rng(seed)
    A = np.abs(rng.standard_normal((40, len(X))).cumsum(axis=0))
    Y = A @ X
    return A, Y + noise * Y.std() * rng.standard_normal(Y.shape)


def sines(found, A):
    cosines = np.abs(found.T @ A / np.linalg.norm(A, axis=0)).max(axis=1)
    return np.sqrt(1 - np.minimum(cosines, 1) ** 2)


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("concentrations", [(0.4, 0.5), (0.1,) * 4, (1,) * 4, (1.5, 0.6, 0.4)], ids=str)
def test_the_materials_of_a_scene_are_found_within_their_uncertainty(concentrations, noise):
    A, Y = scene(np.random.default_rng(1).dirichlet(concentrations, 2000).T, noise)
    result = erspud.recover(Y, threads=1)
    assert (result.offset, result.rank, result.status) == (None, len(concentrations), "approximate")
    errors = sines(result.A, A)
    assert errors.max() < 0.07
    assert np.mean(errors <= result.diagnostics["uncertainty"] + 1e-7) >= 0.75


def test_shares_with_true_zeros_get_sparse_codes():
    rng = np.random.default_rng(0)
    X = rng.permuted(np.vstack([rng.dirichlet([1, 1], 1500).T, np.zeros((4, 1500))]), axis=0)
    A, Y = scene(X, 0.03)
    result = erspud.recover(Y, threads=1)
    assert sines(result.A, A).max() < 0.01
    assert np.mean(result.X == 0) > 0.6


def test_independent_sources_are_no_shares_with_or_without_a_baseline():
    rng = np.random.default_rng(0)
    A, X = rng.random((5, 5)), rng.exponential(size=(5, 3000))
    assert enclosing_cone(find_subspace(A @ np.vstack([X[:4] ** 2, np.ones(3000)]))) is None
    assert enclosing_cone(find_subspace(A @ (rng.laplace(size=(5, 3000)) + 20))) is None
    assert enclosing_cone(find_subspace(A @ X)) is None
