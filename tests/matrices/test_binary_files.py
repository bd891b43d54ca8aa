import os

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from scipy import io, sparse

from erspud import InputError
from erspud.matrices.reading import read_matrix

Y = np.array([[1.5, 0, -3, 4], [0, 6, 7, 0]])


def save_mat73(path, **variables):
    """The layout of MATLAB's save -v7.3: HDF5 after a text block, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("#refs#")
        for name, value in variables.items():
            if sparse.issparse(value):
                node, value = file.create_group(name), sparse.csc_array(value)
                node["data"], node["ir"], node["jc"] = (
                    value.data,
                    np.uint64(value.indices),
                    np.uint64(value.indptr),
                )
                node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            elif isinstance(value, str):
                node = file.create_dataset(name, data=np.uint16([[ord(letter)] * 2 for letter in value]))
            elif np.iscomplexobj(value):
                node = file.create_dataset(name, data=value.T.copy().view([("real", "f8"), ("imag", "f8")]))
            else:
                node = file.create_dataset(name, data=np.atleast_2d(value).T)
            node.attrs["MATLAB_class"] = np.bytes_("char" if isinstance(value, str) else "double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_netcdf(path, **variables):
    named = {name: ([f"{name}{i}" for i in range(np.ndim(each))], each) for name, each in variables.items()}
    xr.Dataset(named).to_netcdf(path)


SAVERS = {
    "Y.npz": np.savez_compressed,
    "v5.mat": lambda path, **variables: io.savemat(path, variables),
    "v7.mat": lambda path, **variables: io.savemat(path, variables, do_compression=True),
    "v73.MAT": save_mat73,
    "Y.nc": save_netcdf,
}


@pytest.mark.parametrize("name", SAVERS)
def test_the_only_matrix_is_found_and_keeps_its_orientation(tmp_path, name):
    SAVERS[name](tmp_path / name, rate=250.0, times=np.arange(4.0), note="text", signal=Y.T)
    matrix = read_matrix(tmp_path / name)
    np.testing.assert_array_equal(matrix, Y)
    assert matrix.attrs == {"samples": "rows", "variable": "signal"}


@pytest.mark.parametrize("name", SAVERS)
def test_several_matrices_need_a_choice(tmp_path, name):
    SAVERS[name](tmp_path / name, first=Y, second=2 * Y, note="text")
    with pytest.raises(InputError, match=r"several matrices: first \(2 × 4 .*second.*--variable"):
        read_matrix(tmp_path / name)
    with pytest.raises(InputError, match="did you mean 'second'"):
        read_matrix(tmp_path / name, "secnod")
    with pytest.raises(InputError, match="note is .*not a matrix of numbers"):  # noqa: RUF043
        read_matrix(tmp_path / name, "note")
    np.testing.assert_array_equal(read_matrix(tmp_path / name, "second"), 2 * Y)


@pytest.mark.parametrize("name", ["Y.npz", "v5.mat", "v73.MAT"])
def test_complex_values_are_placed(tmp_path, name):
    SAVERS[name](tmp_path / name, Y=Y + 1j * (Y == 7))
    with pytest.raises(InputError, match=r"variable Y: the entry at row 2, column 3.*complex"):
        read_matrix(tmp_path / name)


def test_sparse_matrices(tmp_path):
    sparse.save_npz(tmp_path / "Y.npz", sparse.csr_array(Y))
    for name in ("v5.mat", "v73.MAT"):
        SAVERS[name](tmp_path / name, Y=sparse.csc_matrix(Y))
    for name in ("Y.npz", "v5.mat", "v73.MAT"):
        np.testing.assert_array_equal(read_matrix(tmp_path / name), Y)


def test_npy_keeps_single_precision_and_field_names(tmp_path):
    np.save(tmp_path / "single.npy", np.asfortranarray(Y, np.float32))
    np.save(tmp_path / "records.npy", np.rec.fromarrays(Y, names="a,b"))
    assert read_matrix(tmp_path / "single.npy").dtype == np.float32
    records = read_matrix(tmp_path / "records.npy")
    np.testing.assert_array_equal(records, Y)
    assert list(records["feature"]) == ["a", "b"]


def test_netcdf_coordinates_carry_over(tmp_path):
    coords = {
        "time": ("time", [0, 1, 2, 3], {"units": "days since 2000-01-01", "calendar": "360_day"}),
        "station": ["north", "south"],
        "height": ("station", [10.0, 20.0]),
    }
    xr.DataArray(Y.T[None], coords, ("level", "time", "station"), "wind").to_netcdf(tmp_path / "Y.nc")
    matrix = read_matrix(tmp_path / "Y.nc")
    np.testing.assert_array_equal(matrix, Y)
    assert list(matrix["feature"]) == ["north", "south"]
    assert matrix["height"].dims == ("feature",)
    assert matrix["sample"].attrs == coords["time"][2] | {"long_name": "time"}


def test_a_fill_value_is_missing_not_a_number(tmp_path):
    array = xr.DataArray(np.where(Y == 6, np.nan, Y), dims=("station", "time"), name="wind")
    array.to_netcdf(tmp_path / "Y.nc", encoding={"wind": {"_FillValue": -999.0}})
    np.testing.assert_array_equal(read_matrix(tmp_path / "Y.nc"), array)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_netcdf_entries_that_were_never_written_are_missing(tmp_path, kind):
    with netCDF4.Dataset(tmp_path / "Y.nc", "w") as file:
        file.createDimension("station", 2)
        file.createDimension("time", 3)
        file.createVariable("wind", kind, ("station", "time"))[:, :2] = [[1, 2], [3, 4]]
    matrix = read_matrix(tmp_path / "Y.nc")
    np.testing.assert_array_equal(matrix, [[1, 2, np.nan], [3, 4, np.nan]])
    assert matrix.dtype == kind


def test_nothing_is_unpickled(tmp_path):
    class LeavesATrace:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "trace"),)

    objects = np.full((2, 2), LeavesATrace())
    np.save(tmp_path / "Y.npy", objects)
    np.savez(tmp_path / "Y.npz", Y=objects)
    for name, message in (("Y.npy", "pickled"), ("Y.npz", r"no matrix of numbers.*2 × 2 object")):
        with pytest.raises(InputError, match=message):
            read_matrix(tmp_path / name)
    assert not (tmp_path / "trace").exists()


def test_a_huge_matrix_is_refused_from_its_header(tmp_path):
    with (tmp_path / "Y.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**6,) * 2}
        )
    with pytest.raises(InputError, match="over the limit"):
        read_matrix(tmp_path / "Y.npy")


@pytest.mark.parametrize("name", [*SAVERS, "Y.npy"])
def test_a_truncated_file_is_called_damaged(tmp_path, name):
    path = tmp_path / name
    SAVERS.get(name, lambda path, Y: np.save(path, Y))(path, Y=np.random.default_rng(0).normal(size=(20, 50)))
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_matrix(path)


def test_other_mistakes(tmp_path):
    (tmp_path / "Y.xlsx").write_text("anything")
    np.save(tmp_path / "cube.npy", np.zeros((2, 3, 4)))
    for name, variable, message in [
        ("absent.csv", None, "no such file"),
        ("", None, "is a folder"),
        ("Y.xlsx", None, r"cannot read \.xlsx.*\.csv"),
        ("cube.npy", None, r"shape \(2, 3, 4\)"),
        ("cube.npy", "Y", "one matrix with no name"),
    ]:
        with pytest.raises(InputError, match=message):
            read_matrix(tmp_path / name, variable)
