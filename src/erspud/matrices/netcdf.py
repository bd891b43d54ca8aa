"""NetCDF, through xarray."""

from pathlib import Path

import numpy as np
import xarray as xr
from netCDF4 import default_fillvals

from erspud.matrices.variables import Variable, choose


def read_netcdf(path: Path, variable: str | None) -> tuple[xr.DataArray, str]:
    # Times stay as stored, with their units, so they reach the output unchanged under any calendar.
    with xr.open_dataset(
        path, engine="netcdf4", decode_times=False, decode_timedelta=False, decode_coords="all"
    ) as dataset:
        # A field at one level, or a stage file of one trial, is a matrix too.
        arrays = {
            str(name): array.squeeze(drop=True) if array.ndim > 2 else array
            for name, array in dataset.data_vars.items()
        }
        variables = {
            name: Variable(array.shape, str(array.dtype), array.dtype.kind in "biufc")
            for name, array in arrays.items()
        }
        name = choose(path, variables, variable)
        array = arrays[name].load()
    # xarray masks a declared fill value, but not the default one that entries never written hold.
    if array.dtype.kind == "f":
        array = array.where(array != np.array(default_fillvals["f8"], array.dtype))
    return array, name
