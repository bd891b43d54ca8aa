"""Phase diagrams and curves. A panel never pools cells: whatever else varies is another panel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from erspud.report import style, words
from erspud.report.estimates import RATES, estimates
from erspud.report.series import is_corrupted, is_geometric, is_numeric, takes_formulas
from erspud.report.specs import CORRUPTION_AXES, Scale

Panel = tuple[str, pd.DataFrame]  # its title and its rows

ORACLE = "least squares on the true X"
# An error of exactly 0 has no place on a logarithmic scale, and any below this is rounding.
ERROR_FLOOR = 1e-16
MISSING: dict[str, Any] = {"marker": "x", "color": "#C00000", "linestyle": "none", "markersize": 5}


class Layout(NamedTuple):
    """What the user asked of a figure's shape. The rest follows from its data."""

    places: Sequence[tuple[int, int]] | None = None  # the row and column of each panel
    size: tuple[float, float] | None = None
    xscale: Scale | None = None
    yscale: Scale | None = None


AUTOMATIC = Layout()


def is_error(value: str) -> bool:
    return value.endswith("error")


def _spans_decades(value: str, numbers: pd.Series) -> bool:
    positive = value not in RATES and numbers.min() > 0
    return (is_error(value) and numbers.notna().any()) or (positive and numbers.max() > 20 * numbers.min())


def draw_curve(axes: Axes, x: Any, cells: pd.DataFrame, **options: Any) -> Any:
    """The `centre` of each cell, with a bar from `low` to `high`."""
    bars = np.maximum([cells["centre"] - cells["low"], cells["high"] - cells["centre"]], 0)
    return axes.errorbar(np.asarray(x), cells["centre"].to_numpy(), bars, elinewidth=0.6, **options)


def categories(axes: Axes, which: str, names: Sequence[str]) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    slanted = which == "x" and (max(map(len, names)) + 1) * len(names) > style.characters(axes)
    options: dict = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(range(len(names)), [style.wrap(name or "none", 24) for name in names], **options)
    axes.set(**{f"{which}lim": (-0.5, len(names) - 0.5)})


def line_pens(rows: pd.DataFrame, lines: str) -> dict[str, dict[str, Any]]:
    """The pen for each text in the column `line`, in the legend's order. They follow the axis `lines`."""
    names = (rows.sort_values(lines, kind="stable") if is_numeric(rows, lines) else rows)["line"].unique()
    if lines == "method":
        return style.pens(names)
    if not lines:  # a line across several methods takes the colour of none
        first, *others = style.pens(rows["method"].unique()).values()
        return {"": {"color": style.REFERENCE, "marker": "o"} if others else first}
    return {line: style.pen(index) for index, line in enumerate(names)}


def label_panels(grid: Sequence[Axes], panels: Sequence[Panel], xlabel: str, ylabel: str) -> None:
    """Only a panel that shows the numbers of its y axis has that axis's label."""
    for axes, (title, _) in zip(grid, panels, strict=True):
        axes.set(title=style.wrap(title, int(1.15 * style.characters(axes))), xlabel=xlabel)
        if axes.yaxis.majorTicks[0].label1.get_visible():
            axes.set_ylabel(ylabel)


