import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import erspud

pytestmark = pytest.mark.filterwarnings("error")


def in_found_order(result, A, X):
    """The true X under the order, signs and lengths of the atoms that were found."""
    overlaps = result.A.T @ A
    order = np.abs(overlaps / np.linalg.norm(A, axis=0)).argmax(axis=1)
    return X[order] * overlaps[np.arange(len(order)), order][:, None]


@pytest.mark.parametrize(
    "model",
    [{}, {"m": 12}, {"m": 40}, {"dictionary": {"name": "ill-conditioned", "condition": 1e3}}],
    ids=str,
)
@pytest.mark.parametrize("masked", [0, 0.2])
def test_new_samples_get_their_true_sparse_codes(model, masked):
    A, X, Y = erspud.sample(20, None, 1700, k=3, **model)
    result = erspud.recover(Y[:, :1500], threads=1)
    new = np.ma.masked_array(Y[:, 1500:], np.random.default_rng(0).random((20, 200)) < masked)
    expected, codes = in_found_order(result, A, X[:, 1500:]), result.encode(new)
    np.testing.assert_allclose(codes, expected, atol=1e-7)
    np.testing.assert_array_equal(codes != 0, expected != 0)


def test_noisy_samples_are_coded_as_in_the_fit_and_a_gross_error_is_ignored():
    Y = erspud.sample(20, 0.1, 1000, noise=0.02)[2]
    result = erspud.recover(Y, threads=1)
    assert np.mean((result.encode(Y) != 0) == (result.X != 0)) > 0.999
    Y[4] += 50
    assert np.linalg.norm(result.encode(Y) - result.X) < 0.03 * np.linalg.norm(result.X)


def test_new_samples_may_be_rounded_more_coarsely_than_the_old():
    A, X, Y = erspud.sample(20, None, 1000, k=3)
    result = erspud.recover(Y, threads=1)
    Y[np.random.default_rng(0).random(Y.shape) < 0.1] = np.nan
    np.testing.assert_allclose(result.encode(Y.astype(np.float32)), in_found_order(result, A, X), atol=1e-3)


def test_dense_sources_stay_dense_and_missing_entries_are_bridged():
    _, _, Y = erspud.sample(8, 1.0, 3000, m=4, values="laplace")
    result = erspud.recover(Y, "fastica", threads=1)
    np.testing.assert_allclose(result.encode(Y), result.X, atol=1e-9)
    Y[2] = np.nan
    np.testing.assert_allclose(result.encode(Y), result.X, atol=1e-9)


@pytest.mark.parametrize("model", [{"m": 30}, {"masked": 0.2}, {"outliers": 0.02}], ids=str)
def test_an_offset_off_the_clean_model(model):
    A, X, Y = erspud.sample(16, None, 1500, k=3, **model)
    b = np.arange(16.0)
    result = erspud.recover(Y + b[:, None], offset=True, threads=1)
    assert result.status == "exact"
    np.testing.assert_allclose(result.offset, b, atol=1e-9)
    np.testing.assert_allclose(result.encode(A @ X[:, 7] + b), in_found_order(result, A, X)[:, 7], atol=1e-8)


def test_differences_with_more_atoms_than_features():
    A, X, _ = erspud.sample(12, None, 1200, m=20, k=2)
    Y = A @ X.cumsum(axis=1)
    result = erspud.recover(Y, transform="diff", threads=1)
    assert (result.status, result.outliers.shape) == ("exact", Y.shape)
    np.testing.assert_allclose(result.A @ result.X, Y, atol=1e-8)
    np.testing.assert_allclose(np.diff(result.encode(Y)), in_found_order(result, A, X)[:, 1:], atol=1e-8)


def test_the_dct_refuses_missing_entries():
    with pytest.raises(erspud.InputError, match="dct needs every entry"):
        erspud.recover(erspud.sample(5, 0.2, 100, masked=0.1)[2], transform="dct")


def test_other_features_are_refused():
    Y = pd.DataFrame(erspud.sample(4, 0.2, 200)[2], index=list("abcd"))
    result = erspud.recover(Y, threads=1)
    with pytest.raises(erspud.InputError, match="200 features and the atoms 4"):
        result.encode(Y.T)
    with pytest.raises(erspud.InputError, match="another order"):
        result.encode(Y[0][::-1])


def test_outliers_reach_the_file(tmp_path):
    Y = erspud.sample(16, 0.1, 800)[2]
    Y[3, 5] += 40
    erspud.recover(Y, "synthesis", threads=1).to_xarray().to_netcdf(tmp_path / "result.nc")
    assert np.argwhere(xr.load_dataset(tmp_path / "result.nc")["outliers"].to_numpy()).tolist() == [[3, 5]]


def test_the_transformer_gives_sparse_codes_with_missing_entries_after_pickling():
    _, X, Y = erspud.sample(16, None, 1500, m=24, k=2, masked=0.1)
    model = pickle.loads(pickle.dumps(erspud.ERSpUD(threads=1).fit(Y.T[:1300])))
    codes = model.transform(Y.T[1300:])
    assert np.count_nonzero(codes, axis=1).tolist() == [2] * 200
    assert erspud.relative_error(codes, X.T[1300:]) < 1e-9
