"""The rules are the graph: what they list is what a job reads, and their commands run by hand."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np

import erspud
from erspud.experiment.graph.tasks import STAGES, stage_at
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.running.jobs import parse
from erspud.experiment.storage import store

ROOT = Path(__file__).parents[2]
SNAKEMAKE = [Path(sys.executable).with_name("snakemake")]

PLUGINS = """
def fit(Y, rng): ...
def draw(rng, size): ...
def corrupt(rng, Y): ...
def choose(Y, W): ...
def grade(A, X, A_found, X_found): ...
"""

NEW_STAGE = """
import numpy as np
from erspud.experiment.stages import Stage


class Norm(Stage):
    file, reads, summarised = "norm", ("Y",), True

    def folder(self):
        return "" if self.task.measure else self.task.y_folder

    def run(self, job):
        return {"norm": (("trial",), np.linalg.norm(job.inputs["Y"]["Y"], axis=(1, 2)))}
"""

NEW_RULE = """
rule norm:
    input: Y=Y_FILE
    output: sweep.pattern("{y_folder}/norm.nc")
    params: erspud=sweep.command
    shell: "{params.erspud} norm --Y {input.Y:q} --output {output:q}"
"""


def commands(project, *flags):
    printed = project.command("run", "e.yaml", "--dry-run", "--printshellcmds", *flags)
    return [line for line in re.findall(r"^Shell command: (.*)", printed, re.MULTILINE) if line != "None"]


def test_each_rule_lists_exactly_the_files_that_its_stage_reads(project):
    (project.folder / "mine.py").write_text(PLUGINS)
    np.save(project.folder / "A.npy", np.eye(5))
    np.save(project.folder / "Y.npy", erspud.sample(5, 0.3, 40)[2])
    patches = {"train": "brick", "test": "camera", "methods": [], "denoising": 20}
    project.configure(
        grid={
            "n": 5,
            "k": 1,
            "p": 200,
            "values": "mine:draw",
            "dictionary": "A.npy",
            "measures": "suprema",
            "corruption": ["none", "mine:corrupt"],
        },
        data={"path": "Y.npy", "truth": "A.npy"},
        methods=["all-pairs", "mine:fit", {"name": "siv", "greedy": "mine:choose"}],
        scores="mine:grade",
        applications={"patches": patches, "separation": {"photographs": ["brick", "camera"]}},
    )
    files, seen = read_experiment(project.folder / "e.yaml").files, set()
    for command in commands(project, "--config", "shard_seconds=1e-9"):
        given = parse(shlex.split(command)[3:])
        (rule,), (output,) = given.pop("rule"), given.pop("output")
        if rule not in ("summary", "report"):
            stage = stage_at(output)
            expected = {name: [f"results/{path}"] for name, path in stage.inputs.items()}
            expected |= {name: files.inputs(token) for name, token in stage.users.items()}
            if rule == "solve" and stage.shards(1e-9):
                expected["shards"] = [f"results/{path}" for path in stage.shards(1e-9)]
            listed = {
                name: paths for name, paths in given.items() if paths and name not in ("log", "threads")
            }
            assert (rule, listed) == (stage.rule, expected)
            seen.add(rule)
    assert seen == set(STAGES)


def test_a_printed_command_redoes_its_stage_by_hand_and_takes_no_other_input(finished):
    recovery = finished.file("recovery.nc")
    before = store.read(recovery).attributes["digest"]
    (command,) = (line for line in commands(finished, "-R", "greedy") if re.search(" greedy .*=0.2", line))
    recovery.unlink()
    wrong = finished.command(
        command.replace("theta=0.2", "theta=0.9", 1), program=["sh", "-c"], succeeds=False
    )
    assert "needs --Y cells/n=5,m=5,theta=0.2" in wrong
    assert not recovery.exists()
    finished.command(command, program=["sh", "-c"])
    assert store.read(recovery).attributes["digest"] == before


def test_a_new_stage_needs_only_its_file_and_its_rule(finished, clone):
    (clone.package / "experiment/stages/norm.py").write_text(NEW_STAGE)
    with (clone.folder / "workflow/rules/stages.smk").open("a") as rules:
        rules.write(NEW_RULE)
    assert "To compute: 2 files" in finished.command("status", "e.yaml", program=clone.program)
    assert finished.run(program=clone.program) == {"norm": 2, "summary": 1}
    Y = erspud.sample(5, 0.2, 200)[2]
    np.testing.assert_allclose(finished.summary()["norm"][0], np.linalg.norm(Y))


def test_snakemake_finds_no_fault_in_the_rules(project):
    """Except that they name no environment of their own: they run in Snakemake's, which has erspud."""
    shutil.copytree(ROOT / "workflow", project.folder / "workflow")
    flags = ("--lint", "text", "--configfile", "e.yaml")
    printed = project.command(*flags, program=SNAKEMAKE, succeeds=False)
    titles = set(re.findall(r"^    \* (.*):$", printed, re.MULTILINE))
    assert titles == {"Specify a conda environment or container for each rule."}
