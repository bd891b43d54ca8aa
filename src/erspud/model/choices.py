"""Look up a law or a dictionary given as `name` or as `{name: ..., parameter: value}`."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

from erspud.errors import InputError, unknown

Choice = str | Mapping[str, Any]


def resolve(
    kind: str, choice: Choice, table: Mapping[str, Callable[..., Any]]
) -> tuple[str, dict[str, float]]:
    """The name and every parameter, defaults included. Parameters are the function's keyword-only ones."""
    given = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    name = given.pop("name", None)
    if not isinstance(name, str) or name not in table:
        raise unknown(kind, name, table)
    declared = signature(table[name]).parameters.values()
    parameters = {each.name: each.default for each in declared if each.kind is Parameter.KEYWORD_ONLY}
    for key, value in given.items():
        if key not in parameters:
            raise unknown(f"parameter of {kind} {name}:", key, parameters)
        try:
            parameters[key] = float(value)
        except (TypeError, ValueError):
            raise InputError(f"{kind} {name}: {key} must be a number, not {value!r}") from None
    return name, parameters
