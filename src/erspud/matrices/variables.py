"""Choose the matrix in a file of named variables."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from erspud.errors import InputError, unknown
from erspud.matrices.arrays import check_shape


class Variable(NamedTuple):
    """What a file says of a variable before it is loaded."""

    shape: tuple[int, ...]
    type: str
    numeric: bool

    def __str__(self) -> str:
        return f"{' × '.join(map(str, self.shape))} {self.type}".strip()


def choose(path: Path, variables: Mapping[str, Variable], wanted: str | None) -> str:
    """The name asked for, or else that of the only numeric matrix: scalars and vectors do not compete."""
    if wanted is None:
        matrices = {
            name: each
            for name, each in variables.items()
            if each.numeric and len(each.shape) == 2 and min(each.shape) > 1
        }
        if not matrices:
            raise InputError(f"{path} holds no matrix of numbers; it has {_listed(variables) or 'nothing'}")
        if len(matrices) > 1:
            raise InputError(
                f"{path} holds several matrices: {_listed(matrices)}; choose one with --variable "
                "(`variable` in an experiment file)"
            )
        (wanted,) = matrices
    if wanted not in variables:
        raise InputError(f"{path}: {unknown('variable', wanted, variables)}")
    if not variables[wanted].numeric:
        raise InputError(f"{path}: variable {wanted} is {variables[wanted]}, not a matrix of numbers")
    check_shape(variables[wanted].shape, f"{path}, variable {wanted}")
    return wanted


def _listed(variables: Mapping[str, Variable]) -> str:
    return ", ".join(f"{name} ({each})" for name, each in variables.items())
