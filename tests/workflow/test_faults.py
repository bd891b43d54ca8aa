"""After each fault, running again finishes, keeps finished work and gives the undisturbed numbers."""

import os
import resource
import shutil
import signal
import time

import netCDF4
import numpy as np
import pandas as pd
import psutil
import pytest

import erspud

# Holds its worker, and the GIL, until the file `go` exists.
STUCK = """
import os
from pathlib import Path
import numpy as np

def fit(Y, rng):
    if not Path("go").exists():
        Path("pid.tmp").write_text(str(os.getpid()))
        os.rename("pid.tmp", "pid")
        sum(range(10**11))
    return np.eye(len(Y))
"""


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def stuck(finished):
    """A run in the middle of a job, and the worker that has the job."""
    (finished.folder / "stuck.py").write_text(STUCK)
    finished.configure(methods=["all-pairs", "stuck:fit"])
    run = finished.start("run", "e.yaml", "--cores", "1", start_new_session=True)
    try:
        wait_for(lambda: (finished.folder / "pid").exists() or run.poll() is not None, 300)
        worker = psutil.Process(int((finished.folder / "pid").read_text()))
        yield run, worker
        if not is_gone(worker):
            worker.kill()
    finally:
        run.kill()
        run.communicate()


FAULTS = {
    "sigkill": (lambda run, worker: run.kill(), ""),
    "ctrl-c": (lambda run, worker: os.killpg(run.pid, signal.SIGINT), "interrupted"),
    "worker killed": (lambda run, worker: worker.kill(), "died"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_killed_run_leaves_no_worker_and_resumes(finished, undisturbed, stuck, fault):
    (run, worker), (cause, message) = stuck, FAULTS[fault]
    (finished.folder / "go").touch()
    cause(run, worker)
    output = run.communicate(timeout=60)[0]
    assert run.returncode != 0
    assert message in output.splitlines()[-1]
    assert "Traceback" not in output
    wait_for(lambda: is_gone(worker), 10)
    left = 1 if fault == "worker killed" else 2  # a dead worker stops no other job
    assert finished.run() == {"candidates": left, "recovery": left, "score": left, "summary": 1}
    ours = finished.summary().query("method == 'all-pairs'")
    assert ours["error"].tolist() == undisturbed.summary()["error"].tolist()


def test_live_run_refuses_a_second_but_can_be_watched(finished, stuck):
    assert finished.run(succeeds=False) == {}
    assert finished.output.splitlines()[-1].startswith("erspud: another run is using results; wait")
    assert "missing  2" in finished.command("status", "e.yaml")
    assert "4 of 8 trials are finished" in finished.command("report", "e.yaml")
    summary = finished.summary()
    assert summary["missing"].tolist() == (summary["method"] == "stuck:fit").tolist()
    assert summary["success"].isna().tolist() == summary["missing"].tolist()
    assert stuck[0].poll() is None


def test_failed_write_leaves_no_file_and_resumes(finished, undisturbed):
    candidates = finished.file("candidates.nc")
    room = candidates.stat().st_size - 2000
    candidates.unlink()
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    assert finished.run(succeeds=False, **limit) == {}
    assert "disk space" in finished.output.splitlines()[-1]
    assert not list(finished.results.rglob("*.tmp"))
    assert finished.run() == {"candidates": 1, "recovery": 1, "score": 1, "summary": 1}
    pd.testing.assert_frame_equal(finished.numbers(), undisturbed.numbers())


@pytest.mark.parametrize("name", ["Y.nc", "score.nc"])
def test_damaged_file_is_named_and_deleting_it_mends_the_run(finished, undisturbed, name):
    path = finished.file(name)
    path.write_bytes(path.read_bytes()[:3000])
    assert finished.run(succeeds=False) == {}
    expected = f"erspud: {path.relative_to(finished.folder)} is damaged; delete that file and run again"
    assert finished.output.splitlines()[-1] == expected
    path.unlink()
    assert finished.run()[path.stem] == 1
    pd.testing.assert_frame_equal(finished.numbers(), undisturbed.numbers())


def test_results_open_in_a_notebook_block_nothing(finished, undisturbed):
    Y, score, summary = (
        finished.file("Y.nc"),
        finished.file("score.nc"),
        finished.results / "e" / "summary.nc",
    )
    with netCDF4.Dataset(Y, "a"), netCDF4.Dataset(score) as held, netCDF4.Dataset(summary):
        assert finished.run("--forcerun", "score") == {"score": 2, "summary": 1}
        assert held["error"][:].tolist() == undisturbed.summary()["error"][:2].tolist()
    pd.testing.assert_frame_equal(finished.numbers(), undisturbed.numbers())


def test_moved_folder_with_shuffled_times_redoes_nothing(finished):
    finished.results = shutil.move(finished.results, finished.folder / "moved here")
    paths = sorted(finished.results.rglob("*"))
    for path, age in zip(paths, np.random.default_rng(0).permutation(len(paths)), strict=True):
        os.utime(path, (time.time() - 10 * age,) * 2)
    assert finished.run("--results", "moved here") == {}
    assert "Nothing to be done" in finished.output
    assert erspud.load(finished.folder / "e.yaml", "score", finished.results, theta=0.2)["error"].max() < 1e-9
