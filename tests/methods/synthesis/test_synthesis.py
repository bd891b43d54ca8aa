import numpy as np
import pytest
from scipy.linalg import hadamard

import erspud

pytestmark = pytest.mark.filterwarnings("error")


def recover(Y, *method, **options):
    return erspud.recover(Y, *method, threads=1, **options)


def over_oracle(result, A, X, Y, sound=True):
    """The oracle fits each feature to the true X, on the entries that are sound."""
    kept = np.isfinite(Y) & sound
    oracle = np.array([np.linalg.lstsq(X.T[each], y[each])[0] for y, each in zip(Y, kept, strict=True)])
    return erspud.relative_error(result.A, A) / erspud.relative_error(oracle, A)


def assert_exact(result, A, X):
    assert (result.status, result.rank) == ("exact", A.shape[1])
    assert erspud.relative_error(result.A, A) < 1e-10
    order = np.abs(result.A.T @ (A / np.linalg.norm(A, axis=0))).argmax(axis=0)
    kept = ~result.outliers.all(axis=0)
    assert np.mean(((result.X[order] != 0) == (X != 0)).all(axis=0)[kept]) > 0.99


def missing(Y, rng):
    damaged = rng.random(Y.shape) < 0.3
    return np.where(damaged, np.nan, Y), damaged


def gross(Y, rng, size=5):
    damaged = rng.random(Y.shape) < 0.03
    return Y + size * Y.std() * damaged * rng.standard_normal(Y.shape), damaged


def huge(Y, rng):
    return gross(Y, rng, 1e6)


def replaced(Y, rng):
    damaged = np.broadcast_to(rng.random(Y.shape[1]) < 0.2, Y.shape)
    return np.where(damaged, Y.std() * rng.standard_normal(Y.shape), Y), damaged


def clipped(Y, rng):
    return Y.clip(-3 * Y.std(), 3 * Y.std()), np.abs(Y) > 3 * Y.std()


DAMAGE = [missing, gross, huge, replaced, clipped]

