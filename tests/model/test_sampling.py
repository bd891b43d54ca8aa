import numpy as np
import pytest
import scipy.fft

import erspud
from erspud.model.dictionaries import DICTIONARIES
from erspud.model.hadamard import hadamard
from erspud.model.values import LAWS


@pytest.mark.parametrize(
    "values", [*sorted(set(LAWS) - {"student-t"}), {"name": "student-t", "df": 9}], ids=str
)
def test_each_law_has_mean_zero_and_variance_one_on_a_bernoulli_support(values):
    X = erspud.sample(20, 0.3, 20_000, values=values)[1]
    nonzero = X[X != 0]
    assert len(nonzero) / X.size == pytest.approx(0.3, abs=0.005)
    assert nonzero.mean() == pytest.approx(0, abs=0.015)
    assert nonzero.var() == pytest.approx(1, abs=0.03)


def test_k_gives_exactly_k_nonzeros_in_evenly_chosen_rows():
    support = erspud.sample(10, None, 5000, k=3)[1] != 0
    assert (support.sum(axis=0) == 3).all()
    np.testing.assert_allclose(support.mean(axis=1), 0.3, atol=0.03)


@pytest.mark.parametrize("values", ["gaussian", lambda rng, size: rng.normal(size=size) * rng.random(size)])
def test_a_larger_p_extends_a_smaller_one(values):
    A, X, _ = erspud.sample(8, 0.2, 150, values=values)
    longer_a, longer_x, _ = erspud.sample(8, 0.2, 700, values=values)
    assert (longer_a == A).all()
    assert (longer_x[:, :150] == X).all()


def test_noise_leaves_the_factors_alone_and_has_the_stated_size():
    A, X, clean = erspud.sample(12, 0.2, 3000)
    noisy_a, noisy_x, Y = erspud.sample(12, 0.2, 3000, noise=0.05)
    assert (noisy_a == A).all()
    assert (noisy_x == X).all()
    assert np.linalg.norm(Y - clean) / np.linalg.norm(clean) == pytest.approx(0.05, rel=0.02)


def test_damage_has_the_stated_shares_and_size_and_spares_the_other_entries():
    A, X, noisy = erspud.sample(12, 0.2, 20_000, noise=0.01)
    Y = erspud.sample(12, 0.2, 20_000, noise=0.01, masked=0.3, outliers=0.05)[2]
    errors = (Y - noisy)[~np.isnan(Y)] / np.sqrt(np.mean((A @ X) ** 2))
    assert np.isnan(Y).mean() == pytest.approx(0.3, abs=0.004)
    assert (errors != 0).mean() == pytest.approx(0.05, abs=0.002)
    assert errors[errors != 0].std() == pytest.approx(5, rel=0.03)


@pytest.mark.parametrize("kind", ["masked", "outliers"])
def test_a_larger_p_or_share_keeps_the_damage_of_a_smaller_one(kind):
    def damaged(p, share):
        A, X, Y = erspud.sample(8, 0.2, p, **{kind: share})
        return A @ X != Y

    few, more = damaged(150, 0.1), damaged(150, 0.3)
    assert (damaged(700, 0.1)[:, :150] == few).all()
    assert more[few].all()
    assert 0 < 2 * few.sum() < more.sum()


def test_overcomplete_dictionaries_have_their_defining_properties():
    def draw(dictionary):
        return erspud.sample(9, 0.2, 5, m=18, dictionary=dictionary)[0]

    assert draw("gaussian").shape == (9, 18)
    np.testing.assert_allclose(draw("orthogonal") @ draw("orthogonal").T, np.eye(9), atol=1e-14)
    assert np.linalg.cond(draw("ill-conditioned")) == pytest.approx(1e6)
    cosines = scipy.fft.idct(np.eye(18), norm="ortho", axis=0)[:9]
    np.testing.assert_allclose(draw("dct"), cosines / np.linalg.norm(cosines, axis=0), atol=1e-14)


def test_seeds_and_trials_give_different_problems():
    draws = [erspud.sample(6, 0.5, 30, seed=seed, trial=trial) for seed in (0, 1) for trial in (0, 1)]
    assert len({matrix.tobytes() for draw in draws for matrix in draw}) == 12


@pytest.mark.parametrize("dictionary", DICTIONARIES)
@pytest.mark.parametrize("m", [12, 7])
def test_each_dictionary_has_full_column_rank(dictionary, m):
    A = erspud.sample(12, 0.2, 5, m=m, dictionary=dictionary)[0]
    assert A.shape == (12, m)
    assert np.linalg.matrix_rank(A) == m


def test_dct_matches_scipy():
    A = erspud.sample(9, 0.2, 5, dictionary="dct")[0]
    np.testing.assert_allclose(A, scipy.fft.idct(np.eye(9), norm="ortho", axis=0), atol=1e-14)


def test_ill_conditioned_has_the_condition_asked_for():
    A = erspud.sample(9, 0.2, 5, dictionary={"name": "ill-conditioned", "condition": "1e8"})[0]
    assert np.linalg.cond(A) == pytest.approx(1e8, rel=1e-5)


@pytest.mark.parametrize("n", [1, 2, *range(4, 52, 4), 60, 76, 128])
def test_hadamard_matrices_are_orthogonal_signs(n):
    H = hadamard(n)
    assert (np.abs(H) == 1).all()
    assert (n * np.eye(n) == H.T @ H).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"theta": 0}, "theta = 0 is outside"),
        ({"theta": 1.5}, "theta = 1.5 is outside"),
        ({"theta": None, "k": 11}, "k = 11"),
        ({"k": 2}, "exactly one of theta"),
        ({"m": 11, "dictionary": "identity"}, "m = 11 exceeds n = 10; the kinds that allow it are gaussian"),
        ({"n": 8, "m": 11, "dictionary": "hadamard"}, "m = 11 exceeds n = 8"),
        ({"m": 11, "dictionary": np.ones((10, 11))}, "rank n = 10"),
        ({"masked": 1}, "masked = 1 is outside"),
        ({"outliers": -0.1}, "outliers = -0.1 is outside"),
        ({"p": 2.5}, "p = 2.5"),
        ({"noise": -1}, "noise = -1"),
        ({"dictionary": "hadamard"}, "size n = 10 does not exist"),
        ({"dictionary": np.ones((10, 10))}, "rank m = 10"),
        ({"values": "gausian"}, "did you mean 'gaussian'"),
        ({"values": {"name": "student-t", "df": 2}}, "df must be above 2"),
        ({"values": lambda rng, size: np.zeros(3)}, "finite numbers"),
    ],
)
def test_bad_parameters_are_named(changes, message):
    with pytest.raises(erspud.InputError, match=message):
        erspud.sample(**{"n": 10, "theta": 0.2, "p": 50} | changes)
