"""What is redone, and what is not, through real Snakemake runs."""

import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

import erspud

ROOT = Path(__file__).parents[2]
STAGES = ("X", "A", "Y", "candidates", "recovery", "score")


def test_first_run_stores_every_stage_and_shows_success_and_failure(undisturbed):
    assert undisturbed.counts == dict.fromkeys(STAGES, 2) | {"summary": 1}
    summary = undisturbed.summary()
    assert summary[["theta", "trial", "success"]].to_numpy().tolist() == [
        [0.2, 0, 1],
        [0.2, 1, 1],
        [0.9, 0, 0],
        [0.9, 1, 0],
    ]
    assert (summary["error"][:2] < 1e-9).all()
    made = {path.name for path in (undisturbed.results / "e").iterdir()}
    assert made == {
        "summary.nc",
        "summary.csv",
        "thresholds.csv",
        "thresholds.tex",
        "manifest.json",
        "figures",
        "report.html",
    }


def test_console_has_the_cost_and_no_job_log(undisturbed):
    assert "of CPU time" in undisturbed.output
    assert "wildcards:" not in undisturbed.output
    (log,) = (undisturbed.folder / ".snakemake" / "log").iterdir()
    assert log.read_text().count("wildcards:") == 12
    assert not list(undisturbed.results.rglob("*.log"))


@pytest.mark.parametrize("stage", STAGES)
def test_stage_files_describe_themselves_and_not_the_machine(undisturbed, stage):
    path = undisturbed.file(f"{stage}.nc")
    dataset = xarray.load_dataset(path)
    expected = {"n": 5, "m": 5, "theta": 0.2, "p": 200, "values": "gaussian", "seed": 0, "format_version": 1}
    assert expected.items() <= dataset.attrs.items()
    assert {"versions", "digest", "input_digest"} <= dataset.attrs.keys()
    assert dataset["trial"].to_numpy().tolist() == [0, 1]
    assert str(undisturbed.folder).encode() not in path.read_bytes()


def test_second_run_does_nothing(finished):
    assert finished.run() == {}
    assert "Nothing to be done" in finished.output


