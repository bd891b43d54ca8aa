"""The values of one axis: numbers, formulas and ranges, and for an option under `vary` also words."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from math import ceil, prod
from typing import Any

from pydantic import ValidationError

from erspud.errors import InputError
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.settings import Find, Range
from erspud.experiment.storage.cells import canonical
from erspud.model.formulas import evaluate
from erspud.report.specs import NUMERIC_AXES


@dataclass(frozen=True)
class Varied:
    """One value of an option under `vary`."""

    name: str  # of its column
    value: float | str | bool
    formula: str = field(default="", compare=False)


class Step(Range):
    """One value of a range, whose ends may be formulas."""

    index: int = 0

    @classmethod
    def of(cls, whole: Range) -> Iterator["Step"]:
        check_limit("steps in a range", whole.steps)
        return (cls.model_construct(**dict(whole), index=index) for index in range(whole.steps))

    @classmethod
    def at(cls, value: float | str) -> "Step":
        return cls.model_construct(start=value, stop=value, steps=1)


def variations(
    vary: Any, known: Mapping[str, float], counts: Collection[str]
) -> Iterator[tuple[Varied, ...]]:
    """The product of the options' values. Those in `counts` round up, as sizes do."""
    if not isinstance(vary, dict):
        raise InputError(f"vary: give each option its values, as in {{step: [0.1, 0.2]}}, not {vary!r}")
    axes = [_option_values(name, items, known, name in counts) for name, items in vary.items()]
    check_limit("cells", prod(map(len, axes)), "vary")
    return product(*axes)


def _option_values(name: str, items: Any, known: Mapping[str, float], is_count: bool) -> list[Varied]:
    found: dict[Varied, Varied] = {}
    for item in items if isinstance(items, list) else [items]:
        is_word = isinstance(item, str) and re.fullmatch(r"[^\W\d][\w-]*", item) and not _is_formula(item)
        if isinstance(item, bool | int | float) or is_word:
            values = [Varied(name, item)]
        else:
            numbers = (
                (canonical(number), text) for number, text in _points(name, _computed(name, item), known)
            )
            values = [Varied(name, ceil(x) if is_count or x.is_integer() else x, text) for x, text in numbers]
        found |= {each: each for each in values if not (each in found and found[each].formula)}
    if not found:
        raise InputError(f"vary: {name} has no values")
    return list(found.values())


def _is_formula(word: str) -> bool:
    """As `n` or `m-1` is, and `student-t` is not."""
    return all(part in NUMERIC_AXES or part.isdigit() for part in word.split("-"))


def as_item(name: str, item: Any) -> Any:
    """One item under `vary`, with a range or a search checked."""
    try:
        return (Find if "find" in item else Range).model_validate(item) if isinstance(item, dict) else item
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{first['loc'][0]}: {first['msg'].lower()}" if first["loc"] else first["ctx"]["error"]
        raise InputError(f"vary: {name}: {item!r} is not a range or a search ({cause})") from None


def _computed(name: str, item: Any) -> str | Range:
    item = as_item(name, item)
    if isinstance(item, Find):
        raise InputError(f"vary: {name}: `find` takes an option of a method or a model, on cells of the grid")
    if not isinstance(item, str | Range):
        raise InputError(f"vary: {name}: {item!r} is not a number, a word, a formula or a range")
    return item


def axis_values(axis: str, items: list[Any], known: dict[str, Any]) -> dict[Any, str]:
    """The distinct values of an axis in order, each with the first formula that gave it."""
    found: dict[Any, str] = {}
    for item in items:
        for number, formula in _points(axis, item, known):
            value: Any = canonical(number)
            if axis in ("n", "m", "k", "p"):
                if value % 1 and axis != "p" and not formula and not isinstance(item, Range):
                    raise InputError(f"{axis} = {item} must be a whole number")
                if value <= 0:
                    raise InputError(f"{axis} = {formula or format(value, 'g')} must be 1 or above")
                value = ceil(value)
            found[value] = found.get(value) or formula
        check_limit("cells", len(found), axis)
    return found


def _points(axis: str, item: float | str | Range, known: Mapping[str, float]) -> Iterator[tuple[float, str]]:
    """Each value of one item of an axis, with the formula that gave it (none for a number or a range)."""
    if not isinstance(item, Range):
        value = evaluate(item, known, axis)
        yield value, item.strip() if isinstance(item, str) and not _is_number(item) else ""
        return
    check_limit("steps in a range", item.steps, axis)
    start, stop = evaluate(item.start, known, axis), evaluate(item.stop, known, axis)
    if item.spacing == "log" and min(start, stop) <= 0:
        raise InputError(f"{axis}: a range with log spacing needs `from` and `to` above 0")
    for step in [item.index] if isinstance(item, Step) else range(item.steps):
        share = step / max(item.steps - 1, 1)
        linear = start * (1 - share) + stop * share
        yield start ** (1 - share) * stop**share if item.spacing == "log" else linear, ""


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
