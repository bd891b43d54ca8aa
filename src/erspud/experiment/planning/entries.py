"""The cells that an experiment asks for, each with its methods and their trials."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import NamedTuple

from erspud.errors import InputError
from erspud.experiment.graph.tasks import Task
from erspud.experiment.planning import choices
from erspud.experiment.planning.axes import Varied
from erspud.experiment.planning.choices import Method
from erspud.experiment.planning.grid import expand
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.settings import Data, Grid, Settings, mappings_with
from erspud.experiment.storage.cells import Cell, block_size, blocks
from erspud.experiment.storage.paths import cell_folder, stored_blocks
from erspud.experiment.storage.tokens import decode, is_users, name_of
from erspud.experiment.userfiles.files import UserFiles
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

    def tasks(self, method: Method, results: str | PathLike[str]) -> list[Task]:
        """A task for each block of one method's trials. A stored block may run past the last of them."""
        stored = stored_blocks(results, self.cell, self.seed, dict(method.pins).get(self.cell.source, ""))
        tokens = ("", method.token) if method.is_measure else (method.token, "")
        rest = (*tokens, self.truth, method.greedy, method.scores, method.pins)
        return [
            Task(self.cell, self.seed, block, *rest) for block in blocks(self.cell, method.trials, stored)
        ]


def grid_entries(grid: Grid, settings: Settings, files: UserFiles) -> Iterator[Entry]:
    own_methods, own_measures, scores = grid.methods or [], grid.measures or [], settings.scores or []
    trials, by_size = range(grid.trials or settings.trials), {}
    is_varied = any(mappings_with("vary", [own_methods, own_measures, scores]))
    for cell, formulas, varied in expand(grid, files):
        axes = ("n", "m", "theta", "k", "p") if is_varied else ("n", "m")
        known = {axis: size for axis in axes if (size := getattr(cell, axis))}
        if (key := tuple(known.items())) not in by_size:
            methods = [
                *choices.methods(own_methods, scores, files, known),
                *choices.measures(own_measures, known),
            ]
            by_size[key] = choices.distinct([each._replace(trials=trials) for each in methods])
        yield Entry(cell, settings.seed, by_size[key], formulas, varied=varied)


def data_entry(data: Data, settings: Settings, files: UserFiles) -> Entry:
    import numpy as np

    from erspud.matrices.arrays import check_samples  # loads xarray, which only data needs here

    options = data.model_dump(include={"variable", "samples", "offset", "transform"})
    # The rank changes Y itself only through the offset.
    token = files.add_matrix(data.path, options | {"rank": data.offset and data.rank})
    Y = files.data(token, offset=False)  # an offset is slow to find, and leaves the shape alone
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
    given, known = data.method or settings.methods, {"n": n, "p": p}
    found = choices.methods(given, settings.scores or [], files, known, data.rank)
    methods = [each._replace(trials=range(settings.trials)) for each in found]
    ranks = (None if is_users(each.token) else decode(each.token)[1].get("rank") for each in methods)
    for rank in {rank or data.rank for rank in ranks}:
        check_samples(Y, rank, data.path)
    seed = settings.seed if data.seed is None else data.seed
    return Entry(Cell(n, p, data=token), seed, choices.distinct(methods), {}, truth, bool(np.isnan(Y).any()))


def merge(entries: Iterable[Entry]) -> list[Entry]:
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
        added = sum(len(each.trials) for each in entry.methods)
        added -= sum(len(each.trials) for each in earlier.methods) if earlier else 0
        rows += added
        jobs += max(
            -(-added // block_size(entry.cell)), len(entry.methods) - len(earlier.methods if earlier else ())
        )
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
