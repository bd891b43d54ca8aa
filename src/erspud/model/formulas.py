"""The arithmetic that gives a size or a sparsity from earlier ones, such as 5*n*log(n)."""

import ast
import math
import operator
from collections.abc import Mapping
from functools import cache

from simpleeval import SimpleEval

from erspud.errors import InputError, unknown

MAX_LENGTH = 200

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,  # overflows at once, where an integer power would fill the memory
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS = {
    **{name: getattr(math, name) for name in ("log", "log2", "log10", "sqrt", "exp", "ceil", "floor")},
    **{"ln": math.log, "min": min, "max": max},
}
_NODES = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, *_OPERATORS)


def evaluate(formula: float | str, known: Mapping[str, float], axis: str = "formula") -> float:
    """The value of a number, or of a formula in the axes that are `known`. Errors name `axis`."""
    try:
        value = float(_evaluate(axis, formula, known) if isinstance(formula, str) else formula)
    except InputError:
        raise
    except (ArithmeticError, ValueError, TypeError):
        value = math.nan
    if not math.isfinite(value):
        at = "".join(f", {name} = {number:g}" for name, number in known.items())
        raise InputError(f"{axis}: {formula!r} has no finite value{at.replace(',', ' at', 1)}")
    return value


def _evaluate(axis: str, formula: str, known: Mapping[str, float]) -> float:
    tree = _parse(axis, formula, tuple(known))
    return SimpleEval(_OPERATORS, _FUNCTIONS, known).eval(formula, previously_parsed=tree)


@cache
def _parse(axis: str, formula: str, known: tuple[str, ...]) -> ast.expr:
    if len(formula) > MAX_LENGTH:
        raise InputError(f"{axis}: a formula may have up to {MAX_LENGTH} characters; shorten it")
    refusal = InputError(
        f"{axis}: {formula!r} is not plain arithmetic; use numbers, + - * / ** and {', '.join(_FUNCTIONS)}"
    )
    try:
        tree = ast.parse(formula.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise refusal from None
    called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for node in ast.walk(tree):
        if node in called:
            if not (isinstance(node, ast.Name) and node.id in _FUNCTIONS):
                raise refusal
        elif isinstance(node, ast.Name) and node.id not in known:
            raise InputError(f"{axis}: in {formula!r}, {unknown('name', node.id, known)}")
        elif not (
            type(node.value) in (int, float) if isinstance(node, ast.Constant) else type(node) in _NODES
        ):
            raise refusal
    return tree
