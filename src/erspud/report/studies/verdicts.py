"""How a claim is tested. It names a limit, and the whole 95% interval must lie on one side of that limit.

An interval that is too wide to tell is therefore undecided, never in agreement.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from erspud.report.sections import Finding


@dataclass(frozen=True)
class Claim:
    statement: str
    upheld: str = "The claim holds at these sizes."
    refuted: str = "The claim does not hold at these sizes."

    def test(
        self, measurement: str, low: float, high: float, least: float = -np.inf, most: float = np.inf
    ) -> Finding:
        """The claim is that a quantity lies from `least` to `most`. It was measured as `low` to `high`."""
        if least <= low and high <= most:
            return Finding(measurement, "agrees", self.statement, self.upheld)
        if high < least or low > most:
            return Finding(measurement, "disagrees", self.statement, self.refuted)
        return self.undecided(measurement)

    def undecided(self, measurement: str) -> Finding:
        return Finding(measurement, "undecided", self.statement, "These trials cannot settle the claim.")


def slope(n: ArrayLike, values: ArrayLike) -> float:
    """The least-squares power of n."""
    return float(np.polyfit(np.log(n), np.log(values), 1)[0])


def power(value: float) -> str:
    return f"n^{value:.2f}".replace("-", "−")


@dataclass(frozen=True)
class Exponent:
    """A fitted power of n, with the half-width of its 95% interval: infinite if a threshold's own is open."""

    value: float
    margin: float
    n: np.ndarray

    @classmethod
    def fit(cls, points: pd.DataFrame) -> "Exponent | None":
        """From the bracketed thresholds, which must be independent; None with fewer than two."""
        points = points[points["bracketed"] & (points["n"] > 1)]
        if len(points) < 2:
            return None
        n = points["n"].to_numpy()
        centred = np.log(n) - np.log(n).mean()
        margins = np.log(points["high"] / points["low"]).to_numpy() / 2
        margin = np.linalg.norm(centred * margins) / (centred @ centred)
        return cls(slope(n, points["halfway"]), float(np.nan_to_num(margin, nan=np.inf)), n)

    def of(self, subject: str) -> str:
        """A sentence."""
        margin = (
            "with no bound on the power" if np.isinf(self.margin) else f"± {self.margin:.2f} in the power"
        )
        verb = "grew" if self.value >= 0 else "fell"
        return (
            f"From n = {self.n[0]:g} to {self.n[-1]:g}, {subject} {verb} as {power(self.value)} ({margin})."
        )


def trend(points: pd.DataFrame, subject: str) -> str:
    """The fitted power in a sentence, or why there is none."""
    exponent = Exponent.fit(points)
    return (
        exponent.of(subject) if exponent else f"Fewer than two sizes give {subject}, so no power is fitted."
    )


@dataclass(frozen=True)
class Growth:
    """A claim that something is at most, or at least, a constant times n^power (ln n)^logs.

    `limit` is the same pair for the curve halfway to the nearest rival claim. By default the rival has one
    more factor of ln n.
    """

    statement: str
    power: float
    logs: float = 0
    limit: tuple[float, float] | None = None

    def test(self, points: pd.DataFrame, subject: str) -> Finding:
        claim, exponent = Claim(self.statement), Exponent.fit(points)
        if exponent is None:
            return claim.undecided(trend(points, subject))
        curves = (self.power, self.logs), self.limit or (self.power, self.logs + 0.5)
        own, limit = (plain + logs * slope(exponent.n, np.log(exponent.n)) for plain, logs in curves)
        text = (
            f"{exponent.of(subject)} Over these sizes the claimed curve goes as {power(own)}, and the test "
            f"allows any power {'up to' if limit > own else 'down to'} {power(limit)[2:]}."
        )
        bounds = {"most" if limit > own else "least": limit}
        finding = claim.test(
            text, exponent.value - exponent.margin, exponent.value + exponent.margin, **bounds
        )
        if finding.verdict == "agrees" and not points["bracketed"].all():
            sizes = ", ".join(f"{size:g}" for size in points.loc[~points["bracketed"], "n"])
            return claim.undecided(f"{text} At n = {sizes} the threshold lies beyond the range tried.")
        return finding
