"""Run one stage: read its inputs, and store its file with an account of how it was made."""

import platform
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from erspud.errors import InputError
from erspud.experiment.fingerprints.package import check_unchanged
from erspud.experiment.fingerprints.watching import watching
from erspud.experiment.graph.tasks import stage_at
from erspud.experiment.stages import Application, Job, Stage
from erspud.experiment.storage import store
from erspud.experiment.storage.paths import split
from erspud.experiment.userfiles.files import UserFiles


def run_stage(path: str, threads: int = 1, files: UserFiles | None = None) -> None:
    """Make the stage file at `path` from those beside it, and from the user's `files` if it names any."""
    stage = stage_at(path)
    run_job(stage, path, inputs_of(stage, split(path)[0], files), threads)


def inputs_of(stage: Stage, results: str, files: UserFiles | None) -> dict[str, list[str]]:
    """What the stage's rule lists, but for shards. `results` ends with its slash."""
    inputs = {name: [results + source] for name, source in stage.inputs.items()}
    return inputs | {name: files.inputs(token) for name, token in stage.users.items() if files}


def run_job(stage: Stage, output: str, inputs: Mapping[str, Sequence[str]], threads: int) -> None:
    """Make `output` from the files that its rule lists as `inputs`."""
    results, location = split(output)
    for name in (*stage.inputs, *stage.users):
        # The path promises the content, so no other input may be used.
        if not inputs.get(name) or not inputs[name][0].endswith(stage.inputs.get(name, "")):
            raise InputError(f"{output} needs --{name} {stage.inputs.get(name, 'FILE')}")
    records = {name: store.read(inputs[name][0]) for name in stage.inputs}
    shards = [store.read(path) for path in inputs.get("shards", ())]
    files = UserFiles.holding({token: inputs[name] for name, token in stage.users.items()}, Path(results))
    with watching() as executed:
        variables = stage.run(Job(records, shards, files, threads))
    check_unchanged(executed)
    digest = store.joint_digest(record.attributes["digest"] for record in records.values())
    attributes = {"stage": stage.file, **stage.task.parameters, "location": location, "input_digest": digest}
    if not isinstance(stage, Application):
        variables["trial"] = (("trial",), np.array(stage.task.trials))
        if "seconds" in variables:
            solved = shards[0] if shards else records.get("candidates")
            attributes |= {
                key: solved.attributes[key] if solved else x for key, x in _machine(threads).items()
            }
    sparse = variables.keys() & {"X" if stage.file == "X" else "outliers"}
    store.write(output, variables, attributes, sparse=sparse)


@cache
def _machine(threads: int) -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    processor = models[0] if models else platform.processor() or platform.machine()
    return {"threads": threads, "processor": processor}
