import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA

import erspud
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage.tokens import decode
from erspud.l1.whitening import Spectrum, gram_factor, whiten
from erspud.matrices.arrays import check_samples
from erspud.methods.outputs import Factors
from erspud.methods.running import run_method
from erspud.methods.subspace import count_for_share, find_subspace
from erspud.methods.table import resolve_method

WELL_CONDITIONED = {"name": "ill-conditioned", "condition": 3}


def estimate_rank(Y):
    return find_subspace(Y).rank


def tall(seed, n=30, m=10, p=1500):
    """A, X, their product at a root mean square of 1, and a source of further randomness."""
    A, X, Y = erspud.sample(n, 0.2, p, m=m, seed=seed)
    return A / Y.std(), X, Y / Y.std(), np.random.default_rng(seed)


def power_law(n, p, seed=0):
    """A spectrum such as measurements have: steep at first, and with no gap above its noise."""
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((n, 2 * n)) / np.arange(1, 2 * n + 1)
    return A @ rng.laplace(size=(2 * n, p)) + 0.1 * rng.standard_normal((n, p))


@pytest.mark.parametrize("values", ["gaussian", "rademacher"])
@pytest.mark.parametrize(("n", "theta", "p"), [(2, 0.3, 40), (3, 0.3, 60), (10, 0.2, 116), (20, 0.33, 300)])
def test_square_data_keeps_its_rank(n, theta, p, values):
    for seed in range(40):
        _, X, Y = erspud.sample(n, theta, p, values=values, seed=seed)
        assert estimate_rank(Y) == np.linalg.matrix_rank(X)


@pytest.mark.parametrize("small", [1, 2, 6, "geometric"])
def test_ill_conditioning_is_not_taken_for_noise(small):
    for seed in range(5):
        Q, X, _ = erspud.sample(12, 0.2, 400, dictionary="orthogonal", seed=seed)
        spectrum = np.geomspace(1, 1e-8, 12) if small == "geometric" else [1] * (12 - small) + [1e-8] * small
        assert estimate_rank(Q * spectrum @ Q.T @ X) == 12


@pytest.mark.parametrize("dictionary", ["gaussian", "orthogonal", "identity"])
@pytest.mark.parametrize("units", [np.geomspace(1e-9, 1e9, 12), [1.0] * 6 + [1e-6] * 6])
def test_features_in_different_units_keep_the_rank(dictionary, units):
    Y = erspud.sample(12, 0.2, 400, dictionary=dictionary)[2]
    assert estimate_rank(np.array(units)[:, None] * Y) == 12


@pytest.mark.parametrize("m", [1, 5, 11])
@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1, 1e12, 1e200])
def test_exact_tall_data(m, scale):
    assert estimate_rank(scale * erspud.sample(12, 0.3, 200, m=m)[2]) == m


@pytest.mark.parametrize("m", [5, 11])
def test_rounded_tall_data(m):
    Y = erspud.sample(12, 0.3, 200, m=m)[2]
    assert estimate_rank(Y.astype(np.float32)) == m
    assert estimate_rank(np.char.mod("%.6g", Y).astype(float)) == m
    assert estimate_rank(Y.round(5)) == m


@pytest.mark.parametrize(("m", "noise"), [(3, 0.05), (10, 1e-7), (10, 0.05), (18, 0.01), (19, 1e-3)])
def test_noisy_tall_data(m, noise):
    assert estimate_rank(erspud.sample(20, 0.2, 1000, m=m, noise=noise, dictionary=WELL_CONDITIONED)[2]) == m


def test_one_direction_of_noise_in_few_samples():
    ranks = [estimate_rank(erspud.sample(6, 0.25, 100, m=5, noise=1e-3, seed=seed)[2]) for seed in range(10)]
    assert ranks == [5] * 10


def test_zero_features_and_zero_matrix():
    Y = erspud.sample(5, 0.3, 100)[2]
    assert estimate_rank(np.vstack([Y, np.zeros(100)])) == 5
    assert estimate_rank(0 * Y) == 0


def test_more_features_than_samples():
    assert estimate_rank(erspud.sample(200, 0.3, 80, m=4, noise=0.01)[2]) == 4


