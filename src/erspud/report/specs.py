"""One entry of an experiment's `figures:` key. Light to import: the Snakefile reads it."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from erspud.errors import InputError, unknown
from erspud.theory.table import MEASURES

DAMAGE_AXES = ("masked", "outliers")
# What keeps Y from being A X. These axes start at 0.
CORRUPTION_AXES = ("noise", *DAMAGE_AXES)
NUMERIC_AXES = ("n", "m", "theta", "k", "p", *CORRUPTION_AXES)
AXES = (*NUMERIC_AXES, "values", "dictionary", "data", "method")
# The axes that take formulas, each in terms of n and those before it.
FORMULA_AXES = ("m", "theta", "k", "p")
VALUES = (
    "success",
    "error",
    "worst_atom_error",
    "oracle_error",
    "atoms",
    "seconds",
    *(output for measure in MEASURES.values() for output in measure.outputs),
)


class FigureSpec(BaseModel):
    """A `phase` diagram of `value` over `x` and `y`, or a `curve` of it along `x` for each of `lines`.

    Every other axis that varies becomes panels; those in `panels` come first.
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
    def _read_keys(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        for key in entry:
            if key not in cls.model_fields:
                raise unknown("key of a figure:", key, cls.model_fields)
        entry = dict(entry)
        if entry.get("kind") == "curve" and entry.get("y") is not None:
            # A curve has no second grid axis: its y can only mean its height or its lines.
            meaning = "lines" if entry["y"] in AXES else "value"
            if entry.setdefault(meaning, entry["y"]) != entry.pop("y"):
                raise InputError(f"a curve takes either y or {meaning}, not both")
        return entry

    @field_validator("panels", mode="before")
    @classmethod
    def _one_or_many(cls, panels: Any) -> Any:
        return [panels] if isinstance(panels, str) else panels

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for axis in self.axes:
            if axis not in AXES:
                raise unknown("axis of a figure:", axis, AXES)
        if self.value not in VALUES:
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
