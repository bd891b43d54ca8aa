"""Look up a method or a measure in its table, and check its options."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from erspud.errors import InputError, unknown


class StrictOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class HasOptions(Protocol):
    @property
    def options(self) -> type[StrictOptions]: ...


Entry = TypeVar("Entry", bound=HasOptions)


def look_up(
    kind: str, table: Mapping[str, Entry], name: str, options: Mapping[str, Any]
) -> tuple[Entry, Any]:
    """The table's entry and its checked options. Refuses unknown names and keys."""
    if name not in table:
        raise unknown(kind, name, table)
    model = table[name].options
    for key in options:
        if key not in model.model_fields:
            raise unknown(f"option of {name}:", key, model.model_fields)
    try:
        return table[name], model(**options)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{name}: {first['loc'][0]} = {first['input']!r}: {first['msg'].lower()}") from None
