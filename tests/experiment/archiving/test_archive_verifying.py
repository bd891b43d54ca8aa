import itertools
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import bagit
import numpy as np
import pytest

import erspud
from erspud.commands.verify import verify
from erspud.errors import InputError
from erspud.experiment.archiving.packing import write_archive
from erspud.experiment.archiving.verifying import SAMPLE_CELLS, Check, choose, verify_archive
from erspud.experiment.graph.tasks import parse_folder
from erspud.experiment.storage import store
from erspud.experiment.storage.revisions import REVISIONS


def findings(file, tolerance=1e-8, **options):
    return verify_archive(file, tolerance, **{"sample": 100} | options)


@pytest.mark.parametrize("form", ["full", "slim"])
def test_a_sound_archive_verifies_and_lists_its_plugins(study, form, capsys):
    assert findings(study / f"{form}.zip") == []
    said = capsys.readouterr().out
    assert said.count(": agrees") == 4
    assert "Not recomputed: the method ours (a plug-in)" in said
    assert "Not recomputed: X of the law mine:draw" in said


def test_it_runs_no_plugin_and_leaves_nothing_behind(study, tmp_path):
    # A copy of the package without its bytecode and one compiled kernel, so that any caching would show.
    package = Path(erspud.__file__).parent
    shutil.copytree(package, tmp_path / "erspud", ignore=shutil.ignore_patterns("*.pyc", "precision.*.nb?"))
    (tmp_path / "home").mkdir()
    before = set(tmp_path.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG", "NUMBA"))}
    environment |= dict.fromkeys(["HOME", "TMPDIR"], str(tmp_path / "home")) | {"PYTHONPATH": str(tmp_path)}
    command = [Path(sys.executable).with_name("erspud"), "verify", study / "slim.zip", "--all"]
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    # Python has compiled the command line itself before the command starts.
    new = [path for path in set(tmp_path.rglob("*")) - before if "commands" not in path.parts]
    assert {path.name.partition(".")[0] for path in new} <= {"__init__", "cli", "errors", "shipped"}


def test_altered_missing_and_added_files_are_named(unpack):
    full = unpack()
    (full.data / "mine.py").write_text("edited")
    (full.data / "results/e/summary.csv").write_text("edited")
    assert findings(full.zipped(new_checksums=False)) == [
        "data/mine.py does not match its checksum",
        "data/results/e/summary.csv does not match its checksum",
    ]
    (full.data / "mine.py").rename(full.data / "yours.py")
    assert findings(full.zipped(new_checksums=False)) == [
        "data/mine.py is missing",
        "data/yours.py is not in the manifest",
    ]


def test_a_wrong_score_with_valid_checksums_is_named(unpack):
    slim = unpack("slim")
    slim.alter(
        slim.file("score.nc", "theta=0.3", "all-pairs"), "error", lambda error: error + np.array([0, 1e-7])
    )
    file = slim.zipped()
    found = findings(file)
    assert any(line.startswith("summary.csv, row 2: error") for line in found)
    assert any(
        line.startswith("n=4,theta=0.3,p=40,method=all-pairs, recomputed, trial 1: error") for line in found
    )
    assert not any("theta=0.9" in line or "ours" in line for line in found)
    assert findings(file, tolerance=1e-6, selection="theta=0.3") == []


@pytest.mark.parametrize(
    ("file", "variable", "expected"),
    [
        (("recovery.nc", "mine.fit"), "A", "method=ours, rescored, trial 0: error"),
        (("Y.nc",), "Y", "trial 0: Y[0, "),
        (("measure.nc",), "unique", "method=uniqueness, trial 0: unique"),
    ],
)
def test_other_wrong_numbers_are_named(unpack, file, variable, expected):
    full = unpack()
    full.alter(full.file(*file, "theta=0.9"), variable, lambda array: array + 0.5)
    assert any(expected in line for line in findings(full.zipped(), selection="theta=0.9"))


@pytest.mark.parametrize(
    ("processor", "factor", "verdict"),
    [(None, 1.1, "differs"), ("other", 1.1, "drifts"), ("other", 3, "differs")],
)
def test_a_failed_trial_may_drift_a_little_on_another_machine(
    study, monkeypatch, capsys, processor, factor, verdict
):
    scores = itertools.count()

    def write(path, variables, attributes, **options):
        # A cell's first score is that of the stored recovery, and the second that of the recomputed one.
        if str(path).endswith("score.nc") and next(scores) == 1:
            assert variables["error"][1].min() > 0.01
            variables = variables | {"error": (("trial",), factor * variables["error"][1])}
            attributes = attributes | ({"processor": processor} if processor else {})
        real_write(path, variables, attributes, **options)

    real_write = store.write
    monkeypatch.setattr(store, "write", write)
    found = findings(study / "slim.zip", selection="theta=0.9,method=all-pairs")
    said = capsys.readouterr().out
    assert f"p=40: {verdict}" in said
    assert bool(found) == (verdict == "differs")
    assert "trial 0: error is" in "".join([said, *found])


def test_an_edited_table_fails_the_command_without_any_recomputation(unpack, capsys, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    slim = unpack("slim")
    table = slim.file("summary.csv")
    table.write_text(table.read_text().replace(",ours,", ",best,", 1))
    with pytest.raises(SystemExit, match="does not verify: 1 difference"):
        verify(slim.zipped(), sample=0)
    assert "method is 'best' in the archive, and 'ours' here" in capsys.readouterr().out


def test_applications_are_packed_and_recomputed(tmp_path, compute, unpack):
    pytest.importorskip("skimage")
    separation = {"photographs": ["brick", "camera"], "size": 32, "noise": 0, "methods": ["fastica"]}
    settings = {"trials": 1, "grid": {"n": 3, "k": 1, "p": 20}, "figures": []}
    (tmp_path / "e.yaml").write_text(json.dumps(settings | {"applications": {"separation": separation}}))
    write_archive(*compute(tmp_path / "e.yaml"), tmp_path / "slim.zip", slim=True)
    slim = unpack("slim", tmp_path)
    slim.alter(slim.file("separation.nc"), "error", lambda error: np.array(error / 2))
    (found,) = findings(slim.zipped())
    assert "separation.nc: error is" in found


def test_a_dropped_cell_is_named(unpack):
    full = unpack()
    shutil.rmtree(full.file("score.nc", "theta=0.9", "all-pairs").parent)
    assert findings(full.zipped()) == ["n=4,theta=0.9,p=40,method=all-pairs lacks stage files"]


def test_an_archive_of_older_revisions_is_still_recomputed(study, monkeypatch, capsys):
    for stage in ("model", "solve"):
        monkeypatch.setitem(REVISIONS, stage, REVISIONS[stage] + 1)
    parse_folder.cache_clear()
    try:
        assert findings(study / "full.zip") == []
    finally:
        parse_folder.cache_clear()
    said = capsys.readouterr().out
    assert "Tables: they agree" in said
    assert "older revision: model 1 (now 2), solve 2 (now 3)" in said
    assert said.count(": agrees") == 4


def test_files_that_are_no_archive_get_a_message(study, unpack, tmp_path):
    (tmp_path / "cut.zip").write_bytes((study / "slim.zip").read_bytes()[:100_000])
    with pytest.raises(InputError, match="is damaged"):
        findings(tmp_path / "cut.zip")
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as file:
        file.writestr("notes.txt", "")
    with pytest.raises(InputError, match="not an erspud archive"):
        findings(tmp_path / "other.zip")
    slim = unpack("slim")
    bag = bagit.Bag(str(slim.bag))
    bag.info["Erspud-Format-Version"] = "99"
    bag.save()
    with pytest.raises(InputError, match="later erspud"):
        findings(slim.zipped())


def test_the_default_sample_is_small_quick_and_never_empty():
    quick = [Check(str(index), 1, None) for index in range(50)]
    slow = [Check("hours", 1e4, None), Check("days", 1e6, None)]
    samples = [choose(quick + slow, None, seed) for seed in range(20)]
    assert all(len(sample) == SAMPLE_CELLS and set(sample) <= set(quick) for sample in samples)
    assert len(set(map(frozenset, samples))) == 20
    assert choose(slow, None, 0) == slow[:1]
