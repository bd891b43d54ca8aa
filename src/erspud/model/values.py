"""Laws of the nonzero entries of X. Each has mean 0 and variance 1."""

from collections.abc import Callable
from functools import partial
from math import inf, sqrt

import numpy as np
from numpy.random import Generator

from erspud.errors import InputError
from erspud.model.choices import Choice, resolve

Draw = Callable[[Generator, int], np.ndarray]


def student_t(rng: Generator, size: int, *, df: float = 3.0) -> np.ndarray:
    if not 2 < df < inf:
        raise InputError(f"values student-t: df must be above 2 for the variance to exist, not {df:g}")
    return rng.standard_t(df, size) * sqrt((df - 2) / df)


LAWS: dict[str, Callable[..., np.ndarray]] = {
    "gaussian": lambda rng, size: rng.standard_normal(size),
    "rademacher": lambda rng, size: np.where(rng.random(size) < 0.5, 1.0, -1.0),
    "uniform": lambda rng, size: rng.uniform(-sqrt(3), sqrt(3), size),
    "skewed": lambda rng, size: np.where(rng.random(size) < 0.2, 2.0, -0.5),
    "laplace": lambda rng, size: rng.laplace(0, sqrt(0.5), size),
    "student-t": student_t,
}

# Their tails are heavier than subgaussian.
OUTSIDE_THE_THEOREMS = frozenset({"laplace", "student-t"})


def law(values: Choice | Draw) -> tuple[str, Draw]:
    """The label of a law's random stream, and its `draw(rng, size)`. Refuses bad parameters."""
    if callable(values):
        return "custom", values
    name, parameters = resolve("values", values, LAWS)
    draw = partial(LAWS[name], **parameters)
    draw(np.random.default_rng(0), 0)
    return name, draw
