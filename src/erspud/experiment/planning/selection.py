"""Match cells and methods against `n=20,theta=2/n,method=volume`."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from math import ceil, isclose
from pathlib import Path
from typing import Any

from erspud.errors import InputError, unknown
from erspud.experiment.planning.choices import Method, dictionary_token, values_token
from erspud.experiment.storage.cells import Cell, canonical
from erspud.experiment.storage.tokens import name_of
from erspud.experiment.userfiles.files import UserFiles
from erspud.model.formulas import evaluate
from erspud.report.specs import AXES, NUMERIC_AXES


def matcher(
    wanted: str | Mapping[str, Any], files: UserFiles, labels: Collection[str]
) -> tuple[Callable[[Cell], bool], Callable[[Method], bool]]:
    """A test for cells and one for methods. A method is matched by its label or, failing that, its name."""
    asked = _parse(wanted) if isinstance(wanted, str) else dict(wanted)
    for key, value in asked.items():
        if key not in AXES:
            raise unknown("axis", key, AXES)
        if isinstance(value, Mapping) and key in ("values", "dictionary"):
            asked[key] = (values_token if key == "values" else dictionary_token)(value, files)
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

    def has_method(candidate: Method) -> bool:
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
