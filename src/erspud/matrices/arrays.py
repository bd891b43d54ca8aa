"""Turn any matrix in memory into one checked, labelled array."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from erspud.errors import InputError, unknown

DIMS = ("feature", "sample")
# 4 GB in double precision, and recovery holds several such arrays.
MAX_ENTRIES = 500_000_000


def as_matrix(
    obj: Any, samples: str | None = None, source: str = "Y", every_feature: bool = True
) -> xr.DataArray:
    """A real matrix with dimensions (feature, sample), and NaN where an entry is missing or masked.

    The input is never changed.

    Parameters
    ----------
    obj
        An array, nested lists, a scipy.sparse matrix, a DataFrame or a DataArray. Labels become coordinates.
    samples
        Where the samples are: "rows" or "columns". Otherwise a dimension called `feature` or `sample`
        decides; failing that they are the columns (None) or the longer axis ("longer").
    source
        What error messages call the matrix.
    every_feature
        Whether to refuse a feature with no observed entry. Its row of A could not be learned.

    Returns
    -------
    DataArray, C-ordered: float32 if the input was float32 or float16, so that its precision stays known,
    and float64 otherwise. The attribute `samples` says which axis of the input held the samples.
    """
    if samples not in (None, "rows", "columns", "longer"):
        raise unknown("value of samples:", samples, ("rows", "columns"))
    table = _labelled(obj, source)
    values = _real_values(table, source)
    if samples not in ("rows", "columns"):
        samples = "rows" if _samples_in_rows(table, longer=samples == "longer") else "columns"
    renamed = dict(zip(table.dims, DIMS[::-1] if samples == "rows" else DIMS, strict=True))
    values = np.ascontiguousarray(values.T if samples == "rows" else values)
    matrix = xr.DataArray(values, _coordinates(table, renamed), DIMS, "Y", {"samples": samples})
    if every_feature:
        _refuse_unobserved(matrix, source)
    return matrix


def check_shape(shape: tuple[int, ...], source: str) -> None:
    """Refuse what is no matrix, or too large a one, before it takes any memory."""
    if len(shape) != 2:
        raise InputError(f"{source} has shape {shape}; a matrix with two dimensions is needed")
    if 0 in shape:
        raise InputError(f"{source} is empty: its shape is {shape}")
    if int(shape[0]) * int(shape[1]) > MAX_ENTRIES:
        raise InputError(
            f"{source} is {shape[0]:,} × {shape[1]:,}, over the limit of {MAX_ENTRIES:,} entries; "
            "recover from a subset of the samples"
        )


def check_samples(Y: np.ndarray, rank: int | float | None = None, source: str = "Y") -> None:
    """Refuse a Y with no more samples than atoms: its own columns would factor it."""
    n, p = Y.shape
    if isinstance(rank, float) and p > 1:
        return  # a share of the variance about the mean takes fewer directions than there are samples
    if p > max(n, rank or 0):
        return
    from erspud.methods.subspace import find_subspace  # loads SciPy's linear algebra

    # Missing entries hide a low rank, which must then be given.
    atoms = rank or (find_subspace(np.nan_to_num(Y)).rank if p else 0)
    if p <= atoms:
        size = f"and {atoms} atoms" if atoms > n else f"of rank {atoms}"
        raise InputError(
            f"{source} has too few samples: {p} for {n} features {size}. Recovery needs several "
            "times as many samples as atoms; check which axis holds the samples, or give a lower rank"
        )


def _refuse_unobserved(matrix: xr.DataArray, source: str) -> None:
    empty = np.flatnonzero(np.isnan(matrix.to_numpy()).all(axis=1))
    if len(empty):
        label = f" ({matrix['feature'].to_numpy()[empty[0]]})" if "feature" in matrix.coords else ""
        more = f", nor have {len(empty) - 1:,} more" if len(empty) > 1 else ""
        raise InputError(
            f"{source}: feature {empty[0] + 1}{label}, counting from 1, has no observed entry{more}; "
            f"remove that {'column' if matrix.attrs['samples'] == 'rows' else 'row'}"
        )


def _samples_in_rows(table: xr.DataArray, longer: bool) -> bool:
    rows, columns = table.dims
    if {rows, columns} & set(DIMS):
        return rows == "sample" or columns == "feature"
    return longer and table.shape[0] > table.shape[1]


def _labelled(obj: Any, source: str) -> xr.DataArray:
    if isinstance(obj, xr.Dataset):
        raise InputError(f"{source} is a Dataset; pass one of its variables: {list(obj.data_vars)}")
    if not hasattr(obj, "shape"):
        try:
            obj = np.asarray(obj)
        except ValueError:
            raise InputError(f"{source} has rows of different lengths") from None
    check_shape(tuple(obj.shape), source)
    if isinstance(obj, xr.DataArray):
        return obj
    if isinstance(obj, pd.DataFrame):
        labels = {"row": obj.index, "column": obj.columns}
        coords = {
            dim: _labels(index)
            for dim, index in labels.items()
            if not index.equals(pd.RangeIndex(len(index)))
        }
        return xr.DataArray(obj.to_numpy(), coords, ("row", "column"))
    if sparse.issparse(obj):
        obj = obj.toarray()
    # xarray turns masked entries into NaN, where NumPy would expose the values beneath.
    return xr.DataArray(obj if np.ma.isMaskedArray(obj) else np.asarray(obj), dims=("row", "column"))


def _labels(index: pd.Index) -> np.ndarray:
    """An index in a type that NetCDF can store."""
    if isinstance(index, pd.MultiIndex):
        return np.array([" ".join(map(str, label)) for label in index])
    values = index.to_numpy()
    return values if values.dtype.kind in "iufMm" else values.astype(str)


def _coordinates(table: xr.DataArray, renamed: dict[Hashable, str]) -> dict[Hashable, Any]:
    """Each coordinate along one axis. An axis's own labels take the axis's new name."""
    coords = {}
    for name, coord in table.coords.items():
        if coord.ndim == 1 and (name in renamed or name not in DIMS):
            attrs = dict(coord.attrs)
            if name in renamed and name not in (*DIMS, "row", "column"):
                attrs.setdefault("long_name", str(name))
            coords[renamed.get(name, name)] = (renamed[coord.dims[0]], _labels(coord.to_index()), attrs)
    return coords


def _real_values(table: xr.DataArray, source: str) -> np.ndarray:
    values = table.to_numpy()
    if values.dtype.kind in "OUS":
        values = _numbers_from_objects(table, source)
    if values.dtype.kind == "c":
        _refuse_any(values.imag != 0, table, source, "is complex", "only real matrices can be factored")
        values = values.real
    if values.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {values.dtype}; real numbers are needed")
    single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
    values = values.astype(np.float32 if single else np.float64, copy=False)
    _refuse_any(np.isinf(values), table, source, "is infinite", "correct it, or make it NaN if it is unknown")
    return values


def _numbers_from_objects(table: xr.DataArray, source: str) -> np.ndarray:
    objects = table.to_numpy().astype(object)
    missing = pd.isna(objects)
    numeric = np.vectorize(lambda value: hasattr(value, "__float__") or isinstance(value, complex))(objects)
    _refuse_any(~(numeric | missing), table, source, "is text, not a number", "drop it or make it a label")
    return np.where(missing, np.nan, objects).astype(complex)


def _refuse_any(bad: np.ndarray, table: xr.DataArray, source: str, cause: str, remedy: str) -> None:
    """Name the first bad entry, in the input's own orientation and by its labels where it has them."""
    count = int(np.count_nonzero(bad))
    if not count:
        return
    position = np.unravel_index(bad.argmax(), bad.shape)
    places = [
        f"{dim} {index + 1}" + (f" ({table[dim].to_numpy()[index]})" if dim in table.coords else "")
        for dim, index in zip(table.dims, position, strict=True)
    ]
    value = table.to_numpy()[position]
    entry = f"the entry {value[:40]!r}" if type(value) is str else "the entry"
    more = f", as are {count - 1:,} more" if count > 1 else ""
    raise InputError(f"{source}: {entry} at {', '.join(places)}, counting from 1, {cause}{more}; {remedy}")
