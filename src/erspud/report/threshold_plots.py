"""The threshold of one axis against another, drawn from the table of thresholds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter
from numpy.typing import ArrayLike

from erspud.errors import InputError
from erspud.report import plots, style, words
from erspud.report.filters import evaluated, filtered
from erspud.report.series import axes as axes_of
from erspud.report.series import is_geometric, is_numeric, number, takes_formulas
from erspud.report.specs import NUMERIC_AXES, FigureSpec
from erspud.report.tables import explain_thresholds, share

UNBRACKETED = "not in the range tried"
OPEN_END = "open interval"
CAPPED = "capped search"


def draw_thresholds(
    axes: Axes, x: ArrayLike, points: pd.DataFrame, direction: str, unit: ArrayLike = 1, **pen: Any
) -> None:
    """One line of thresholds, in multiples of `unit`. `points` has a row of the table for each `x`, in order.

    `direction` is that of the crossing to show, `rising` or `falling`. Where a row has no such crossing, an
    arrow on a dash starts at the edge of the range tried. `pen` may hold a `label`. The marks have labels of
    their own, which `style.legend` gathers.
    """
    x, label = np.asarray(x, dtype=float), pen.pop("label", None)
    halfway, low, high, first, last = (
        points[column].to_numpy(float) / np.asarray(unit, dtype=float)
        for column in ("halfway", "low", "high", "grid_from", "grid_to")
    )
    found = (points["direction"] == direction).to_numpy()
    # With only the opposite crossing, success lasts to the edge on this side, as it does under `always`.
    above = (points["direction"] == "never").to_numpy() == (direction == "rising")
    ends = {
        "centre": halfway,
        "low": np.where(np.isnan(low), first, low),
        "high": np.where(np.isnan(high), last, high),
    }
    line, caps, bars = plots.draw_curve(axes, x, pd.DataFrame(ends).where(pd.Series(found), axis=0), **pen)
    line.set_label(label)
    capped = np.asarray(points.get("capped", False), dtype=bool)
    marks = []
    for meaning, shown, height, marker in (
        (UNBRACKETED, ~found & above, last, _arrow(1, dash=True)),
        (UNBRACKETED, ~found & ~above, first, _arrow(-1, dash=True)),
        (OPEN_END, found & np.isnan(high), last, _arrow(1)),
        (OPEN_END, found & np.isnan(low), first, _arrow(-1)),
        (CAPPED, capped, np.select([found, above], [halfway, last], first), "o"),
    ):
        if shown.any():
            look: dict[str, Any] = {
                "linestyle": "none",
                "marker": marker,
                "mfc": "none",
                "mew": 0.8,
                "ms": 9 if marker == "o" else 16,
            }
            marks += axes.plot(x[shown], height[shown], color=line.get_color(), clip_on=False, **look)
            key = (
                look if marker == "o" else look | {"marker": _arrow(1, meaning == UNBRACKETED, -0.5), "ms": 8}
            )
            axes.add_line(Line2D([], [], color=style.REFERENCE, label=meaning, **key))
    axes.containers[-1] = ErrorbarContainer((line, (*caps, *marks), bars), has_yerr=True)  # to dodge as one
    axes.margins(y=0.1)


def _arrow(sign: int, dash: bool = False, start: float = 0) -> Path:
    """A marker that points up or down, from `start` above its point."""
    strokes: list[Any] = [
        [(0, 0), (0, sign)],
        [(-0.25, 0.6 * sign), (0, sign)],
        [(0.25, 0.6 * sign), (0, sign)],
    ]
    strokes += [[(-0.35, 0), (0.35, 0)]] * dash
    return Path.make_compound_path(*(Path(np.add(stroke, (0, start))) for stroke in strokes))


def with_formulas(thresholds: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The table holds θ at a number even where the file says 2/n. The summary's `rows` have the formula."""
    numeric = [axis for axis in axes_of(thresholds) if is_numeric(thresholds, axis) and axis in rows]
    table = thresholds.reset_index(drop=True)
    for held, members in table.groupby([table[axis].notna() for axis in numeric]).indices.items():
        keys = [axis for axis, has_number in zip(numeric, held, strict=True) if has_number]
        formulas = [f"{axis}_formula" for axis in keys if takes_formulas(rows, axis)]
        cells = rows[[*keys, *formulas]].drop_duplicates(keys)
        own, cells = (
            each.assign(**{key: each[key].map(number) for key in keys})
            for each in (table.loc[members, keys], cells)
        )
        table.loc[members, formulas] = own.merge(cells, "left", keys)[formulas].fillna("").to_numpy()
    return table


