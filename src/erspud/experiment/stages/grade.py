"""Apply one of the user's scores. Each has a file of its own, so a new one redoes nothing."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from erspud.errors import InputError
from erspud.experiment.stages import Job, Stage, Variables
from erspud.experiment.stages.score import Score, truths
from erspud.experiment.storage.packing import columns, unpack
from erspud.methods.outputs import Factors
from erspud.report.specs import check_new_column

if TYPE_CHECKING:
    from erspud.experiment.graph.tasks import Task


class Grade(Stage):
    file, reads, summarised = "grade", ("X", "A", "recovery"), True

    def __init__(self, task: "Task", score: str, number: int) -> None:
        self.task, self.score, self.key = task, score, f"grade {number}" if number else "grade"

    @classmethod
    def of(cls, task: "Task") -> list[Stage]:
        return [cls(task, score, number) for number, score in enumerate(task.scores)]

    def folder(self) -> str:
        return f"{Score(self.task).folder()}/score={self.score}"

    def tokens(self) -> dict[str, str]:
        return {"truth": self.task.truth, "score": self.score}

    def run(self, job: Job) -> Variables:
        grade, rows = job.files.function(self.score), []
        for (A, X), found in zip(truths(self.task, job), unpack(job.inputs["recovery"]), strict=True):
            assert isinstance(found, Factors)
            matrices = (each if each is None else each.copy() for each in (A, X, found.A, found.X))
            rows.append(self._numbers(grade(*matrices)) if found.A.size else {})
        return columns(rows)

    def _numbers(self, returned: Any) -> dict[str, float]:
        name = re.sub(r"\.(.*)@.*", r":\1", self.score)
        if not (
            isinstance(returned, Mapping) and all(isinstance(x, Real | np.bool_) for x in returned.values())
        ):
            raise InputError(f"{name} must return a mapping of names to real numbers, such as {{'gap': 0.1}}")
        for key in returned:
            check_new_column(key, name)
        return {key: float(value) for key, value in returned.items()}
