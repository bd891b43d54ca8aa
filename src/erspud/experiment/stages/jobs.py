"""The stages. Each takes its settings from its output's path, reads its inputs and stores one file."""

import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from erspud.errors import InputError
from erspud.experiment.planning.userfiles import UserFiles
from erspud.experiment.stages.solving import solve_trials, timed, warm, warm_method
from erspud.experiment.storage import store
from erspud.experiment.storage.packing import columns, pack, stack, unpack
from erspud.experiment.storage.paths import Task, shard_of, split, stage_of, task_of
from erspud.experiment.storage.store import Record, Variables
from erspud.experiment.storage.tokens import as_choice, decode, is_users, title
from erspud.methods.outputs import Factors
from erspud.model import sampling
from erspud.model.seeds import method_stream, stream


@dataclass(frozen=True)
class Job:
    path: str
    task: Task
    inputs: dict[str, Record]
    shards: list[Record]
    threads: int
    files: UserFiles


def run_stage(
    path: str, threads: int = 1, files: UserFiles | None = None, shards: Sequence[str] = ()
) -> None:
    """Make the stage file at `path` from the files before it.

    `files` holds the user's matrices and plug-ins, if the path names any. Given `shards`, `candidates.nc`
    is merged from those files.
    """
    task, stage = task_of(path), stage_of(path)
    results, location = split(path)
    needed = task.inputs("candidates" if stage == "shard" else stage)
    inputs = {name: store.read(results + source) for name, source in needed.items()}
    job = Job(path, task, inputs, list(map(store.read, shards)), threads, files or UserFiles(Path()))
    variables = STAGES[stage](job) | {"trial": (("trial",), np.array(task.trials))}
    input_digest = store.joint_digest(record.attributes["digest"] for record in inputs.values())
    attributes = {"stage": stage, **_parameters(task), "location": location, "input_digest": input_digest}
    if "seconds" in variables:
        solved = job.shards[0] if job.shards else inputs.get("candidates")
        attributes |= {
            key: solved.attributes[key] if solved else value for key, value in _machine(threads).items()
        }
    store.write(path, variables, attributes, sparse=variables.keys() & {"X" if stage == "X" else "outliers"})


def sample_x(job: Job) -> Variables:
    cell, values = job.task.cell, job.task.cell.values
    assert cell.m
    law = _guarded(job.files, values) if is_users(values) else as_choice(values)
    X = [
        sampling.sample_x(cell.m, cell.p, cell.theta, cell.k, law, job.task.seed, t) for t in job.task.trials
    ]
    return {"X": (("trial", "atom", "sample"), np.stack(X))}


def choose_a(job: Job) -> Variables:
    cell, token = job.task.cell, job.task.cell.dictionary
    assert cell.m
    dictionary = job.files.matrix(token) if is_users(token) else as_choice(token)
    A = [sampling.choose_a(cell.n, cell.m, dictionary, job.task.seed, trial) for trial in job.task.trials]
    return {"A": (("trial", "feature", "atom"), np.stack(A))}


def form_y(job: Job) -> Variables:
    task = job.task
    if task.cell.data:
        Y = [job.files.data(task.cell.data)] * len(task.trials)
    else:
        trials = zip(job.inputs["A"]["A"], job.inputs["X"]["X"], task.trials, strict=True)
        noise, damage = task.cell.noise or 0.0, task.cell.damage()
        Y = [sampling.form_y(A, X, noise, task.seed, trial, **damage) for A, X, trial in trials]
    return {"Y": (("trial", "feature", "sample"), np.stack(Y))}


def solve(job: Job) -> Variables:
    Ys = job.inputs["Y"]["Y"]
    solved = _merge_shards(job) if job.shards else solve_trials(job.task, Ys, job.threads, job.files)
    return pack([output for output, _ in solved]) | columns([{"seconds": seconds} for _, seconds in solved])


def solve_shard(job: Job) -> Variables:
    from erspud.methods.running import run_shard

    options, rows, parts, owners = warm_method(job.task)[1], [], [], []
    for Y, trial in zip(job.inputs["Y"]["Y"], job.task.trials, strict=True):
        rng = method_stream(job.task.seed, trial)
        found, seconds = timed(run_shard, Y, rng, job.threads, *shard_of(job.path), **options)
        rows.append({"seconds": seconds})
        parts += found
        owners += [{"of_trial": trial}] * len(found)
    return pack(parts, "part") | columns(owners, "part") | columns(rows)


