"""From the `figures:` key, or from the shape of the grid, to figures with their captions."""

from collections.abc import Iterator, Sequence
from itertools import islice

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from scipy.sparse.csgraph import connected_components

from erspud.errors import InputError
from erspud.report import plots, search_plots, style, threshold_plots, words
from erspud.report.estimates import RATES, explain
from erspud.report.filters import filtered
from erspud.report.sections import Section
from erspud.report.series import (
    axes,
    is_corrupted,
    is_numeric,
    level,
    longest_series,
    own_scores,
    split,
    takes_formulas,
    varied,
    with_levels,
)
from erspud.report.specs import CORRUPTION_AXES, MOST_ACROSS, FigureSpec
from erspud.theory.table import MEASURES

PANELS_A_FIGURE = 12
# A sweep over many axes has more panels than anyone reads; the caption says when some are left out.
MOST_PANELS_ASKED_FOR = 240
MOST_PANELS_BY_DEFAULT = 24
MOST_LINES = 8

Series = tuple[dict[str, str], pd.DataFrame]  # the levels of a panel, and its rows


def having(rows: pd.DataFrame, value: str) -> pd.DataFrame:
    """The rows that hold `value`, and those that will once the sweep is finished."""
    if value not in rows:
        return rows.iloc[:0]
    present = rows[value].notna()
    labels = rows.loc[present, "method"]
    not_started = ~rows["method"].isin(rows.loc[~rows["missing"], "method"])
    return rows[present | (rows["missing"] & (rows["method"].isin(labels) | not_started))]


def default_sections(rows: pd.DataFrame, thresholds: pd.DataFrame) -> Iterator[Section]:
    """The figures of an experiment that names none."""
    searched = rows["search"].notna()
    if searched.any():
        yield from _search_sections(rows[searched], thresholds[thresholds["searched"]])
    if not searched.all():
        yield from _grid_sections(rows[~searched])


def _search_sections(rows: pd.DataFrame, thresholds: pd.DataFrame) -> Iterator[Section]:
    """The thresholds against the held axis that has the most values, and the trials that found them."""
    for axis, part in rows.groupby("search_axis", sort=False):
        found = thresholds[thresholds["axis"] == axis]
        counts = {other: found[other].nunique() for other in axes(found) if is_numeric(found, other)}
        x = max(counts, key=counts.__getitem__) if max(counts.values()) > 1 else "method"
        if len(found) > 1:
            spec = FigureSpec.model_construct(kind="threshold", x=x, y=axis)
            yield from figure_sections(part, spec, MOST_PANELS_BY_DEFAULT, found)
        yield from search_plots.trial_sections(part, str(axis))


def _grid_sections(rows: pd.DataFrame) -> Iterator[Section]:
    """Methods that share no cell are drawn apart."""
    cells = rows.groupby([axis for axis in axes(rows) if axis != "method"], dropna=False).ngroup()
    ran = rows.groupby([cells, "method"]).size().unstack(fill_value=0)
    groups = dict(zip(ran.columns, connected_components((ran.T @ ran).to_numpy())[1], strict=True))
    for _, part in rows.groupby(rows["method"].map(groups), sort=False):
        for spec in default_specs(part):
            yield from figure_sections(part, spec, MOST_PANELS_BY_DEFAULT)


def default_specs(rows: pd.DataFrame) -> list[FigureSpec]:
    """A phase diagram over the two longest axes, and curves of success and error along the longest."""
    specs = []
    outputs = [output for measure in MEASURES.values() for output in measure.outputs if output != "draws"]
    options = [name for name in varied(rows) if is_numeric(rows, name)]
    for value in ("success", "error", *outputs, *own_scores(rows)):
        held = having(rows, value)
        for _, part in held.groupby(held["k"].notna()):
            # On a tie, prefer the axes along which a threshold is usually sought.
            preferred = ("theta", "k", "p", "n", "m", *CORRUPTION_AXES, *options)
            lengths = {axis: longest_series(part, axis) for axis in preferred}
            swept = sorted((axis for axis in lengths if lengths[axis] > 1), key=lambda axis: -lengths[axis])
            if value == "error":
                swept.sort(key=lambda axis: axis not in CORRUPTION_AXES)
            if value == "success" and len(swept) > 1:
                x, y = sorted(swept[:2], key=axes(rows).index)
                specs.append(FigureSpec.model_construct(kind="phase", x=x, y=y))
            few = len(swept) > 1 and part["method"].nunique() == 1 and lengths[swept[1]] <= MOST_LINES
            x = swept[0] if swept else "method"
            specs.append(
                FigureSpec.model_construct(kind="curve", x=x, value=value, lines=swept[1] if few else None)
            )
    if (rows["data"] != "").any():
        specs.append(FigureSpec(kind="curve", x="method", value="seconds"))
    return list(dict.fromkeys(specs))


