"""The workflow inside a user's own Snakefile, under plain Snakemake with no profile."""

import sys
from pathlib import Path

import pandas as pd
import pytest

import erspud

SNAKEMAKE = [Path(sys.executable).with_name("snakemake")]

MODULE = """
import erspud

configfile: "e.yaml"

module er:
    snakefile: erspud.snakefile()
    config: config

use rule * from er as er_*
"""

INCLUDED = """
import erspud

configfile: "e.yaml"

include: erspud.snakefile()
"""

OWN_RULES = """
rule count:
    input: erspud.stage_files("e.yaml", "recovery", theta="1/n")
    output: "counts/{method}.txt"
    params: word=config["extra"]["word"]
    run:
        Path(output[0]).write_text(f"{params.word} {wildcards.method} {len(input)}")

rule paper:
    default_target: True
    input: "results/e/summary.nc", "counts/ours.txt"
"""


def snakemake(project, text, *flags, **options):
    (project.folder / "Snakefile").write_text(text)
    return project.run_with("--cores", "1", *flags, program=SNAKEMAKE, **options)


def test_a_module_computes_what_the_command_does_and_users_rules_are_redone_as_usual(project, undisturbed):
    project.configure(extra={"word": "first"})
    counts = project.folder / "counts/ours.txt"
    assert snakemake(project, MODULE + OWN_RULES) == undisturbed.counts
    pd.testing.assert_frame_equal(project.numbers(), undisturbed.numbers())
    assert counts.read_text() == "first ours 1"
    assert "rule count" in project.output
    assert not list(project.results.rglob("*.log"))

    project.configure(extra={"word": "second"})
    edited = OWN_RULES.replace("{len(input)}", "{len(input)}!")
    assert snakemake(project, MODULE + edited, "--config", "shard_seconds=1e-9") == {}
    assert counts.read_text() == "second ours 1!"


@pytest.mark.parametrize(
    "head",
    [INCLUDED, MODULE.replace(" as er_*", "") + "use rule solve from er with:\n    priority: 9\n"],
    ids=["included", "no prefix"],
)
def test_other_ways_to_use_it_run_the_named_experiment(finished, head):
    finished.configure(trials=1, extra={"word": "only"})
    assert snakemake(finished, head + OWN_RULES) == {"summary": 1}
    assert len(finished.summary()) == 2
    assert (finished.folder / "counts/ours.txt").read_text() == "only ours 1"


def test_a_module_takes_settings_that_the_snakefile_changed_or_wrote(finished):
    (finished.folder / "e.yaml").write_text(
        "description: 2020-01-01\ntrials: 2\ngrid: {n: 5, theta: [2e-1, 0.9], p: 200}\nfigures: []"
    )
    changed = MODULE.replace("config: config", 'config: config | {"trials": 1}')
    assert snakemake(finished, changed, "results/e/summary.nc") == {"summary": 1}
    assert finished.summary()["theta"].tolist() == [0.2, 0.9]
    inline = '{"name": "e", "trials": 1, "grid": {"n": 5, "theta": 0.9, "p": 200}}'
    written = MODULE.replace('configfile: "e.yaml"', "").replace("config: config", f"config: {inline}")
    assert snakemake(finished, written, "results/e/summary.nc") == {"summary": 1}
    assert finished.summary()["theta"].tolist() == [0.9]


def test_a_users_failed_rule_stops_the_run_as_usual(finished):
    failing = 'rule bad:\n    output: "bad"\n    priority: 99\n    shell: "exit 3"\n'
    finished.configure(seed=1)
    assert snakemake(finished, MODULE + failing, "bad", "results/e/summary.nc", succeeds=False) == {}
    assert "Error in rule bad" in finished.output


def test_stage_files_names_every_match_before_it_exists(project, undisturbed, monkeypatch):
    monkeypatch.chdir(project.folder)
    paths = erspud.stage_files("e.yaml", "greedy")
    assert len(paths) == 2
    assert all(path.startswith("results/cells/") and (undisturbed.folder / path).exists() for path in paths)
    assert erspud.stage_files("e.yaml", "recovery", theta=0.9) == paths[1:]
    with pytest.raises(erspud.InputError, match="no stage measure"):
        erspud.stage_files("e.yaml", "measure")


def test_run_refuses_another_snakefile(project):
    assert "with `snakemake`" in project.command("run", "e.yaml", "-s", "Snakefile", succeeds=False)
