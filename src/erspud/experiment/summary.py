"""One row for each cell, method and trial, and the files of `results/NAME/` that follow from them."""

import json
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from erspud.experiment.freshness import MANIFEST, REPORT, results_digest, settings_digest
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.storage import store
from erspud.experiment.storage.revisions import FORMAT_VERSION
from erspud.report.specs import FORMULA_AXES

_FIRST = ["n", "m", "theta", "k", "p", "values", "dictionary", "noise", "method", "trial"]
_FIRST += ["error", "oracle_error", "success", "seconds"]
_TEXTS = ["status", "diagnosis", "failure", "processor"]
_WHOLE = ["m", "k", "success", "threads"]


def collect(experiment: Experiment, results: Path) -> pd.DataFrame:
    """The summary of whatever is stored. Trials that are not have `missing` set and no numbers."""
    blocks, counts = [], []
    trials: list[int] = []
    found: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
    for entry, method, task in experiment.tasks(results):
        cell, path = entry.cell, results / task.result
        block: dict[str, Any] = cell._asdict() | {"method": method.label, "missing": not path.exists()}
        block |= {axis: experiment.files.title(block[axis]) for axis in ("values", "dictionary", "data")}
        block |= {f"{axis}_formula": entry.formulas.get(axis, "") for axis in FORMULA_AXES}
        wanted = task.trials[: experiment.settings.trials - task.trials.start]
        if not block["missing"]:
            record = store.read(path)
            block |= {key: record.attributes[key] for key in ("threads", "processor")}
            for name, (_, array) in record.variables.items():
                found[name].append((len(trials), array[: len(wanted)]))
        blocks.append(block)
        counts.append(len(wanted))
        trials.extend(wanted)
    summary = pd.DataFrame(blocks).iloc[np.repeat(range(len(blocks)), counts)].reset_index(drop=True)
    scores = {name: _column(pieces, len(trials)) for name, pieces in found.items()}
    summary = summary.assign(**scores | {"trial": trials})
    summary = summary.reindex(columns=list(dict.fromkeys([*_FIRST, *summary.columns, *_TEXTS, "threads"])))
    summary = summary.astype(dict.fromkeys(["m", "theta", "k", "noise"], float))
    summary[_TEXTS] = summary[_TEXTS].astype(object).fillna("").astype(str)
    success = (summary["error"] <= experiment.settings.tolerance) & (summary["failure"] == "")
    summary["success"] = success.astype(float).where(summary["error"].notna())
    return summary


def write_summary(experiment: Experiment, results: Path) -> pd.DataFrame:
    """Write summary.nc, summary.csv, thresholds.csv and, last, the manifest that vouches for them."""
    from erspud.experiment.thresholds import thresholds

    folder, settings = results / experiment.name, experiment.resolved()
    sources = [task.result for *_, task in experiment.tasks(results)] + experiment.application_files
    digests = {"settings_digest": settings_digest(experiment, sources)}
    digests["results_digest"] = results_digest(results, sources)
    summary = collect(experiment, results)
    for outdated in (MANIFEST, REPORT):
        (folder / outdated).unlink(missing_ok=True)
    arrays = {
        name: column.to_numpy(np.int8 if name == "missing" else None) for name, column in summary.items()
    }
    attributes = {key: settings[key] for key in ("name", "seed", "trials", "tolerance")}
    attributes |= {"settings": json.dumps(settings), "input_digest": digests["results_digest"]}
    store.write(
        folder / "summary.nc", {str(name): (("row",), array) for name, array in arrays.items()}, attributes
    )
    _write_csv(summary.astype(dict.fromkeys(_WHOLE, "Int64")), folder / "summary.csv")
    _write_csv(thresholds(summary), folder / "thresholds.csv")
    manifest = {"format_version": FORMAT_VERSION, "complete": not summary["missing"].any(), **digests}
    with store.replacing(folder / MANIFEST) as temporary:
        temporary.write_text(json.dumps(manifest | {"settings": settings}, indent=1), encoding="utf-8")
    return summary


def read_summary(folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The summary and the settings, as `write_summary` stored them in `results/NAME`."""
    record = store.read(folder / "summary.nc")
    summary = pd.DataFrame({name: record[name] for name in record.variables}).astype({"missing": bool})
    return summary, json.loads(record.attributes["settings"])


def draw_report(folder: Path) -> None:
    from erspud.experiment.stages.applications import report_sections
    from erspud.experiment.thresholds import thresholds
    from erspud.report.page import write_report

    summary, settings = read_summary(folder)
    # Drawn aside and moved in, the page last, so that a report which exists is whole.
    draft = folder / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    extra = report_sections(settings, folder.parent) if "applications" in settings else ()
    write_report(draft, summary, thresholds(summary), settings, extra)
    shutil.rmtree(folder / "figures", ignore_errors=True)
    for made in sorted(draft.iterdir(), key=lambda path: path.name == REPORT):
        made.replace(folder / made.name)
    draft.rmdir()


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
