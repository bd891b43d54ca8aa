"""What the studies share: a threshold followed along n, and the power of n at which it moves."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from erspud.report import style, words
from erspud.report.crossings import crossings
from erspud.report.searches import located, searches
from erspud.report.series import split
from erspud.report.tables import explain_thresholds, threshold_text
from erspud.report.threshold_plots import draw_thresholds
from erspud.theory.bounds import fewest_samples

# The thresholds of each labelled series, with a row for each n.
Lines = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Family:
    """Rows that differ only along the axes followed."""

    label: str  # what sets it apart from its siblings
    common: str  # what it shares with them
    levels: dict[str, str]
    rows: pd.DataFrame

    @property
    def prefix(self) -> str:
        """The start of a sentence about it."""
        return f"{self.name}: " if self.name else ""

    @property
    def case(self) -> str:
        """The end of a phrase about it, such as ' with rademacher values'."""
        label = re.sub(r"values: ([^,]+)", r"\1 values", self.label)
        return label and " with " + re.sub(r"dictionary: ([^,]+)", r"the \1 dictionary", label)

    @property
    def name(self) -> str:
        return self.label or self.levels.get("method", "")

    @property
    def setting(self) -> str:
        return words.setting(self.levels)


def families(rows: pd.DataFrame, followed: Sequence[str], value: str = "success") -> list[Family]:
    """The finished trials that have `value`, split so that nothing is pooled across cells."""
    if value not in rows:
        return []
    found = list(split(rows.dropna(subset=[value, *followed]), followed))
    varying = {axis for levels, _ in found for axis in levels if levels[axis] != found[0][0][axis]}
    return [
        Family(
            words.describe({axis: text for axis, text in levels.items() if axis in varying}),
            words.setting({axis: text for axis, text in levels.items() if axis not in varying}),
            levels,
            part,
        )
        for levels, part in found
    ]


def thresholds(rows: pd.DataFrame, along: str, direction: str) -> pd.DataFrame:
    """For each n, the crossing along an axis in one direction, with that n's m and density.

    Where an n has both a search and a grid, the search is used.
    """
    points = []
    for n, series in rows.dropna(subset="success").groupby("n"):
        found = [located(search, own) for search, own in searches(series) if search.axis == along]
        found = found or crossings(*(series[column].to_numpy() for column in (along, "trial", "success")))
        point = next((each for each in found if each["direction"] == direction), found[0])
        if point["bracketed"] and point["direction"] != direction:
            # Only the other end is in the grid, so success lasts to the edge on this side.
            edge = point["grid_from" if direction == "rising" else "grid_to"]
            stretch = dict(zip(("grid_from", "grid_to"), sorted([edge, point["halfway"]]), strict=True))
            point |= dict.fromkeys(("halfway", "low", "high"), np.nan) | stretch
            point |= {"bracketed": False, "direction": "always"}
        first = series.iloc[0]
        density = first["k"] / first["m"] if np.isnan(first["theta"]) else first["theta"]
        above = point["direction"] == ("never" if direction == "rising" else "always")
        points.append({"n": n, "m": first["m"], "density": density, "above_grid": above, **point})
    return pd.DataFrame(points)


def known_range(points: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The least and greatest that each threshold can be: its interval, open where the grid ends."""
    below_grid = ~points["bracketed"] & ~points["above_grid"]
    low = points["low"].mask(points["above_grid"], points["grid_to"]).fillna(0)
    return low, points["high"].mask(below_grid, points["grid_from"]).fillna(np.inf)


def draw(
    axes: Axes,
    lines: Lines,
    direction: str,
    ylabel: str,
    unit: Callable[[pd.DataFrame], ArrayLike] = lambda _: 1,
    pens: Mapping[str, dict] | None = None,
) -> None:
    """The thresholds against n, in multiples of `unit`. Without `pens`, the lines are methods."""
    pens = pens or style.pens(lines)
    for label, points in lines.items():
        draw_thresholds(axes, points["n"], points, direction, unit(points), label=label, **pens[label])
    style.grid_scale(axes, "x", pd.concat(lines.values())["n"].to_numpy(), geometric=True)
    style.log_scale(axes, "y")
    axes.set(xlabel="n", ylabel=ylabel)
    style.dodge(axes)


def draw_reference(axes: Axes, x: ArrayLike, y: ArrayLike, label: str, index: int = 0) -> None:
    dashes = ("--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
    axes.plot(x, y, color=style.REFERENCE, linewidth=1, linestyle=dashes[index % len(dashes)], label=label)


def explain(lines: Lines) -> str:
    return explain_thresholds(pd.concat(lines.values()))


def table(lines: Lines, axis: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "series": label,
            "n": int(point["n"]),
            f"threshold of {axis} (95% interval)": threshold_text(point),
            "trials": point["trials"],
        }
        for label, points in lines.items()
        for _, point in points.iterrows()
    )


def extent(values: ArrayLike) -> str:
    """Such as '1.2 to 3.4'."""
    numbers = np.asarray(values, dtype=float)
    low, high = words.short(np.nanmin(numbers)), words.short(np.nanmax(numbers))
    return low if low == high else f"{low} to {high}"


def floor(points: pd.DataFrame) -> pd.Series:
    """The p below which no method reaches each point's success rate."""
    return points.apply(lambda at: fewest_samples(int(at["m"]), at["density"], at["target_rate"]), axis=1)


def n_log_n(points: pd.DataFrame) -> pd.Series:
    return points["n"] * np.log(points["n"])
