"""The picture of one recovery: each atom beside its row of coefficients."""

from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from erspud.report import style

MOST_ATOMS = 12
MOST_NAMES = 16
# More samples than this are drawn as the least and greatest of each bin, which keeps every spike.
BINS = 2000


def draw_atoms(result: xr.Dataset, path: Path) -> None:
    """Write a PNG of the atoms with the most energy, from `Recovery.to_xarray()`."""
    atoms = result.sizes["atom"]
    shown = min(atoms, MOST_ATOMS)
    with style.paper_style():
        figure = Figure(figsize=(7.4, 1.4 + 0.62 * shown), layout="constrained")
        grid = figure.subplots(shown, 2, sharex="col", squeeze=False, width_ratios=(1, 2.6))
        for atom, (left, right) in enumerate(grid):
            trusted = bool(result["trusted"][atom])
            colour = style.COLOURS[0 if trusted else 1]
            _draw_atom(left, result["A"].isel(atom=atom), colour)
            _draw_coefficients(right, result["X"].isel(atom=atom), colour)
            left.set_ylabel(f"{atom}" if trusted else f"{atom} ?", rotation=0, ha="right", va="center")
        for column, (title, dim) in enumerate((("Atoms (A)", "feature"), ("Coefficients (X)", "sample"))):
            grid[0, column].set_title(title)
            grid[-1, column].set_xlabel(_axis_title(result[dim]))
        notes = [f"Status: {result.attrs['status']}"]
        notes += [f"the {shown} strongest of {atoms} atoms"] * (shown < atoms)
        notes += ["? marks an atom that failed its checks"] * (not result["trusted"][:shown].all())
        figure.align_ylabels(grid[:, 0])
        figure.suptitle("; ".join(notes))
        figure.savefig(path, format="png", dpi=150)


def _draw_atom(axes: Axes, atom: xr.DataArray, colour: str) -> None:
    axes.axhline(0, color=style.REFERENCE, linewidth=0.4)
    if len(atom) <= MOST_NAMES:
        axes.bar(range(len(atom)), atom, color=colour)
        labels = atom["feature"].to_numpy()
        names = [style.short(label) if isinstance(label, float) else str(label)[:14] for label in labels]
        axes.set_xticks(range(len(atom)), names, rotation=90 if sum(map(len, names)) > 16 else 0)
    else:
        axes.plot(_positions(atom["feature"]), atom, color=colour, linewidth=0.9)


def _draw_coefficients(axes: Axes, row: xr.DataArray, colour: str) -> None:
    positions, values = _positions(row["sample"]), row.to_numpy()
    if len(values) > 2 * BINS:
        starts = np.linspace(0, len(values), BINS, endpoint=False).astype(int)
        extremes = [extreme.reduceat(values, starts) for extreme in (np.minimum, np.maximum)]
        positions, values = np.repeat(positions[starts], 2), np.column_stack(extremes).ravel()
    axes.plot(positions, values, color=colour, linewidth=0.6)
    axes.margins(x=0)


def _is_scale(coord: xr.DataArray) -> bool:
    return coord.dtype.kind in "iuf" and coord.to_index().is_monotonic_increasing


def _positions(coord: xr.DataArray) -> np.ndarray:
    return coord.to_numpy() if _is_scale(coord) else np.arange(len(coord))


def _axis_title(coord: xr.DataArray) -> str:
    title = str(coord.attrs.get("long_name", coord.name) if _is_scale(coord) else coord.name)
    return f"{title} ({coord.attrs['units']})" if _is_scale(coord) and "units" in coord.attrs else title