KINDS = {
    "float32 arithmetic": lambda Y, noise: (
        Y.astype("f4") * np.float32(0.7) + np.float32(0.1) * Y.astype("f4")
    ),
    "two decimals": lambda Y, noise: Y.round(2),
    "eight decimals": lambda Y, noise: Y.round(8),
    "integers": lambda Y, noise: np.round(200 * Y),
    "units": lambda Y, noise: np.repeat([1e-12, 1e-10, 1e-3], 10)[:, None] * Y,
    "units and noise": lambda Y, noise: np.geomspace(1e-9, 1e3, 30)[:, None] * (Y + noise),
    "noise by feature": lambda Y, noise: Y + np.geomspace(0.1, 5, 30)[:, None] * noise,
    "one noisy feature": lambda Y, noise: Y + np.r_[20, np.ones(29)][:, None] * noise,
    "noise by sample": lambda Y, noise: Y + 5 * Y.std(axis=0) * noise,
    "noise by entry": lambda Y, noise: Y * (1 + noise),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("m", "baseline"), [(4, False), (10, True), (22, False)])
def test_each_kind_of_measurement(kind, m, baseline):
    for seed in range(2):
        *_, Y, rng = tall(seed, m=m)
        Y = Y + baseline * 3 * rng.standard_normal((30, 1))
        assert estimate_rank(KINDS[kind](Y, 0.01 * rng.standard_normal(Y.shape))) == m + baseline


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_float32_less_its_mean_channel(unit):
    rng = np.random.default_rng(0)
    Y = (rng.standard_normal((32, 32)) @ rng.standard_normal((32, 2000))).astype("f4")
    found = find_subspace((Y - Y.mean(axis=0)).astype(float) * unit)
    assert (found.rank, found.how) == (31, "the rest is rounding")


def test_features_that_hold_only_noise():
    assert estimate_rank(erspud.sample(12, 0.2, 800, m=5, noise=0.01, dictionary="identity")[2]) == 5


@pytest.mark.parametrize("n", [4, 12, 120])
def test_other_square_data_keeps_its_rank(n):
    for seed in range(3):
        A, X, Y = erspud.sample(n, 0.2, 40 * n + 200, seed=seed)
        rng = np.random.default_rng(seed)
        Q = np.linalg.qr(A)[0]
        cases = {
            "dense": A @ rng.standard_normal(X.shape),
            "noisy": Y + 0.1 * Y.std() * rng.standard_normal(Y.shape),
            "counts": rng.poisson(abs(A) @ abs(X)),
            "a baseline": Q @ X + 100,
            "one loud source": Q * np.r_[100, np.ones(n - 1)] @ X,
        }
        assert {name: estimate_rank(Y) for name, Y in cases.items()} == dict.fromkeys(cases, n)


@pytest.mark.parametrize("faint", [1, 2, 4])
def test_faint_sparse_sources_are_kept_and_noise_that_varies_by_sample_is_cut(faint):
    for seed in range(5):
        A, X, _, rng = tall(seed, n=10, m=10, p=250)
        strong = A[:, faint:] @ X[faint:]
        assert estimate_rank(strong + 1e-4 * A[:, :faint] @ X[:faint]) == 10
        noise = rng.standard_normal(strong.shape) * rng.uniform(0.1, 1, 250)
        assert estimate_rank(strong + 1e-4 * noise) == 10 - faint


def test_a_floor_that_leaves_most_directions_empty_is_not_noise():
    for seed in range(40):
        A, X, _ = erspud.sample(10, 0.2, 300, m=5, seed=seed)
        Y = np.abs(A) @ np.abs(X)
        assert estimate_rank(Y - Y.mean(axis=1, keepdims=True)) == 5


def test_without_a_clear_cut_few_features_are_kept_and_many_are_halved_at_least():
    assert estimate_rank(power_law(32, 3000)) == 32
    for shape in ((200, 3000), (600, 200)):
        found = find_subspace(power_law(*shape))
        assert 20 < found.rank < 100
        assert found.how.startswith("no clear cut")
        check_samples(power_law(*shape))


@pytest.mark.parametrize("rank", [None, 10])
@pytest.mark.parametrize("noise", [0, 1e-3])
def test_small_features_survive_the_reduction(rank, noise):
    # The features in the largest unit are too few to hold the rank.
    A, X, Y, rng = tall(0)
    units = np.repeat([1, 1e-6, 1e-14], [4, 4, 22])[:, None]
    found = find_subspace(units * (Y + noise * rng.standard_normal(Y.shape)), rank)
    atoms = np.linalg.lstsq(X.T, found.reduced.T)[0].T
    lifted = found.lift(Factors(atoms, X, np.linalg.inv(atoms)))
    assert abs(lifted.A / units - A).max() < noise + 1e-12
    assert abs(lifted.W @ (units * Y) - X).max() < 10 * noise + 1e-10


def test_noisy_features_count_for_less():
    A, _, Y, rng = tall(0)
    deviations = np.repeat([1e-3, 0.3], 15)[:, None]
    found = find_subspace(Y + deviations * rng.standard_normal(Y.shape))
    assert found.rank == 10
    assert (found.backward @ found.reduced - Y)[:15].std() < 1e-3
    assert subspace_angles(found.backward, A).max() < 0.05


