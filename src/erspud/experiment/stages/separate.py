"""Mix photographs and separate them again."""

import numpy as np

from erspud.experiment.stages import Application, Cost, Job, Variables
from erspud.experiment.stages._photographs import STORED_SIDE, TimedMethod, grey_levels, scalars


class Separate(Application):
    file = "separation"

    def folder(self) -> str:
        return self.task.folder if "mixed" in self.task.parameters else ""

    def cost(self) -> Cost:
        return Cost(0.5, 500, 100_000)

    def run(self, job: Job) -> Variables:
        from erspud.applications.separation import separate

        given = self.task.parameters
        method, names = TimedMethod(given), given["mixed"].split("+")
        result = separate(names, given["size"], given["noise"], given["seed"], given["trial"], method)
        variables = scalars(error=result.error, seconds=method.seconds)
        if given["trial"] == 0:
            step = -(-given["size"] // STORED_SIDE)
            low, high = (extreme(result.mixtures, axis=(1, 2), keepdims=True) for extreme in (np.min, np.max))
            shown = {"sources": result.sources, "separated": result.separated}
            for name, pictures in (shown | {"mixtures": (result.mixtures - low) / (high - low)}).items():
                variables[name] = (("source", "y", "x"), grey_levels(pictures[:, ::step, ::step]))
        return variables
