"""Check an archive: checksums, then its tables against its scores, then those against the installed code."""

import random
import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import pandas as pd

from erspud.errors import InputError
from erspud.experiment.archiving import layout
from erspud.experiment.archiving.bags import damage, unzip_bag
from erspud.experiment.archiving.comparing import differences
from erspud.experiment.archiving.recomputing import Recomputation
from erspud.experiment.archiving.stored import Stored
from erspud.experiment.graph.tasks import stage_at
from erspud.experiment.graph.versions import OLDER, older_revisions
from erspud.experiment.planning import applications
from erspud.experiment.summary import read_summary, write_summary
from erspud.experiment.survey import duration

# The default sample: at most so many cells, in about so much time.
SAMPLE_CELLS = 10
SAMPLE_SECONDS = 120


class Check(NamedTuple):
    """A cell, or a file of the applications, that can be recomputed."""

    name: str
    seconds: float
    differences: Callable[[], Iterator[str]]


def verify_archive(
    file: Path,
    tolerance: float,
    sample: int | None = None,
    seed: int | None = None,
    selection: str | None = None,
    say: Callable[[str], object] = print,
    run_plugins: bool = False,
) -> list[str]:
    """A line for each finding. `say` hears what was checked, what could not be, and what was revised."""
    # numba may load compiled kernels from beside the installed code, but must not store any there.
    # matplotlib, which checks a style, would make a folder in the home.
    with (
        TemporaryDirectory(prefix="erspud-") as scratch,
        patch("numba.core.caching.Cache.save_overload"),
        patch.dict("os.environ", MPLCONFIGDIR=scratch),
    ):
        Path(scratch, "bag").mkdir()
        bag = unzip_bag(file, Path(scratch, "bag"))
        if faults := damage(bag):
            return faults
        stored = Stored(Path(bag.path, layout.PAYLOAD), slim=bag.info.get(layout.FORM_FIELD) == "slim")
        if faults := list(stored.faults()):
            return faults
        say(f"Checksums: all {len(bag.entries):,} files match.")
        if older := _older_revisions(stored):
            say(f"Revisions: the archive has results of an older revision: {older}.")
        found = list(_table_differences(stored, tolerance, bag.info.get(layout.VERSION_FIELD)))
        say(f"Tables: they {'differ from' if found else 'agree with'} the stored scores.")
        recomputation = Recomputation(stored, Path(scratch, "results").absolute(), tolerance, run_plugins)
        checks = list(_checks(recomputation, selection))
        seed = random.randrange(10**6) if seed is None else seed
        chosen = choose(checks, sample, seed)
        say(
            f"Recomputing {len(chosen):,} of {len(checks):,} cells (--seed {seed}) to a tolerance of "
            f"{tolerance:g}, in roughly {duration(sum(check.seconds for check in chosen))} of CPU time."
        )
        if run_plugins and (
            titles := sorted({each.title for each in stored.experiment.files.plugins.values()})
        ):
            say(f"Running the archive's own code: {', '.join(titles)}.")
        for check in chosen:
            with chdir(stored.results.parent):  # where a plug-in finds its files, and leaves any litter
                own = list(check.differences())
            outcomes = {"differs": own, "revised": recomputation.revised, "drifts": recomputation.drifted}
            say(f"  {check.name}: {next((word for word, lines in outcomes.items() if lines), 'agrees')}")
            while recomputation.revised:
                say(f"    Revised: {recomputation.revised.pop(0)}")
            while recomputation.drifted:
                say(f"    Same outcome on another machine: {recomputation.drifted.pop(0)}")
            found += own
            shutil.rmtree(recomputation.results)
        for line in sorted(recomputation.not_recomputed):
            say(f"Not recomputed: {line}.")
        if stored.experiment.files.plugins and not run_plugins:
            say("If you trust the archive's code, --run-plugins recomputes what its plug-ins made.")
        return found


def choose(checks: list[Check], sample: int | None, seed: int) -> list[Check]:
    shuffled = random.Random(seed).sample(checks, len(checks))
    if sample is not None:
        return shuffled[:sample]
    chosen: list[Check] = []
    for check in shuffled:
        if len(chosen) < SAMPLE_CELLS and sum(each.seconds for each in [*chosen, check]) <= SAMPLE_SECONDS:
            chosen.append(check)
    return chosen or [min(checks, key=lambda check: check.seconds)]


def _checks(recomputation: Recomputation, selection: str | None) -> Iterator[Check]:
    stored, experiment = recomputation.stored, recomputation.stored.experiment
    for entry in experiment.select(selection).entries:
        seconds = sum(
            stage.cost().seconds for _, task in stored.tasks(entry) for stage in task.stages.values()
        )
        yield Check(experiment.describe(entry.cell), seconds, partial(recomputation.differences, entry))
    paths = experiment.application_files if selection is None else []
    try:
        applications.check_runnable(experiment.settings)
    except InputError as error:
        recomputation.not_recomputed.add(f"the applications ({error})")
        return
    for path in paths:
        seconds = stage_at(path).cost().seconds
        yield Check(stored.applications[path], seconds, partial(recomputation.application_differences, path))


def _older_revisions(stored: Stored) -> str:
    tasks = (task for entry in stored.experiment.entries for _, task in stored.tasks(entry))
    return older_revisions({task.current.result: task.result for task in tasks} | stored.applications)


def _table_differences(stored: Stored, tolerance: float, packed_by: str | None) -> Iterator[str]:
    """Summarise the stored scores again, over the scratch copy of the archive's tables."""
    folder = stored.results / stored.experiment.name
    # Thresholds are estimates with no revision, which another release may make differently.
    names = ["summary.nc", "summary.csv", *["thresholds.csv"] * (packed_by == version("erspud"))]
    archived = {name: _read_table(folder / name) for name in names}
    latex = folder / "thresholds.tex"  # the first release wrote none
    typeset = latex.read_bytes() if "thresholds.csv" in names and latex.is_file() else None
    write_summary(stored.experiment, stored.results, stored.versions)
    if typeset not in (None, latex.read_bytes()):
        yield f"{latex.name} is not the table that the stored scores give"
    for name, old in archived.items():
        tables = (old, _read_table(folder / name))
        arrays = [{str(key): column.to_numpy() for key, column in table.items()} for table in tables]
        arrays[1].pop(OLDER, None)  # it depends on the installed release
        if len(old) != len(tables[1]):
            yield f"{name} has {len(old):,} rows, where the stored scores give {len(tables[1]):,}"
        else:
            rows = [f"{name}, row {row + 1}" for row in range(len(old))]
            yield from differences(arrays[0], arrays[1], rows, tolerance)


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return read_summary(path.parent)[0] if path.suffix == ".nc" else pd.read_csv(path, low_memory=False)
    except (OSError, ValueError, KeyError):
        raise InputError(f"the archive's {path.name} is missing or unreadable") from None
