"""A search through the real Snakemake, which learns of each round's jobs at a checkpoint."""

import signal
import sys
import time
from pathlib import Path

import pandas as pd

SNAKEFILE = """
import erspud
configfile: "e.yaml"
module er:
    snakefile: erspud.snakefile()
    config: config
use rule * from er as er_*
rule copy:
    default_target: True
    input: "results/e/thresholds.csv"
    output: "mine.csv"
    shell: "cp {input} {output}"
"""


def configure(project, within, **settings):
    search = {"find": 0.5, "from": "n", "to": "30*n", "within": within}
    project.configure(grid={"n": [5, 6], "theta": 0.3, "p": search}, trials=6, **settings)


def test_a_search_that_is_killed_split_and_tightened_ends_as_an_undisturbed_one(project):
    configure(project, 0.6)
    process = project.start("run", "e.yaml", "--cores", "1")
    while len(list(project.results.rglob("score.nc"))) < 8 and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert "searches: 0 of 2 have ended" in project.command("status", "e.yaml")
    project.run("--cell", "n=5")
    assert "searches: 1 of 2 have ended" in project.command("status", "e.yaml")
    project.run()
    loose = project.identities()

    configure(project, 0.3, max_trials=40)
    assert project.run()["score"] > 0
    assert {path.name for path in project.written if path in loose} == {"summary.nc"}
    assert project.run() == {}
    found = pd.read_csv(project.results / "e" / "thresholds.csv")
    assert list(found["n"]) == [5, 6]

    project.command("archive", "e.yaml", "--output", "e.zip")
    assert "agrees" in project.command("verify", "e.zip", "--sample", "2")

    project.results.rename(project.folder / "first")
    (project.folder / "Snakefile").write_text(SNAKEFILE)
    project.command("--cores", "1", program=[Path(sys.executable).with_name("snakemake")])
    pd.testing.assert_frame_equal(pd.read_csv(project.folder / "mine.csv"), found)
