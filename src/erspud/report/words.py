"""Axes, numbers and settings as people read them. The tables need these without matplotlib."""

import re
from collections.abc import Mapping

from erspud.report.specs import DAMAGE_AXES, TEXT_AXES

MATH = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$")
NAMES = {
    "theta": "θ",
    "success": "success rate",
    "atoms_recovered": "share of atoms recovered",
    "worst_atom_error": "error of the worst atom",
    "oracle_error": "error of least squares on the true X",
    "deviation": "worst deviation found / μ(v)",
    "deviation_over_mu_min": "worst deviation found / μ_min",
}


def name(column: str) -> str:
    return NAMES.get(column, column.replace("_", " "))


def short(value: float) -> str:
    """A number for people to read."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def describe(levels: Mapping[str, str], square: bool = True) -> str:
    """Such as 'n = 20, θ = 2/n, values: gaussian, all-pairs'. With `square`, m = n goes unsaid."""
    parts = []
    for axis, text in levels.items():
        if square and axis == "m" and text in ("n", levels.get("n")):
            continue
        if axis in ("method", "data") or not text:
            parts.append(text)
        elif axis in TEXT_AXES:
            parts.append(f"{axis}: {text}")
        else:
            try:
                parts.append(f"{name(axis)} = {float(text):.4g}" if "." in text else f"{name(axis)} = {text}")
            except ValueError:
                parts.append(f"{name(axis)} = {text}")
    return ", ".join(filter(None, parts))


def setting(levels: Mapping[str, str]) -> str:
    """As `describe`, for what all panels share. Damage goes unsaid where there is none."""
    return describe({axis: text for axis, text in levels.items() if text != "0" or axis not in DAMAGE_AXES})
