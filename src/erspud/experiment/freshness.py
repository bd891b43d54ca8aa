"""Make Snakemake's view, which rests on file times, agree with what is really current.

A stage file's path defines it, so a copy, an unzip or an rsync that shuffles the times must redo nothing.
The summary is the opposite case: it goes out of date when the experiment changes, whatever the times say.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from erspud.experiment.planning.plan import Experiment
from erspud.experiment.storage.paths import INPUTS, Task

MANIFEST = "manifest.json"
REPORT = "report.html"
SUMMARY_FILES = ("summary.nc", "summary.csv", "thresholds.csv", MANIFEST)


def file_times(results: Path, paths: Iterable[str]) -> dict[str, int]:
    """The modification time of each of the paths that exists."""
    times = {}
    for path in dict.fromkeys(paths):
        with suppress(FileNotFoundError):
            times[path] = os.stat(f"{results}/{path}").st_mtime_ns  # noqa: PTH116 (thrice as fast as pathlib)
    return times


def align_times(results: Path, shards: dict[Task, int], times: dict[str, int]) -> None:
    """Set back each intact input that is newer than a file made from it. `shards` has every task."""
    steps: dict[str, dict[str, list[str]]] = {stage: {} for stage in ("Y", "shard", *INPUTS)}
    times = dict(times)
    for task, count in shards.items():
        for stage, path in task.files.items():
            steps[stage][path] = list(task.inputs(stage).values())
        if count > 1:
            left = file_times(results, task.shard_files(count))
            if task.files["candidates"] in times:
                for path in left:  # merged already, by a run that was killed before it could remove them
                    (results / path).unlink()
            else:
                times |= left
                steps["shard"] |= {path: [task.files["Y"]] for path in left}
    aligned, digests = dict(times), _Digests(results)
    for stage in ("measure", "score", "recovery", "candidates", "shard", "Y"):
        for path, inputs in steps[stage].items():
            if path not in times or not all(source in times for source in inputs):
                continue
            newer = [digests[source] for source in inputs if times[source] > times[path]]
            # These are cheap, so they follow a forced solve even if its run was cut short.
            if newer and stage in ("recovery", "score") and not digests.made_from(path, inputs):
                continue
            for source in inputs:
                aligned[source] = min(aligned[source], aligned[path])
    for path, time in aligned.items():
        if time != times[path]:
            os.utime(results / path, ns=(time, time))


class _Digests(dict[str, str]):
    """Digests of stage files, read on demand. Reading refuses a damaged file."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self.of_inputs: dict[str, str] = {}

    def __missing__(self, path: str) -> str:
        from erspud.experiment.storage.store import read

        attributes = read(self.results / path).attributes
        self[path], self.of_inputs[path] = attributes["digest"], attributes["input_digest"]
        return self[path]

    def made_from(self, path: str, inputs: list[str]) -> bool:
        from erspud.experiment.storage.store import joint_digest

        return bool(self[path]) and self.of_inputs[path] == joint_digest(self[source] for source in inputs)


def summary_is_current(
    experiment: Experiment, results: Path, sources: Sequence[str], times: dict[str, int]
) -> bool:
    """Whether `results/NAME` was made from these settings and files. If so, its times are made to say so."""
    folder = results / experiment.name
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    if not manifest["complete"] or manifest["settings_digest"] != settings_digest(experiment, sources):
        return False
    if not all(source in times for source in sources):
        return False
    made = file_times(folder, (*SUMMARY_FILES, "figures", "figures/.snakemake_timestamp", REPORT))
    newest = max(times[source] for source in sources)
    if newest > min(made.values()) and manifest["results_digest"] != results_digest(results, sources):
        return False
    drawn = min((time for name, time in made.items() if name not in SUMMARY_FILES), default=None)
    latest = max(newest, *made.values())
    if newest > min(made.values()) or (drawn and drawn < max(made.get(name, 0) for name in SUMMARY_FILES)):
        for name in made:
            os.utime(folder / name, ns=(latest, latest))
    return True


def settings_digest(experiment: Experiment, sources: Sequence[str]) -> str:
    described = json.dumps([version("erspud"), experiment.resolved(), sources], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()


def results_digest(results: Path, sources: Sequence[str]) -> str:
    """Of the bytes of the files that the summary reads."""
    running = hashlib.sha256()
    for source in sources:
        with suppress(FileNotFoundError):
            running.update((results / source).read_bytes())
    return running.hexdigest()
