"""Read the user's matrix from a file, by the format that its extension names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import xarray as xr

from erspud.errors import InputError
from erspud.matrices.arrays import as_matrix
from erspud.matrices.matlab import read_mat
from erspud.matrices.netcdf import read_netcdf
from erspud.matrices.numpy_files import read_npy, read_npz
from erspud.matrices.text import read_text

# A reader returns anything that `as_matrix` takes, oriented as in the file, and the variable's name if any.
READERS: dict[str, Callable[[Path, str | None], tuple[Any, str | None]]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".nc": read_netcdf,
    ".nc4": read_netcdf,
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ""), read_text),
}


def read_matrix(path: str | Path, variable: str | None = None, samples: str | None = None) -> xr.DataArray:
    """The matrix in a file, with dimensions (feature, sample) and the file's labels as coordinates.

    Parameters
    ----------
    variable
        Which matrix to take from a .npz, .mat or .nc file that holds several.
    samples
        "rows" or "columns"; by default the longer axis, unless a dimension is called `sample` or `feature`.

    The attributes `samples` and, where the format has names, `variable` say what was read.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file" if path.is_dir() else f"{path}: no such file")
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise InputError(
            f"{path}: cannot read {suffix} files; save the matrix as one of {' '.join(READERS).strip()}"
        )
    if not path.stat().st_size:
        raise InputError(f"{path} is empty")
    if variable is not None and READERS[suffix] in (read_npy, read_text):
        raise InputError(f"{path} holds one matrix with no name; leave out the variable {variable!r}")
    try:
        table, name = READERS[suffix](path, variable)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        raise InputError(f"{path} is damaged or is not a {suffix or 'text'} file: {error}") from error
    matrix = as_matrix(table, samples or "longer", f"{path}, variable {name}" if name else str(path))
    return matrix.assign_attrs(variable=name) if name else matrix
