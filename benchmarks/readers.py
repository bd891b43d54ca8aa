"""Each reader beside the plain library call, which checks nothing and finds no layout."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from harness import parser, print_table, timed
from scipy import io

from erspud import sample
from erspud.matrices.reading import read_matrix


def save_mat73(path: Path, Y: np.ndarray) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        file["Y"] = Y.T


def load_mat73(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["Y"][()]


def cases(Y: np.ndarray) -> Iterator[tuple[str, str, Callable, str, Callable]]:
    """A description, a file name, how to write it, and the floor with its name."""
    frame = pd.DataFrame(Y.T, columns=[f"channel {i}" for i in range(len(Y))])
    european = {"sep": ";", "decimal": ","}
    yield ".npy", "Y.npy", lambda f: np.save(f, Y), "np.load", np.load
    yield ".npz", "Y.npz", lambda f: np.savez_compressed(f, Y=Y), "np.load", lambda f: np.load(f)["Y"]
    yield ".mat v7", "Y.mat", lambda f: io.savemat(f, {"Y": Y}, do_compression=True), "loadmat", io.loadmat
    yield ".mat v7.3", "Y.mat", lambda f: save_mat73(f, Y), "h5py", load_mat73
    yield ".nc", "Y.nc", xr.DataArray(Y, name="Y").to_netcdf, "xr.load_dataarray", xr.load_dataarray
    yield "text, samples in rows", "Y.txt", lambda f: np.savetxt(f, Y.T), "np.loadtxt", np.loadtxt
    yield "text, samples in columns", "Y.txt", lambda f: np.savetxt(f, Y), "np.loadtxt", np.loadtxt
    yield "CSV with labels", "Y.csv", frame.to_csv, "pd.read_csv", lambda f: pd.read_csv(f, index_col=0)
    yield (
        "CSV with decimal commas",
        "Y.csv",
        lambda f: frame.to_csv(f, **european),
        "pd.read_csv",
        lambda f: pd.read_csv(f, index_col=0, **european),
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--samples", type=int, default=100_000)
    given = arguments.parse_args()
    _, _, Y = sample(20, 0.1, given.samples, seed=given.seed)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for description, name, write, floor_name, floor in cases(Y):
            path = Path(folder, name)
            write(path)
            seconds, matrix = timed(lambda path=path: read_matrix(path), repeats=3)
            np.testing.assert_array_equal(matrix, Y)
            floor_seconds, _ = timed(lambda path=path, floor=floor: floor(path), repeats=3)
            rows.append(
                {
                    "file": description,
                    "MB": round(path.stat().st_size / 1e6),
                    "read_matrix (s)": f"{seconds:.3f}",
                    "floor (s)": f"{floor_seconds:.3f}",
                    "ratio": f"{seconds / floor_seconds:.1f}",
                    "floor": floor_name,
                }
            )
    print_table(f"Reading a 20 × {given.samples:,} matrix", rows, given.seed)


if __name__ == "__main__":
    main()
