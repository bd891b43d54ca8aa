"""What of an experiment is done, stale or missing, and what the rest will cost."""

import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path
from urllib.parse import unquote

from rich.filesize import decimal

from erspud.experiment.costs import APPLICATIONS, stage_cost
from erspud.experiment.freshness import file_times
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.paths import CHAIN, Task, stage_of

_EXAMPLES = 5

# What a path of the same task may have had before: another revision, digest or end of the block.
_VERSIONED = re.compile(r",rev=[\d.]+|@[0-9a-f]{16}|-\d+(?=,rev=[\d.]+$)")


def describe(experiment: Experiment, results: Path) -> str:
    """The text that `erspud status` prints."""
    planned = list(experiment.tasks(results))
    tasks = [task for *_, task in planned]
    stored = file_times(results, (path for task in tasks for path in task.files.values()))
    listing = cache(partial(_listing, results))
    stale: dict[Cell, set[str]] = defaultdict(set)
    unfinished: dict[Cell, dict[str, None]] = defaultdict(dict)
    for _, method, task in planned:
        absent = [path for path in task.files.values() if path not in stored]
        if absent:
            unfinished[task.cell][method.label] = None
        if task.result in absent and (older := _older_version(task.result, listing)):
            stale[task.cell].add(_why(task.result, older))
    missing = [cell for cell in unfinished if cell not in stale]
    cells = len(experiment.entries)
    lines = [
        f"{experiment.name}: {cells:,} cells of {experiment.settings.trials:,} trials",
        f"  done     {cells - len(unfinished):,}",
    ]
    for state, group in (("stale", list(stale)), ("missing", missing)):
        lines.append(f"  {state:8} {len(group):,}")
        if state == "stale":
            reasons = Counter(reason for cell_reasons in stale.values() for reason in cell_reasons)
            lines += [f"    {count:,} because {reason}" for reason, count in reasons.most_common()]
        lines += [
            f"    {experiment.describe(cell)}: {', '.join(unfinished[cell])}" for cell in group[:_EXAMPLES]
        ]
        lines += [f"    and {len(group) - _EXAMPLES:,} more"] * (len(group) > _EXAMPLES)
    if applications := experiment.application_files:
        finished = file_times(results, applications)
        lines.append(f"applications: {len(finished):,} of {len(applications):,} files are done")
        stored |= finished
    left = estimate(tasks, stored, results, os.cpu_count() or 1, applications)
    return "\n".join([*lines, left or "Nothing is left to compute."])


def estimate(
    tasks: Iterable[Task],
    stored: Container[str],
    results: Path,
    cores: int | None,
    applications: Iterable[str] = (),
) -> str:
    """A line on the time, memory and disk that the files not yet stored will take, if there are any."""
    absent = {
        path: (task, stage) for task in tasks for stage, path in task.files.items() if path not in stored
    }
    costs = [stage_cost(*job) for job in absent.values()]
    costs += [APPLICATIONS[stage_of(path)] for path in applications if path not in stored]
    if not costs:
        return ""
    seconds, memory_mb, disk = zip(*costs, strict=True)
    time = f"{duration(sum(seconds))} of CPU time"
    if cores and cores > 1:
        time += f" ({duration(sum(seconds) / cores)} on {cores} cores)"
    line = (
        f"To compute: {len(costs):,} files in roughly {time}, "
        f"with up to {decimal(int(max(memory_mb) * 1e6), precision=0)} of memory a job "
        f"and {decimal(int(sum(disk)))} of disk."
    )
    folder = results.absolute()
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    return line if sum(disk) < free else f"{line} Only {decimal(free)} is free."


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def _listing(results: Path, folder: str) -> dict[str, list[str]]:
    """A folder's entries, by what is left of their names without versions."""
    names = defaultdict(list)
    try:
        for name in os.listdir(f"{results}/{folder}"):  # noqa: PTH208
            names[_VERSIONED.sub("", name)].append(name)
    except (FileNotFoundError, NotADirectoryError):
        pass
    return names


def _older_version(path: str, listing: Callable[[str], dict[str, list[str]]]) -> str | None:
    """A stored file that differs from `path` only in revisions or in the digests of the user's files."""
    found = [""]
    for part in path.split("/"):
        bare = _VERSIONED.sub("", part)
        found = [f"{folder}/{name}" for folder in found for name in listing(folder).get(bare, ())]
        if not found:
            return None
    return next((older[1:] for older in sorted(found, reverse=True) if _why(path, older[1:])), None)


def _why(path: str, older: str) -> str:
    for edited in re.findall(r"=([^=/]+@[0-9a-f]{16})", path):
        if edited not in older:
            name = unquote(edited.rpartition("@")[0])
            is_plugin = re.search(rf"(method|values)={re.escape(edited)}", path)
            return f"{name.partition('.')[0] + '.py' if is_plugin else name} has changed"
    now, before = (".".join(re.findall(r",rev=([\d.]+)", each)).split(".") for each in (path, older))
    names = ("import" if "/data=" in path else "model", "measure" if "/measure=" in path else "method")
    for name, new, old in zip_longest((*names, *CHAIN["score"]), now, before, fillvalue="1"):
        if new != old:
            return f"the revision of {name} is now {new}, not {old}"
    return ""
