"""Numbers may change only together with a revision, or stored results would pass as current.

After any change of the code, `make record` records the numbers of new revisions, and then the fingerprints.
That never replaces the numbers of an existing revision; to redo an unreleased one, delete its entry first.
"""

import json
import os
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from erspud.experiment.fingerprints.package import RECORD, fingerprints
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.graph.tasks import Task
from erspud.experiment.storage import store
from erspud.experiment.storage.cells import Cell
from erspud.experiment.userfiles.files import UserFiles
from erspud.methods.table import METHODS
from erspud.model.dictionaries import DICTIONARIES
from erspud.model.values import LAWS
from erspud.theory.table import MEASURES

GOLDEN = Path(__file__).with_name("golden.json")

# Gaussian values leave no ties for rounding to break, so these cells come out alike on every processor.
EASY = Cell(n=6, p=200, m=5, theta=0.25, values="gaussian", dictionary="gaussian", noise=0)
HARD = EASY._replace(p=30, theta=0.7)


def compute(task, stage, folder, files=None):
    for name, path in task.files.items():
        run_stage(str(folder / path), files=files)
        if name == stage:
            return store.read(folder / path)


def weighted(array):
    """A sum that notices a change of order."""
    return float(array.ravel() @ np.cos(np.arange(array.size)))


def check(name, path, numbers, rel=1e-6):
    revisions = ".".join(re.findall(r"rev=([\d.]+)", re.sub(r"~\w+", "", path)))
    golden = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    if os.environ.get("ERSPUD_RECORD") and golden.get(name, [None])[0] != revisions:
        golden[name] = [revisions, numbers]
        lines = (f"{json.dumps(key)}: {json.dumps(golden[key])}" for key in sorted(golden))
        GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert golden.get(name, [None])[0] == revisions, (
        "record this revision's numbers: see the top of this file"
    )
    expected = [
        value if isinstance(value, str) else pytest.approx(value, rel=rel, abs=1e-8, nan_ok=True)
        for value in golden[name][1]
    ]
    assert numbers == expected, "the numbers changed: raise the revision of the stage or method that did it"


@pytest.mark.parametrize(
    "changes",
    [{"values": name} for name in LAWS]
    + [{"dictionary": name, "n": 8} for name in DICTIONARIES]
    + [{"theta": None, "k": 2, "noise": 0.1, "p": 200}],
    ids=str,
)
def test_model(changes, tmp_path):
    task = Task(EASY._replace(**changes), 1, range(2))
    check(f"model {changes}", task.files["Y"], [weighted(compute(task, "Y", tmp_path)["Y"])])


@pytest.mark.parametrize("transform", [None, "diff", "dct"])
def test_import(transform, tmp_path):
    np.savetxt(tmp_path / "Y.csv", np.sqrt(np.arange(60)).reshape(20, 3), delimiter=",")
    files = UserFiles(tmp_path)
    task = Task(Cell(3, 20, data=files.add_matrix("Y.csv", {"transform": transform})), 0, range(1))
    check(f"import {transform}", task.files["Y"], [weighted(compute(task, "Y", tmp_path, files)["Y"])])


@pytest.mark.parametrize("method", [*METHODS, "all-pairs+rectangular=augment"])
def test_method(method, tmp_path):
    entry = METHODS[method.partition("+")[0]]
    if entry.needs and not find_spec(entry.needs):
        pytest.skip(f"{entry.needs} is not installed")
    task = Task(EASY, 1, range(1), method)
    score, found = compute(task, "score", tmp_path), store.read(tmp_path / task.files["candidates"])
    numbers = score["error"].tolist()
    if "nonzeros" in found.variables:
        numbers += [*found["nonzeros"][0, :5].tolist(), found["solved"].item(), found["skipped"].item()]
    if "peers." not in entry.module:
        # Every exact answer looks the same, but one under noise shows how the method got there.
        noisy = Task(EASY._replace(p=100, noise=1e-3), 1, range(1), method)
        check(
            f"method {method}, noisy", noisy.result, compute(noisy, "score", tmp_path)["error"].tolist(), 0.02
        )
    # Where an iterative peer stops depends on rounding.
    check(f"method {method}", task.files["score"], numbers, rel=0.05 if "peers." in entry.module else 1e-6)


@pytest.mark.parametrize("changes", [{"m": 20}, {"masked": 0.2}, {"outliers": 0.03}], ids=str)
def test_auto_off_the_clean_model(changes, tmp_path):
    cell = EASY._replace(**{"n": 12, "m": 12, "p": 800, "theta": 0.1, "noise": 0.02} | changes)
    task = Task(cell, 1, range(1), "auto")
    score = compute(task, "score", tmp_path)
    check(f"method auto, {changes}", task.result, [score["error"].item(), score["status"][0]], rel=0.05)


@pytest.mark.parametrize("cell", [HARD, EASY._replace(m=6, noise=1e-4)], ids=["hard", "noisy"])
def test_solve_greedy_and_score_where_recovery_is_not_exact(cell, tmp_path, request):
    name, task = request.node.callspec.id, Task(cell, 1, range(1), "all-pairs")
    score = compute(task, "score", tmp_path)
    found, recovery = (store.read(tmp_path / task.files[stage]) for stage in ("candidates", "recovery"))
    check(f"solve {name}", task.files["candidates"], found["nonzeros"][0, :12].tolist())
    check(f"greedy {name}", task.files["recovery"], [weighted(recovery["A"]), recovery["status"][0]])
    scores = [
        each for key in sorted(score.variables.keys() - store.TIMINGS) for each in score[key].ravel().tolist()
    ]
    check(f"score {name}", task.files["score"], scores)


@pytest.mark.parametrize("measure", MEASURES)
def test_measure(measure, tmp_path):
    task = Task(EASY._replace(p=30), 1, range(1), measure=measure)
    found = compute(task, "measure", tmp_path)
    check(
        f"measure {measure}",
        task.result,
        [found[name].item() for name in MEASURES[measure].outputs],
        rel=1e-3,
    )


def test_the_code_is_as_recorded(request):
    """This comes last: a fingerprint is recorded only once all the numbers above have been found to hold."""
    if os.environ.get("ERSPUD_RECORD") and not request.session.testsfailed:
        RECORD.write_text(json.dumps(fingerprints(), indent=1) + "\n")
    assert json.loads(RECORD.read_text()) == fingerprints(), "the code has changed: run `make record`"
