"""From the `figures:` key, or from the shape of the grid, to figures with their captions."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd
from scipy.sparse.csgraph import connected_components

from erspud.report import plots, style
from erspud.report.estimates import RATES, explain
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
from erspud.report.specs import CORRUPTION_AXES, FigureSpec
from erspud.theory.table import MEASURES

PANELS_A_FIGURE = 12
# A sweep over many axes has more panels than anyone reads; the caption says when some are left out.
MOST_PANELS_ASKED_FOR = 240
MOST_PANELS_BY_DEFAULT = 24
MOST_LINES = 8


def having(rows: pd.DataFrame, value: str) -> pd.DataFrame:
    """The rows that hold `value`, and those that will once the sweep is finished."""
    if value not in rows:
        return rows.iloc[:0]
    present = rows[value].notna()
    labels = rows.loc[present, "method"]
    not_started = ~rows["method"].isin(rows.loc[~rows["missing"], "method"])
    return rows[present | (rows["missing"] & (rows["method"].isin(labels) | not_started))]


def default_sections(rows: pd.DataFrame) -> Iterator[Section]:
    """The figures of an experiment that names none. Methods that share no cell are drawn apart."""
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


def figure_sections(rows: pd.DataFrame, spec: FigureSpec, most_panels: int) -> Iterator[Section]:
    """One entry of `figures:`, on as many figures as its panels need."""
    plotted = [spec.x] if spec.y is None else [spec.x, spec.y]
    name = "-".join([spec.kind, spec.value, *plotted])
    title = f"{style.name(spec.value).capitalize()} against {' and '.join(map(style.name, plotted))}"
    rows = having(rows, spec.value).dropna(subset=plotted)
    if rows.empty:
        yield Section(name, title, f"Not drawn: no cell has all of {', '.join([*plotted, spec.value])}.")
        return
    lines = spec.lines or ("" if spec.y or "method" in spec.axes else "method")
    series = list(islice(_series(rows, spec, plotted, lines), most_panels + 1))
    truncated = len(series) > most_panels
    series = series[:most_panels]
    varying = [axis for axis in series[0][0] if len({levels[axis] for levels, _ in series}) > 1]
    common = {axis: text for axis, text in series[0][0].items() if axis not in varying}
    square = not ((rows["m"] - rows["n"]).abs() > 0).any()
    panels = [
        (style.describe({axis: levels[axis] for axis in varying}, square), part) for levels, part in series
    ]
    caption = f"{style.setting(common)}. ".removeprefix(". ")
    if spec.y is None:
        caption += explain(spec.value)
    else:
        caption += f"Colour is the {'share of' if spec.value in RATES else 'median over'} trials in a cell."
    if truncated:
        caption += f" Only the first {most_panels} panels are drawn; `figures:` chooses other plots."
    for start in range(0, len(panels), PANELS_A_FIGURE):
        page = panels[start : start + PANELS_A_FIGURE]
        if spec.y is None:
            figure = plots.curves(page, spec.x, spec.value, lines)
        else:
            figure = plots.phases(page, spec.x, spec.y, spec.value)
        yield Section(name, f"{title}, continued" if start else title, caption, figure)


def _series(
    rows: pd.DataFrame, spec: FigureSpec, plotted: list[str], lines: str
) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """The rows of each panel, under the levels that set it apart."""
    for levels, part in split(rows, [*plotted, lines] if lines else plotted, spec.panels):
        if spec.y is None:
            yield levels, _name_lines(part, spec.x, lines)
        else:
            yield levels, part
            corrupted = spec.value == "error" and "method" in levels and is_corrupted(part)
            if corrupted and levels["method"] == rows["method"].iloc[-1]:
                yield levels | {"method": plots.ORACLE}, part.assign(error=part["oracle_error"])


def _name_lines(rows: pd.DataFrame, x: str, lines: str) -> pd.DataFrame:
    if not lines:
        return rows.assign(line="")
    rows = with_levels(rows, [x])
    if takes_formulas(rows, lines) and (rows[f"{lines}_formula"] != "").all():
        rows[level(lines)] = rows[level(lines)].where(
            rows[level(lines)].str.contains("[a-z]"), rows[f"{lines}_formula"]
        )
    if is_numeric(rows, lines):
        rows = rows.sort_values(lines, kind="stable")
    names = {
        text: style.describe({lines: text}) or f"{lines} = {text or 'none'}"
        for text in rows[level(lines)].unique()
    }
    return rows.assign(line=rows[level(lines)].map(names))
