"""One entry of an experiment's `figures:` key. Light to import: the Snakefile reads it."""

import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator

from erspud.errors import InputError, unknown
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
    rate searched capped line across up centre
"""
COLUMNS = frozenset({*AXES, *VALUES, *_OTHER_COLUMNS.split()})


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


class FigureSpec(BaseModel):
    """A `phase` diagram of `value` over `x` and `y`, or a `curve` of it along `x` for each of `lines`.

    Every other axis that varies becomes panels; those in `panels` come first. The validation's context
    may give further `axes`, and allow `any_value` where the user's scores add columns.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["phase", "curve"]
    x: str
    y: str | None = None
    value: str = "success"
    lines: str | None = None
    panels: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, entry: Any, info: ValidationInfo) -> Any:
        if not isinstance(entry, dict):
            return entry
        for key in entry:
            if key not in cls.model_fields:
                raise unknown("key of a figure:", key, cls.model_fields)
        entry = dict(entry)
        if entry.get("kind") == "curve" and entry.get("y") is not None:
            # A curve has no second grid axis: its y can only mean its height or its lines.
            meaning = "lines" if entry["y"] in _axes(info) else "value"
            if entry.setdefault(meaning, entry["y"]) != entry.pop("y"):
                raise InputError(f"a curve takes either y or {meaning}, not both")
        return entry

    @field_validator("panels", mode="before")
    @classmethod
    def _one_or_many(cls, panels: Any) -> Any:
        return [panels] if isinstance(panels, str) else panels

    @model_validator(mode="after")
    def _check_names(self, info: ValidationInfo) -> Self:
        for axis in self.axes:
            if axis not in _axes(info):
                raise unknown("axis of a figure:", axis, _axes(info))
        if self.value not in VALUES and not (info.context or {}).get("any_value"):
            raise unknown("value of a figure:", self.value, VALUES)
        if len(set(self.axes)) < len(self.axes):
            raise InputError(f"a figure names an axis twice: {', '.join(self.axes)}")
        if self.kind == "phase" and (self.y is None or self.lines is not None):
            raise InputError("a phase diagram takes x and y, and no lines")
        return self

    @property
    def axes(self) -> tuple[str, ...]:
        """Every axis that the entry names."""
        return tuple(axis for axis in (self.x, self.y, self.lines, *self.panels) if axis is not None)


def _axes(info: ValidationInfo) -> tuple[str, ...]:
    return (*AXES, *(info.context or {}).get("axes", ()))
