"""`verify --run-plugins`, on an archive with a plug-in of every kind."""

import json

import numpy as np
import pytest

from erspud.experiment.archiving.packing import write_archive
from erspud.experiment.archiving.verifying import verify_archive
from erspud.experiment.storage import store

PLUGINS = """
import subprocess
from pathlib import Path
import numpy as np

def law(rng, size): return rng.uniform(-1, 1, size)
def atoms(rng, n, m): return rng.normal(size=(n, m))
def spoil(rng, Y): return Y + 1e-3 * rng.normal(size=Y.shape)
def choose(Y, W): return [0, 1, 2]
def grade(A, X, A_found, X_found): return {"size": np.abs(A_found).sum()}
def fit(Y, rng):
    return rng.normal(size=(3, 3)) + float(subprocess.check_output([Path(__file__).with_name("one.sh")]))
"""


@pytest.fixture
def packed(tmp_path, compute, unpack):
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "one.sh").write_text("#!/bin/sh\necho 1")
    (tmp_path / "one.sh").chmod(0o755)
    grid = {"n": 3, "theta": 0.5, "p": 20, "values": "mine:law", "dictionary": "mine:atoms"}
    methods = [{"name": "mine:fit", "files": ["one.sh"]}, {"name": "single-column", "greedy": "mine:choose"}]
    settings = {"trials": 1, "grid": grid | {"corruption": "mine:spoil"}, "methods": methods}
    (tmp_path / "e.yaml").write_text(json.dumps(settings | {"scores": ["mine:grade"], "figures": []}))
    write_archive(*compute(tmp_path / "e.yaml"), tmp_path / "full.zip")
    unpacked = unpack("full", tmp_path)
    (unpacked.data / "one.sh").chmod(0o755)  # the fixture's unzip drops it
    return unpacked


def test_a_sound_archive_verifies_with_nothing_left_out(packed, tmp_path, capsys):
    assert verify_archive(tmp_path / "full.zip", 1e-8, run_plugins=True) == []
    assert "Not recomputed" not in capsys.readouterr().out


def test_each_kind_of_altered_result_is_found_only_when_the_plugins_run(packed):
    for name in "XAY":
        packed.alter(packed.file(f"{name}.nc"), name, lambda matrix: 2 * matrix)
    for method in ("mine.fit", "greedy="):
        path = packed.file("grade.nc", method)
        packed.alter(path, "size", lambda size: size + 1)
        packed.alter(packed.file("score.nc", method), "error", lambda error: error / 2)
    record = store.read(path)
    store.write(path, record.variables | {"invented": (("trial",), np.ones(1))}, record.attributes)
    file = packed.zipped()
    trusting, wary = ("\n".join(verify_archive(file, 1e-8, run_plugins=run)) for run in (True, False))
    expected = [f"trial 0: {name}[" for name in "XAY"] + ["score gives invented"]
    for label in ("mine:fit", "single-column + mine:choose"):
        expected += [f"{label}, recomputed, trial 0: {name} is" for name in ("error", "size")]
    assert [text for text in expected if text not in trusting or text in wary] == []


def test_an_edited_latex_table_is_a_finding_and_an_absent_one_is_not(unpack):
    full = unpack()
    table = full.file("thresholds.tex")
    table.write_text(table.read_text().replace("ours", "best"))
    assert verify_archive(full.zipped(), 1e-8, 0) == [
        "thresholds.tex is not the table that the stored scores give"
    ]
    table.unlink()
    assert verify_archive(full.zipped(), 1e-8, 0) == []
