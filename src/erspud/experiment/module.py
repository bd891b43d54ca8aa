"""What a user's own Snakefile needs: `erspud.snakefile` and `erspud.stage_files`."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from erspud.errors import InputError
from erspud.experiment.graph.tasks import file_of
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.running.sweep import Sweep
from erspud.experiment.shipped import SHIPPED


def snakefile() -> str:
    """The path of the workflow, for the `snakefile:` of a Snakemake `module`."""
    return str(SHIPPED / "workflow" / "Snakefile")


def stage_files(
    config: str | PathLike[str], stage: str, results: str | PathLike[str] | None = None, **cell: Any
) -> list[str]:
    """The paths of one stage's files for every matching cell, whether or not they exist yet.

    The cells of a search are not known in advance, and are left out.

    Parameters
    ----------
    config
        The experiment file. After a `use rule` of that experiment, the run's overrides apply to it.
    stage
        As for `erspud.load`.
    results
        The results folder: by default that of the run, or `results`.
    **cell
        Any axes, and `method`: `n=20, theta="2/n"`.
    """
    file = file_of(stage)
    runs = [sweep for sweep in Sweep.known if sweep.asked.file.resolve() == Path(config).resolve()]
    runs = [sweep for sweep in runs if results is None or sweep.results == Path(results)]
    folder = runs[-1].results if runs else Path(results or "results")
    experiment = runs[-1].whole if runs else read_experiment(config, results=folder)
    if not experiment.fixed:
        raise InputError(
            "a search's cells are not known in advance; let the rule wait for summary.nc instead"
        )
    experiment = replace(experiment, entries=experiment.fixed)
    stages = (each for *_, task in experiment.select(cell).tasks(folder) for each in task.stages.values())
    if paths := dict.fromkeys(each.path for each in stages if each.file == file):
        return [str(folder / path) for path in paths]
    raise InputError(f"the matching cells have no stage {file}")
