"""Learn a dictionary of patches."""

from erspud.applications.catalogue import PATCH_RANK
from erspud.experiment.stages import SAMPLING, Application, Cost, Job, Variables, timed
from erspud.experiment.stages._photographs import TimedMethod, scalars


class LearnPatches(Application):
    file, part = "dictionary", SAMPLING

    def folder(self) -> str:
        return self.task.folder.partition("/photograph=")[0] if "train" in self.task.parameters else ""

    def cost(self) -> Cost:
        return Cost(15.0, 700, 150_000)

    def run(self, job: Job) -> Variables:
        from erspud.applications import dictionaries

        given = self.task.parameters
        Y = dictionaries.training_patches(given["train"].split("+"), given["patches"], given["seed"])
        if given["method"] == "dct":
            atoms, seconds = dictionaries.dct_atoms(), 0.0
        elif learn := dictionaries.LEARNERS.get(given["method"]):
            atoms, seconds = timed(learn, Y, given.get("atoms", PATCH_RANK), given["seed"])
        else:
            method = TimedMethod(given)
            atoms, seconds = dictionaries.learn_by_method(Y, method), method.seconds
        return scalars(seconds=seconds) | {"A": (("pixel", "atom"), atoms)}