def chosen(thresholds: pd.DataFrame, rows: pd.DataFrame, spec: FigureSpec) -> tuple[pd.DataFrame, str]:
    """The rows of the table that a figure shows, and how to read it."""
    table = thresholds[thresholds["axis"] == spec.y]
    if len(table):
        table = filtered(with_formulas(table, rows), spec)
        table = table[table[spec.x].notna() | (table.get(f"{spec.x}_formula", "") != "")]
    if table.empty:
        cells = "cells that `where` keeps" if spec.where else "cells"
        raise InputError(f"no finished series of {cells} runs along {spec.y} and has the axis {spec.x}")
    if spec.per and not (evaluated(table, spec.per) > 0).all():
        raise InputError(f"per: {spec.per} must be above 0, and name only axes that are held at a number")
    usual = ["rising", "falling"] if spec.y == "p" else ["falling", "rising"]
    crossed = [each for each in usual if (table["direction"] == each).any()]
    if not (spec.direction or crossed or spec.y in NUMERIC_AXES):
        raise InputError(f"success crosses the rate nowhere along {spec.y}; give the `direction` to expect")
    direction = spec.direction or (crossed or usual)[0]
    series = [
        *axes_of(table),
        *(name for name in table if name.endswith("_formula")),
        "target_rate",
        "searched",
    ]
    table = table.sort_values("direction", key=lambda found: found != direction, kind="stable")
    table = table.drop_duplicates(series).sort_index().assign(up=direction)
    text = f"{explain_thresholds(table)} Success is {direction} there, as {words.name(str(spec.y))} grows."
    if others := [each for each in crossed if each != direction]:
        text += f" It also has {others[0]} crossings, which `direction: {others[0]}` draws."
    if (table["direction"] != direction).any() or table[["low", "high"]].isna().any(axis=None):
        text += (
            " An arrow on a dash starts at the edge of the range tried, and points to where a threshold "
            "would have to lie. An arrow on a bar means that the interval goes on past that edge."
        )
    if table["searched"].any():
        text += f" A search found {table['searched'].sum()} of the {len(table)} thresholds."
    if rows["missing"].any():
        text += " Only finished trials count."
    return table, text


def thresholds(panels: Sequence[plots.Panel], spec: FigureSpec, lines: str, layout: plots.Layout) -> Figure:
    """A line for each text in the column `line`, of rows that `chosen` gave."""
    figure, grid = style.panels(len(panels), places=layout.places, size=layout.size, sharey=True)
    everything, x = pd.concat([rows for _, rows in panels], ignore_index=True), spec.x
    pens, names = plots.line_pens(everything, lines), list(_names(everything, x).unique())
    listed = not is_numeric(everything, x) or everything[x].isna().any()
    rates = sorted(everything["target_rate"].unique())
    # A search and a grid share a line, unless both have a threshold in one place.
    twice = any(
        rows.assign(across=_names(rows, x)).duplicated(["line", "target_rate", "across"]).any()
        for _, rows in panels
    )
    entries: dict[str, Any] = {}
    for axes, (_, rows) in zip(grid, panels, strict=True):
        pens = pens if lines else plots.line_pens(rows, lines)
        rows = rows.assign(across=_names(rows, x).map(names.index) if listed else rows[x])
        for label, pen, points in _lines(rows.sort_values("across"), pens, rates, twice):
            pen |= {"linestyle": "none"} if listed else {}
            unit = evaluated(points, spec.per or 1)
            draw_thresholds(axes, points["across"], points, points["up"].iloc[0], unit, **pen)
            entries |= {label: Line2D([], [], **pen)} if label else {}
        if listed:
            plots.categories(axes, "x", names)
        else:
            style.grid_scale(axes, "x", rows[x], is_geometric(everything[x]), layout.xscale)
        axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    unit_name = (
        f" / ({spec.per})" if spec.per and not spec.per.isalnum() else f" / {spec.per}" * bool(spec.per)
    )
    ylabel = f"{words.name(str(spec.y))}{unit_name}" + f" at {rates[0]:.0%} success" * (len(rates) == 1)
    plots.label_panels(grid, panels, words.name(x), ylabel)
    low, high = min(axes.dataLim.y0 for axes in grid), max(axes.dataLim.y1 for axes in grid)
    if low > 0 and (layout.yscale == "log" if layout.yscale else high > 8 * low):
        style.log_scale(grid[0], "y")
    elif layout.yscale == "log":  # an edge of the grid at 0, as of noise, keeps its place
        drawn = everything[["halfway", "low", "high", "grid_to"]].div(
            evaluated(everything, spec.per or 1), axis=0
        )
        grid[0].set_yscale(
            "symlog", linthresh=10 ** np.floor(np.log10(abs(drawn[drawn != 0]).min(axis=None)))
        )
        grid[0].yaxis.set_major_formatter(FuncFormatter(style.tick))
        grid[0].autoscale_view()
    for axes in grid:
        style.dodge(axes)
        entries |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    style.legend(figure, entries)
    return figure


def _names(rows: pd.DataFrame, x: str) -> pd.Series:
    """Each row's place on `x` as text. An axis that moves with the threshold's has only its formula."""
    return (
        rows[x].map(number).where(rows[x].notna(), rows.get(f"{x}_formula"))
        if is_numeric(rows, x)
        else rows[x]
    )


def _lines(
    rows: pd.DataFrame, pens: dict[str, dict[str, Any]], rates: list[float], by_source: bool
) -> Iterator[tuple[str, dict[str, Any], pd.DataFrame]]:
    """The label, the pen and the points of each line. Other rates, and a grid beside a search, get dashes."""
    for line, pen in pens.items():
        own = rows[rows["line"] == line]
        for (rate, is_grid), points in own.groupby(["target_rate", ~own["searched"] & by_source]):
            parts = [
                line,
                f"{share(rate)} succeed" * (len(rates) > 1),
                ("grid" if is_grid else "search") * by_source,
            ]
            kind = rates.index(rate) * (1 + by_source) + is_grid
            dashes = {"linestyle": (0, (1 + 3 * (kind - 1), 1.5))} if kind else {}
            yield ", ".join(filter(None, parts)), pen | dashes, points
