"""Turn the names in an experiment file (laws, dictionaries, methods, plug-ins) into canonical tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from erspud.errors import InputError, unknown
from erspud.experiment.graph.versions import Pins
from erspud.experiment.planning.axes import Varied, variations
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.storage.tokens import encode
from erspud.experiment.userfiles.files import UserFiles
from erspud.methods.table import METHODS, ProgramOptions, resolve_method
from erspud.model.choices import Choice, resolve
from erspud.model.dictionaries import DICTIONARIES
from erspud.model.values import LAWS, law
from erspud.report.specs import check_new_column, option_column
from erspud.theory.table import MEASURES, resolve_measure

# How many arguments each kind of plug-in is called with, before its options.
_ARGUMENTS = {"values": 2, "coefficients": 4, "dictionary": 3, "corruption": 2}
_ARGUMENTS |= {"methods": 2, "greedy": 2, "scores": 4}

Known = Mapping[str, float]


class Method(NamedTuple):
    """A method or a measure of an experiment. The label is for people and never enters a path."""

    label: str
    token: str
    is_measure: bool = False
    greedy: str = ""
    scores: tuple[str, ...] = ()
    varied: tuple[Varied, ...] = ()
    trials: range = range(0)
    search: int = 0  # the number of the series that asks for these trials, if one does
    pins: Pins = ()


class ModelTokens:
    """The tokens of the model's axes, each worked out once however many cells have it."""

    def __init__(self, files: UserFiles) -> None:
        self.files = files
        self._tokens: dict[str, str] = {}

    def of(
        self, axis: str, given: Sequence[Any] | None, known: Known
    ) -> list[tuple[str, str, tuple[Varied, ...]]]:
        found = []
        for choice, varied in (each for item in given or [None] for each in variants(axis, item, known)):
            if (key := f"{axis} {choice!r}") not in self._tokens:
                self._tokens[key] = model_token(axis, choice, self.files)
            found.append((axis, self._tokens[key], varied))
        return found


def variants(key: str, choice: Any, known: Known) -> Iterator[tuple[Any, tuple[Varied, ...]]]:
    """The choice with each combination of the options under its `vary` filled in."""
    if not (isinstance(choice, Mapping) and "vary" in choice):
        yield choice, ()
        return
    fixed = {name: value for name, value in choice.items() if name != "vary"}
    name, options = _name_and_options(key, fixed)
    for varied in variations(choice["vary"], known, _counts(name)):
        if twice := options.keys() & choice["vary"]:
            raise InputError(f"{name}: {min(twice)} is both set and under `vary`; keep one")
        filled = fixed | {
            "options": (fixed.get("options") or {}) | {each.name: each.value for each in varied}
        }
        if ":" not in name:
            varied = tuple(Varied(option_column(each.name), each.value, each.formula) for each in varied)
        for each in varied:
            check_new_column(each.name, f"vary of {name}")
        yield filled, varied


def is_matrix_file(choice: Choice) -> bool:
    return (
        "path" in choice and "name" not in choice
        if isinstance(choice, Mapping)
        else bool(Path(choice).suffix)
    )


def model_token(axis: str, choice: Any, files: UserFiles) -> str:
    """Of one value of `values`, `coefficients`, `dictionary` or `corruption`."""
    if axis == "corruption" and choice in (None, "none"):
        return ""
    if axis == "dictionary" and is_matrix_file(choice):
        choice = choice if isinstance(choice, Mapping) else {"path": choice}
        for key in choice:
            if key not in ("path", "variable"):
                raise unknown("key of a dictionary file:", key, ("path", "variable"))
        return files.add_matrix(str(choice["path"]), {"variable": choice.get("variable")})
    name, options = _name_and_options(axis, choice)
    if ":" in name or axis not in ("values", "dictionary"):
        return _plugin(axis, choice, files)
    if axis == "values":
        law({"name": name, **options})
    return _built_in(axis, name, options, LAWS if axis == "values" else DICTIONARIES)


