"""`erspud.load`: one cell's stage as a Dataset."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from erspud.errors import InputError
from erspud.experiment.graph.tasks import Task, file_of
from erspud.experiment.graph.versions import OLDER, Versions, older_revisions
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store
from erspud.experiment.storage.packing import stack


def load(
    config: str | PathLike[str], stage: str, results: str | PathLike[str] | None = None, **cell: Any
) -> xarray.Dataset:
    """Read one stage of one cell into memory, with its blocks of trials joined.

    Parameters
    ----------
    config
        The experiment file.
    stage
        `X`, `A`, `Y`, `candidates`, `recovery`, `score` or `measure`, or the rule that writes it.
    results
        The results folder: by default `results` here or, if there is none, beside the experiment file.
    **cell
        Enough axes, and `method`, to single out one file: `n=20, theta="2/n", method="all-pairs"`.

    Results of an older revision are read where there are no current ones. A warning then says so, and the
    attribute `older_revision` names the revisions.
    """
    stage = file_of(stage)
    if results is None:
        results = "results" if Path("results").is_dir() else Path(config).parent / "results"
    experiment = read_experiment(config).select(cell)
    distinct: dict[str, tuple[str, list[Task]]] = {
        tasks[0].files[stage]: (method.label, tasks)
        for _, method, tasks in experiment.chains(results)
        if stage in tasks[0].files
    }
    if not distinct:
        raise InputError(f"the matching cells have no stage {stage}")
    if len(distinct) > 1:
        axes = zip(*((*tasks[0].cell, label) for label, tasks in distinct.values()), strict=True)
        names = (*experiment.entries[0].cell._fields, "method")
        open_axes = [name for name, values in zip(names, axes, strict=True) if len(set(values)) > 1]
        raise InputError(f"{len(distinct)} results match; also give {', '.join(open_axes)}")
    ((_, current),) = distinct.values()
    tasks = Versions(results).tasks(current, experiment.settings.trials, stage)
    for task in tasks:
        if not Path(results, task.files[stage]).exists():
            absent = Path(results, task.current.files[stage])
            raise InputError(f"{absent} is not computed yet; run `erspud run {config}` first")
    records = [store.read(Path(results, task.files[stage])) for task in tasks]
    dataset = _join(records).isel(trial=slice(experiment.settings.trials))
    if older := older_revisions({current[0].files[stage]: tasks[0].files[stage]}):
        message = f"these results are of an older revision: {older}; `erspud run {config}` computes them anew"
        warnings.warn(message, stacklevel=2)
        dataset.attrs[OLDER] = older
    return dataset


def _join(records: list[store.Record]) -> xarray.Dataset:
    """Concatenate along `trial`, padding where blocks differ in their candidates or atoms."""
    variables: store.Variables = {}
    trials = np.concatenate([record["trial"] for record in records])
    for name, (dimensions, _) in {name: each for r in records for name, each in r.variables.items()}.items():
        holders = [record for record in records if name in record.variables]
        rows = {
            trial: np.asarray(row) for r in holders for trial, row in zip(r["trial"], r[name], strict=True)
        }
        variables[name] = (dimensions, stack(rows, len(trials)))
    first, *others = (record.attributes for record in records)
    shared = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    return store.Record(variables, shared).to_xarray()
