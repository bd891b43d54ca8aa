"""One row for each cell, method and trial, and the files of `results/NAME/` that follow from them."""

import json
import shutil
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from erspud.errors import InputError
from erspud.experiment.freshness import MANIFEST, REPORT, results_digest, settings_digest
from erspud.experiment.graph.versions import OLDER, Versions, older_revisions
from erspud.experiment.planning import applications
from erspud.experiment.planning.choices import Method
from erspud.experiment.planning.entries import Entry
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.planning.settings import check_settings
from erspud.experiment.stages.score import succeeded
from erspud.experiment.storage import store
from erspud.experiment.storage.revisions import FORMAT_VERSION
from erspud.report.specs import CORRUPTION_AXES, DAMAGE_AXES, FORMULA_AXES, MODEL_AXES, SEARCH_COLUMNS

if TYPE_CHECKING:
    from erspud.report.sections import Section

_FIRST = ["n", "m", "theta", "k", "p", "values", "dictionary", *CORRUPTION_AXES, "method", "trial"]
_FIRST += ["error", "oracle_error", "success", "seconds"]
_TEXTS = ["status", "diagnosis", "failure", "processor"]
_MACHINE = ["threads", "processor"]
_WHOLE = ["m", "k", "success", "atoms", "surplus_atoms", "threads"]


def collect(experiment: Experiment, versions: Versions, outdated: Container[str] = ()) -> pd.DataFrame:
    """The summary of what is stored and not `outdated`. Other trials are `missing`, with no numbers."""
    blocks, counts, options = [], [], experiment.varied
    trials: list[int] = []
    found: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
    for entry, method, task in experiment.stored_tasks(versions):
        paths = [path for path in task.results if path not in outdated and (versions.results / path).exists()]
        block = _axes(experiment, entry, method) | {"missing": task.result not in paths}
        block[OLDER] = "" if block["missing"] else older_revisions({task.current.result: task.result})
        wanted = task.trials[: method.trials.stop - task.trials.start]
        taken = set(options)
        for path in [] if block["missing"] else paths:
            record = store.read(versions.results / path)
            block |= {key: record.attributes[key] for key in _MACHINE if key in record.attributes}
            if twice := taken & record.variables.keys() - {"trial"}:
                raise InputError(f"scores: {min(twice)!r} names two columns of the summary; rename one")
            taken |= record.variables.keys()
            for name, array in _by_trial(record, experiment.settings.tolerance_of(method.label)).items():
                found[name].append((len(trials), array[: len(wanted)]))
        blocks.append(block)
        counts.append(len(wanted))
        trials.extend(wanted)
    for name in options:
        is_text = any(isinstance(block.get(name), str | bool) for block in blocks)
        for block in blocks:
            block[name] = str(block.get(name, "")) if is_text else float(block.get(name, np.nan))
            block.setdefault(f"{name}_formula", "")
    summary = pd.DataFrame(blocks).iloc[np.repeat(range(len(blocks)), counts)].reset_index(drop=True)
    scores = {name: _column(pieces, len(trials)) for name, pieces in found.items()}
    summary = summary.assign(**scores | {"trial": trials})
    summary = summary.reindex(columns=list(dict.fromkeys([*_FIRST, *summary.columns, *_TEXTS, *_WHOLE])))
    summary = summary.astype(dict.fromkeys(["m", "theta", "k", *CORRUPTION_AXES], float))
    summary[_TEXTS] = summary[_TEXTS].astype(object).fillna("").astype(str)
    tolerances = summary["method"].map(experiment.settings.tolerance_of)
    success = succeeded(summary, tolerances)
    summary["success"] = success.astype(float).where(summary["error"].notna())
    if experiment.series:
        searches = pd.DataFrame({series.number: vars(series.search) for series in experiment.series}).T
        summary = summary.join(searches.add_prefix("search_"), on="search")
        summary = summary.astype(dict.fromkeys(SEARCH_COLUMNS[2:], float)).fillna({"search_axis": ""})
    return summary


def _axes(experiment: Experiment, entry: Entry, method: Method) -> dict[str, Any]:
    axes: dict[str, Any] = entry.cell._asdict() | {"method": method.label}
    axes |= {"search": method.search or np.nan} if experiment.series else {}
    own_columns = [each.name for each in entry.varied]
    axes |= {axis: experiment.files.title(axes[axis], own_columns) for axis in (*MODEL_AXES, "data")}
    axes |= {f"{axis}_formula": entry.formulas.get(axis, "") for axis in FORMULA_AXES}
    for each in (*entry.varied, *method.varied):
        axes |= {each.name: each.value, f"{each.name}_formula": each.formula}
    return axes | dict.fromkeys(DAMAGE_AXES if entry.cell.data else ())


def _by_trial(record: store.Record, tolerance: float) -> dict[str, np.ndarray]:
    """The share of atoms recovered is worked out here, so that a new tolerance redoes no score."""
    arrays = {name: array for name, (_, array) in record.variables.items() if array.ndim == 1}
    if "atom_errors" in record.variables:
        errors = record["atom_errors"]
        arrays["atoms_recovered"] = (errors <= tolerance).sum(axis=1) / np.maximum(
            errors.shape[1], record["atoms"]
        )
    return arrays