def figure_sections(
    rows: pd.DataFrame, spec: FigureSpec, most_panels: int, thresholds: pd.DataFrame | None = None
) -> Iterator[Section]:
    """One entry of `figures:`, on as many figures as its panels need."""
    plotted = [spec.x] if spec.y is None else [spec.x, spec.y]
    name = "-".join([spec.kind, spec.value, *plotted])
    title = f"{words.name(spec.value).capitalize()} against {' and '.join(map(words.name, plotted))}"
    if spec.kind == "threshold":
        name, title = (
            f"threshold-{spec.y}-{spec.x}",
            f"Threshold of {words.name(plotted[1])} against {words.name(spec.x)}",
        )
    name, title = spec.name or name, spec.title or title
    try:
        rows, explanation = _chosen(rows, thresholds, spec, plotted)
    except InputError as error:
        yield Section(name, title, f"Not drawn: {error}.")
        return
    lines = spec.lines or ("" if spec.kind == "phase" or "method" in spec.axes else "method")
    series = list(islice(_series(rows, spec, plotted, lines), most_panels + 1))
    if len(series) > most_panels:
        explanation += f" Only the first {most_panels} panels are drawn; `figures:` chooses other plots."
    series = series[:most_panels]
    varying = [axis for axis in series[0][0] if len({levels[axis] for levels, _ in series}) > 1]
    common = {axis: text for axis, text in series[0][0].items() if axis not in varying}
    square = not ((rows["m"] - rows["n"]).abs() > 0).any()
    panels = [
        (words.describe({axis: levels[axis] for axis in varying}, square), part) for levels, part in series
    ]
    caption = f"{words.setting(common)}. ".removeprefix(". ") + explanation
    for number, page in enumerate(_pages(series, spec)):
        places = list(page.values()) if spec.rows or spec.columns else None
        layout = plots.Layout(places, spec.size, spec.xscale, spec.yscale)
        figure = _draw([panels[index] for index in page], spec, lines, layout)
        yield Section(name, f"{title}, continued" if number else title, caption, figure)


def _chosen(
    rows: pd.DataFrame, thresholds: pd.DataFrame | None, spec: FigureSpec, plotted: list[str]
) -> tuple[pd.DataFrame, str]:
    """The rows that a figure shows, of the summary or of the thresholds, and how to read it."""
    if spec.kind == "threshold":
        assert thresholds is not None
        return threshold_plots.chosen(thresholds, rows, spec)
    rows = having(filtered(rows, spec), spec.value).dropna(subset=plotted)
    if rows.empty:
        cell = "cell that `where` keeps" if spec.where else "cell"
        raise InputError(f"no {cell} has all of {', '.join([*plotted, spec.value])}")
    if spec.kind == "phase":
        return rows, f"Colour is the {'share of' if spec.value in RATES else 'median over'} trials in a cell."
    hidden = spec.yscale == "log" and not plots.is_error(spec.value) and (rows[spec.value] <= 0).any()
    return rows, explain(spec.value) + " A point at 0 or less lies below the logarithmic axis." * bool(hidden)


