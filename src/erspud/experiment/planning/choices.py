"""Turn the names in an experiment file (laws, dictionaries, methods, measures) into canonical tokens."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from erspud.errors import InputError, unknown
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.storage.tokens import encode
from erspud.experiment.userfiles.files import UserFiles
from erspud.methods.table import METHODS, resolve_method
from erspud.model.choices import Choice, resolve
from erspud.model.dictionaries import DICTIONARIES
from erspud.model.values import LAWS, law
from erspud.theory.table import resolve_measure


class Method(NamedTuple):
    """A method or a measure of an experiment. The label is for people and never enters a path."""

    label: str
    token: str
    is_measure: bool = False


def values_token(choice: Choice, files: UserFiles) -> str:
    name, options = _name_and_options("values", choice)
    if ":" in name:
        return files.add_plugin(name, options, is_law=True)
    law({"name": name, **options})
    return _built_in("values", name, options, LAWS)


def dictionary_token(choice: Choice, files: UserFiles) -> str:
    if isinstance(choice, str) and Path(choice).suffix:
        choice = {"path": choice}
    if isinstance(choice, Mapping) and "path" in choice:
        for key in choice:
            if key not in ("path", "variable"):
                raise unknown("key of a dictionary file:", key, ("path", "variable"))
        return files.add_matrix(str(choice["path"]), {"variable": choice.get("variable")})
    return _built_in("dictionary", *_name_and_options("dictionary", choice), DICTIONARIES)


def method(
    choice: Choice, files: UserFiles, rank: int | float | None = None, n: int = 0, m: int = 0
) -> Method:
    """`rank` is the default of that option. `n` and `m` are the sizes of a sampled cell."""
    name, options = _name_and_options("methods", choice)
    label = str(options.pop("label", None) or name)
    if ":" in name:
        for key in choice if isinstance(choice, Mapping) else ():
            if key not in ("name", "label", "options"):
                raise unknown(f"key of {name}:", key, ("name", "label", "options"))
        token = files.add_plugin(name, options)
    else:
        if options.get("rank") == "m":
            if not m:
                raise InputError(f"{label}: `rank: m` needs a cell of the grid; here, give a number")
            options["rank"] = m
        if m > n and name in METHODS and not METHODS[name].adaptive:
            rank = m  # it cannot find the number of atoms, and Y's rank says nothing of it
        checked = resolve_method(name, {"rank": rank} | options)[1]
        token = encode(name, checked.model_dump(exclude_defaults=True))
    check_limit("characters in a folder's name", len(token) + len("method=,rev=1"), f"the options of {label}")
    return Method(label, token)


def measure(choice: Choice) -> Method:
    name, options = _name_and_options("measures", choice)
    label = str(options.pop("label", None) or name)
    return Method(
        label, encode(name, resolve_measure(name, options)[1].model_dump(exclude_defaults=True)), True
    )


def distinct(methods: list[Method]) -> tuple[Method, ...]:
    """Without repeats. Refuses two different methods under one label."""
    by_label: dict[str, Method] = {}
    for method in methods:
        if by_label.setdefault(method.label, method) != method:
            raise InputError(
                f"methods: two different ones are called {method.label!r}; give each its own `label`"
            )
    return tuple(by_label.values())


def _name_and_options(key: str, choice: Choice) -> tuple[str, dict[str, Any]]:
    """Options may stand beside the name or under `options`."""
    options = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    name, nested = options.pop("name", None), options.pop("options", None) or {}
    if not isinstance(name, str):
        raise InputError(f"{key}: {choice!r} needs a `name`")
    if not isinstance(nested, dict):
        raise InputError(f"{key}: the options of {name} must be `key: value` pairs")
    return name, options | nested


def _built_in(kind: str, name: str, options: dict[str, Any], table: Mapping[str, Callable[..., Any]]) -> str:
    parameters = resolve(kind, {"name": name, **options}, table)[1]
    return encode(
        name, {key: int(value) if value.is_integer() else value for key, value in parameters.items()}
    )