def methods(
    given: Sequence[Choice],
    scores: Sequence[Choice],
    files: UserFiles,
    known: Known,
    rank: float | None = None,
) -> Iterator[Method]:
    """The methods of a cell, once for each combination of the options that are varied."""
    gradings = list(product(*(variants("scores", score, known) for score in scores)))
    for choice, own in (each for item in given for each in variants("methods", item, known)):
        chooser = choice.get("greedy") if isinstance(choice, Mapping) else None
        for (greedy, of_greedy), graded in product(variants("greedy", chooser, known), gradings):
            varied = (*own, *of_greedy, *(each for _, of_score in graded for each in of_score))
            found = method(choice, files, rank, int(known["n"]), int(known.get("m", 0)), greedy)
            tokens = dict.fromkeys(_plugin("scores", score, files) for score, _ in graded)
            yield found._replace(scores=tuple(tokens), varied=varied)


def method(
    choice: Choice, files: UserFiles, rank: float | None = None, n: int = 0, m: int = 0, greedy: Any = None
) -> Method:
    """`rank` is the default of that option. `n` and `m` are the sizes of a sampled cell."""
    name, options = _name_and_options("methods", choice)
    label = options.pop("label", None)
    if ":" in name:
        keys = ("name", "label", "options", "vary", "files")
        for key in choice if isinstance(choice, Mapping) else ():
            if key not in keys:
                raise unknown(f"key of {name}:", key, keys)
        return Method(str(label or name), _plugin("methods", choice, files))
    if greedy is not None:
        del options["greedy"]
        label = label or f"{name} + {_name_and_options('greedy', greedy)[0]}"
    label = str(label or name)
    if options.get("rank") == "m":
        if not m:
            raise InputError(f"{label}: `rank: m` needs a cell of the grid; here, give a number")
        options["rank"] = m
    if m > n and name in METHODS and not METHODS[name].adaptive:
        rank = m  # it cannot find the number of atoms, and Y's rank says nothing of it
    checked = resolve_method(name, {"rank": rank} | options)[1]
    token = encode(name, checked.model_dump(exclude_defaults=True))
    check_limit("characters in a folder's name", len(token) + len("method=,rev=1"), f"the options of {label}")
    if greedy is not None and not isinstance(checked, ProgramOptions):
        able = ", ".join(key for key in METHODS if issubclass(METHODS[key].options, ProgramOptions))
        raise InputError(f"{label}: {name} gives no candidates for a `greedy`; those that do are {able}")
    return Method(label, token, greedy="" if greedy is None else _plugin("greedy", greedy, files))


def measures(given: Sequence[Choice], known: Known) -> Iterator[Method]:
    for choice, varied in (each for item in given for each in variants("measures", item, known)):
        name, options = _name_and_options("measures", choice)
        label = str(options.pop("label", None) or name)
        token = encode(name, resolve_measure(name, options)[1].model_dump(exclude_defaults=True))
        yield Method(label, token, is_measure=True, varied=varied)


def distinct(methods: list[Method]) -> tuple[Method, ...]:
    """Without repeats, each with the most trials asked. Refuses two that the summary could not tell apart."""
    by_label: dict[tuple[Any, ...], Method] = {}
    for method in methods:
        key = (method.label, method.varied, method.search, method.trials.start)
        earlier = by_label.setdefault(key, method)
        if earlier._replace(trials=method.trials) != method:
            raise InputError(
                f"methods: two different ones are called {method.label!r}; give each its own `label`"
            )
        by_label[key] = max(earlier, method, key=lambda each: len(each.trials))
    return tuple(by_label.values())


def _plugin(key: str, choice: Choice, files: UserFiles) -> str:
    given = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    declared: Any = given.pop("files", [])
    declared = declared if isinstance(declared, list) else [declared]
    name, options = _name_and_options(key, given)
    if not all(isinstance(each, str) for each in declared):
        raise InputError(f"{name}: `files` takes paths, not {declared!r}")
    if key == "methods":
        options.pop("label", None)
    token = files.add_plugin(name, options, _ARGUMENTS[key], declared)
    check_limit("characters in a folder's name", len(token) + len("method=,rev=1"), f"the options of {name}")
    return token


@cache
def _counts(name: str) -> set[str]:
    """The options of a built-in method or measure that take only whole numbers."""
    entry = METHODS.get(name) or MEASURES.get(name)
    schemas = entry.options.model_json_schema()["properties"] if entry else {}
    return {key for key, each in schemas.items() if "'integer'" in str(each) and "'number'" not in str(each)}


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
