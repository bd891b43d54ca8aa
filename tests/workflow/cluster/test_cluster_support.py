"""What can be checked of cluster runs without a cluster."""

import shlex
import shutil
import sys

import pandas as pd
import pytest
from snakemake_interface_executor_plugins.utils import TargetSpec, encode_target_jobs_cli_args, format_cli_arg

from erspud.experiment.running.patches import target_jobs
from erspud.experiment.shipped import SHIPPED
from erspud.experiment.storage import store


def as_snakemake_sends(jobs):
    return shlex.split(format_cli_arg("--target-jobs", encode_target_jobs_cli_args(jobs)))


def test_wildcards_with_commas_reach_a_job_whole():
    source = "data=my%20Y.csv@0f+offset=true,n=5,p=9/seed=0,trials=0-0,rev=1"
    jobs = [
        TargetSpec("score", {"source": source, "method": "auto,rev=2", "truth": ""}),
        TargetSpec("form_y", {"sampled_block": "n=5,m=5/seed=0,rev=1", "noise": "1e-07"}),
    ]
    assert target_jobs(["snakemake", *as_snakemake_sends(jobs), "--cores", "all"]) == jobs


def test_a_job_makes_its_files_without_the_experiment_file(finished):
    files = [finished.file("X.nc"), finished.file("A.nc")]
    digests = [store.read(path).attributes["digest"] for path in files]
    block = {"sampled_block": str(files[0].parent.relative_to(finished.results / "cells"))}
    shutil.rmtree(finished.results)
    (finished.folder / "e.yaml").unlink()
    finished.command(
        *as_snakemake_sends([TargetSpec("sample_x", block), TargetSpec("choose_a", block)]),
        *(
            "--snakefile",
            SHIPPED / "workflow" / "Snakefile",
            "--mode",
            "remote",
            "--cores",
            "1",
            "--no-hooks",
        ),
        program=[sys.executable, "-m", "snakemake"],
    )
    assert [store.read(path).attributes["digest"] for path in files] == digests


@pytest.mark.skipif(not shutil.which("rsync"), reason="needs rsync")
def test_two_overlapping_stores_merge_by_rsync(project, undisturbed):
    """Here one cell of one trial, there two cells of two, one of them cut short after its solve."""
    project.configure(trials=1, grid={"n": 5, "theta": 0.2, "p": 200})
    project.run()
    shutil.copytree(undisturbed.results, project.folder / "there")
    for path in (project.folder / "there").glob("cells/*theta=0.9*/**/[rs]*.nc"):
        path.unlink()
    project.command("-r", "there/", "results/", program=["rsync"])  # without times, the harder case
    project.configure()
    assert project.run() == {"recovery": 1, "score": 1, "summary": 1}
    pd.testing.assert_frame_equal(project.numbers(), undisturbed.numbers(), check_exact=True)


def test_the_test_slurm_refuses_to_start_beside_another(guard, tmp_path):
    foreign_slurm, mark = guard
    config = tmp_path / "slurm.conf"
    assert foreign_slurm([config], {"HOME": ""}, ["bash"]) == ""
    assert "SLURM_CONF" in foreign_slurm([config], {"SLURM_CONF": "elsewhere"}, [])
    assert "slurmd" in foreign_slurm([config], {}, ["slurmd"])
    config.write_text("ClusterName=theirs\n")
    assert "did not write it" in foreign_slurm([config], {}, [])
    config.write_text(f"{mark}ClusterName=local\n")
    assert foreign_slurm([config], {}, []) == ""
