"""The workflow on a real Slurm. Only `make test-slurm` runs it: pytest collects no file of this name."""

import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

from erspud.experiment.shipped import SHIPPED
from erspud.experiment.storage import store

NO_ACCOUNTS = ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"]
SITE = [*NO_ACCOUNTS, "--seconds-between-status-checks", "2", "--max-threads", "2"]

PLUGIN = """
import os, pathlib, signal, time

def fit(Y, rng):
    return Y[:, :len(Y)]

def hang(Y, rng):
    pathlib.Path("hanging").touch()
    while not os.path.exists("released"):
        time.sleep(0.2)
    os._exit(1)

def die_once(Y, rng):
    if not os.path.exists("died"):
        pathlib.Path("died").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return fit(Y, rng)
"""


@pytest.fixture
def submitted(slurm):
    """The jobs of this test."""
    before = len(slurm.jobs())
    return lambda: slurm.jobs()[before:]


def on_cluster(project, *flags):
    return project.command("run", "e.yaml", "--profile", "slurm", *SITE, *flags)


def digests(results):
    paths = (results / "cells").rglob("*.nc")
    return {str(path.relative_to(results)): store.read(path).attributes["digest"] for path in paths}


def assert_equals_local_run(project):
    project.command("run", "e.yaml", "--cores", "2", "--results", "local")
    assert digests(project.results) == digests(project.folder / "local")
    local = pd.read_csv(project.folder / "local" / "e" / "summary.csv")
    pd.testing.assert_frame_equal(project.numbers(), local.drop(columns="seconds"), check_exact=True)


def test_slurm_listens_on_loopback_only(slurm):
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_shards_data_and_plugins_give_the_local_results(project, submitted):
    project.configure(
        grid=[
            {"n": 5, "theta": [0.2, 0.9], "p": 40, "noise": [0, 1e-3], "measures": ["uniqueness"]},
            {"n": 12, "theta": 0.6, "p": 300, "methods": ["all-pairs"]},
        ],
        data=["my data.csv"],
        methods=["all-pairs", "mine:fit"],
    )
    (project.folder / "mine.py").write_text(PLUGIN)
    (project.folder / "my data.csv").write_text("1,0,0,2,0,3,1\n0,1,4,0,2,0,1\n")
    on_cluster(project, "--config", "shard_seconds=0.8")
    assert {job["JobState"] for job in submitted()} == {"COMPLETED"}
    assert sum("solve_shard" in job["Comment"] for job in submitted()) >= 2
    assert not list(project.results.rglob("shard-*"))
    assert_equals_local_run(project)
    count = len(submitted())
    assert "Nothing to be done" in on_cluster(project)
    assert len(submitted()) == count


def test_plain_snakemake_with_the_profile_of_a_checkout(finished, submitted):
    before = digests(finished.results)
    flags = ["--snakefile", SHIPPED / "Snakefile", "--profile", SHIPPED / "profiles" / "slurm", *SITE]
    snakemake = [Path(sys.executable).with_name("snakemake")]
    finished.command(*flags, "--configfile", "e.yaml", "--forcerun", "greedy", program=snakemake)
    assert [job["Comment"] for job in submitted()] == ["rule_batch0_greedy_score"]
    assert digests(finished.results) == before


def test_a_users_snakefile_with_the_module_gives_the_local_results(project, submitted):
    shutil.copytree(SHIPPED / "examples" / "paper", project.folder, dirs_exist_ok=True)
    project.command("init", "--profile", "slurm")
    snakemake = [Path(sys.executable).with_name("snakemake")]
    project.command("--profile", "profiles/slurm", *SITE, program=snakemake)
    assert (project.folder / "figure.pdf").exists()
    *batches, figure = submitted()
    assert {job["JobState"] for job in submitted()} == {"COMPLETED"}
    assert "figure" in figure["Comment"]
    assert 1 <= len(batches) <= 5
    project.command("run", "paper.yaml", "--cores", "2", "--results", "local")
    assert digests(project.results) == digests(project.folder / "local")