def curves(panels: Sequence[Panel], x: str, value: str, lines: str, layout: Layout = AUTOMATIC) -> Figure:
    """`value` along `x`, a line for each text in the column `line`. `lines` is the axis that they follow."""
    figure, grid = style.panels(len(panels), places=layout.places, size=layout.size, sharey=True)
    everything = pd.concat([rows for _, rows in panels])
    pens = line_pens(everything, lines)
    floor = ERROR_FLOOR if is_error(value) else -np.inf
    geometric = is_numeric(everything, x) and all(is_geometric(rows[x]) for _, rows in panels)
    entries: dict[str, Any] = {line: Line2D([], [], **pen) for line, pen in pens.items() if line}
    for axes, (_, rows) in zip(grid, panels, strict=True):
        pens = pens if lines else line_pens(rows, lines)  # a panel's only line takes its method's pen
        names = [] if is_numeric(everything, x) else list(rows[x].unique())
        for index, (line, members) in enumerate(rows.groupby("line", sort=False)):
            cells = estimates(members, [x], value)
            cells[["centre", "low", "high"]] = cells[["centre", "low", "high"]].clip(lower=floor)
            places = cells[x]
            if names:
                places = places.map(names.index) + 0.5 * ((index + 0.5) / rows["line"].nunique() - 0.5)
            draw_curve(axes, places, cells, **pens[line] | ({"linestyle": "none"} if names else {}))
            if cells["missing"].any():
                marks = places[cells["missing"]]
                axes.plot(marks, [0.1] * len(marks), transform=axes.get_xaxis_transform(), **MISSING)
                entries["trials missing"] = Line2D([], [], **MISSING)
            if value == "error" and is_corrupted(rows):
                dashes: dict[str, Any] = {"linestyle": "none" if names else "--", "marker": "_", "ms": 9}
                colour = style.REFERENCE if lines == "method" else pens[line]["color"]
                oracle = estimates(members, [x], "oracle_error")["centre"].clip(lower=floor)
                axes.plot(places, oracle, color=colour, **dashes)
                entries[ORACLE] = Line2D([], [], color=style.REFERENCE, **dashes)
        if names:
            categories(axes, "x", names)
        else:
            axes.update_datalim([(rows[x].min(), 1), (rows[x].max(), 1)], updatey=False)
            axes.autoscale_view()
            style.grid_scale(axes, "x", rows[x], geometric, layout.xscale)
        axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    label_panels(grid, panels, words.name(x), words.name(value))
    positive = everything[value].clip(lower=floor).max() > 0
    if positive and (layout.yscale == "log" if layout.yscale else _spans_decades(value, everything[value])):
        style.log_scale(grid[0], "y")
    elif value in RATES:
        grid[0].set_ylim(-0.04, 1.04)
    for axes in grid:
        style.dodge(axes)
    style.legend(figure, entries)
    return figure


def box_edges(values: np.ndarray, geometric: bool) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the boxes around `values`, which meet halfway between neighbours."""
    grid, place = np.unique(np.log(values) if geometric else values, return_inverse=True)
    halves = (
        np.diff(grid) / 2 if len(grid) > 1 else np.array([0.2 if geometric else abs(grid[0]) / 10 or 0.5])
    )
    edges = np.concatenate(
        [grid[:1] - halves[0], grid[:-1] + halves[: len(grid) - 1], grid[-1:] + halves[-1]]
    )
    edges = np.exp(edges) if geometric else edges
    return edges[place], edges[place + 1]


def _places(rows: pd.DataFrame, axis: str, other: str, scale: Scale | None) -> tuple[pd.Series, list[str]]:
    """Each row's coordinate, and the names of the ticks if the axis is better read as a list."""
    if not is_numeric(rows, axis):
        names = list(rows[axis].unique())
        return rows[axis].map(names.index).astype(float), names
    if scale == "linear" or (scale and rows[axis].min() > 0):
        return rows[axis], []
    if takes_formulas(rows, axis) and (rows[f"{axis}_formula"] != "").all():
        formulas = rows[f"{axis}_formula"]
        if (
            formulas.nunique() < rows[axis].nunique()
            and rows.groupby([other, formulas])[axis].nunique().max() == 1
        ):
            names = list(rows.groupby(formulas)[axis].mean().sort_values().index)
            return formulas.map(names.index).astype(float), names
    if axis in CORRUPTION_AXES:
        levels = sorted(rows[axis].unique())
        return rows[axis].map(levels.index).astype(float), list(map(style.tick, levels))
    return rows[axis], []


