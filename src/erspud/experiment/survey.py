"""What of an experiment is done, stale or missing, and what the rest will cost."""

import os
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote

from rich.filesize import decimal

from erspud.experiment.freshness import Inventory, file_times
from erspud.experiment.graph.versions import Versions, revisions_in
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.storage.cells import Cell

_EXAMPLES = 5


def describe(experiment: Experiment, results: Path) -> str:
    """The text that `erspud status` prints."""
    planned = list(experiment.tasks(results))
    inventory = Inventory(results, experiment.chains_of_files(results))
    stored = inventory.times
    versions = Versions(results)
    stale: dict[Cell, set[str]] = defaultdict(set)
    unfinished: dict[Cell, dict[str, None]] = defaultdict(dict)
    for _, method, task in planned:
        absent = [path for path in task.files.values() if path not in stored]
        if absent:
            unfinished[task.cell][method.label] = None
        if task.result in absent:
            causes = (_why(task.result, older) for older in versions.of(task.result))
            if cause := next(filter(None, causes), ""):
                stale[task.cell].add(cause)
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
        finished = stored.keys() & applications
        older = file_times(results, (v for k, v in versions.files(applications).items() if k not in finished))
        note = f", and {len(older):,} are stale" if older else ""
        lines.append(f"applications: {len(finished):,} of {len(applications):,} files are done{note}")
    left = estimate(inventory, os.cpu_count())
    return "\n".join([*lines, left or "Nothing is left to compute."])


def estimate(inventory: Inventory, cores: int | None) -> str:
    """A line on the time, memory and disk that the files not yet stored will take, if there are any."""
    costs = [stage.cost() for path, stage in inventory.stages.items() if path not in inventory.times]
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
    folder = inventory.results.absolute()
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    return line if sum(disk) < free else f"{line} Only {decimal(free)} is free."


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def _why(path: str, older: str) -> str:
    """Why `older` does not serve for `path`; empty if only its block of trials ends elsewhere."""
    for edited in re.findall(r"=([^=/]+@[0-9a-f]{16})", path):
        if edited not in older:
            name = unquote(edited.rpartition("@")[0])
            is_plugin = re.search(rf"(method|values)={re.escape(edited)}", path)
            return f"{name.partition('.')[0] + '.py' if is_plugin else name} has changed"
    before = revisions_in(older)
    for name, now in revisions_in(path).items():
        if now != before[name]:
            return f"the revision of {name} is now {now}, not {before[name]}"
    return ""
