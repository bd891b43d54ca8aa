"""What of an experiment is done, stale or missing, and what the rest will cost."""

import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from rich.filesize import decimal

from erspud.experiment.freshness import REPORT, Inventory, file_times, read_manifest, summary_is_current
from erspud.experiment.graph.versions import Versions, revisions_in
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.storage.cells import Cell
from erspud.experiment.userfiles.files import UserFiles

_EXAMPLES = 5


def describe(experiment: Experiment, results: Path, is_whole: bool = True) -> str:
    """The text that `erspud status` prints, of a whole experiment or of a selection from it."""
    planned = list(experiment.tasks(results))
    inventory = Inventory(results, experiment.chains_of_files(results, is_whole))
    stored, pending = inventory.times, inventory.pending
    versions = Versions(results)
    stale: dict[Cell, set[str]] = defaultdict(set)
    unfinished: dict[Cell, dict[str, None]] = defaultdict(dict)
    for _, method, task in planned:
        if any(path in pending and not pending[path].seeded for path in task.files.values()):
            unfinished[task.cell][method.label] = None
        for path in task.results:
            if path in inventory.outdated:
                stale[task.cell].add("a file that it was made from has been redone, with another outcome")
            elif path not in stored and (
                cause := next(filter(None, map(partial(_why, experiment.files, path), versions.of(path))), "")
            ):
                stale[task.cell].add(cause)
    missing = [cell for cell in unfinished if cell not in stale]
    cells = len(experiment.entries)
    fewest, *_, most = sorted(2 * [len(method.trials) for _, method, _ in planned])
    lines = [
        f"{experiment.name}: {cells:,} cells of {f'{fewest:,} to ' * (fewest < most)}{most:,} trials",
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
    if searches := {method.search for _, method, _ in planned} - {0}:
        waiting = searches & {method.search for _, method, task in planned if task.result in pending}
        note = "; the cells and costs here reach only to the next round of the others" * bool(waiting)
        lines.append(f"searches: {len(searches - waiting):,} of {len(searches):,} have ended{note}")
    if applications := is_whole and experiment.application_files:
        finished = stored.keys() & applications
        older = file_times(results, (v for k, v in versions.files(applications).items() if k not in finished))
        note = f", and {len(older):,} are stale" if older else ""
        lines.append(f"applications: {len(finished):,} of {len(applications):,} files are done{note}")
    if drawn := inventory.restorable():
        lines.append(f"A run draws {len(drawn):,} deleted X, A and Y again, and solves nothing for that.")
    lines.append(estimate(inventory, os.cpu_count()) or "Nothing is left to compute.")
    return "\n".join([*lines, *(_on_the_report(experiment, inventory) if is_whole else ())])


def _on_the_report(experiment: Experiment, inventory: Inventory) -> Iterator[str]:
    folder = inventory.results / experiment.name
    if summary_is_current(experiment, inventory) and (folder / REPORT).exists():
        return
    owner = read_manifest(folder).get("file")
    if owner and owner != experiment.file_from(inventory.results):
        other = os.path.relpath(inventory.results.resolve() / owner)
        yield f"{folder} holds the report of {other}. A run replaces it, unless this file has another `name`."
    elif not inventory.pending:
        yield f"The summary and report in {folder} are not current, and a run writes them."


def estimate(inventory: Inventory, cores: int | None) -> str:
    """A line on the time, memory and disk that the files not yet stored will take, if there are any."""
    costs = [stage.cost() for stage in inventory.pending.values()]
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


def _why(files: UserFiles, path: str, older: str) -> str:
    """Why `older` does not serve for `path`; empty if only its block of trials ends elsewhere."""
    for edited in re.findall(r"=([^=/]+@[0-9a-f]{16})", path):
        if edited not in older:
            if plugin := files.plugins.get(unquote(edited)):
                return (
                    f"{plugin.path.name}{', or one of its `files`,' if plugin.declared else ''} has changed"
                )
            return f"{unquote(edited.rpartition('@')[0])} has changed"
    before = revisions_in(older)
    for name, now in revisions_in(path).items():
        if now.partition("~")[0] == before[name].partition("~")[0] and now != before[name]:
            return f"the code of {name} has changed"
        if now != before[name]:
            return f"the revision of {name} is now {now}, not {before[name]}"
    return ""
