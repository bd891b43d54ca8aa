"""An experiment, checked and expanded: its cells, the methods on each, and the tasks that follow."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from erspud.errors import InputError, unknown
from erspud.experiment.graph.tasks import Case, Chain, Task
from erspud.experiment.graph.versions import Versions
from erspud.experiment.planning import applications, choices, figures
from erspud.experiment.planning.axes import Varied
from erspud.experiment.planning.choices import Method
from erspud.experiment.planning.grid import expand
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.selection import matcher
from erspud.experiment.planning.settings import Data, Settings, check_settings, mappings_with
from erspud.experiment.planning.yaml_file import read_yaml
from erspud.experiment.storage.cells import Cell, block_size, blocks
from erspud.experiment.storage.paths import cell_folder, stored_blocks
from erspud.experiment.storage.tokens import decode, is_users, name_of
from erspud.experiment.userfiles.content_hashes import StoredNames
from erspud.experiment.userfiles.files import UserFiles
from erspud.methods.table import check_capable, check_installed
from erspud.report.specs import MODEL_AXES
from erspud.theory.table import check_cell


class Entry(NamedTuple):
    """A cell as an experiment asks for it."""

    cell: Cell
    seed: int
    methods: tuple[Method, ...]
    formulas: Mapping[str, str] = {}
    truth: str = ""
    has_gaps: bool = False  # whether the user's matrix has missing entries
    varied: tuple[Varied, ...] = ()  # the options of its model that are axes


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    entries: list[Entry]
    files: UserFiles
    file: Path

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def application_files(self) -> list[str]:
        """The files of `applications:`. They belong to no cell, and the report reads them directly."""
        return [path for path, _ in applications.files(self.settings)]

    def file_from(self, results: Path) -> str:
        """The experiment file as a results folder names it: from that folder, so that both may move."""
        return os.path.relpath(self.file.resolve(), results.resolve())

    def tasks(self, results: str | PathLike[str]) -> Iterator[tuple[Entry, Method, Task]]:
        """Every block of every cell under each of its methods. A stored block may run past `trials`."""
        for entry, method, tasks in self.chains(results):
            yield from ((entry, method, task) for task in tasks)

    def chains_of_files(self, results: str | PathLike[str], with_applications: bool = True) -> list[Chain]:
        """The tasks, and then the cases of `applications:`."""
        cases = [Case(path.rpartition("/")[0]) for path in self.application_files if with_applications]
        return [*(task for *_, task in self.tasks(results)), *cases]

    def stored_tasks(
        self, versions: Versions, entries: Iterable[Entry] | None = None
    ) -> Iterator[tuple[Entry, Method, Task]]:
        """As `tasks`, but under an older revision where that has results and the current one lacks them."""
        for entry, method, current in self.chains(versions.results, entries):
            for task in versions.tasks(current, self.settings.trials, current[0].last_stage):
                yield entry, method, task

    def chains(
        self, results: str | PathLike[str], entries: Iterable[Entry] | None = None
    ) -> Iterator[tuple[Entry, Method, list[Task]]]:
        """The tasks, grouped by cell and method."""
        for entry in self.entries if entries is None else entries:
            stored = stored_blocks(results, entry.cell, entry.seed)
            ranges = list(blocks(entry.cell, self.settings.trials, stored))
            for method in entry.methods:
                tokens = ("", method.token) if method.is_measure else (method.token, "")
                rest = (*tokens, entry.truth, method.greedy, method.scores)
                yield entry, method, [Task(entry.cell, entry.seed, block, *rest) for block in ranges]

    @property
    def varied(self) -> list[str]:
        """The columns of the options under `vary`."""
        of_cells = (each.name for entry in self.entries for each in entry.varied)
        of_methods = (each.name for entry in self.entries for own in entry.methods for each in own.varied)
        return list(dict.fromkeys([*of_cells, *of_methods]))

    def select(self, wanted: str | Mapping[str, Any] | None) -> "Experiment":
        """The part that matches `n=20,theta=0.1,method=volume`, or a mapping of the same."""
        if wanted is None:
            return self
        labels = {method.label for entry in self.entries for method in entry.methods}
        has_cell, has_method = matcher(wanted, self.files, labels, self.varied)
        entries = [
            entry._replace(methods=methods)
            for entry in self.entries
            if has_cell(entry.cell)
            and (
                methods := tuple(each for each in entry.methods if has_method(entry.cell, entry.varied, each))
            )
        ]
        if not entries:
            asked = wanted if isinstance(wanted, str) else ",".join(f"{k}={v}" for k, v in wanted.items())
            example = f"{self.describe(self.entries[0].cell)},method={self.entries[0].methods[0].label}"
            raise InputError(f"no cell of {self.name} matches {asked}; one that exists is {example}")
        return replace(self, entries=entries)

    def describe(self, cell: Cell) -> str:
        """A cell as `--cell` takes it, without the axes that have their defaults."""
        if cell.data:
            return f"data={self.files.title(cell.data)}"
        axes = {"n": cell.n, "m": cell.m != cell.n and cell.m, "theta": cell.theta, "k": cell.k, "p": cell.p}
        kinds = {axis: token for axis in MODEL_AXES if (token := getattr(cell, axis))}
        axes |= {"noise": cell.noise} | cell.damage()
        words = [f"{axis}={value}" for axis, value in axes.items() if value]
        words += [f"{axis}={self.files.title(token)}" for axis, token in kinds.items() if token != "gaussian"]
        return ",".join(words)

    def check_runnable(self) -> None:
        """Refuse a missing extra, a broken plug-in or too high a `rank`. This imports the user's code."""
        self.check_capable(with_rank=True)
        applications.check_runnable(self.settings)
        tokens = {getattr(entry.cell, axis) for entry in self.entries for axis in MODEL_AXES}
        for method in {each for entry in self.entries for each in entry.methods if not each.is_measure}:
            tokens |= {method.token, method.greedy, *method.scores}
            if not is_users(method.token):
                check_installed(name_of(method.token))
        for token in sorted(filter(self.files.is_plugin, tokens)):
            self.files.check(token)

    def check_capable(self, with_rank: bool = False) -> None:
        """Refuse a built-in method that cannot take one of its cells.

        Too high a `rank` stops only a run, since earlier releases stored failed trials for it.
        """
        for entry in self.entries:
            cell = entry.cell
            for method in entry.methods:
                if method.is_measure or is_users(method.token):
                    continue
                name, options = decode(method.token)
                rank = options.get("rank", 0) if with_rank else 0
                try:
                    check_capable(name, max(cell.m or 0, rank) > cell.n, bool(cell.masked) or entry.has_gaps)
                except InputError as error:
                    asked = f" with rank {rank}" if rank > cell.n else ""
                    raise InputError(f"{self.describe(cell)}{asked}: {error}") from None

    def resolved(self) -> dict[str, Any]:
        """The settings as plain data, with defaults filled in and no absolute path."""
        settings = self.settings.plain()
        for owner in mappings_with("files", settings):
            paths = map(Path, owner["files"] if isinstance(owner["files"], list) else [owner["files"]])
            owner["files"] = [path.name if path.is_absolute() else str(path) for path in paths]
        figures.read_styles(settings, self.files)
        text = json.dumps(settings)
        for name, path in self.files.paths.items():
            if path.is_absolute():
                text = text.replace(json.dumps(str(path)), json.dumps(self.files.shown[name]))
        return json.loads(text)


