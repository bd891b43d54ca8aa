"""What the stages on photographs share."""

from typing import Any

import numpy as np

from erspud.experiment.stages import Variables, timed
from erspud.experiment.storage.tokens import decode
from erspud.methods.outputs import Factors
from erspud.model.seeds import method_stream

# Only so many pixels a side are stored of each picture: they are for the figures.
STORED_SIDE = 128


class TimedMethod:
    """A file's method as a function from Y to factors, which remembers how long it took."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.name, self.options = decode(given["method"])
        self.rng = method_stream(given["seed"], given.get("trial", 0))
        self.atoms, self.seconds = given.get("atoms"), 0.0

    def __call__(self, Y: np.ndarray) -> Factors:
        from erspud.methods.greedy import greedy
        from erspud.methods.running import run_method, warm_up

        warm_up(self.name, **self.options)
        # The number of atoms is part of both problems, so no method has to estimate it.
        options = {"rank": self.atoms or len(Y)} | self.options
        factors, self.seconds = timed(lambda: greedy(Y, run_method(self.name, Y, self.rng, 1, **options)))
        return factors


def scalars(**values: float) -> Variables:
    return {name: ((), np.array(value)) for name, value in values.items()}


def grey_levels(pictures: np.ndarray) -> np.ndarray:
    return np.round(255 * pictures.clip(0, 1)).astype(np.uint8)
