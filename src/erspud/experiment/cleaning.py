"""Which stage files of a results folder can go, and removing them."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from erspud.errors import InputError
from erspud.experiment.freshness import MANIFEST, Inventory, file_times
from erspud.experiment.graph.tasks import Chain, stage_at
from erspud.experiment.graph.versions import without_versions
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store
from erspud.experiment.storage.paths import STORE
from erspud.experiment.usage import Usage, read_usage


@dataclass
class Findings:
    """Paths within the results folder. Each is of a file that erspud wrote."""

    records: dict[Path, Usage]
    without_record: list[str]  # experiments that have a summary here
    unused: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)
    irreplaceable: list[str] = field(
        default_factory=list
    )  # older versions of files that are not computed yet
    intermediates: list[str] = field(default_factory=list)


def examine(results: Path, with_intermediates: bool) -> Findings:
    records = dict(read_usage(results))
    summarised = {path.parent.name for path in results.glob(f"*/{MANIFEST}")}
    found = Findings(records, sorted(summarised - {usage.name for usage in records.values()}))
    used = {path for usage in records.values() for path in (*usage.uses, *_used_now(results, usage))}
    made = {path for usage in records.values() for path in usage.made}
    stored = list(_netcdf_files(results))
    awaited = set(map(_kind, used.difference(stored)))
    for path in stored:
        whole = re.sub(r"shard-\d+-of-\d+\.nc$", "candidates.nc", path)
        if whole not in used and store.is_stage_file(results, path):
            unused = found.unused if whole in made else found.unrecorded
            (found.irreplaceable if _kind(whole) in awaited else unused).append(path)
    if with_intermediates:
        found.intermediates = [
            path for path in _intermediates(results, used) if store.is_stage_file(results, path)
        ]
    return found


def remove(results: Path, paths: Iterable[str]) -> None:
    """With their logs, and the folders that this leaves empty."""
    for path in map(Path, paths):
        (results / path).unlink()
        (results / path).with_suffix(".log").unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.parents[:-2]:
                (results / folder).rmdir()


def _used_now(results: Path, usage: Usage) -> Iterable[str]:
    """The experiment file may have been edited since its last run. If it is gone, its record still holds."""
    try:
        experiment = read_experiment(results.resolve() / usage.file, results=results)
    except InputError:
        return ()
    return (path for task in experiment.chains_of_files(results) for path in task.files.values())


def _netcdf_files(results: Path) -> Iterator[str]:
    for folder, _, names in sorted(os.walk(results / STORE)):
        within = Path(folder).relative_to(results).as_posix()
        yield from (f"{within}/{name}" for name in sorted(names) if name.endswith(".nc"))


def _kind(path: str) -> str:
    """A cell's trials are all read from one revision, so an older one is kept or dropped whole."""
    return re.sub(r",trials=\d+", "", without_versions(path))


def _intermediates(results: Path, used: set[str]) -> list[str]:
    """Of the blocks of trials that have nothing left to compute, and that this code can draw again."""
    tasks: dict[Chain, None] = {}
    busy = set()
    for path in used:
        try:
            task = stage_at(path).task
            tasks[task] = None
        except InputError:
            busy.add(_block(path))
    inventory = Inventory(results, tasks)
    busy |= {_block(path) for path, stage in inventory.pending.items() if not stage.seeded}
    drawn = (path for path, stage in inventory.stages.items() if stage.is_intermediate and path in used)
    return sorted(file_times(results, (path for path in drawn if _block(path) not in busy)))


def _block(path: str) -> str:
    return "/".join(path.split("/")[:3])