def test_new_value_method_and_trials_compute_only_what_is_new(finished, undisturbed):
    grid = {"n": 5, "theta": [0.9, "1/n", 0.3], "p": 200}
    finished.configure(grid=grid)
    assert finished.run() == dict.fromkeys(STAGES, 1) | {"summary": 1}
    finished.configure(grid=grid, methods=["single-column", {"name": "all-pairs", "label": "renamed"}])
    assert finished.run() == {"candidates": 3, "recovery": 3, "score": 3, "summary": 1}
    finished.configure(trials=3)
    assert finished.run() == dict.fromkeys(STAGES, 2) | {"summary": 1}
    assert all("trials=2-2" in str(path) for path in finished.written if path.stem != "summary")
    old = finished.summary().query("trial < 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(old, undisturbed.summary())
    assert erspud.load(finished.folder / "e.yaml", "X", finished.results, theta=0.2).sizes["trial"] == 3


def test_new_tolerance_and_fewer_trials_redo_only_the_summary(finished):
    finished.configure(tolerance=10, trials=1)
    assert finished.run() == {"summary": 1}
    assert finished.summary()["success"].tolist() == [1, 1]


def test_summary_of_other_settings_is_not_current_as_a_direct_target(finished):
    finished.configure(seed=1)
    assert finished.run("--", "results/e/summary.csv") == dict.fromkeys(STAGES, 2) | {"summary": 1}


def test_deleted_file_is_redone_with_what_depends_on_it(finished, undisturbed):
    finished.file("candidates.nc").unlink()
    assert finished.run() == {"candidates": 1, "recovery": 1, "score": 1, "summary": 1}
    pd.testing.assert_frame_equal(finished.numbers(), undisturbed.numbers())


def test_forcerun_greedy_redoes_no_solve(finished):
    assert finished.run("--forcerun", "greedy") == {"recovery": 2, "score": 2, "summary": 1}


def test_until_and_cell_limit_the_run(project):
    assert project.run("--until", "form_y") == {"X": 2, "A": 2, "Y": 2}
    assert project.run("--cell", "theta=1/n,method=all-pairs") == {"candidates": 1, "recovery": 1, "score": 1}
    assert not (project.results / "e").exists()


def test_numbers_depend_on_neither_grid_order_cores_nor_shards(project, undisturbed):
    project.configure(trials=3, grid={"n": [4, 5], "theta": [0.9, 0.2], "p": 200})
    project.run("--cores", "2", "--config", "shard_seconds=1e-9", "--cell", "n=5")
    assert "solve_shard" in project.output
    assert not list(project.results.rglob("shard*"))
    for theta in (0.2, 0.9):
        for stage in ("Y", "candidates", "score"):
            ours, theirs = (
                erspud.load(each.folder / "e.yaml", stage, each.results, n=5, theta=theta).drop_vars(
                    "seconds", errors="ignore"
                )
                for each in (project, undisturbed)
            )
            xarray.testing.assert_equal(
                ours.isel({dim: slice(size) for dim, size in theirs.sizes.items()}), theirs
            )


def test_raised_revision_makes_that_stage_and_later_ones_stale(finished):
    raised = "import erspud.experiment.storage.revisions as r; r.REVISIONS['greedy'] += 1"
    (finished.folder / "patch").mkdir()
    (finished.folder / "patch" / "sitecustomize.py").write_text(raised)
    program = ("env", f"PYTHONPATH={finished.folder / 'patch'}", Path(sys.executable).parent / "erspud")
    status = finished.command("status", "e.yaml", program=program)
    assert "stale    2" in status
    assert "revision of greedy" in status
    assert finished.run(program=program) == {"recovery": 2, "score": 2, "summary": 1}
    assert len(list(finished.results.rglob("recovery.nc"))) == 4  # nothing stale is deleted


def test_plain_snakemake_redoes_nothing_after_cosmetic_edits(finished):
    shutil.copytree(ROOT / "workflow", finished.folder / "workflow")
    shutil.copy(ROOT / "Snakefile", finished.folder)
    snakemake = {"program": [Path(sys.executable).parent / "snakemake"]}
    finished.command("--cores", "1", "--configfile", "e.yaml", "--forcerun", "solve", **snakemake)
    rules, config = finished.folder / "workflow" / "rules" / "stages.smk", finished.folder / "e.yaml"
    rules.write_text(rules.read_text().replace(" --output", "  --output"))
    config.write_text(f"# a comment\n{config.read_text()}")
    assert "Nothing to be done" in finished.command("--cores", "1", "--configfile", "e.yaml", **snakemake)


def test_batches_add_up_to_the_whole_run(project, undisturbed):
    assert project.run("--batch", "summary=1/2") == dict.fromkeys(STAGES, 1)
    assert project.run("--batch", "summary=2/2") == dict.fromkeys(STAGES, 1) | {"summary": 1}
    pd.testing.assert_frame_equal(project.numbers(), undisturbed.numbers())


def test_sweep_of_too_many_shards_is_refused_before_it_is_planned(project):
    project.configure(trials=100, grid={"n": 200, "theta": 0.5, "p": 100_000})
    assert project.run(succeeds=False) == {}
    assert "too many shards in one run" in project.output
    assert "Building DAG" not in project.output


@pytest.mark.parametrize(
    ("flags", "message"), [(["--cell", "n=7"], "no cell of e matches n=7"), (["--bogus"], "--bogus")]
)
def test_mistake_gets_one_line(project, flags, message):
    assert project.run(*flags, succeeds=False) == {}
    (line,) = project.output.splitlines()
    assert message in line


def test_stored_problem_is_the_one_that_sample_gives(undisturbed):
    A, X, Y = erspud.sample(5, 0.2, 200, trial=1)
    for name, matrix in {"A": A, "X": X, "Y": Y}.items():
        stored = erspud.load(undisturbed.folder / "e.yaml", name, undisturbed.results, theta=0.2)
        np.testing.assert_array_equal(stored[name].sel(trial=1), matrix)


def test_a_run_replaces_a_summary_of_the_first_releases_results_and_keeps_them(project, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "format_1" / "first.zip") as archive:
        archive.extractall(tmp_path)
    shutil.copytree(tmp_path / "first/data/results", project.results)
    project.configure(grid={"n": 5, "theta": 0.25, "p": 80, "noise": 0.01}, methods=["volume"])
    assert "2 trials are of an older revision: volume 1" in project.command("report", "e.yaml")
    assert project.run() == {"candidates": 1, "recovery": 1, "score": 1, "summary": 1}
    assert project.summary()["older_revision"].isna().all()
    assert project.file("score.nc", "method=volume,rev=1/").exists()


def test_damaged_cells_share_their_factors_and_verify(project):
    project.configure(grid={"n": 5, "theta": 0.2, "p": 60, "outliers": [0, 0.05]}, methods=["l4"])
    counts = project.run("--cell", "outliers=0.05")
    assert counts == dict.fromkeys(["X", "A", "Y", "candidates", "recovery", "score"], 1)
    assert project.run() == dict.fromkeys(["Y", "candidates", "recovery", "score", "summary"], 1)
    project.command("archive", "e.yaml", "--slim")
    assert "outliers=0.05: agrees" in project.command("verify", "e-slim.zip", "--all")
