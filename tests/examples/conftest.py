"""A fresh copy of a project of examples/, made small, whose scripts can be imported."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

EXAMPLES = Path(__file__).parents[2] / "examples"
OUTPUTS = ["data", "results", ".snakemake", "figure.png", "table.csv"]


def snakemake(*flags):
    command = [Path(sys.executable).with_name("snakemake"), "--cores", "1", *flags]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, env=os.environ | threads, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def example(request, tmp_path, monkeypatch):
    """The project `NAME` of the test's module, with its `SMALL` settings, as the working folder."""
    name, small = request.module.NAME, request.module.SMALL
    folder = shutil.copytree(
        EXAMPLES / name, tmp_path / "my project", ignore=shutil.ignore_patterns(*OUTPUTS)
    )
    file = folder / f"{name}.yaml"
    shipped = yaml.safe_load(file.read_text())
    settings = shipped["extra"] | small["extra"]
    file.write_text(yaml.safe_dump(shipped | small | {"extra": settings}))
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    scripts = {path.stem: import_module(path.stem) for path in folder.glob("*.py") if path.stem != "report"}
    yield SimpleNamespace(settings=settings, snakemake=snakemake, **scripts)
    for script in scripts:  # the projects' scripts have the same names
        del sys.modules[script]