def draw_phase(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, value: str, norm: Normalize, layout: Layout = AUTOMATIC
) -> PolyCollection:
    """A box for each cell. Each x has its own boxes, since a formula may move the y values with it."""
    (across, x_names), (up, y_names) = _places(rows, x, y, layout.xscale), _places(rows, y, x, layout.yscale)
    cells = estimates(rows.assign(across=across, up=up), ["across", "up"], value)
    x_geometric, geometric = (
        scale == "log" and cells[side].min() > 0 if scale else is_geometric(cells[side])
        for scale, side in ((layout.xscale, "across"), (layout.yscale, "up"))
    )
    left, right = box_edges(cells["across"].to_numpy(), x_geometric)
    bottom, top = box_edges(cells["up"].to_numpy(), geometric)
    columns = cells.groupby("across").indices.values()
    # Columns that are runs of one shared list of values, as in a triangle, need no boxes of their own.
    ranks = cells["up"].rank(method="dense").to_numpy()
    gaps = any(np.ptp(ranks[column]) >= len(column) for column in columns)
    irregular = not y_names and (gaps or ranks.max() > 2 * max(map(len, columns)))
    if irregular:
        for column in columns:
            bottom[column], top[column] = box_edges(cells["up"].to_numpy()[column], geometric)
    boxes = PolyCollection(
        list(np.array([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)),
        array=cells["centre"].clip(lower=ERROR_FLOOR if is_error(value) else None).to_numpy(),
        # Yellow is good in both: a high rate, or a low error or time.
        cmap=colormaps["viridis" if value in (*RATES, "atoms_recovered") else "viridis_r"].with_extremes(
            bad="#DDDDDD"
        ),
        norm=norm,
        edgecolors="white" if len(cells) <= 600 else "face",
        linewidths=0.3,
    )
    axes.add_collection(boxes)
    if irregular:
        axes.plot(cells["across"], cells["up"], ".", color="#888888", markersize=2)
    if cells["missing"].any():
        absent = cells[cells["missing"]]
        axes.plot(absent["across"], absent["up"], label="trials missing", **MISSING)
    axes.set(xlim=(left.min(), right.max()), ylim=(bottom.min(), top.max()))
    axes.set(xlabel=words.name(x), ylabel=words.name(y))
    categories(axes, "x", x_names) if x_names else style.grid_scale(
        axes, "x", cells["across"], scale=layout.xscale
    )
    categories(axes, "y", y_names) if y_names else style.grid_scale(
        axes, "y", cells["up"], scale=layout.yscale
    )
    return boxes


def phases(panels: Sequence[Panel], x: str, y: str, value: str, layout: Layout = AUTOMATIC) -> Figure:
    """`value` over `x` and `y`, with one colour scale for all panels."""
    figure, grid = style.panels(
        len(panels), height=2.3 if len(panels) > 2 else 2.7, places=layout.places, size=layout.size
    )
    numbers = pd.concat([rows[value] for _, rows in panels])
    if value in RATES or numbers.isna().all():
        norm = Normalize(0, 1)
    elif is_error(value):
        norm = LogNorm(min(max(numbers.min(), ERROR_FLOOR), 0.01), 1, clip=True)
    else:
        norm = (LogNorm if _spans_decades(value, numbers) else Normalize)(numbers.min(), numbers.max())
    for axes, (title, rows) in zip(grid, panels, strict=True):
        boxes = draw_phase(axes, rows, x, y, value, norm, layout)
        axes.set_title(style.wrap(title, int(style.characters(axes))))
    lines = grid[0].get_gridspec().nrows  # type: ignore[union-attr]
    label = words.name(value) if value in RATES else f"median {words.name(value)}"
    bar = figure.colorbar(boxes, ax=grid, label=label, shrink=min(1, 1.5 / lines), aspect=25, pad=0.02)
    bar.formatter = FuncFormatter(style.power if is_error(value) else style.tick)
    bar.minorticks_off()
    style.legend(figure)
    return figure
