"""Locate the value of one axis at which the success rate reaches a given level, with few trials.

Every trial is a fresh draw, run at one value. Near the threshold the rate is taken to be a logistic curve of
unknown place and width. Each round's trials go where the posterior puts the threshold, since a trial there
tells as much about it as bisecting that trial would. The rounds depend on neither `within` nor the cap.

Stored searches are read by replaying their rounds, so `next_round` is part of the format (docs/format.md).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import lgamma
from typing import NamedTuple

import numpy as np

# The posterior mass left out at each end. It is less than 2.5%, since a search stops when it looks narrow.
TAIL = 0.0175
# The prior chance that the rate at one value is off the curve, as on a plateau.
STRAY = 0.02
# The prior chance that success is confined to a window, on an axis where it may be.
WINDOW = 0.1
# The prior reaches this far beyond each end of the range, as a share of it.
BEYOND = 0.25
# A round runs at the posterior's median and on each flank: about one width of the curve away, but at least
# at the quartiles and at most so many times as far, since only the curve's middle is surely logistic.
FLANK = 4
# A round has half as many trials as have run within so many widths of the median.
NEAR = 4
# Where success rises, as along p, no trial runs above this multiple of the median, since the cost rises too.
REACH = 1.5
_PIECES, _WIDTHS = 12, 16


class Tally(NamedTuple):
    """The finished trials at one value."""

    value: float
    wins: int
    runs: int


class Threshold(NamedTuple):
    """As in thresholds.csv: an estimate or an end beyond the range is NaN."""

    halfway: float
    low: float
    high: float
    bracketed: bool
    direction: str
    capped: bool  # whether more trials are needed


@dataclass(frozen=True)
class Search:
    """What is sought. `rising` is the prior chance that success rises along the axis."""

    axis: str
    rate: float
    start: float
    stop: float
    within: float
    rising: float
    whole: bool
    window: bool = False  # whether success may end again, on the far side of its stretch

    def place(self, value: float) -> float:
        """From 0 at the start to 1 at the stop: in the logarithm, unless the range has negative values."""
        if self.start < 0:
            return (value - self.start) / (self.stop - self.start)
        first, last, own = np.log(np.array([self.start, self.stop, value]) + self._shift)
        return float((own - first) / (last - first))

    def value(self, place: float) -> float:
        if self.start < 0:
            return float(self.start + place * (self.stop - self.start))
        first, last = self.start + self._shift, self.stop + self._shift
        return float(first * (last / first) ** place - self._shift)

    @property
    def _shift(self) -> float:
        """Gives 0 a logarithm. The noise that spoils an exact answer may be tiny."""
        return 0 if self.start else 1 if self.whole else 1e-9 * self.stop


def locate(search: Search, tallies: Sequence[Tally]) -> Threshold:
    """The posterior median of the threshold, with a 95% interval."""
    edges, mass, _ = _posterior(search, _pooled(tallies))
    for direction, beyond in _beyond(edges).items():
        if (chance := mass[beyond].sum()) > 0.5:
            return Threshold(np.nan, np.nan, np.nan, False, direction, bool(chance < 1 - TAIL))
    places = _quantiles(edges, mass.sum(axis=0), (TAIL, 0.5, 1 - TAIL))
    low, halfway, high = map(search.value, places)
    is_narrow = max(high - halfway, halfway - low) <= search.within * abs(halfway)
    is_narrow = is_narrow or (search.whole and high - low <= 1)
    low, high = (end if search.start <= end <= search.stop else np.nan for end in (low, high))
    halfway = min(max(halfway, search.start), search.stop)
    direction = "rising" if mass[0].sum() > 0.5 else "falling"
    halfway, low, high = (float(f"{value:.6g}") for value in (halfway, low, high))
    return Threshold(halfway, low, high, True, direction, not is_narrow)


def next_round(search: Search, tallies: Sequence[Tally], least: int) -> dict[float, int]:
    """How many trials to run next at each value. They add up to at least `least`."""
    edges, mass, width = _posterior(search, _pooled(tallies))
    # If there seems to be no crossing, aim at what doubt is left. Near an end, the end itself tells most.
    doubted = [np.where(beyond, 0, mass) for beyond in _beyond(edges).values() if mass[beyond].sum() > 0.5]
    mass, margin = (doubted[0], 0.05) if doubted else (mass, 0)
    first, median, third = _quantiles(edges, mass.sum(axis=0), (0.25, 0.5, 0.75))
    below, above = (np.clip(width, gap, FLANK * gap) for gap in (median - first, third - median))
    places = np.array([median - below, median, median + above])
    rival = min(mass, key=np.sum)
    if rival.sum() > TAIL / 2:  # the other direction must be ruled out where it would cross
        (place,) = _quantiles(edges, rival, [0.5])
        places[0 if place < median else 2] = place
    places = np.select([places < [margin, 0, 0], places > [1, 1, 1 - margin]], [0, 1], places)
    low, middle, high = map(search.value, places)
    if search.start > 0 and search.rising == 1:
        high = min(high, REACH * middle)
    values = [_rounded(search, value, high - low) for value in (middle, low, high)]
    if search.whole and values[1] == values[2]:
        values[1:] = (float(np.floor(low)), float(np.ceil(high)))
    near = sum(runs for value, _, runs in tallies if abs(search.place(value) - places[1]) <= NEAR * width)
    trials = max(least, near // 2)
    counts: dict[float, int] = {}
    for index, value in enumerate(values[:trials]):
        counts[value] = counts.get(value, 0) + len(range(index, trials, len(values)))
    return counts


def _rounded(search: Search, value: float, spread: float) -> float:
    """To two digits of the round's spread or three of its own, so that no machine's rounding changes it."""
    digits = 0 if search.whole else 1 - int(np.floor(np.log10(min(spread, abs(value) / 10) or 1e-12)))
    return min(max(round(value, digits), search.start), search.stop)


def _beyond(edges: np.ndarray) -> dict[str, np.ndarray]:
    """The bins of the posterior under which success, or failure, prevails over the whole range."""
    before, after = edges[1:] <= 0, edges[:-1] >= 1
    return {"always": np.array([before, after]), "never": np.array([after, before])}


def _pooled(tallies: Sequence[Tally]) -> tuple[Tally, ...]:
    pooled: dict[float, Tally] = {}
    for value, wins, runs in sorted(tallies):
        _, won, ran = pooled.get(value, (value, 0, 0))
        pooled[value] = Tally(value, won + wins, ran + runs)
    return tuple(pooled.values())


@lru_cache(maxsize=4096)
def _posterior(search: Search, tallies: tuple[Tally, ...]) -> tuple[np.ndarray, np.ndarray, float]:
    """The edges of some bins along the axis, and each bin's chance of a rising and of a falling threshold."""
    places = np.array([search.place(tally.value) for tally in tallies])
    wins, runs = (np.array([tally[column] for tally in tallies], float) for column in (1, 2))
    knots = np.unique([-BEYOND, 0, *places, 1, 1 + BEYOND])
    shares = (1 - np.cos(np.linspace(0, np.pi, _PIECES, endpoint=False))) / 2  # finest beside the trials
    edges = np.append(knots[:-1, None] + np.diff(knots)[:, None] * shares, knots[-1])
    widths = np.geomspace(min(np.diff(knots).min() / 30, 1e-3), 0.3, _WIDTHS)
    centres = (edges[:-1, None, None] + edges[1:, None, None]) / 2
    distances = (places - centres) / widths[:, None]
    stray = np.log(STRAY) + np.array(
        [lgamma(w + 1) + lgamma(r - w + 1) - lgamma(r + 2) for _, w, r in tallies]
    )
    logs = np.full((2, len(edges) - 1, _WIDTHS), -np.inf)
    for row, (sign, prior) in enumerate(((1, search.rising), (-1, 1 - search.rising))):
        if prior:
            odds = np.log(search.rate / (1 - search.rate)) + sign * distances
            on_the_curve = wins * odds - runs * np.logaddexp(0, odds)
            each = np.logaddexp(on_the_curve, stray)
            logs[row] = np.log(prior) + each.sum(axis=2)
            # A window has an edge of each kind, so it counts only for the likelier direction.
            if search.window and tallies and (sign > 0) == (search.rising > 0.5):
                # Count from the end of the range that success lies towards.
                gains = (np.where(wins, stray, 0) - each)[..., ::-sign]
                along, threshold = ((1 - x if sign > 0 else x) for x in (places[::-sign], centres))
                # One that runs past the range has a single edge in it, which the other direction describes.
                logs[row] += _with_a_window(gains, along, threshold) * (
                    (threshold[..., 0] < 1) | (prior == 1)
                )
    # The prior leans to wide curves, or a few trials that happen to fall in order would pass for a step.
    mass = np.exp(logs - logs.max()) * np.diff(edges)[:, None] * np.sqrt(widths)
    mass /= mass.sum()
    return edges, mass.sum(axis=2), float(np.exp(mass.sum(axis=(0, 1)) @ np.log(widths)))


def _with_a_window(gains: np.ndarray, places: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """The log of how much likelier the trials become if success may begin anywhere before the threshold.

    `gains` has, for each place, the same for that place lying before the window, where no trial succeeds.
    """
    lengths = (np.minimum(np.append(places[1:], 1), threshold) - places).clip(1e-300)
    return np.logaddexp(0, np.logaddexp.reduce(gains.cumsum(axis=2) + np.log(WINDOW * lengths), axis=2))


def _quantiles(edges: np.ndarray, mass: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    return np.interp(levels, np.append(0, mass.cumsum() / mass.sum()), edges)