def test_a_search_runs_round_by_round_and_gives_the_local_results(project, submitted):
    search = {"find": 0.5, "from": "n", "to": "30*n", "within": 0.01}
    project.configure(grid={"n": [5, 6], "theta": 0.3, "p": search}, trials=6, max_trials=18)
    on_cluster(project)
    assert len(submitted()) == 3
    assert_equals_local_run(project)


def test_one_cell_can_be_run_as_far_as_one_stage(project, submitted):
    on_cluster(project, "--cell", "theta=0.2", "--until", "form_y")
    assert len(submitted()) == 1
    assert sorted(Path(path).stem for path in digests(project.results)) == ["A", "X", "Y"]


def test_a_killed_job_is_retried_with_twice_the_memory_and_time(project, submitted):
    project.configure(methods=["mine:die_once"])
    (project.folder / "mine.py").write_text(PLUGIN)
    on_cluster(project)
    first, second = submitted()
    assert (first["JobState"], second["JobState"]) == ("FAILED", "COMPLETED")
    assert int(second["MinMemoryNode"].removesuffix("M")) == 2 * int(first["MinMemoryNode"].removesuffix("M"))
    assert pd.Timedelta(second["TimeLimit"]) == 2 * pd.Timedelta(first["TimeLimit"])
    assert len(project.summary()) == 4


def test_ctrl_c_cancels_the_jobs(project, submitted, wait, request):
    # Without cgroups Slurm loses sight of a cancelled job's last process, so that one has to end itself.
    request.addfinalizer((project.folder / "released").touch)
    project.configure(methods=["mine:hang"])
    (project.folder / "mine.py").write_text(PLUGIN)
    flags = ["--profile", "slurm", *SITE, "--set-resources", "solve:mem_mb=3000", "solve:runtime=30"]
    run = project.start(
        "run", "e.yaml", *flags, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait((project.folder / "hanging").exists, 600)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=120)
    assert run.returncode
    wait(lambda: [job["JobState"] for job in submitted()] == ["CANCELLED"], 180)
    # A batch asks for the largest memory of its stages, and the sum of their times.
    (job,) = submitted()
    assert job["MinMemoryNode"] == "3000M"
    assert pd.Timedelta("1h") <= pd.Timedelta(job["TimeLimit"]) <= pd.Timedelta("70min")


def test_applications_are_batched_too(project, submitted):
    pytest.importorskip("skimage")
    patches = {"train": "brick", "test": "camera", "count": 500, "size": 32, "methods": ["l4"]}
    project.configure(
        applications={"patches": patches | {"denoising": 20, "inpainting": 50, "compression": 4}}
    )
    on_cluster(project)
    assert len(submitted()) <= 2
    assert len(list(project.results.rglob("restoration.nc"))) == 9


def test_results_from_the_cluster_and_a_laptop_merge_by_rsync(project, submitted):
    project.configure(grid={"n": 5, "theta": [0.2, 0.5], "p": 40})
    on_cluster(project, "--results", "cluster")
    project.configure(grid={"n": 5, "theta": [0.5, 0.9], "p": 40})
    project.run()
    project.command("-a", "cluster/cells/", "results/cells/", program=["rsync"])
    project.configure(grid={"n": 5, "theta": [0.2, 0.5, 0.9], "p": 40})
    assert project.run() == {"summary": 1}
    assert_equals_local_run(project)


def test_a_thousand_cells_take_few_jobs(project, submitted):
    theta, p = {"from": 0.1, "to": 0.59, "steps": 50}, list(range(20, 40))
    project.configure(grid={"n": 4, "theta": theta, "p": p}, trials=1)
    on_cluster(project)
    assert 2 <= len(submitted()) <= 100
    assert {(job["JobState"], job["NumCPUs"]) for job in submitted()} == {("COMPLETED", "1")}
    assert len(digests(project.results)) == 6000
    assert_equals_local_run(project)
