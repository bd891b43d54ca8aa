"""An experiment, checked and expanded: its cells, the methods on each, and the tasks that follow."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from erspud.errors import InputError, unknown
from erspud.experiment.graph.tasks import Case, Chain, Task
from erspud.experiment.graph.versions import Versions
from erspud.experiment.planning import applications, figures
from erspud.experiment.planning.choices import Method
from erspud.experiment.planning.entries import Entry, data_entry, grid_entries, merge
from erspud.experiment.planning.searches import Series, split_searches
from erspud.experiment.planning.selection import matcher
from erspud.experiment.planning.settings import Settings, check_settings, mappings_with
from erspud.experiment.planning.yaml_file import read_yaml
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.tokens import decode, is_users, name_of
from erspud.experiment.userfiles.content_hashes import StoredNames
from erspud.experiment.userfiles.files import UserFiles
from erspud.methods.table import check_capable, check_installed
from erspud.report.specs import MODEL_AXES


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    entries: list[Entry]
    files: UserFiles
    file: Path
    fixed: list[Entry]  # the entries that no search decides
    series: list[Series]

    def advanced(self, results: Path | None) -> "Experiment":
        """The whole experiment, with the cells that its searches have visited and will visit next."""
        return self._with(entry for series in self.series for entry in series.visited(results))

    def as_stored(self, versions: Versions) -> "Experiment":
        """As `advanced`, but a search that got further under an older revision is followed under that."""
        return self._with(entry for series in self.series for entry in series.stored(versions))

    def _with(self, searched: Iterable[Entry]) -> "Experiment":
        return replace(self, entries=merge([*self.fixed, *searched])) if self.series else self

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
            tasks = (
                current if method.search else versions.tasks(current, method.trials, current[0].last_stage)
            )
            yield from ((entry, method, task) for task in tasks)

    def chains(
        self, results: str | PathLike[str], entries: Iterable[Entry] | None = None
    ) -> Iterator[tuple[Entry, Method, list[Task]]]:
        """The tasks, grouped by cell and method."""
        for entry in self.entries if entries is None else entries:
            yield from ((entry, method, entry.tasks(method, results)) for method in entry.methods)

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
        figures.read_styles(settings, self.files)
        for owner in mappings_with("files", settings):
            paths = map(Path, owner["files"] if isinstance(owner["files"], list) else [owner["files"]])
            owner["files"] = [path.name if path.is_absolute() else str(path) for path in paths]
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
        grids, series = split_searches(settings, files)
        sampled = (entry for grid in grids for entry in grid_entries(grid, settings, files))
        fixed = merge(chain(sampled, (data_entry(data, settings, files) for data in settings.data)))
        # A search is checked at both its ends before any trial runs.
        ends = [each.entry_at(end) for each in series for end in (each.search.start, each.search.stop)]
        experiment = Experiment(
            settings, merge([*fixed, *ends]) if ends else fixed, files, file, fixed, series
        )
        _check_figures(settings, experiment.entries)
        _check_tolerances(settings, experiment.entries)
        applications.files(settings)  # checks their methods
        experiment.check_capable()
        figures.check(experiment)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    return experiment.advanced(results)


def _check_figures(settings: Settings, entries: list[Entry]) -> None:
    for axis in {axis for figure in settings.figures or () for axis in figure.axes} & {*Cell._fields}:
        if all(getattr(entry.cell, axis) in (None, "") for entry in entries):
            raise InputError(f"figures: no cell has the axis {axis}; plot one that the experiment has")


def _check_tolerances(settings: Settings, entries: list[Entry]) -> None:
    labels = dict.fromkeys(["default", *(method.label for entry in entries for method in entry.methods)])
    for label in settings.tolerance if isinstance(settings.tolerance, dict) else ():
        if label not in labels:
            raise unknown("label under `tolerance`:", label, labels)
