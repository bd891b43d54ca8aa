import numpy as np
import pytest

from erspud import relative_error, sample
from erspud.methods.running import run_method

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
