"""Split a grid with a `find` into series, and follow each through the rounds that are stored.

A search has no file of its own. It runs ordinary cells, whose scores decide which come next.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from erspud.errors import InputError
from erspud.experiment.graph.versions import Pins, Versions
from erspud.experiment.planning.axes import Step, as_item
from erspud.experiment.planning.entries import Entry, grid_entries
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.settings import DEFAULT_MAX_TRIALS, Find, Grid, Range, Settings, mappings_with
from erspud.experiment.stages.score import succeeded
from erspud.experiment.storage import store
from erspud.experiment.userfiles.files import UserFiles
from erspud.report.specs import CORRUPTION_AXES, MODEL_AXES, NUMERIC_AXES, option_column
from erspud.searching import Search, Tally, locate, next_round

# The prior chance that success rises along an axis. The sparsest X fail too, for their rows of zeros.
_RISING = {"p": 1.0, "theta": 0.1, "k": 0.1, "m": 0.1} | dict.fromkeys(CORRUPTION_AXES, 0.0)
_MONOTONE = ("p", *CORRUPTION_AXES)


@dataclass
class Series:
    """One method on the cells that differ only along a searched axis."""

    number: int
    search: Search
    entry_at: Callable[[float], Entry]
    first_round: int
    max_trials: int
    tolerance: float
    _entries: dict[float, Entry] = field(default_factory=dict)

    def visited(self, results: Path | None, pins: Pins = ()) -> list[Entry]:
        """The cells of every finished round and, if more trials are needed, those of the next."""
        entries: list[Entry] = []
        tallies: list[Tally] = []
        done = 0
        while done < self.max_trials and (not tallies or locate(self.search, tallies).capped):
            found = []
            for value, count in next_round(self.search, tallies, self.first_round).items():
                # Cells that differ only in p share their draws, so no trial's number is used twice.
                if trials := range(done, min(done + count, self.max_trials)):
                    entries.append(self._entry(value, trials, pins))
                    found.append(self._tally(value, entries[-1], results) if results else None)
                    done = trials.stop
            if not all(found):
                break
            tallies += filter(None, found)
        return entries

    def stored(self, versions: Versions) -> list[Entry]:
        """As `visited`, under the one set of revisions that has got furthest."""

        def finished(entries: list[Entry]) -> int:
            return sum(self._tally(0, entry, versions.results) is not None for entry in entries)

        current = self.visited(versions.results)
        if finished(current) == len(current):
            return current
        first = current[0].tasks(current[0].methods[0], versions.results)[0]
        older = (self.visited(versions.results, pins) for pins in versions.revisions([first.result]))
        return max([current, *older], key=finished)

    def _entry(self, value: float, trials: range, pins: Pins) -> Entry:
        if value not in self._entries:
            self._entries[value] = self.entry_at(value)
        entry = self._entries[value]
        method = entry.methods[0]._replace(trials=trials, search=self.number, pins=pins)
        return entry._replace(methods=(method,))

    def _tally(self, value: float, entry: Entry, results: Path) -> Tally | None:
        (method,) = entry.methods
        paths = [results / task.result for task in entry.tasks(method, results)]
        try:
            blocks = [_successes(path, path.stat().st_ctime_ns, self.tolerance) for path in paths]
        except FileNotFoundError:
            return None
        return Tally(value, int(np.concatenate(blocks)[: len(method.trials)].sum()), len(method.trials))


@lru_cache(maxsize=100_000)
def _successes(path: Path, _changed: int, tolerance: float) -> np.ndarray:
    return succeeded(store.read(path), tolerance)


def split_searches(settings: Settings, files: UserFiles) -> tuple[list[Grid], list[Series]]:
    """The parts of the grid that search nothing, and a series for each combination of the others' values."""
    plain: list[Grid] = []
    found: dict[tuple[Any, ...], Series] = {}
    for grid in map(settings.complete, settings.grid):
        if not _finds(grid):
            plain.append(grid)
            continue
        if grid.measures or not grid.methods:
            raise InputError(
                "a search follows a method's success; put `measures` in another part of the grid"
            )
        for single in _single_grids(grid):
            if not _finds(single):
                plain.append(single)
                continue
            for series in _series(single, settings, files):
                ends = map(series.entry_at, (series.search.start, series.search.stop))
                key = (series.search, *((entry.cell, entry.methods) for entry in ends))
                series.number = len(found) + 1
                found.setdefault(key, series)
                check_limit("searches", len(found), "grid")
    return plain, list(found.values())


