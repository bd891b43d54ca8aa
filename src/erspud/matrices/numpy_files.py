"""NumPy's .npy and .npz, and the .npz of `scipy.sparse.save_npz`. Nothing is ever unpickled."""

from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from scipy import sparse

from erspud.errors import InputError
from erspud.matrices.arrays import check_shape
from erspud.matrices.variables import Variable, choose


def read_npy(path: Path, variable: str | None) -> tuple[Any, None]:
    with path.open("rb") as file:
        shape, dtype = _header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds pickled Python objects, which are never loaded; save the array with dtype=float"
        )
    records = dtype.names is not None and len(shape) == 1
    check_shape((*shape, len(dtype.names or ())) if records else shape, str(path))
    array = np.load(path, allow_pickle=False)
    return pd.DataFrame(array) if records else array, None


def read_npz(path: Path, variable: str | None) -> tuple[Any, str | None]:
    variables = {}
    with ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    shape, dtype = _header(file)
                variables[member.removesuffix(".npy")] = Variable(shape, str(dtype), dtype.kind in "biufc")
    if variable is None and {"format", "shape", "data"} <= variables.keys():
        return sparse.load_npz(path), None
    name = choose(path, variables, variable)
    with np.load(path, allow_pickle=False) as arrays:
        return arrays[name], name


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype
