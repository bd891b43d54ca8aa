"""Make Snakemake's view, which rests on file times, agree with what is really current.

A stage file's path defines it, so a copy, an unzip or an rsync that shuffles the times must redo nothing.
The summary is the opposite case: it goes out of date when the experiment changes, whatever the times say.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from erspud.experiment.graph.tasks import Chain
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.stages import Stage
from erspud.experiment.stages.solve import Solve
from erspud.experiment.storage import store

MANIFEST = "manifest.json"
REPORT = "report.html"
SUMMARY_FILES = ("summary.nc", "summary.csv", "thresholds.csv", "thresholds.tex", MANIFEST)


def file_times(results: Path, paths: Iterable[str]) -> dict[str, int]:
    """The modification time of each of the paths that exists."""
    times = {}
    for path in dict.fromkeys(paths):
        with suppress(FileNotFoundError):
            times[path] = os.stat(f"{results}/{path}").st_mtime_ns  # noqa: PTH116 (thrice as fast as pathlib)
    return times


class Inventory:
    """The stage files of some tasks, and which of them a results folder holds."""

    def __init__(self, results: Path, tasks: Iterable[Chain]) -> None:
        self.results, self.tasks = results, list(tasks)
        # Each comes after the files that it is made from.
        self.stages = {stage.path: stage for task in self.tasks for stage in task.stages.values()}
        self.sources = [path for path, stage in self.stages.items() if stage.summarised]
        self.times = file_times(results, self.stages)
        self._attributes: dict[str, dict[str, Any]] = {}

    def holes(self) -> Iterator[str]:
        """What was deleted from under a stored result, and takes a job of Snakemake's to make again."""
        finished = (task for task in self.tasks if any(path in self.times for path in task.results))
        absent = (path for task in finished for path in task.files.values() if path not in self.times)
        return (path for path in absent if not self.stages[path].seeded)

    def restorable(self) -> list[Stage]:
        """Each deleted X, A and Y that a stored file was made from."""
        needed: set[str] = set()
        for path, stage in reversed(self.stages.items()):
            if path in self.times or path in needed:
                needed.update(stage.inputs.values())
        return [
            each
            for path, each in self.stages.items()
            if each.seeded and path in needed and path not in self.times
        ]

    @cached_property
    def pending(self) -> dict[str, Stage]:
        """All that a run would make."""
        found: dict[str, Stage] = {}
        for path, stage in self.stages.items():
            follows = any(each in found and not found[each].seeded for each in stage.inputs.values())
            if follows or path not in self.times or path in self.outdated:
                found[path] = stage
        return found

    @property
    def is_complete(self) -> bool:
        """Whether every file that the summary reads is stored and current."""
        return all(source in self.times and source not in self.outdated for source in self.sources)

    @property
    def solves(self) -> list[Solve]:
        return [stage for stage in self.stages.values() if isinstance(stage, Solve)]

    @cached_property
    def outdated(self) -> set[str]:
        """Stored files whose input was made again with another outcome, as after a forced solve."""
        found: set[str] = set()
        for path in self.times:
            inputs = list(self.stages[path].inputs.values())
            if found.intersection(inputs) or self._has_other_inputs(path, inputs):
                found.add(path)
        return found

    def align_times(self, shard_seconds: float) -> None:
        """Set back each input that is newer than a file that was made from it, and each outdated file."""
        times, outdated = dict(self.times), self.outdated
        steps = {path: list(stage.inputs.values()) for path, stage in self.stages.items()}
        for solve in self.solves:
            merged, left = solve.path, file_times(self.results, solve.shards(shard_seconds))
            if merged in times:
                for path in left:  # merged already, by a run that was killed before it could remove them
                    (self.results / path).unlink()
            else:
                times |= left
                steps |= dict.fromkeys(left, steps[merged])
        aligned = times | dict.fromkeys(outdated, 10**9)
        for path, inputs in reversed(steps.items()):
            if path in times and path not in outdated:
                aligned |= {each: min(aligned[each], aligned[path]) for each in inputs if each in times}
        for path, time in aligned.items():
            if time != times[path]:
                os.utime(self.results / path, ns=(time, time))

    def _has_other_inputs(self, path: str, inputs: list[str]) -> bool:
        if not all(source in self.times for source in inputs):
            return False
        newer = [source for source in inputs if self.times[source] > self.times[path]]
        for source in newer:
            self._read(source)  # refuses a damaged file
        # What the seed gives back may differ in its rounding, which is no reason to solve again. A plug-in
        # may ignore the seed, so whatever came from a file of the user's is compared.
        if all(self.stages[source].seeded and "@" not in source for source in newer):
            return False
        made_from = self._read(path)["input_digest"]
        return made_from != store.joint_digest(self._read(source)["digest"] for source in inputs)

    def _read(self, path: str) -> dict[str, Any]:
        if path not in self._attributes:
            self._attributes[path] = store.read(self.results / path).attributes
        return self._attributes[path]


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def summary_is_current(experiment: Experiment, inventory: Inventory) -> bool:
    """Whether `results/NAME` was made from these settings and files."""
    results, sources, times = inventory.results, inventory.sources, inventory.times
    manifest = read_manifest(results / experiment.name)
    if not manifest.get("complete") or manifest["settings_digest"] != settings_digest(experiment, sources):
        return False
    if not inventory.is_complete:
        return False
    if len(made := file_times(results / experiment.name, SUMMARY_FILES)) < len(SUMMARY_FILES):
        return False
    is_newest = max(times[source] for source in sources) <= min(made.values())
    return is_newest or manifest["results_digest"] == results_digest(results, sources)


def settle_summary(experiment: Experiment, inventory: Inventory) -> bool:
    """As `summary_is_current`. If it is, its times are made to say so."""
    if not summary_is_current(experiment, inventory):
        return False
    folder = inventory.results / experiment.name
    made = file_times(folder, (*SUMMARY_FILES, "figures", "figures/.snakemake_timestamp", REPORT))
    newest = max(inventory.times[source] for source in inventory.sources)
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
