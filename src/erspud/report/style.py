"""The look of every figure, and how one is saved."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from hashlib import sha256
from math import ceil, floor, log10
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import offset_copy

from erspud.report.series import is_geometric
from erspud.report.specs import Scale
from erspud.report.words import MATH

# Okabe and Ito's colours stay distinct under colour blindness; the markers keep lines apart in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
MARKERS = "os^DvPX<>"
METHOD_PENS = {
    "auto": ("#D55E00", "o"),
    "all-pairs": ("#0072B2", "s"),
    "volume": ("#009E73", "D"),
    "single-column": ("#CC79A7", "^"),
    "random-pairs": ("#56B4E9", "v"),
    "fastica": ("#E69F00", "P"),
    "picard-sharp": ("#5D3A9B", "X"),
    "spams": ("#8C6D31", "<"),
    "ksvd": ("#000000", ">"),
    "adaptive-pairs": ("#004D5A", "p"),
    "projected": ("#882255", "d"),
    "siv": ("#999933", "h"),
    "very-sparse": ("#44AA99", "*"),
    "synthesis": ("#A50F15", "p"),
    "sklearn": ("#999999", "d"),
    "picard": ("#B39DDB", "h"),
    "l4": ("#556B2F", "*"),
}
# Any other label draws one of these, which no built-in method has.
OWN_COLOURS = "#E6194B #7CB342 #00BCD4 #C030D8 #1A237E #607D8B #1B5E20 #C9B800 #5D4037 #FF8A80 #536DFE"
REFERENCE = "#555555"
# In inches: a page's width, and the height of panels that a laptop's screen shows legibly.
PAGE_WIDTH, SCREEN_HEIGHT = 7.4, 5.4
# In points: the distance between error bars that would coincide, and the most that they spread in all.
DODGE, WIDEST_DODGE = 2.5, 12

RC: dict[Any, Any] = {
    "text.parse_math": False,  # `save` turns it on for the labels whose mathematics is sound
    "font.size": 8.5,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # spares matplotlib a search for room
    "legend.fontsize": "medium",
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 200,
}

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def paper_style(rc: Mapping[Any, Any] | None = None) -> AbstractContextManager[None]:
    """Draw and save inside this context. `rc` is from `stylesheets.resolve`; a matplotlibrc is ignored."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    return matplotlib.rc_context(defaults | RC | dict(rc or {}))


def wrap(text: str, width: int = 40) -> str:
    """Break a label into at most four lines, but never inside its mathematics."""
    formulas = (match[0] for match in MATH.finditer(text))
    lines = textwrap.wrap(
        _masked(text).replace(" = ", "\xa0=\xa0"), max(width, 8), max_lines=4, placeholder="…"
    )
    return re.sub("\0", lambda _: next(formulas), "\n".join(lines).replace("\1", ""))


