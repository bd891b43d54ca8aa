"""Match cells and methods against `n=20,theta=2/n,method=volume`."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from math import ceil, isclose
from pathlib import Path
from typing import Any

from erspud.errors import InputError, unknown
from erspud.experiment.planning.axes import Varied
from erspud.experiment.planning.choices import Method, model_token
from erspud.experiment.storage.cells import Cell, canonical
from erspud.experiment.storage.tokens import name_of
from erspud.experiment.userfiles.files import UserFiles
from erspud.model.formulas import evaluate
from erspud.report.specs import AXES, MODEL_AXES, NUMERIC_AXES


def matcher(
    wanted: str | Mapping[str, Any], files: UserFiles, labels: Collection[str], options: Collection[str]
) -> tuple[Callable[[Cell], bool], Callable[[Cell, tuple[Varied, ...], Method], bool]]:
    """A test for cells, and one for a method on a cell with its varied `options`.

    A method is matched by its label or, failing that, its name.
    """
    asked = _parse(wanted) if isinstance(wanted, str) else dict(wanted)
    for key, value in asked.items():
        if key not in (*AXES, *options):
            raise unknown("axis", key, (*AXES, *options))
        if (isinstance(value, Mapping) and key in MODEL_AXES) or (key, value) == ("corruption", "none"):
            asked[key] = model_token(key, value, files)
    method = asked.pop("method", None)

    @cache
    def names(token: str) -> set[str]:
        shown = files.shown.get(name_of(token), name_of(token))
        return {token, shown, Path(shown).name, files.title(token)}

    def has_cell(cell: Cell) -> bool:
        return all(
            _has_number(cell, axis, asked[axis])
            if axis in NUMERIC_AXES
            else str(asked[axis]) in names(getattr(cell, axis))
            for axis in AXES
            if axis in asked
        )

    def has_method(cell: Cell, varied: tuple[Varied, ...], candidate: Method) -> bool:
        values = {each.name: each.value for each in (*varied, *candidate.varied)}
        if not all(_has_option(cell, key, values.get(key), asked[key]) for key in options if key in asked):
            return False
        return method in (None, candidate.label) or (
            method not in labels and method in names(candidate.token)
        )

    return has_cell, has_method


def _parse(text: str) -> dict[str, Any]:
    asked = {}
    for word in re.split(r",(?![^(]*\))", text):  # commas outside brackets
        key, equals, value = map(str.strip, word.partition("="))
        if not (equals and value) or key in asked:
            raise InputError(f"--cell {text!r} must give each axis once, as in n=20,theta=0.1")
        asked[key] = value
    return asked


def _has_number(cell: Cell, axis: str, formula: Any) -> bool:
    actual = getattr(cell, axis)
    if actual is None:
        return False
    earlier = {name: getattr(cell, name) for name in NUMERIC_AXES[: NUMERIC_AXES.index(axis)]}
    value = canonical(evaluate(formula, {name: x for name, x in earlier.items() if x is not None}, axis))
    return actual == ceil(value) if axis in ("n", "m", "k", "p") else isclose(actual, value, rel_tol=1e-11)


def _has_option(cell: Cell, name: str, actual: Any, wanted: Any) -> bool:
    if actual is None or isinstance(actual, str | bool):
        return actual is not None and str(actual).lower() == str(wanted).lower()
    known = {axis: size for axis in NUMERIC_AXES if (size := getattr(cell, axis)) is not None}
    try:
        return isclose(actual, evaluate(wanted, known, name), rel_tol=1e-11)
    except InputError:
        if str(wanted).isidentifier():  # a word, where this option has numbers too
            return False
        raise
