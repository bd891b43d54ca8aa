import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse
from scipy.fft import idct

import erspud
from erspud.factoring import recovery


@pytest.fixture(scope="module")
def problem():
    return erspud.sample(8, 0.2, 300)


def same_sources(estimate, truth):
    return erspud.relative_error(estimate.T, truth.T) < 1e-8


@pytest.mark.parametrize("method", ["auto", "volume", "single-column"])
def test_recovers_with_unit_atoms(problem, method):
    A, X, Y = problem
    result = erspud.recover(Y, method)
    assert (result.status, result.rank) == ("exact", 8)
    assert erspud.relative_error(result.A, A) < 1e-11
    assert same_sources(result.X, X)
    np.testing.assert_allclose(np.linalg.norm(result.A, axis=0), 1)
    np.testing.assert_allclose(result.W @ Y, result.X, atol=1e-9)


@pytest.mark.parametrize("model", [{}, {"dictionary": "hadamard", "values": "rademacher"}], ids=str)
def test_order_and_signs_depend_on_neither_threads_nor_seed(model):
    Y = erspud.sample(64, 0.08, 1400, **model)[2]
    one, other = erspud.recover(Y, threads=1), erspud.recover(Y, seed=5, threads=2)
    np.testing.assert_allclose(one.A, other.A, atol=1e-10)


@pytest.mark.parametrize("convert", [np.asfortranarray, sparse.csr_array, pd.DataFrame, xr.DataArray])
def test_containers_give_the_same_answer(problem, convert):
    np.testing.assert_array_equal(erspud.recover(convert(problem[2])).A, erspud.recover(problem[2]).A)


def test_read_only_integers():
    X = erspud.sample(5, 0.2, 300, values="rademacher")[1]
    A = np.triu(np.ones((5, 5)))
    Y = (A @ X).astype(np.int16)
    Y.flags.writeable = False
    assert erspud.relative_error(erspud.recover(Y).A, A) < 1e-12


@pytest.mark.parametrize("m", [20, 8])
def test_rounded_data_is_recovered_to_its_own_precision(m):
    A, _, Y = erspud.sample(20, 0.15, 400, m=m)
    for rounded, precision in [(Y.astype(np.float32), 3e-8), (np.char.mod("%.6g", Y).astype(float), 1e-6)]:
        result = erspud.recover(rounded)
        assert (result.status, result.rank) == ("exact", m)
        assert erspud.relative_error(result.A, A) < precision


def test_the_rank_of_noisy_tall_data_is_estimated_or_given():
    A, _, Y = erspud.sample(20, 0.2, 500, m=6, noise=0.02)
    result = erspud.recover(Y)
    assert (result.status, result.rank) == ("approximate", 6)
    assert erspud.relative_error(result.A, A) < 0.01
    assert erspud.recover(Y, rank=4).rank == 4


def test_offset(problem):
    _, X, Y = problem
    b = np.arange(8.0)
    result = erspud.recover(Y + b[:, None], offset=True)
    assert result.status == "exact"
    assert same_sources(result.X, X)
    np.testing.assert_allclose(result.to_xarray()["offset"], b, atol=1e-8)


@pytest.mark.parametrize(
    ("transform", "undo"), [("diff", lambda X: X.cumsum(axis=1)), ("dct", lambda X: idct(X, norm="ortho"))]
)
def test_a_transform_returns_sources_in_the_original_domain(problem, transform, undo):
    A, X, _ = problem
    result = erspud.recover(A @ undo(X), transform=transform)
    assert result.status == "exact"
    assert same_sources(result.X, undo(X))


def test_labels_reach_the_file(problem, tmp_path):
    coords = {"sensor": list("abcdefgh"), "time": np.arange(300) / 10, "density": ("sensor", np.arange(8))}
    Y = xr.DataArray(problem[2], coords, ("sensor", "time"))
    erspud.recover(Y, "volume", restarts=2).to_xarray().to_netcdf(tmp_path / "result.nc")
    with xr.open_dataset(tmp_path / "result.nc") as stored:
        assert list(stored["A"]["feature"]) == list("abcdefgh")
        assert stored["X"]["sample"][-1] == 29.9
        assert stored["density"].dims == ("atom",)
        assert stored["input_density"].dims == ("feature",)
        assert stored.attrs["status"] == "exact"
        assert '"restarts": 2' in stored.attrs["settings"]


def test_a_failure_can_be_stored(tmp_path):
    result = erspud.recover(np.zeros((3, 20)))
    assert (result.status, result.reason, result.rank) == ("failed", "Y is all zeros", 0)
    result.to_xarray().to_netcdf(tmp_path / "result.nc")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "volum"}, "did you mean 'volume'"),
        ({"restart": 2}, "unknown option"),
        ({"rank": 9, "method": "volume"}, "volume cannot learn more atoms than features"),
        ({"rank": 6000}, "rank = 6,000 is over the limit"),
        ({"seed": -1}, "seed = -1"),
        ({"threads": 0}, "threads = 0"),
        ({"transform": "fft"}, "unknown transform"),
        ({"offset": 3.5}, "offset = 3.5"),
    ],
)
def test_bad_arguments_are_named(problem, arguments, message):
    with pytest.raises(erspud.InputError, match=message):
        erspud.recover(problem[2], **arguments)


def test_too_few_samples_and_too_many_features(problem, monkeypatch):
    with pytest.raises(erspud.InputError, match="too few samples"):
        erspud.recover(np.random.default_rng(0).standard_normal((8, 5)))
    monkeypatch.setattr(recovery, "MAX_DIMENSION", 7)
    with pytest.raises(erspud.InputError, match="over the limit of 7"):
        erspud.recover(problem[2])
    with pytest.raises(erspud.InputError, match="missing entries and 8 features"):
        erspud.recover(np.where(np.eye(8, 7), np.nan, problem[2][:, :7]))


@pytest.mark.parametrize("m", [6, 10])
def test_rounding_is_not_set_aside_but_a_wrong_entry_is(m):
    Y = erspud.sample(10, 0.15, 600, m=m)[2].astype(np.float32)
    assert not erspud.recover(Y, threads=1).outliers.any()
    Y[3, 100] += 0.01
    result = erspud.recover(Y, threads=1)
    assert (result.status, np.argwhere(result.outliers).tolist()) == ("exact", [[3, 100]])