@pytest.mark.parametrize("shape", [(40, 500), (150, 1000), (300, 60)])
def test_a_given_rank_reduces_as_the_singular_value_decomposition_does(shape):
    Y = power_law(*shape)
    U = np.linalg.svd(Y, full_matrices=False)[0][:, :12]
    found = find_subspace(Y, 12)
    assert found.how == "as given"
    np.testing.assert_allclose(found.reduced.T @ found.reduced, Y.T @ U @ U.T @ Y, atol=1e-8)


def test_nothing_is_copied_where_nothing_is_cut():
    Y = erspud.sample(8, 0.3, 200)[2]
    assert find_subspace(Y).reduced is Y
    with pytest.raises(erspud.InputError, match="exceeds the rank of Y, which is 8"):
        find_subspace(np.vstack([Y, Y]), 9)


@pytest.mark.parametrize(("n", "p"), [(40, 90), (90, 40), (600, 700)])
@pytest.mark.parametrize("weakest", [1, 1e-7])
@pytest.mark.parametrize("share", [0.2, 1])
def test_the_gram_factor_keeps_the_spectrum(n, p, weakest, share):
    rng, m = np.random.default_rng(0), int(share * min(n, p))
    U, V = (np.linalg.qr(rng.standard_normal((size, m)))[0] for size in (n, p))
    values = np.geomspace(2, weakest, m)
    Y = U * values @ V.T
    spectrum = Spectrum(gram_factor(Y))
    assert len(spectrum.values) == m == whiten(Y).rank
    np.testing.assert_allclose(spectrum.values, values, rtol=1e-6)
    assert subspace_angles(spectrum.directions(3), U[:, :3]).max() < 1e-8


@pytest.mark.parametrize("share", [0.5, 0.9, 0.99])
def test_a_share_of_the_variance_is_that_of_pca(share):
    Y = power_law(40, 2000) + 5
    expected = PCA(share, svd_solver="full").fit(Y.T).n_components_
    found = find_subspace(Y, share)
    assert (found.rank, found.how) == (expected, f"holds {share:.0%} of the variance")
    Y[np.random.default_rng(0).random(Y.shape) < 0.05] = np.nan
    assert abs(count_for_share(Y, share) - expected) <= 0.25 * expected


@pytest.mark.parametrize("method", ["auto", "synthesis", "volume", "ksvd"])
def test_methods_take_a_share(method):
    Y = erspud.sample(10, 0.3, 300, m=4, noise=0.01, dictionary="orthogonal")[2]
    assert run_method(method, Y, np.random.default_rng(0), rank=0.99).A.shape == (10, 4)


def test_a_share_with_missing_entries():
    Y = erspud.sample(10, 0.3, 600, m=4, masked=0.1, dictionary="orthogonal")[2]
    assert run_method("synthesis", Y, np.random.default_rng(0), rank=0.95).A.shape == (10, 4)


@pytest.mark.parametrize(("given", "meant"), [("0.99", 0.99), ("3", 3), (3.0, 3), (np.int64(3), 3), (1, 1)])
def test_the_type_of_a_rank_tells_a_count_from_a_share(given, meant):
    rank = resolve_method("auto", {"rank": given})[1].rank
    assert (rank, type(rank)) == (meant, type(meant))


@pytest.mark.parametrize("rank", [0, -1, 1.5, 1.0, True, np.True_, np.nan, np.inf, "most", [3]])
def test_other_ranks_are_refused(rank):
    with pytest.raises(erspud.InputError, match=r"rank = .* whole number of atoms.* share of the variance"):
        resolve_method("auto", {"rank": rank})


def test_a_share_in_an_experiment_file(tmp_path):
    np.save(tmp_path / "y.npy", erspud.sample(10, 0.3, 300, m=4, dictionary="orthogonal")[2] + 1)
    path = tmp_path / "shares.yaml"
    path.write_text("data: [{path: y.npy, rank: 0.99, offset: true}]\nmethods: [auto, {name: l4, rank: 0.5}]")
    experiment = read_experiment(path)
    (entry,) = experiment.entries
    assert [decode(method.token)[1] for method in entry.methods] == [{"rank": 0.99}, {"rank": 0.5}]
    assert np.linalg.matrix_rank(experiment.files.data(entry.cell.data), tol=1e-8) == 4
    path.write_text("data: [{path: y.npy, rank: 1.5}]")
    with pytest.raises(erspud.InputError, match=r"data.rank = 1.5: must be a whole number"):
        read_experiment(path)