def _merge_shards(job: Job) -> list[tuple[Any, float]]:
    from erspud.methods.running import merge_shards

    options, merged = warm_method(job.task)[1], []
    filled = [shard for shard in job.shards if "of_trial" in shard.variables]
    parts = [each for shard in filled for each in zip(shard["of_trial"], unpack(shard), strict=True)]
    spent = sum(shard["seconds"] for shard in job.shards)
    for Y, trial, before in zip(job.inputs["Y"]["Y"], job.task.trials, np.asarray(spent), strict=True):
        own: list[Any] = [part for owner, part in parts if owner == trial]
        output, seconds = timed(merge_shards, Y, own, **options)
        merged.append((output, before + seconds))
    return merged


def greedy(job: Job) -> Variables:
    from erspud.methods.greedy import greedy as select
    from erspud.methods.status import assess

    Ys, candidates = job.inputs["Y"]["Y"], job.inputs["candidates"]
    if "candidates" in candidates.variables:
        warm("all-pairs")
    by_auto = job.task.method == "auto"
    recovered, verdicts, rows = [], [], []
    for Y, output, before in zip(Ys, unpack(candidates), candidates["seconds"], strict=True):
        factors, seconds = timed(select, Y, output)
        verdict = assess(Y, factors, job.threads, by_auto)
        recovered.append(factors)
        verdicts.append(verdict.diagnostics)
        rows.append({"status": verdict.status, "reason": verdict.reason, "seconds": before + seconds})
    variables = pack(recovered) | columns(rows)
    for name in verdicts[0]:
        variables[name] = (
            ("trial", "atom"),
            stack(dict(enumerate(each[name] for each in verdicts)), len(Ys)),
        )
    return variables


def score(job: Job) -> Variables:
    from erspud import scoring

    inputs, task, cell, rows = job.inputs, job.task, job.task.cell, []
    truth = job.files.matrix(task.truth) if task.truth else None
    outputs = zip(inputs["Y"]["Y"], unpack(inputs["candidates"]), unpack(inputs["recovery"]), strict=True)
    for index, (Y, output, factors) in enumerate(outputs):
        assert isinstance(factors, Factors)
        A, X = (inputs["A"]["A"][index], inputs["X"]["X"][index]) if "A" in inputs else (truth, None)
        corrupted = None
        if cell.outliers and cell.m:
            where = (cell.n, cell.m, cell.p, task.seed, task.trials[index])
            corrupted = sampling.damaged_entries("outliers", cell.outliers, *where)
        row = {name: inputs["recovery"][name][index] for name in ("status", "failure", "atoms", "seconds")}
        rows.append(row if A is None else row | scoring.score(A, X, Y, output, factors, corrupted))
    return columns(rows)


def measure(job: Job) -> Variables:
    from erspud.theory.table import run_measure

    task, rows = job.task, []
    name, options = decode(task.measure)
    for X, trial in zip(job.inputs["X"]["X"], task.trials, strict=True):
        rng = stream(task.seed, trial, "measure")
        row, seconds = timed(run_measure, name, X, rng, task.cell.model(), **options)
        rows.append({**{key: float(value) for key, value in row.items()}, "seconds": seconds})
    return columns(rows)


STAGES: dict[str, Callable[[Job], Variables]] = {
    "X": sample_x,
    "A": choose_a,
    "Y": form_y,
    "shard": solve_shard,
    "candidates": solve,
    "recovery": greedy,
    "score": score,
    "measure": measure,
}


def _guarded(files: UserFiles, token: str) -> Callable[..., np.ndarray]:
    """The user's law. Unlike a method's, its exception leaves nothing to record, so it stops the run."""
    draw = partial(files.function(token), **decode(token)[1])

    def guarded(rng: np.random.Generator, size: int) -> np.ndarray:
        try:
            return draw(rng, size)
        except Exception as error:
            raise InputError(
                f"values: {files.title(token)} raised {type(error).__name__}: {error}"
            ) from error

    return guarded


def _parameters(task: Task) -> dict[str, Any]:
    given = task.cell._asdict() | {key: getattr(task, key) for key in ("seed", "method", "measure", "truth")}
    given |= {"masked": None, "outliers": None} | task.cell.damage()  # as in the path, only above 0
    shown = {key: title(*decode(value)) if isinstance(value, str) else value for key, value in given.items()}
    return {key: value for key, value in shown.items() if value not in (None, "")}


@cache
def _machine(threads: int) -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return {
        "threads": threads,
        "processor": models[0] if models else platform.processor() or platform.machine(),
    }