def plugin_warnings(summary: pd.DataFrame) -> Iterator[tuple[str, bool]]:
    """What went wrong in the user's methods and Greedys, each with whether it spoilt every trial."""
    rows = summary[~summary["missing"]].reindex(columns=["method", "success", "traceback", "pruned"])
    for label, own in rows.groupby("method", sort=False):
        if traces := [trace for trace in own["traceback"].dropna() if trace]:
            count = f"{len(traces):,} of {len(own):,} trials"
            yield (
                f"{label} raised an exception in {count}. The first:\n{traces[0].rstrip()}",
                len(traces) == len(own),
            )
        if short := ((own["pruned"] == 1) & (own["success"] != 1)).sum():
            yield (
                (
                    f"{label} did not succeed in {short:,} trials where its Greedy saw only the "
                    "sparsest candidates. "
                    "Too few may have been kept for it: raise the method's `keep`, or set `keep: all`."
                ),
                False,
            )


def write_summary(
    experiment: Experiment, results: Path, versions: Versions | None = None, outdated: Container[str] = ()
) -> pd.DataFrame:
    """Write summary.nc, summary.csv, the thresholds and, last, the manifest that vouches for them."""
    from erspud.experiment.thresholds import thresholds
    from erspud.report.latex import thresholds_tex

    folder, settings = results / experiment.name, experiment.resolved()
    versions = versions or Versions(results)
    experiment = experiment.as_stored(versions)
    # An older file has another path, so a run never takes a summary that used one for current.
    sources = [path for *_, task in experiment.stored_tasks(versions) for path in task.results]
    sources = list(dict.fromkeys([*sources, *versions.files(experiment.application_files).values()]))
    digests = {"settings_digest": settings_digest(experiment, sources)}
    digests["results_digest"] = results_digest(results, sources)
    summary = collect(experiment, versions, outdated)
    for earlier in (MANIFEST, REPORT):
        (folder / earlier).unlink(missing_ok=True)
    arrays = {
        name: column.to_numpy(np.int8 if name == "missing" else None) for name, column in summary.items()
    }
    attributes = {key: settings[key] for key in ("name", "seed", "trials")}
    attributes["tolerance"] = experiment.settings.tolerance_of("default")
    attributes |= {"settings": json.dumps(settings), "input_digest": digests["results_digest"]}
    store.write(
        folder / "summary.nc", {str(name): (("row",), array) for name, array in arrays.items()}, attributes
    )
    table = summary.drop(columns="traceback", errors="ignore")
    _write_csv(table.astype(dict.fromkeys({*_WHOLE, "search"} & {*table}, "Int64")), folder / "summary.csv")
    _write_csv(crossings := thresholds(summary), folder / "thresholds.csv")
    with store.replacing(folder / "thresholds.tex") as temporary:
        temporary.write_text(thresholds_tex(crossings), encoding="ascii")
    complete = not (summary["missing"] | (summary[OLDER] != "")).any()
    complete = complete and all((results / source).exists() for source in sources)
    manifest = {
        "format_version": FORMAT_VERSION,
        "complete": complete,
        "file": experiment.file_from(results),
        **digests,
    }
    with store.replacing(folder / MANIFEST) as temporary:
        temporary.write_text(json.dumps(manifest | {"settings": settings}, indent=1), encoding="utf-8")
    return summary


def read_summary(folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The summary and the settings, as `write_summary` stored them in `results/NAME`."""
    record = store.read(folder / "summary.nc")
    summary = pd.DataFrame({name: record[name] for name in record.variables}).astype({"missing": bool})
    return summary, json.loads(record.attributes["settings"])


def draw_report(folder: Path) -> list[str]:
    """Write the figures and the page. Returns its notes on plug-ins and on results of older revisions."""
    from erspud.experiment.thresholds import thresholds
    from erspud.report.page import write_report

    summary, settings = read_summary(folder)
    # Drawn aside and moved in, the page last, so that a report which exists is whole.
    draft = folder / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    labels = (
        dict(applications.files(check_settings(settings, folder.name))) if "applications" in settings else {}
    )
    used = Versions(folder.parent).files(labels)
    used = {path: stored for path, stored in used.items() if (folder.parent / stored).exists()}
    notes = [
        *(text for text, _ in plugin_warnings(summary)),
        *_older_note("trials", summary.get(OLDER, [])),
        *_older_note("files of the applications", (older_revisions({k: v}) for k, v in used.items())),
    ]
    extra = _application_sections({folder.parent / used[path]: labels[path] for path in used})
    write_report(draft, summary, thresholds(summary), settings, extra, notes)
    shutil.rmtree(folder / "figures", ignore_errors=True)
    for made in sorted(draft.iterdir(), key=lambda path: path.name == REPORT):
        made.replace(folder / made.name)
    draft.rmdir()
    return notes


def _older_note(things: str, revisions: Iterable[str]) -> Iterator[str]:
    if older := list(filter(None, revisions)):
        named = dict.fromkeys(name for each in dict.fromkeys(older) for name in each.split(", "))
        yield (
            f"{len(older):,} {things} are of an older revision: {', '.join(named)}. "
            "`erspud run` computes them anew."
        )


def _application_sections(labels: dict[Path, str]) -> Iterator["Section"]:
    if labels:
        from erspud.report.applications import sections

        yield from sections(
            store.read(path).to_xarray().assign_attrs(label=label) for path, label in labels.items()
        )


def _column(pieces: list[tuple[int, np.ndarray]], length: int) -> np.ndarray:
    is_text = pieces[0][1].dtype == object
    column = np.full(length, "", object) if is_text else np.full(length, np.nan)
    for start, piece in pieces:
        column[start : start + len(piece)] = piece
    return column


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    # A spreadsheet would run a label or a reason that starts like a formula.
    texts = [name for name, column in table.items() if pd.api.types.is_string_dtype(column)]
    table = table.assign(
        **{str(name): table[name].str.replace(r"^(?=[=+\-@\t\r])", "'", regex=True) for name in texts}
    )
    with store.replacing(path) as temporary:
        table.to_csv(temporary, index=False)
