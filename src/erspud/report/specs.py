"""One entry of an experiment's `figures:` key. Light to import: the Snakefile reads it."""

import re
from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationInfo, model_validator

from erspud.errors import InputError, unknown
from erspud.searching import Search
from erspud.theory.table import MEASURES

DAMAGE_AXES = ("masked", "outliers")
# What keeps Y from being A X. These axes start at 0.
CORRUPTION_AXES = ("noise", *DAMAGE_AXES)
NUMERIC_AXES = ("n", "m", "theta", "k", "p", *CORRUPTION_AXES)
MODEL_AXES = ("values", "coefficients", "dictionary", "corruption")
TEXT_AXES = (*MODEL_AXES, "data", "method")
# Each option under `vary` is an axis too; `series.axes` finds those in a table.
AXES = (*NUMERIC_AXES, *TEXT_AXES)
# The axes that take formulas, each in terms of n and those before it.
FORMULA_AXES = ("m", "theta", "k", "p")
# The summary's columns for a search: its number, and the fields of `Search`.
SEARCH_COLUMNS = ("search", *(f"search_{field.name}" for field in fields(Search)))
VALUES = (
    "success",
    "error",
    "worst_atom_error",
    "oracle_error",
    "atoms",
    "atoms_recovered",
    "surplus_atoms",
    "seconds",
    *(output for measure in MEASURES.values() for output in measure.outputs),
)
# What the summary and the thresholds have besides, and what the figures add to their copies.
_OTHER_COLUMNS = """
    trial missing older_revision status failure diagnosis false_nonzeros missed_nonzeros atom_errors threads
    processor traceback pruned row axis halfway low high bracketed direction grid_from grid_to points trials
    target_rate searched capped line across up centre
"""
COLUMNS = frozenset({*AXES, *VALUES, *SEARCH_COLUMNS, *_OTHER_COLUMNS.split()})


def check_new_column(name: object, owner: str) -> None:
    """Refuse a name that an option under `vary`, or a user's score, cannot have in the summary."""
    if not (isinstance(name, str) and re.fullmatch(r"[^\W\d]([\w .-]{0,60}\w)?", name)):
        raise InputError(f"{owner}: {name!r} cannot name a column; use letters, digits and _")
    if name in COLUMNS or name.endswith(("_formula", "_level", "_own")):
        raise InputError(
            f"{owner}: the name {name!r} is taken by a column of erspud's tables; choose another"
        )


def option_column(option: str) -> str:
    """The column of a built-in option, which the user cannot rename: `method_k` for K-SVD's `k`."""
    return f"method_{option}" if option in COLUMNS else option


# Rows or columns of panels on one figure.
MOST_ACROSS = 8
INCHES = (1, 30)

Scale = Literal["linear", "log"]
_OneOrMany = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
_Label = Annotated[str, Field(max_length=300)]
_Inches = Annotated[float, Field(ge=INCHES[0], le=INCHES[1])]
# Each is the name of one of matplotlib's styles, a file or a mapping of rcParams. Later ones win.
Styles = Annotated[list[str | dict[str, JsonValue]], _OneOrMany]