def _series(grid: Grid, settings: Settings, files: UserFiles) -> Iterator[Series]:
    (axis, find), *others = _finds(grid)
    if others:
        raise InputError(f"a search follows one axis, but {axis} and {others[0][0]} both have `find`")

    def entry_with(value: float | str) -> Entry:
        (entry,) = grid_entries(_filled(grid, Step.at(value)), settings, files)
        return entry

    def value_at(value: float | str) -> float:
        entry = entry_with(value)
        options = {each.name: each.value for each in (*entry.varied, *entry.methods[0].varied)}
        return float(options[axis] if axis in options else getattr(entry.cell, axis))

    start, stop = value_at(find.start), value_at(find.stop)
    if not start < stop:
        raise InputError(f"{axis}: a search needs `from` below `to`, not {start:g} and {stop:g}")
    whole = find.whole or value_at(start + (stop - start) / np.pi).is_integer()
    if whole:
        start, stop = float(np.ceil(start)), float(np.ceil(stop))
    rising = _RISING.get(axis, 0.5) if find.direction is None else float(find.direction == "rising")
    search = Search(axis, find.find, start, stop, find.within, rising, whole, axis not in _MONOTONE)
    first_round, cap = grid.trials or settings.trials, grid.max_trials or DEFAULT_MAX_TRIALS
    if first_round > cap:
        raise InputError(f"a search's first round has {first_round} trials; raise `max_trials` from {cap}")
    # There are several only where a score's options are varied.
    for index, method in enumerate(entry_with(start).methods):

        def entry_at(value: float, index: int = index) -> Entry:
            entry = entry_with(value)
            return entry._replace(methods=(entry.methods[index],))

        yield Series(0, search, entry_at, first_round, cap, settings.tolerance_of(method.label))


def _finds(grid: Grid) -> list[tuple[str, Find]]:
    """Each `find` of a grid, with the column of its axis."""
    items = [(axis, item) for axis in NUMERIC_AXES for item in getattr(grid, axis) or ()]
    for choice in mappings_with("vary", [getattr(grid, key) for key in (*MODEL_AXES, "methods")]):
        for name, given in choice["vary"].items() if isinstance(choice["vary"], dict) else ():
            column = name if ":" in str(choice.get("name")) else option_column(name)
            items += [(column, as_item(name, item)) for item in _listed(given)]
    return [(axis, item) for axis, item in items if isinstance(item, Find)]


def _single_grids(grid: Grid) -> Iterator[Grid]:
    """One grid for each combination of values, with formulas kept, since they may follow the search."""
    given = {key: items for key in (*NUMERIC_AXES, *MODEL_AXES, "methods") if (items := getattr(grid, key))}
    axes = {key: [single for item in items for single in _singles(item)] for key, items in given.items()}
    check_limit("searches", prod(map(len, axes.values())), "grid")
    for chosen in product(*axes.values()):
        yield grid.model_copy(update={key: [item] for key, item in zip(axes, chosen, strict=True)})


def _singles(item: Any) -> list[Any]:
    """A range as its steps, and a choice as each combination of its varied options and its Greedy's."""
    if isinstance(item, Range):
        return list(Step.of(item))
    if not isinstance(item, Mapping):
        return [item]
    parts = {"greedy": _singles(item["greedy"])} if "greedy" in item else {}
    if isinstance(vary := item.get("vary"), dict):
        values = [[x for each in _listed(vary[name]) for x in _singles(as_item(name, each))] for name in vary]
        check_limit("searches", prod(map(len, values)), "vary")
        parts["vary"] = [dict(zip(vary, chosen, strict=True)) for chosen in product(*values)]
    return [{**item, **dict(zip(parts, chosen, strict=True))} for chosen in product(*parts.values())]


def _filled(given: Any, value: Step) -> Any:
    """A copy with `value` in place of the `find`."""
    if isinstance(given, Grid):
        return given.model_copy(update={key: _filled(each, value) for key, each in given})
    if isinstance(given, dict):
        return {key: _filled(each, value) for key, each in given.items()}
    if isinstance(given, list):
        return [_filled(each, value) for each in given]
    return value if isinstance(given, Find) else given


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]
