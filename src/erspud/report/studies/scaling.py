"""What the studies share: a threshold followed along n, and the power of n at which it moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from erspud.report import style
from erspud.report.crossings import crossings
from erspud.report.plots import draw_curve
from erspud.report.sections import Finding
from erspud.report.series import split
from erspud.report.tables import threshold_text

THRESHOLD_BARS = (
    "Bars are 95% intervals from resampling whole trials; one that ends at the grid's edge may go on. "
    "An open triangle marks a threshold that the grid does not bracket, and points to where it lies."
)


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
    def name(self) -> str:
        return self.label or self.levels.get("method", "")

    @property
    def setting(self) -> str:
        return style.setting(self.levels)


def families(rows: pd.DataFrame, followed: Sequence[str], value: str = "success") -> list[Family]:
    """The finished trials that have `value`, split so that nothing is pooled across cells."""
    if value not in rows:
        return []
    found = list(split(rows.dropna(subset=[value, *followed]), followed))
    varying = {axis for levels, _ in found for axis in levels if levels[axis] != found[0][0][axis]}
    return [
        Family(
            style.describe({axis: text for axis, text in levels.items() if axis in varying}),
            style.setting({axis: text for axis, text in levels.items() if axis not in varying}),
            levels,
            part,
        )
        for levels, part in found
    ]


def halfway_points(rows: pd.DataFrame, along: str, direction: str, value: str = "success") -> pd.DataFrame:
    """For each n, the crossing along an axis in one direction, with that n's m and density."""
    points = []
    for n, series in rows.dropna(subset=[value]).groupby("n"):
        found = crossings(*(series[column].to_numpy() for column in (along, "trial", value)))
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


def draw_thresholds(
    axes: Axes, points: pd.DataFrame, unit: ArrayLike, label: str, pen: dict[str, Any]
) -> None:
    """The thresholds against n, in multiples of `unit`."""
    ends = {
        "centre": points["halfway"],
        "low": points["low"].fillna(points["grid_from"]),
        "high": points["high"].fillna(points["grid_to"]),
    }
    draw_curve(axes, points["n"], pd.DataFrame(ends).div(unit, axis=0), label=label, capsize=1.5, **pen)
    edge = points["grid_to"].where(points["above_grid"], points["grid_from"]) / unit
    for marker, side in (("^", points["above_grid"]), ("v", ~points["above_grid"])):
        shown = side & ~points["bracketed"]
        axes.plot(points["n"][shown], edge[shown], marker, color=pen["color"], mfc="white", markersize=6)


def draw_reference(axes: Axes, x: ArrayLike, y: ArrayLike, label: str, index: int = 0) -> None:
    dashes = ("--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
    axes.plot(x, y, color=style.REFERENCE, linewidth=1, linestyle=dashes[index % len(dashes)], label=label)


def log_axes(axes: Axes, n: ArrayLike, ylabel: str) -> None:
    style.grid_scale(axes, "x", np.asarray(n), geometric=True)
    style.log_scale(axes, "y")
    axes.set(xlabel="n", ylabel=ylabel)


def slope(n: ArrayLike, values: ArrayLike) -> float:
    """The least-squares power of n."""
    return float(np.polyfit(np.log(n), np.log(values), 1)[0])


@dataclass(frozen=True)
class Exponent:
    """A fitted power of n, with the half-width of its 95% interval: NaN if a threshold's own is open."""

    value: float
    margin: float
    n: np.ndarray

    @classmethod
    def fit(cls, points: pd.DataFrame) -> "Exponent | None":
        """From the bracketed thresholds, taken as independent; None with fewer than two."""
        points = points[points["bracketed"]]
        if len(points) < 2:
            return None
        n = points["n"].to_numpy()
        centred = np.log(n) - np.log(n).mean()
        margins = np.log(points["high"] / points["low"]).to_numpy() / 2
        margin = np.linalg.norm(centred * margins) / (centred @ centred)
        return cls(slope(n, points["halfway"]), float(margin), n)

    def __str__(self) -> str:
        margin = "with an open interval" if np.isnan(self.margin) else f"± {self.margin:.2f}"
        return f"{self.value:.2f} {margin} over n = {self.n[0]:g} to {self.n[-1]:g}"

    def against(self, reference: float, text: str, at_most: bool = True) -> Finding:
        """A claim that the power is at most, or at least, `reference`. It falls only if the interval does."""
        excess = (self.value - reference) * (1 if at_most else -1)
        if excess > 0 and np.isnan(self.margin):
            return Finding(text, "undecided")
        if excess > self.margin:
            remark = "Over these sizes the measured slope is on the wrong side; the claim is about large n."
            return Finding(f"{text} {remark}", "disagrees")
        return Finding(text, "agrees")


def growth(points: pd.DataFrame) -> str:
    """The bracketed thresholds as multiples of n ln n, and their power of n."""
    points = points[points["bracketed"]]
    text = f"{extent(points['halfway'] / n_log_n(points))} n ln n; the power of n is {Exponent.fit(points)}"
    if len(points) >= 5:  # the smallest sizes can be far from the trend
        text += f", and {Exponent.fit(points.tail(-(len(points) // 2)))}"
    return text


def no_exponent(family: Family) -> Finding:
    return Finding(
        f"{family.prefix}fewer than two thresholds are bracketed, so no power is fitted.", "undecided"
    )


def threshold_rows(labelled: Sequence[tuple[str, pd.DataFrame]], heading: str) -> pd.DataFrame:
    """A table of thresholds, from the `halfway_points` of each labelled series."""
    return pd.DataFrame(
        {"series": label, "n": int(point["n"]), f"{heading} (95% interval)": threshold_text(point)}
        for label, points in labelled
        for _, point in points.iterrows()
    )


def extent(values: ArrayLike) -> str:
    """Such as '1.2 to 3.4'."""
    numbers = np.asarray(values, dtype=float)
    low, high = style.short(np.nanmin(numbers)), style.short(np.nanmax(numbers))
    return low if low == high else f"{low} to {high}"


def n_log_n(points: pd.DataFrame) -> pd.Series:
    return points["n"] * np.log(points["n"])