class FigureSpec(BaseModel):
    """A `phase` diagram of `value` over `x` and `y`, a `curve` of it along `x` for each of `lines`, or the
    `threshold` of the axis `y` against `x`.

    Every other axis that varies becomes panels; those in `panels` come first. The validation's context
    may give further `axes`, and allow `any_value` where the user's scores add columns.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    kind: Literal["phase", "curve", "threshold"]
    x: str
    y: str | None = None
    value: str = "success"
    lines: str | None = None
    panels: Annotated[tuple[str, ...], _OneOrMany] = ()
    rows: int | str | None = None
    columns: int | str | None = None
    where: dict[str, JsonValue] | None = None
    per: str | None = None
    direction: Literal["rising", "falling"] | None = None
    name: str | None = None
    title: _Label | None = None
    xlabel: _Label | None = None
    ylabel: _Label | None = None
    xscale: Scale | None = None
    yscale: Scale | None = None
    size: tuple[_Inches, _Inches] | None = None
    style: Styles | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, entry: Any, info: ValidationInfo) -> Any:
        if not isinstance(entry, dict):
            return entry
        for key in entry:
            if key not in cls.model_fields:
                raise unknown("key of a figure:", key, cls.model_fields)
        size = entry.get("size")
        if size is not None and not (isinstance(size, list | tuple) and len(size) == 2):
            raise InputError(f"size = {size!r} must be [width, height] in inches")
        entry = dict(entry)
        if entry.get("kind") == "curve" and entry.get("y") is not None:
            # A curve has no second grid axis: its y can only mean its height or its lines.
            meaning = "lines" if entry["y"] in _axes(info) else "value"
            if entry.setdefault(meaning, entry["y"]) != entry.pop("y"):
                raise InputError(f"a curve takes either y or {meaning}, not both")
        return entry

    @model_validator(mode="after")
    def _check_names(self, info: ValidationInfo) -> Self:
        for axis in (*self.axes, *(self.where or ())):
            if axis not in _axes(info):
                raise unknown("axis of a figure:", axis, _axes(info))
        if self.value not in VALUES and not (info.context or {}).get("any_value"):
            raise unknown("value of a figure:", self.value, VALUES)
        if len(set(self.axes)) < len(self.axes):
            raise InputError(f"a figure names an axis twice: {', '.join(self.axes)}")
        if self.name is not None and not re.fullmatch(r"\w[\w.-]{0,99}", self.name):
            raise InputError(f"{self.name!r} cannot name a figure's files; use letters, digits, - and _")
        return self

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.kind == "phase" and (self.y is None or self.lines is not None):
            raise InputError("a phase diagram takes x and y, and no lines")
        if self.kind != "threshold":
            if self.per or self.direction:
                raise InputError("`per` and `direction` are for a figure of `kind: threshold`")
        elif self.y is None or self.y in TEXT_AXES or self.value != "success":
            raise InputError(
                "a threshold figure takes as y the numeric axis whose threshold it shows, and no value"
            )
        elif self.y in (self.where or ()):
            raise InputError(f"a threshold comes from every value of {self.y}, so `where` cannot name it")
        return self

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if any(
            isinstance(count, int) and not 1 <= count <= MOST_ACROSS for count in (self.rows, self.columns)
        ):
            raise InputError(f"rows and columns each take an axis, or a number from 1 to {MOST_ACROSS}")
        if {type(self.rows), type(self.columns)} == {int, str}:
            raise InputError("rows and columns must both be axes, or both be numbers")
        for axis, scale in ((self.x, self.xscale), (self.y, self.yscale)):
            if scale and axis in TEXT_AXES:
                raise InputError(f"{axis} is not a number, so it takes no scale")
        return self

    @model_validator(mode="after")
    def _check_filter(self) -> Self:
        for axis, wanted in (self.where or {}).items():
            is_range = isinstance(wanted, dict) and wanted.keys() <= {"from", "to"} and axis not in TEXT_AXES
            items = list(wanted.values()) if isinstance(wanted, dict) and is_range else self.chosen(axis)
            if not items or not all(isinstance(item, str | int | float) for item in items):
                raise InputError(
                    f"where: {axis} takes a value, a list of values or, for numbers, `from` and `to`"
                )
        return self

    def chosen(self, axis: str) -> list[Any]:
        """What `where` gives for an axis, as a list."""
        wanted = (self.where or {})[axis]
        return wanted if isinstance(wanted, list) else [wanted]

    @property
    def panel_axes(self) -> tuple[str, ...]:
        return tuple(axis for axis in (self.rows, self.columns, *self.panels) if isinstance(axis, str))

    @property
    def axes(self) -> tuple[str, ...]:
        """Every axis that the entry plots or lays out."""
        return tuple(axis for axis in (self.x, self.y, self.lines, *self.panel_axes) if axis is not None)


def _axes(info: ValidationInfo) -> tuple[str, ...]:
    return (*AXES, *(info.context or {}).get("axes", ()))
