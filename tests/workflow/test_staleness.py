"""Nothing stale passes as current and nothing is redone for nothing, through real runs."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import erspud

CRASHES = """
import ctypes
import numpy as np

def always(Y, rng):
    raise ValueError("no <luck>")

def sometimes(Y, rng):
    return np.eye(5) * (1 // (np.count_nonzero(Y[0]) > 190).item())

def segfault(Y, rng):
    ctypes.string_at(0)

def imports(Y, rng):
    import installed_later
    return np.eye(5)
"""


def test_results_of_edited_code_are_kept_apart(finished, undisturbed, clone):
    file = clone.package / "methods/greedy.py"
    file.write_text(
        file.read_text().replace("        X = precision", "        W = W[:-1]\n        X = precision")
    )
    status = finished.command("status", "e.yaml", program=clone.program)
    assert "2 because the code of greedy has changed" in status
    assert "To compute: 4 files" in status
    assert finished.run(program=clone.program) == {"recovery": 2, "score": 2, "summary": 1}
    assert "Edited code has results of its own, beside the others: greedy." in finished.output
    assert finished.summary()["success"].tolist() == [0] * 4
    finished.command("archive", "e.yaml", program=clone.program)
    assert "made by greedy" in finished.command("verify", "e.zip")
    assert finished.run() == {"summary": 1}
    pd.testing.assert_frame_equal(finished.summary(), undisturbed.summary())

    for path in finished.results.rglob("score.nc"):
        if "~" not in str(path):
            path.unlink()
    assert "0 of 4 trials are finished" in finished.command("report", "e.yaml")


def test_deleting_what_the_seed_gives_back_redoes_no_solve(finished):
    assert "Removed 6 files" in finished.command("clean", "--intermediates", "--yes")
    finished.configure(methods=["all-pairs", "siv"])
    assert "To compute: 12 files" in finished.command("status", "e.yaml")
    assert finished.run() == dict.fromkeys(["X", "A", "Y", "candidates", "recovery", "score"], 2) | {
        "summary": 1
    }
    assert not any("all-pairs" in str(path) for path in finished.written)
    finished.file("X.nc").unlink()
    assert finished.run() == {"X": 1}


def test_an_x_that_ignores_the_seed_takes_its_results_with_it(project):
    (project.folder / "mine.py").write_text(
        "import numpy\ndef draw(rng, size): return numpy.random.rand(size)"
    )
    project.configure(grid={"n": 5, "theta": 0.2, "p": 40, "values": "mine:draw"}, methods=["siv"])
    project.run()
    project.file("X.nc").unlink()
    assert project.run() == dict.fromkeys(["X", "Y", "candidates", "recovery", "score", "summary"], 1)


def test_a_score_is_stale_after_a_forced_solve_with_another_outcome(project):
    source = "import numpy as np\ndef fit(Y, rng):\n    return np.load('answer.npy')"
    (project.folder / "mine.py").write_text(source)
    project.configure(grid={"n": 5, "theta": 0.2, "p": 40, "dictionary": "identity"}, methods=["mine:fit"])
    np.save(project.folder / "answer.npy", np.tri(5))
    project.run()
    np.save(project.folder / "answer.npy", np.eye(5))
    assert project.run("--forcerun", "solve", "--until", "solve") == {"candidates": 1}
    status = project.command("status", "e.yaml")
    assert "stale    1" in status
    assert "To compute: 2 files" in status
    assert "2 files are stale" in project.command("report", "e.yaml")
    assert project.summary()["missing"].all()
    assert "are stale" in project.command("archive", "e.yaml", succeeds=False)
    with pytest.raises(erspud.InputError, match="is stale"):
        erspud.load(project.folder / "e.yaml", "score", project.results)
    assert project.run() == {"recovery": 1, "score": 1, "summary": 1}
    assert project.summary()["success"].tolist() == [1, 1]


def test_a_plugin_that_is_edited_after_its_last_job_gives_no_summary_with_gaps(project):
    source = "def fit(Y, rng):\n    print('int()', file=open('mine.py', 'a'))\n    return Y[:, :5]\n"
    (project.folder / "mine.py").write_text(source)
    project.configure(grid={"n": 5, "theta": 0.2, "p": 40}, methods=["mine:fit"])
    assert "summary" not in project.run(succeeds=False)
    assert project.output.splitlines()[-1].endswith("has changed since this run began; run again")


def test_status_says_whose_report_it_is(finished):
    assert finished.command("status", "e.yaml").endswith("Nothing is left to compute.\n")
    finished.configure(trials=1)
    assert "a run writes them" in finished.command("status", "e.yaml")
    shutil.copy(finished.folder / "e.yaml", finished.folder / "other.yaml")
    assert "results/e holds the report of e.yaml" in finished.command("status", "other.yaml")


def test_a_method_that_raises_is_reported_with_its_count_and_first_traceback(finished):
    (finished.folder / "mine.py").write_text(CRASHES)
    finished.configure(methods=["all-pairs", "mine:sometimes"], grid={"n": 5, "theta": [0.2, 0.9], "p": 200})
    finished.run(traceback=True)
    assert "mine:sometimes raised an exception in 2 of 4 trials" in finished.output
    finished.configure(methods=["all-pairs", "mine:always"])
    for made in ({"candidates": 2, "recovery": 2, "score": 2, "summary": 1}, {}):
        assert finished.run(succeeds=False, traceback=True) == made
        assert 'File "./mine.py", line 6, in always' in finished.output
        assert finished.output.splitlines()[-1].startswith("erspud: a method raised an exception in every")
    page = (finished.results / "e/report.html").read_text()
    assert "mine:always raised an exception in 4 of 4 trials" in page
    assert "ValueError: no &lt;luck&gt;" in page


def test_a_crash_or_a_missing_package_fails_its_own_jobs_even_in_a_module(project, tmp_path):
    (project.folder / "mine.py").write_text(CRASHES)
    (project.folder / "Snakefile").write_text(
        'import erspud\nconfigfile: "e.yaml"\ninclude: erspud.snakefile()\n'
        'rule own:\n    output: "own"\n    shell: "true"'
    )
    project.configure(grid={"n": 5, "theta": 0.2, "p": 40}, methods=["mine:segfault", "mine:imports", "siv"])
    snakemake = [Path(sys.executable).with_name("snakemake")]
    made = project.run_with("--cores", "1", "all", program=snakemake, succeeds=False)
    assert made == dict.fromkeys(["X", "A", "Y", "candidates", "recovery", "score"], 1)
    (died,) = (line for line in set(project.output.splitlines()) if "died" in line)
    assert "method=mine.segfault" in died
    assert "Segmentation fault" in died
    assert "memory" not in died
    assert "No module named 'installed_later'" in project.output

    (tmp_path / "installed_later.py").touch()
    project.configure(grid={"n": 5, "theta": 0.2, "p": 40}, methods=["mine:imports"])
    project.run(program=("env", f"PYTHONPATH={tmp_path}", Path(sys.executable).with_name("erspud")))
    assert project.summary()["failure"].isna().all()