def read_experiment(
    *paths: str | PathLike[str], overrides: Mapping[str, Any] | None = None, results: Path | None = None
) -> Experiment:
    """Read and check an experiment file. Later files, then `overrides`, replace its top-level keys."""
    given: dict[str, Any] = {}
    for path in paths:
        given |= read_yaml(Path(path))
    return plan_experiment(given | dict(overrides or {}), Path(paths[0]), results)


def plan_experiment(given: Mapping[str, Any], file: Path, results: Path | None = None) -> Experiment:
    """Check and expand the settings of `file`. Plug-ins take the names that they have in `results`."""
    try:
        settings = check_settings(given, default_name=file.stem)
        files = UserFiles(file.parent, StoredNames(results))
        entries = _merge(_entries(settings, files), settings.trials)
        _check_figures(settings, entries)
        _check_tolerances(settings, entries)
        applications.files(settings)  # checks their methods
        experiment = Experiment(settings, entries, files, file)
        experiment.check_capable()
        figures.check(experiment)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    return experiment


def _entries(settings: Settings, files: UserFiles) -> Iterator[Entry]:
    for grid in settings.grid:
        own_methods = settings.methods if grid.methods is None else grid.methods
        own_measures = settings.measures if grid.measures is None else grid.measures
        scores, by_size = settings.scores or [], {}
        is_varied = any(mappings_with("vary", [own_methods, own_measures, scores]))
        for cell, formulas, varied in expand(grid, files):
            axes = ("n", "m", "theta", "k", "p") if is_varied else ("n", "m")
            known = {axis: size for axis in axes if (size := getattr(cell, axis))}
            if (key := tuple(known.items())) not in by_size:
                methods = choices.methods(own_methods, scores, files, known)
                by_size[key] = choices.distinct([*methods, *choices.measures(own_measures, known)])
            yield Entry(cell, settings.seed, by_size[key], formulas, varied=varied)
    for data in settings.data:
        yield _data_entry(data, settings, files)