def _masked(text: str) -> str:
    """Each formula becomes a mark, padded to about its printed width."""
    return MATH.sub(lambda match: "\0" + "\1" * (len(match[1]) // 2), re.sub("[\0\1]", " ", text))


def is_sound(label: str) -> bool:
    """Whether matplotlib can set the mathematics of a label, at a size that a page holds."""
    try:
        parsed = [MathTextParser("path").parse(line) for line in label.split("\n") if "$" in line]
    except Exception:  # bad input raises ValueError mostly, but not only
        return False
    return all(abs(each.width) < 3000 and each.height < 300 for each in parsed)


def pen(index: int) -> dict[str, Any]:
    """The colour and marker of the index-th line, where the lines are not methods."""
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", COLOURS)
    return {"color": colours[index % len(colours)], "marker": MARKERS[index % len(MARKERS)]}


def pens(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The `color`, `marker`, `linestyle` and `fillstyle` of each method of one figure.

    Colour and marker follow from the label alone. Labels that draw the same colour differ in the other two.
    """
    found: dict[str, dict[str, Any]] = {label: {} for label in labels}
    uses: Counter[str] = Counter()
    own = OWN_COLOURS.split()
    for label in sorted(found):
        drawn = int.from_bytes(sha256(label.encode()).digest())
        colour, marker = METHOD_PENS.get(label, (own[drawn % len(own)], MARKERS[drawn % len(MARKERS)]))
        earlier = uses[colour]
        uses[colour] += 1
        found[label] = {
            "color": colour,
            "marker": marker,
            "linestyle": (0, (4, 1.5, *(1, 1.5) * (earlier - 1))) if earlier else "-",
            "fillstyle": ("full", "none", "left", "right", "top", "bottom")[earlier % 6],
        }
    return found


def dodge(axes: Axes) -> None:
    """Shift curves whose error bars would overprint sideways on the page. Their data stays as it is.

    Call it once the curves are drawn and the scales set.
    """
    axes.get_xlim()  # applies the pending limits
    curves = [each for each in axes.containers if isinstance(each, ErrorbarContainer) and each.has_yerr]
    bars = [_bars(axes, curve) for curve in curves]
    slots: dict[int, int] = {}
    for index, (x, low, high) in enumerate(bars):
        for other, (other_x, other_low, other_high) in enumerate(bars[:index]):
            near = abs(x[:, None] - other_x) < DODGE / 2
            if (near & (low[:, None] <= other_high + DODGE) & (other_low <= high[:, None] + DODGE)).any():
                slots[index] = max(slots.get(index, 0), slots.setdefault(other, 0) + 1)
    for index, slot in slots.items():
        last = max(slots.values())
        shift = (slot - last / 2) * min(DODGE, WIDEST_DODGE / last)
        for artist in curves[index].get_children():
            artist.set_transform(offset_copy(axes.transData, axes.get_figure(), shift, units="points"))  # type: ignore[arg-type]


def _bars(axes: Axes, curve: ErrorbarContainer) -> np.ndarray:
    """The place, the foot and the top of each bar, in points on the page."""
    _, marks, bars = curve.lines
    ends = [segment for segment in bars[-1].get_segments() if len(segment) == 2]
    ends += [np.array([point, point]) for mark in marks for point in np.asarray(mark.get_xydata())]
    page = axes.transData.transform(np.reshape(ends, (-1, 2))) * 72 / axes.figure.dpi
    return np.array([page[::2, 0], *np.sort(page[:, 1].reshape(-1, 2)).T])


def panels(
    count: int,
    columns: int = 3,
    height: float = 2.5,
    places: Sequence[tuple[int, int]] | None = None,
    size: tuple[float, float] | None = None,
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels that fits a page and a screen, unless it is given a `size`.

    `places` has each panel's row and column. `options` go to `Figure.subplots`.
    """
    if places is None:
        columns = {4: 2, 10: 4, 11: 4, 12: 4}.get(count, 3) if columns == 3 else columns
        places = [divmod(index, columns) for index in range(count)]
    lines, columns = (max(each) + 1 for each in zip(*places, strict=True))
    width = 4.8 if columns == 1 else max(PAGE_WIDTH, 1.6 * columns)
    height = min(height * lines, max(height, SCREEN_HEIGHT, 1.4 * lines)) + 0.6
    figure = Figure(figsize=size or (width, height), layout="constrained")
    grid = figure.subplots(lines, columns, squeeze=False, **options)
    for row, column in np.ndindex(lines, columns):
        if (row, column) not in places:
            grid[row, column].remove()
            continue
        if (row + 1, column) not in places:
            grid[row, column].tick_params(labelbottom=True)
        if (row, column - 1) not in places:
            grid[row, column].tick_params(labelleft=True)
    return figure, [grid[place] for place in places]


def tick(value: float, position: int = 0) -> str:
    """The label of a tick."""
    return f"{value:g}" if 1e-3 <= abs(value) < 1e5 else power(value)


def power(value: float, position: int = 0) -> str:
    """The label of a tick as a power of ten, without mathtext, which is slow and off for users' labels."""
    if value in (0, 1):
        return f"{value:g}"
    exponent = floor(log10(abs(value)) + 1e-9)
    factor = f"{value / 10.0**exponent:.2g}"
    return f"{'' if factor == '1' else factor + '×'}10{str(exponent).translate(_SUPERSCRIPTS)}"


def log_scale(axes: Axes, which: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, after its data is drawn, with ticks that suit its span."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axes.get_xlim() if which == "x" else axes.get_ylim())
    span = log10(high / low)
    if span < 0.9:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        subs = (1, 2, 5) if span < 1.8 else (1, 3) if span < 2.8 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=7))
    axis.set_major_formatter(FuncFormatter(tick if span < 4 else power))
    axis.set_minor_formatter(NullFormatter())
    axis.set_ticks([], minor=True)


def characters(axes: Axes) -> float:
    """About how many characters fit across a panel."""
    inches = axes.figure.bbox.width / axes.figure.dpi / axes.get_gridspec().ncols  # type: ignore[union-attr]
    return 94 * inches / matplotlib.rcParams["font.size"]


def grid_scale(
    axes: Axes,
    which: Literal["x", "y"],
    values: Iterable[float],
    geometric: bool | None = None,
    scale: Scale | None = None,
) -> None:
    """Scale an axis as its grid is spaced, or by `scale`, with ticks on the grid's values where they fit."""
    grid = np.unique(list(values))
    axis = axes.xaxis if which == "x" else axes.yaxis
    from_zero = len(grid) > 2 and grid[0] == 0 and is_geometric(grid[1:]) and grid[-1] >= 30 * grid[1]
    if scale:
        from_zero, geometric = scale == "log" and grid[0] == 0 < grid[-1], scale == "log" and grid[0] > 0
    if from_zero:
        getattr(axes, f"set_{which}scale")("symlog", linthresh=grid[1])  # noise: 0, then decades
        axes.set(**{f"{which}lim": (-grid[1] / 4, 2 * grid[-1])})
        ticks = grid[:: ceil(len(grid) / 5)]
        axis.set_ticks(ticks, [tick(value) for value in ticks])
        axis.set_ticks([], minor=True)
        return
    if geometric := is_geometric(grid) if geometric is None else geometric:
        log_scale(axes, which)
    else:
        axis.set_major_locator(MaxNLocator(5, integer=(grid == grid.round()).all(), steps=[1, 2, 5, 10]))
    labels = [tick(value) for value in grid]
    widest = max(map(len, labels))
    gaps = np.diff(np.log(grid) if geometric else grid)
    inches = axes.figure.bbox.height / axes.figure.dpi / axes.get_gridspec().nrows  # type: ignore[union-attr]
    room = characters(axes) / (widest + 1) if which == "x" else min(13, 4.4 * inches)
    if widest <= 6 and (len(grid) == 1 or gaps.sum() / gaps.min() + 1 <= room):
        axis.set_ticks(grid, labels)


def legend(figure: Figure, entries: Mapping[str, Any] | None = None) -> None:
    """One legend under the panels: of `entries`, or else of every labelled line."""
    if entries is None:
        entries = {
            label: handle
            for axes in figure.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
    size = FontProperties(size=matplotlib.rcParams["legend.fontsize"]).get_size_in_points()
    room = 125 * figure.get_figwidth() / size  # in characters
    labels = [wrap(label, min(60, int(room) - 9)) for label in entries]
    if labels:
        longest = max(len(_masked(line)) for label in labels for line in label.splitlines() or [""])
        fitting = max(1, int(room / (longest + 9)))
        columns = ceil(len(labels) / ceil(len(labels) / fitting))
        figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=columns)


def save(figure: Figure, stem: Path) -> Path:
    """Write STEM.png and STEM.pdf, and return the path of the PNG."""
    figure.set_dpi(matplotlib.rcParams["savefig.dpi"])
    for text in figure.findobj(Text):
        if "$" in text.get_text():
            text.set_parse_math(is_sound(text.get_text()))
    if engine := figure.get_layout_engine():
        engine.execute(figure)  # once, where saving would draw each format twice
        figure.set_layout_engine(None)
    png = stem.with_name(f"{stem.name}.png")
    figure.savefig(png, pil_kwargs={"compress_level": 3})
    figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return png
