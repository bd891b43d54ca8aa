import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from erspud import relative_error, sample
from erspud.methods.running import run_method
from erspud.methods.synthesis.coding import sparse_codes

# A peer that had gone wrong would have an error of about 0.6.
BOUNDS = {"sklearn": 0.08, "spams": 0.1, "ksvd": 1e-3, "fastica": 0.15, "picard": 0.04, "l4": 0.25}


def dictionary(name, Y, **options):
    return run_method(name, Y, np.random.default_rng(0), **options).A


@pytest.mark.parametrize("name", BOUNDS)
def test_each_peer_finds_a_tall_dictionary_at_any_scale_and_repeats_itself(name):
    A, _, Y = sample(10, None, 400, m=8, k=2)
    found = dictionary(name, 1e-9 * Y)
    assert relative_error(found, A) < BOUNDS[name]
    np.testing.assert_array_equal(dictionary(name, 1e-9 * Y), found)


@pytest.mark.parametrize(
    ("name", "options"),
    [("sklearn", {"iterations": 60}), ("spams", {}), ("ksvd", {}), ("ksvd", {"k": 2, "whiten": False})],
)
def test_dictionary_learners_find_more_atoms_than_features_with_sparse_codes(name, options):
    A, _, Y = sample(12, None, 500, m=20, k=2)
    found = run_method(name, 1e-9 * Y, np.random.default_rng(0), rank=20, **options)
    # Twelve right atoms of the twenty would leave an error of about 0.6.
    assert relative_error(found.A, A) < 0.25
    assert np.count_nonzero(found.X) < 5 * 500
    assert np.linalg.norm(1e9 * found.A @ found.X - Y) < 0.2 * np.linalg.norm(Y)


@pytest.mark.parametrize("name", ["sklearn", "spams", "ksvd"])
def test_fewer_nonzero_samples_than_atoms_never_raise(name):
    assert dictionary(name, sample(3, 0.1, 30)[2], rank=25, iterations=3).shape == (3, 25)


def test_a_sharper_density_helps_picard():
    A, _, Y = sample(8, 0.2, 400)
    plain, sharp = (relative_error(dictionary("picard", Y, sharpness=each), A) for each in (1, 10))
    assert sharp < plain / 3


@pytest.mark.parametrize(("k", "recovered"), [(1, True), (3, False)])
def test_ksvd_on_raw_data_has_the_published_boundary_at_n_10(k, recovered):
    problems = [sample(10, None, 116, k=k, trial=trial) for trial in range(4)]
    errors = [relative_error(dictionary("ksvd", Y, k=k, whiten=False), A) for A, _, Y in problems]
    assert (np.mean(errors) < 1e-3) == recovered


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    D = rng.normal(size=(20, 30))
    return D / np.linalg.norm(D, axis=0), rng.normal(size=(20, 15))


def test_pursuit_agrees_with_scikit_learn(problem):
    D, Y = problem
    np.testing.assert_allclose(sparse_codes(D, Y, 6), orthogonal_mp(D, Y, n_nonzero_coefs=6), atol=1e-10)
    np.testing.assert_allclose(sparse_codes(D, Y, 20, 0.3), orthogonal_mp(D, Y, tol=20 * 0.3**2), atol=1e-10)


def test_pursuit_fits_only_what_is_observed(problem):
    D, Y = problem
    observed = np.random.default_rng(1).random(Y.shape) < 0.6
    observed[:, 0] = False
    X = sparse_codes(D, Y, 4, observed=observed)
    assert not X[:, 0].any()
    for j, rows in list(enumerate(observed.T))[1:]:
        norms = np.linalg.norm(D[rows], axis=0)
        expected = orthogonal_mp(D[rows] / norms, Y[rows, j], n_nonzero_coefs=4) / norms
        np.testing.assert_allclose(X[:, j], expected, atol=1e-10)


@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.parametrize(("n", "theta", "p"), [(3, 1, 1), (1, 0.5, 20), (4, 1, 5), (5, 0.05, 12)])
@pytest.mark.filterwarnings("error")
def test_degenerate_data_never_raises(name, n, theta, p):
    found = dictionary(name, sample(n, theta, p)[2])
    assert len(found) == n
    assert np.isfinite(found).all()