NOISES = {
    "slight": lambda Y, white: Y + 1e-3 * white,
    "heavy": lambda Y, white: Y + 0.1 * white,
    "eight bits": lambda Y, white: np.round(127 * Y / np.abs(Y).max()),
    "by feature": lambda Y, white: Y + np.geomspace(1e-3, 0.05, len(Y))[:, None] * white,
    "by sample": lambda Y, white: Y + 0.05 * Y.std(axis=0) / Y.std() * white,
    "heavy-tailed": lambda Y, white: Y + 0.01 * white**3 / Y.var(),
    "correlated": lambda Y, white: Y + 0.005 * np.random.default_rng(0).standard_normal((20, 20)) @ white,
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_costs_little_more_than_the_oracle_and_adds_no_atom(noise):
    for seed in range(3):
        A, X, Y = erspud.sample(20, 0.12, 900, seed=seed)
        Y = NOISES[noise](Y, Y.std() * np.random.default_rng(seed).standard_normal(Y.shape))
        result = recover(Y)
        assert (result.status, result.rank) == ("approximate", 20)
        assert over_oracle(result, A, X, Y) < 1.5


def test_gaussian_noise_is_not_taken_for_outliers():
    assert recover(erspud.sample(20, 0.12, 2000, noise=0.05)[2]).outliers.sum() < 4


@pytest.mark.parametrize("dictionary", ["identity", "dct", {"name": "ill-conditioned", "condition": 100}])
def test_noise_on_other_dictionaries(dictionary):
    for seed in range(3):
        A, X, Y = erspud.sample(20, 0.15, 800, dictionary=dictionary, noise=0.03, seed=seed)
        assert over_oracle(recover(Y), A, X, Y) < 1.5


def test_positive_atoms_and_coefficients():
    A, X, _ = map(np.abs, erspud.sample(20, 0.15, 2000, seed=1))
    Y = A @ X + 0.02 * np.random.default_rng(0).standard_normal(X.shape)
    assert over_oracle(recover(Y), A, X, Y) < 2


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("seed", range(3))
def test_damage_is_undone_exactly_and_located(damage, seed):
    A, X, clean = erspud.sample(30, 0.12, 1200, seed=seed)
    Y, damaged = damage(clean, np.random.default_rng(0))
    result = recover(Y)
    assert_exact(result, A, X)
    assert np.mean(result.outliers != (damaged & ~np.isnan(Y))) < 0.003
    errors = np.abs(result.A @ result.X - clean).max(axis=0)
    assert np.mean(errors[~result.outliers.all(axis=0)] < 1e-9) > 0.99


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_with_noise_costs_little_more_than_an_oracle_that_knows_it(damage):
    A, X, Y = erspud.sample(30, 0.12, 1200, noise=0.03)
    Y, damaged = damage(Y, np.random.default_rng(0))
    result = recover(Y)
    assert result.status == "approximate"
    assert over_oracle(result, A, X, Y, ~damaged) < 1.5


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(
    ("k", "p", "values"), [(3, 1500, "gaussian"), (3, 1500, "rademacher"), (7, 3000, "gaussian")]
)
def test_more_atoms_than_features(k, p, values, given):
    A, X, Y = erspud.sample(20, None, p, m=50, k=k, values=values)
    result = recover(Y, rank=50 if given else None)
    assert_exact(result, A, X)
    np.testing.assert_allclose(result.W, np.linalg.pinv(result.A), atol=1e-12)


def test_more_atoms_with_noise_missing_entries_and_mixed_units():
    A, _, Y = erspud.sample(20, None, 2500, m=40, k=3, noise=0.02, masked=0.1)
    units = np.geomspace(1e-9, 1e9, 20)[:, None]
    result = recover(units * Y)
    assert (result.status, result.rank) == ("approximate", 40)
    assert erspud.relative_error(result.A / units, A) < 0.005


def test_two_close_atoms_are_told_apart():
    A, X, _ = erspud.sample(20, None, 2000, m=40, k=4)
    A[:, 1] = A[:, 0] + 0.4 * A[:, 1]
    assert_exact(recover(A @ X), A, X)


def test_fewer_atoms_than_features_are_counted_despite_damage():
    A, X, Y = erspud.sample(30, 0.2, 1000, m=12, masked=0.2, outliers=0.02)
    assert_exact(recover(Y), A, X)


def test_an_atom_too_rare_for_the_first_subset_is_found():
    A, X, _ = erspud.sample(12, None, 40_000, m=18, k=2)
    X[0, 400:] = 0
    assert_exact(recover(A @ X), A, X)


@pytest.mark.parametrize("masked", [0, 0.1])
@pytest.mark.parametrize("kind", ["white", "correlated", "loud and quiet", "laplace"])
def test_dense_data_gets_no_more_atoms_than_features_and_is_never_exact(kind, masked):
    rng = np.random.default_rng(0)
    white, A = rng.standard_normal((10, 1000)), rng.standard_normal((10, 10))
    Y = {
        "white": white,
        "correlated": A @ white,
        "loud and quiet": A @ white * rng.lognormal(0, 1, 1000),
        "laplace": A @ rng.laplace(size=white.shape),
    }[kind]
    result = recover(np.where(rng.random(Y.shape) < masked, np.nan, Y))
    assert result.rank <= 10
    assert result.status == "failed" or (kind == "laplace" and result.status != "exact")


@pytest.mark.parametrize("rank", [36, 44])
def test_a_wrong_number_of_atoms_is_never_exact(rank):
    result = recover(erspud.sample(20, None, 1500, m=40, k=3)[2], rank=rank)
    assert result.rank == rank
    assert result.status != "exact"


def test_an_atom_too_many_in_a_subspace_is_never_exact():
    for seed in range(6):
        assert recover(erspud.sample(12, 0.4, 400, m=4, masked=0.1, seed=seed)[2], rank=5).status != "exact"


@pytest.mark.parametrize("rank", [None, 32])
def test_atoms_along_the_axes_are_not_gross_errors(rank):
    A, X, Y = erspud.sample(16, None, 2000, m=32, k=2, dictionary=np.hstack([np.eye(16), hadamard(16) / 4]))
    result = recover(Y, rank=rank)
    assert_exact(result, A, X)
    assert not result.outliers.any()


def test_a_few_gross_errors_are_located_though_volume_is_exact():
    A, X, clean = erspud.sample(10, 0.15, 500)
    damaged = np.random.default_rng(0).random(clean.shape) < 0.005
    result = recover(clean + 10 * damaged)
    assert_exact(result, A, X)
    np.testing.assert_array_equal(result.outliers, damaged)


@pytest.mark.parametrize(
    ("model", "status", "error"),
    [
        ({"theta": 1.0, "values": "laplace"}, "approximate", 0.1),
        ({"theta": 0.3, "dictionary": {"name": "ill-conditioned", "condition": 1e4}}, "exact", 1e-8),
    ],
)
def test_one_missing_entry_costs_no_route(model, status, error):
    A, _, Y = erspud.sample(6, p=3000, **model)
    Y[2, 7] = np.nan
    result = recover(Y)
    assert result.status == status
    assert erspud.relative_error(result.A, A) < error
    assert np.isfinite(result.X).all()


def test_threads_change_nothing_but_rounding():
    Y = erspud.sample(40, None, 3000, m=90, k=4)[2]
    one, two = (erspud.recover(Y, rank=90, threads=threads) for threads in (1, 2))
    np.testing.assert_allclose(one.X, two.X, atol=1e-9)


def test_k_bounds_every_code_and_beats_the_principal_components():
    Y = erspud.sample(12, 0.5, 1000, m=30)[2]
    result = recover(Y, "synthesis", rank=30, k=4)
    assert np.count_nonzero(result.X, axis=0).max() == 4
    np.testing.assert_allclose(result.encode(Y), result.X, atol=1e-9)
    assert np.linalg.norm(Y - result.A @ result.X) < 0.7 * np.linalg.norm(np.linalg.svd(Y)[1][4:])


def test_a_method_that_needs_every_entry_is_refused_by_name():
    with pytest.raises(erspud.InputError, match="volume cannot take missing entries; those that can are"):
        recover(erspud.sample(5, 0.2, 100, masked=0.1)[2], "volume")


def test_the_atoms_of_an_approximation_are_not_trusted_since_another_seed_gives_others():
    Y = np.random.default_rng(0).laplace(size=(16, 6000)).cumsum(axis=0)
    first, second = (recover(Y, "synthesis", rank=40, k=2, seed=seed, offset=False) for seed in (0, 1))
    assert erspud.relative_error(first.A, second.A) > 0.1
    assert first.status == "failed"
    assert not first.diagnostics["trusted"].any()
