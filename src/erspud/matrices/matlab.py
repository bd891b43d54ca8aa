"""MATLAB's .mat: SciPy reads up to version 7, and version 7.3 is HDF5."""

from pathlib import Path
from typing import Any

import h5py
from scipy import io, sparse

from erspud.matrices.variables import Variable, choose

INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
NUMERIC = {"double", "single", "logical", "sparse", *INTEGERS}


def read_mat(path: Path, variable: str | None) -> tuple[Any, str]:
    if h5py.is_hdf5(path):
        return _read_hdf5(path, variable)
    with path.open("rb") as file:
        variables = {name: Variable(shape, kind, kind in NUMERIC) for name, shape, kind in io.whosmat(file)}
        name = choose(path, variables, variable)
        return io.loadmat(file, variable_names=[name], spmatrix=False)[name], name


def _read_hdf5(path: Path, variable: str | None) -> tuple[Any, str]:
    with h5py.File(path, "r", locking=False) as file:
        # MATLAB keeps the contents of cells and objects in groups such as "#refs#".
        variables = {name: _describe(node) for name, node in file.items() if not name.startswith("#")}
        name = choose(path, variables, variable)
        node, shape = file[name], variables[name].shape
        if "MATLAB_sparse" not in node.attrs:
            return _values(node).T, name
        if "data" not in node:
            return sparse.csc_array(shape), name
        return sparse.csc_array((_values(node["data"]), node["ir"][:], node["jc"][:]), shape), name


def _describe(node: h5py.Dataset | h5py.Group) -> Variable:
    kind = node.attrs.get("MATLAB_class", b"double")
    kind = kind.decode() if isinstance(kind, bytes) else kind
    if "MATLAB_sparse" in node.attrs:
        return Variable((int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1), "sparse", True)
    if isinstance(node, h5py.Group):
        return Variable((), "struct", False)
    # MATLAB stores by columns, so HDF5 sees the axes reversed.
    return Variable((0, 0) if "MATLAB_empty" in node.attrs else node.shape[::-1], kind, kind in NUMERIC)


def _values(dataset: h5py.Dataset) -> Any:
    values = dataset[()]
    return values["real"] + 1j * values["imag"] if values.dtype.names else values
