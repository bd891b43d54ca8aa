import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

from erspud import InputError
from erspud.matrices.arrays import as_matrix, check_samples

Y = np.array([[1, 0, -3, 4], [0, 6, 7, 0]])


def read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        np.asfortranarray,
        read_only,
        np.ndarray.tolist,
        np.ma.masked_array,
        sparse.csr_array,
        sparse.coo_matrix,
        pd.DataFrame,
        xr.DataArray,
        lambda Y: Y.astype(">f8"),
        lambda Y: Y.astype(complex),
        lambda Y: Y.astype(object),
        lambda Y: pd.DataFrame(Y).convert_dtypes(),
    ],
)
def test_every_kind_of_input_gives_the_same_matrix(convert):
    matrix = as_matrix(convert(Y))
    assert matrix.dims == ("feature", "sample")
    assert matrix.dtype == np.float64
    assert matrix.to_numpy().flags.c_contiguous
    np.testing.assert_array_equal(matrix, Y)


def test_single_precision_is_kept():
    assert as_matrix(Y.astype(np.float32)).dtype == np.float32


@pytest.mark.parametrize(
    ("samples", "shape"), [(None, (4, 2)), ("columns", (4, 2)), ("rows", (2, 4)), ("longer", (2, 4))]
)
def test_orientation(samples, shape):
    assert as_matrix(Y.T, samples).shape == shape


def test_named_dimensions_decide_unless_told_otherwise():
    named = xr.DataArray(Y.T, dims=("sample", "sensor"))
    np.testing.assert_array_equal(as_matrix(named), Y)
    np.testing.assert_array_equal(as_matrix(named, "columns"), Y.T)


def test_labels_of_any_index_can_be_stored(tmp_path):
    index = pd.MultiIndex.from_tuples([("left", 1), ("right", 2)])
    columns = pd.date_range("2020-01-01", periods=4, tz="UTC")
    as_matrix(pd.DataFrame(Y, index, columns)).to_netcdf(tmp_path / "Y.nc")
    stored = xr.load_dataarray(tmp_path / "Y.nc")
    assert list(stored["feature"]) == ["left 1", "right 2"]
    assert str(stored["sample"][3].item()).startswith("2020-01-04")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.ma.masked_array(Y, [[0] * 4, [1] * 4]), "feature 2, counting from 1, has no observed entry"),
        (np.where(Y == 0, np.inf, Y), "row 1, column 2.*infinite, as are 2 more"),
        (np.where(Y == 4, 1j, Y), "row 1, column 4.*complex"),
        (pd.DataFrame({"a": [1, 2], "b": [3, "x"]}), r"'x' at row 2, column 2 \(b\).*text"),
        (pd.DataFrame([[None, None], [3, 4]], ["Fz", "Cz"]), r"feature 1 \(Fz\).*no observed entry"),
        (Y.astype(str), "text"),
        (Y.astype("datetime64[s]"), "type datetime64"),
        (Y[0], "two dimensions"),
        (Y[:, :0], "empty"),
        ([[1, 2], [3]], "different lengths"),
        (xr.Dataset({"Y": (("a", "b"), Y)}), "one of its variables"),
        (sparse.coo_array((10**5, 10**5)), "over the limit"),
    ],
)
def test_bad_input_names_the_cause_and_place(bad, message):
    with pytest.raises(InputError, match=message):
        as_matrix(bad)


@pytest.mark.parametrize(
    "with_gap",
    [
        np.where(Y == 6, np.nan, Y),
        np.ma.masked_equal(Y, 6),
        np.ma.masked_invalid(np.where(Y == 6, np.inf, Y)),
        np.where(Y == 6, None, Y).tolist(),
        pd.DataFrame(np.where(Y == 6, np.nan, Y)).convert_dtypes(),
    ],
)
def test_missing_entries_become_nan(with_gap):
    np.testing.assert_array_equal(as_matrix(with_gap), [[1, 0, -3, 4], [0, np.nan, 7, 0]])


def test_samples_are_counted_with_missing_entries_and_more_atoms_than_features():
    gappy = np.where(np.eye(10, 8), np.nan, np.random.default_rng(0).normal(size=(10, 8)))
    check_samples(gappy, rank=3)
    check_samples(gappy.T, rank=9)
    with pytest.raises(InputError, match="8 for 10 features of rank 8"):
        check_samples(gappy)
    with pytest.raises(InputError, match="10 for 8 features and 12 atoms"):
        check_samples(gappy.T, rank=12)


def test_samples_must_outnumber_the_atoms_not_the_features():
    rng = np.random.default_rng(0)
    check_samples(rng.normal(size=(50, 3)) @ rng.normal(size=(3, 20)))
    with pytest.raises(InputError, match="too few samples: 20 for 50 features"):
        check_samples(rng.normal(size=(50, 20)))
