"""The stages. Each has a module here, named as its rule is, with one subclass of `Stage`."""

from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from erspud.experiment.storage.store import Record, Variables
from erspud.experiment.storage.tokens import is_users
from erspud.experiment.userfiles.files import UserFiles

if TYPE_CHECKING:
    from erspud.experiment.graph.tasks import Task

Result = TypeVar("Result")

# A cluster runs a long block of trials in these parts. Each needs only the parts before it.
SAMPLING, SOLVING, SCORING = range(3)


class Cost(NamedTuple):
    """A rough estimate, for shards, cluster requests and the progress bar."""

    seconds: float  # on one thread
    memory_mb: float
    disk_bytes: float


class Job(NamedTuple):
    """What a stage is given."""

    inputs: dict[str, Record]
    shards: list[Record]
    files: UserFiles
    threads: int


class Stage:
    """One file of one task, whose path holds every setting."""

    file: ClassVar[str]  # the file's name, without .nc
    reads: ClassVar[tuple[str, ...]] = ()  # the files that it is made from, as far as the task has them
    part: ClassVar[int] = SCORING
    seeded: ClassVar[bool] = False  # whether making it again takes moments, and gives the same numbers
    summarised: ClassVar[bool] = False  # whether the summary or the report reads it

    def __init__(self, task: "Task") -> None:
        self.task, self.key = task, self.file

    @classmethod
    def of(cls, task: "Task") -> list["Stage"]:
        """The task's stages of this kind. Where there are several, each needs its own `key`."""
        stage = cls(task)
        return [stage] if stage.folder() else []

    def folder(self) -> str:
        """Where the file lies within the results. Empty for a task that does not have this stage."""
        raise NotImplementedError

    def run(self, job: Job) -> Variables:
        raise NotImplementedError

    def tokens(self) -> dict[str, str]:
        """The settings that may name one of the user's files, under the names of the rule's inputs."""
        return {}

    def cost(self) -> Cost:
        return self.cost_of_trials()

    def cost_of_trials(self, seconds: float = 0, stored: float = 0, memory_mb: float = 0) -> Cost:
        """Of a job whose trials each take `seconds` and store so many numbers, with reading and writing."""
        n, m, p, _ = self.task.cell.sizes()
        trials, entries = len(self.task.trials), max(n, m) * p
        memory_mb = max(memory_mb, 350 + 8e-6 * entries * (5 * trials + 6))
        return Cost(0.025 + trials * (seconds + 3e-8 * entries), memory_mb, 20_000 + 8 * trials * stored)

    def threads(self) -> int:
        return 1

    @property
    def rule(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def path(self) -> str:
        return self.task.files[self.key]

    @property
    def inputs(self) -> dict[str, str]:
        return {name: self.task.files[name] for name in self.reads if name in self.task.files}

    @property
    def users(self) -> dict[str, str]:
        return {name: token for name, token in self.tokens().items() if is_users(token)}

    @property
    def is_intermediate(self) -> bool:
        """Whether the seed alone gives it back."""
        return self.seeded and not self.users


class Application(Stage):
    """A stage of the studies on photographs."""

    task: Any  # a `Case`
    part = SOLVING
    summarised = True


def timed(call: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    start = perf_counter()
    return call(*arguments, **options), perf_counter() - start


def passed_on(record: Record) -> Variables:
    """What a plug-in's user must be told, on its way to the summary."""
    return {name: record.variables[name] for name in ("traceback", "pruned") if name in record.variables}
