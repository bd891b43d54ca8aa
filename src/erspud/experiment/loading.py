"""`erspud.load`: one cell's stage as a Dataset."""

import warnings
from dataclasses import replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from erspud.errors import InputError
from erspud.experiment.freshness import Inventory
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
        `X`, `A`, `Y`, `candidates`, `recovery`, `score`, `grade` (the user's scores) or `measure`,
        or the rule that writes it.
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
    versions = Versions(results)
    experiment = read_experiment(config, results=Path(results)).as_stored(versions).select(cell)
    places: dict[tuple[str, ...], dict[str, Any]] = {}
    tasks: dict[range, Task] = {}
    wanted: set[int] = set()
    for entry, method, chain in experiment.chains(results):
        varied = {each.name: each.value for each in (*entry.varied, *method.varied)}
        any_block = replace(chain[0].current, trials=range(1))
        if paths := tuple(each.path for each in any_block.stages.values() if each.file == stage):
            places[paths] = entry.cell._asdict() | {"method": method.label} | varied
            stored = chain if method.search else versions.tasks(chain, method.trials, stage)
            tasks |= {task.trials: task for task in stored}
            wanted.update(method.trials)
    if not places:
        raise InputError(f"the matching cells have no stage {stage}")
    if len(places) > 1:
        names = dict.fromkeys(name for place in places.values() for name in place)
        open_axes = [name for name in names if len({place.get(name) for place in places.values()}) > 1]
        raise InputError(f"{len(places)} results match; also give {', '.join(open_axes)}")
    first, *_ = blocks = list(tasks.values())
    keys = [key for key, each in first.stages.items() if each.file == stage]
    outdated = Inventory(Path(results), blocks).outdated if not first.stages[stage].seeded else ()
    for task, key in product(blocks, keys):
        if task.files[key] in outdated or not Path(results, task.files[key]).exists():
            state = "is stale" if task.files[key] in outdated else "is not computed yet"
            raise InputError(
                f"{Path(results, task.current.files[key])} {state}; run `erspud run {config}` first"
            )
    dataset, *others = (
        _join([store.read(Path(results, task.files[key])) for task in blocks]) for key in keys
    )
    dataset = dataset.assign({name: each[name] for each in others for name in each.data_vars})
    dataset = dataset.sel(trial=sorted(wanted))
    if older := older_revisions({first.current.files[stage]: first.files[stage]}):
        message = f"these results are of an older revision: {older}; `erspud run {config}` computes them anew"
        warnings.warn(message, stacklevel=2)
        dataset.attrs[OLDER] = older
    return dataset


def _join(records: list[store.Record]) -> xarray.Dataset:
    """Concatenate along `trial`, padding where blocks differ in their candidates or atoms."""
    variables: store.Variables = {}
    trials = np.unique(np.concatenate([record["trial"] for record in records]))
    for name, (dimensions, _) in {name: each for r in records for name, each in r.variables.items()}.items():
        holders = [record for record in records if name in record.variables]
        rows = {
            trial: np.asarray(row) for r in holders for trial, row in zip(r["trial"], r[name], strict=True)
        }
        variables[name] = (
            dimensions,
            stack({int(trials.searchsorted(t)): row for t, row in rows.items()}, len(trials)),
        )
    first, *others = (record.attributes for record in records)
    shared = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    return store.Record(variables, shared).to_xarray()