def _pages(series: Sequence[Series], spec: FigureSpec) -> list[dict[int, tuple[int, int]]]:
    """For each figure, the row and column of each of its panels, by the panel's index."""
    pages: dict[tuple[int, ...], dict[int, tuple[int, int]]] = {}
    if named := [axis for axis in (spec.rows, spec.columns) if isinstance(axis, str)]:
        keys = pd.DataFrame({axis: [_side(axis, *each) for each in series] for axis in named})
        # Whatever else varies runs along the side that was not named, or else makes further figures.
        others = pd.Series([repr([own[axis] for axis in own if axis not in named]) for own, _ in series])
        rest = keys.groupby(named).cumcount()
        rest = (
            others
            if others.nunique() == rest.nunique() and not keys.assign(row=others).duplicated().any()
            else rest
        )
        down, across, sheets = (
            pd.factorize(keys.get(axis, rest))[0] for axis in (spec.rows, spec.columns, None)
        )
        for index, (row, column, sheet) in enumerate(zip(down, across, sheets, strict=True)):
            key = (sheet if len(named) == 2 else 0, row // MOST_ACROSS, column // MOST_ACROSS)
            pages.setdefault(key, {})[index] = (row % MOST_ACROSS, column % MOST_ACROSS)
    else:
        rows = int(spec.rows or (MOST_ACROSS if spec.columns else 1))
        fitting = min(-(-len(series) // rows), MOST_ACROSS) if spec.rows else PANELS_A_FIGURE
        columns = int(spec.columns or fitting)
        for index in range(len(series)):
            sheet, place = divmod(index, rows * columns)
            pages.setdefault((sheet,), {})[index] = divmod(place, columns)
    return list(pages.values())


def _side(axis: str, levels: dict[str, str], rows: pd.DataFrame) -> str:
    """What the panels of one row or column share: θ = 2/n is one row, though each n gives another number."""
    formulas = rows[f"{axis}_formula"].unique() if takes_formulas(rows, axis) else []
    return formulas[0] if len(formulas) == 1 and formulas[0] else levels[axis]


def _draw(panels: Sequence[plots.Panel], spec: FigureSpec, lines: str, layout: plots.Layout) -> Figure:
    if spec.y is None:
        figure = plots.curves(panels, spec.x, spec.value, lines, layout)
    elif spec.kind == "phase":
        figure = plots.phases(panels, spec.x, spec.y, spec.value, layout)
    else:
        figure = threshold_plots.thresholds(panels, spec, lines, layout)
    for panel in figure.axes[: len(panels)]:
        if spec.xlabel is not None:
            panel.set_xlabel(spec.xlabel)
        if spec.ylabel is not None and panel.get_ylabel():
            panel.set_ylabel(spec.ylabel)
    if spec.title:
        figure.suptitle(
            style.wrap(spec.title, int(110 * figure.get_figwidth() / matplotlib.rcParams["font.size"]))
        )
    return figure


def _series(rows: pd.DataFrame, spec: FigureSpec, plotted: list[str], lines: str) -> Iterator[Series]:
    """The rows of each panel, under the levels that set it apart."""
    for levels, part in split(rows, [*plotted, lines] if lines else plotted, spec.panel_axes):
        if spec.kind != "phase":
            yield levels, _name_lines(part, plotted, lines)
        else:
            yield levels, part
            corrupted = spec.value == "error" and "method" in levels and is_corrupted(part)
            if corrupted and levels["method"] == rows["method"].iloc[-1]:
                yield levels | {"method": plots.ORACLE}, part.assign(error=part["oracle_error"])


def _name_lines(rows: pd.DataFrame, plotted: list[str], lines: str) -> pd.DataFrame:
    if not lines:
        return rows.assign(line="")
    # A cell on two levels of another axis comes back twice, and its trials must count once.
    rows = with_levels(rows.assign(row=range(len(rows))), plotted).drop_duplicates(["row", level(lines)])
    if takes_formulas(rows, lines) and (rows[f"{lines}_formula"] != "").all():
        rows[level(lines)] = rows[level(lines)].where(
            rows[level(lines)].str.contains("[a-z]"), rows[f"{lines}_formula"]
        )
    if is_numeric(rows, lines):
        rows = rows.sort_values(lines, kind="stable")
    names = {
        text: words.describe({lines: text}) or f"{lines} = {text or 'none'}"
        for text in rows[level(lines)].unique()
    }
    return rows.assign(line=rows[level(lines)].map(names))
