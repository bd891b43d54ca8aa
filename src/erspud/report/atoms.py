"""The picture of one recovery: each atom beside its row of coefficients."""

from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from erspud.report import style, words

MOST_ATOMS = 12
MOST_NAMES = 16
# More samples than this are drawn as the least and greatest of each bin, which keeps every spike.
BINS = 2000
# The diagnostics written beside each row. A result of an earlier release lacks them.
FIGURES = {"uncertainty": "{:.2g}".format, "explained": lambda share: f"{100 * share:.3g}%"}


def draw_atoms(result: xr.Dataset, path: Path) -> None:
    """Write a PNG of the strongest atoms, the trusted ones first, from `Recovery.to_xarray()`."""
    atoms = result.sizes["atom"]
    shown = min(atoms, MOST_ATOMS)
    order = np.argsort(result["trusted"].to_numpy() == 0, kind="stable")[:shown]
    with style.paper_style():
        figure = Figure(figsize=(7.4, 1.4 + 0.62 * shown), layout="constrained")
        grid = figure.subplots(shown, 2, sharex="col", squeeze=False, width_ratios=(1, 2.6))
        for atom, (left, right) in zip(order, grid, strict=True):
            trusted = bool(result["trusted"][atom])
            colour = style.COLOURS[0 if trusted else 1]
            _draw_atom(left, result["A"].isel(atom=atom), colour)
            _draw_coefficients(right, result["X"].isel(atom=atom), colour)
            left.set_ylabel(str(atom), rotation=0, ha="right", va="center")
            _write_figures(right, result, atom, colour, trusted)
        for column, (title, dim) in enumerate((("Atoms (A)", "feature"), ("Coefficients (X)", "sample"))):
            grid[0, column].set_title(title)
            grid[-1, column].set_xlabel(_axis_title(result[dim]))
        notes = [f"Status: {result.attrs['status']}"]
        notes += [f"{int(result['trusted'].sum())} of {atoms} atoms are trusted"]
        notes += [f"{shown} are shown"] * (shown < atoms)
        figure.align_ylabels(grid[:, 0])
        figure.suptitle("; ".join(notes))
        figure.savefig(path, format="png", dpi=150)


def _write_figures(axes: Axes, result: xr.Dataset, atom: int, colour: str, trusted: bool) -> None:
    values = {name: float(result[name][atom]) for name in FIGURES if name in result}
    lines = [f"{name} {FIGURES[name](value)}" for name, value in values.items() if np.isfinite(value)]
    lines = ["not trusted"] * (not trusted) + lines
    axes.annotate(
        "\n".join(lines),
        (1, 0.5),
        xycoords="axes fraction",
        xytext=(6, 0),
        textcoords="offset points",
        va="center",
        fontsize=7.5,
        color=style.REFERENCE if trusted else colour,
    )


def _draw_atom(axes: Axes, atom: xr.DataArray, colour: str) -> None:
    axes.axhline(0, color=style.REFERENCE, linewidth=0.4)
    if len(atom) <= MOST_NAMES:
        axes.bar(range(len(atom)), atom, color=colour)
        labels = atom["feature"].to_numpy()
        names = [words.short(label) if isinstance(label, float) else str(label)[:14] for label in labels]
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