def _data_entry(data: Data, settings: Settings, files: UserFiles) -> Entry:
    import numpy as np

    from erspud.matrices.arrays import check_samples  # loads xarray, which only data needs here

    options = data.model_dump(include={"variable", "samples", "offset", "transform"})
    # The rank changes Y itself only through the offset.
    token = files.add_matrix(data.path, options | {"rank": data.offset and data.rank})
    Y = files.data(token, offset=False)  # an offset is slow to find, and leaves the shape alone
    check_samples(Y, data.rank, data.path)
    n, p = Y.shape
    check_limit("entries in Y (n × p)", n * p, data.path)
    check_limit("features (n)", n, data.path)
    if isinstance(data.rank, int):
        check_limit("atoms (m)", data.rank, f"rank = {data.rank}")
        check_limit("entries in X (m × p)", data.rank * p, data.path)
    truth = ""
    if data.truth:
        truth = files.add_matrix(data.truth.path, {"variable": data.truth.variable})
        rows, columns = files.matrix(truth).shape
        if rows != n:
            raise InputError(
                f"truth: {data.truth.path} is {rows} × {columns}; A needs {n} rows, an atom a column"
            )
    methods = list(
        choices.methods(
            data.method or settings.methods, settings.scores or [], files, {"n": n, "p": p}, data.rank
        )
    )
    seed = settings.seed if data.seed is None else data.seed
    return Entry(Cell(n, p, data=token), seed, choices.distinct(methods), {}, truth, bool(np.isnan(Y).any()))


def _merge(entries: Iterator[Entry], trials: int) -> list[Entry]:
    """One entry for each cell, however many parts of the grid hold it."""
    merged: dict[Cell, Entry] = {}
    rows = jobs = 0
    for entry in entries:
        _check_entry(entry)
        if earlier := merged.get(entry.cell):
            if (earlier.seed, earlier.truth) != (entry.seed, entry.truth):
                raise InputError(
                    "data: a matrix is listed twice with different `seed` or `truth`; list it once"
                )
            formulas = {**entry.formulas, **{axis: text for axis, text in earlier.formulas.items() if text}}
            entry = entry._replace(
                methods=choices.distinct([*earlier.methods, *entry.methods]),
                formulas=formulas,
                varied=earlier.varied or entry.varied,
            )
        merged[entry.cell] = entry
        added = len(entry.methods) - len(earlier.methods if earlier else ())
        rows += added * trials
        jobs += added * -(-trials // block_size(entry.cell))
        check_limit("cells", len(merged), "grid")
        check_limit("rows in the summary (cells × methods × trials)", rows, "trials")
        check_limit("blocks of trials (over all cells and methods)", jobs, "trials")
    return list(merged.values())


def _check_entry(entry: Entry) -> None:
    if not entry.methods:
        raise InputError("methods: name at least one method or measure")
    check_limit("characters in a folder's name", len(cell_folder(entry.cell)), "values, dictionary or data")
    for method in entry.methods:
        names = [each.name for each in (*entry.varied, *method.varied)]
        if twice := {name for name in names if names.count(name) > 1}:
            raise InputError(
                f"vary: two options of {method.label} and its cell are called {min(twice)}; rename one"
            )
        if method.is_measure:
            check_cell(name_of(method.token), entry.cell.model())
        elif name_of(method.token) == "all-pairs":
            check_limit("samples (p) for all-pairs", entry.cell.p, f"p = {entry.cell.p}")


def _check_figures(settings: Settings, entries: list[Entry]) -> None:
    for axis in {axis for figure in settings.figures or () for axis in figure.axes} & {*Cell._fields}:
        if all(getattr(entry.cell, axis) in (None, "") for entry in entries):
            raise InputError(f"figures: no cell has the axis {axis}; plot one that the experiment has")


def _check_tolerances(settings: Settings, entries: list[Entry]) -> None:
    labels = dict.fromkeys(["default", *(method.label for entry in entries for method in entry.methods)])
    for label in settings.tolerance if isinstance(settings.tolerance, dict) else ():
        if label not in labels:
            raise unknown("label under `tolerance`:", label, labels)
