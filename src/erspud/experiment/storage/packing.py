"""Lay the outputs of several trials side by side as variables, and take them apart again.

Every field of `Candidates` and `Factors` is stored, if any trial has it. Trials differ in their candidates or
atoms, so those dimensions are padded, and the variables `candidates` and `atoms` hold the true counts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from erspud.experiment.storage.store import Record, Variables
from erspud.methods.outputs import Candidates, Factors

Output = Candidates | Factors

_RAGGED = {Candidates: "candidate", Factors: "atom"}
_DIMENSIONS = {
    "w": ("candidate", "feature"),
    "pair": ("candidate", "member"),
    "A": ("feature", "atom"),
    "X": ("atom", "sample"),
    "W": ("atom", "feature"),
    "outliers": ("feature", "sample"),
    "deviations": ("feature",),
}


def pack(outputs: Sequence[Output], along: str = "trial") -> Variables:
    variables = columns([{"kind": type(output).__name__.lower()} for output in outputs], along)
    for kind, ragged in _RAGGED.items():
        own = {index: output for index, output in enumerate(outputs) if isinstance(output, kind)}
        if not own:
            continue
        counts = [len(own[index].W) if index in own else 0 for index in range(len(outputs))]
        variables[f"{ragged}s"] = ((along,), np.array(counts))
        for field in fields(kind):
            name = _stored_name(kind, field.name)
            given = {index: getattr(output, field.name) for index, output in own.items()}
            values = {index: np.asarray(value) for index, value in given.items() if value is not None}
            if not values:
                continue
            stacked = stack(values, len(outputs))
            variables[name] = ((along, *_DIMENSIONS.get(name, (ragged,))[: stacked.ndim - 1]), stacked)
    return variables


def unpack(record: Record) -> list[Output]:
    outputs = []
    for index, kind_name in enumerate(record["kind"]):
        kind = Candidates if kind_name == "candidates" else Factors
        kept = slice(record[f"{_RAGGED[kind]}s"][index])
        values: dict[str, Any] = {}
        is_fit = "deviations" in record.variables and not np.isnan(record["deviations"][index]).all()
        for field in fields(kind):
            if field.default is None and not is_fit:
                continue
            dimensions, array = record.variables[_stored_name(kind, field.name)]
            where = [kept if dimension == _RAGGED[kind] else slice(None) for dimension in dimensions[1:]]
            values[field.name] = (
                np.ascontiguousarray(array[index][tuple(where)]) if where else array.item(index)
            )
        if "outliers" in values:
            values["outliers"] = values["outliers"].astype(bool)
        outputs.append(kind(**values))
    return outputs


def columns(rows: Sequence[Mapping[str, Any]], along: str = "trial") -> Variables:
    """One variable for each key of the rows' numbers and texts."""
    names = dict.fromkeys(name for row in rows for name in row)
    arrays = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    return {name: ((along,), _storable(array)) for name, array in arrays.items()}


def stack(values: dict[int, np.ndarray], count: int) -> np.ndarray:
    """`count` rows, of which those given are filled as far as they reach."""
    dtype = np.result_type(*{value.dtype for value in values.values()})
    # NetCDF reads a dimension of length 0 as unlimited.
    shape = [max(1, *lengths) for lengths in zip(*(value.shape for value in values.values()), strict=True)]
    padding = {"f": np.nan, "i": -1, "U": ""}.get(dtype.kind, 0)
    stacked = np.full((count, *shape), padding, dtype)
    for index, value in values.items():
        stacked[index, ...][tuple(map(slice, value.shape))] = value
    return _storable(stacked)


def _storable(array: np.ndarray) -> np.ndarray:
    return array.astype(np.int8) if array.dtype == bool else array


def _stored_name(kind: type, field: str) -> str:
    """Candidates are vectors w; W is kept for the unmixing matrix."""
    return "w" if (kind, field) == (Candidates, "W") else field
