"""The paper project of examples/, from an installed wheel and with no profile."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def test_the_paper_is_built_from_a_wheel_and_its_archive_verifies(project, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    installed = ("env", f"PYTHONPATH={tmp_path / 'site'}")
    snakemake = {"program": [*installed, BIN / "snakemake", "--cores", "1", "--printshellcmds"]}
    shutil.copytree(ROOT / "examples/paper", project.folder, dirs_exist_ok=True)

    assert project.run_with(**snakemake)["grade"] == 30
    assert str(ROOT / "src") not in project.output
    assert (project.folder / "figure.pdf").read_bytes().startswith(b"%PDF")
    summary = pd.read_csv(project.results / "paper/summary.csv").fillna({"cutoff": 0})
    rates = summary.groupby(["method", "cutoff", "theta"])["success"].mean()
    assert rates["repeats", 0, 0.1] > 0.8 > 0.2 > rates["repeats", 0, 0.6]
    assert rates["ours", 0.8, 0.2] > rates["ours", 0.6, 0.2]
    assert summary.query("success == 1")["angle"].max() < 1

    program = project.folder / "repeats.awk"
    program.write_text(program.read_text().replace("%.6g", "%.7g"))
    assert project.run_with(**snakemake) == dict.fromkeys(["candidates", "recovery", "score", "grade"], 6) | {
        "summary": 1
    }
    project.command("archive", "paper.yaml")
    names = {Path(name).name for name in zipfile.ZipFile(project.folder / "paper.zip").namelist()}
    assert {"mine.py", "repeats.awk", "Snakefile", "paper.yaml", "figure.py", "figure.pdf"} <= names
    assert "paper.zip verifies" in project.command("verify", "paper.zip", "--sample", "1", "--run-plugins")


def test_the_tutorial_quotes_the_project_as_it_is():
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    quoted = re.findall(r"^```\w+ title=\"(.+?)\"\n(.*?)^```", tutorial, re.DOTALL | re.MULTILINE)
    assert len(quoted) >= 5
    for name, code in quoted:
        assert code in (ROOT / "examples/paper" / name).read_text()
