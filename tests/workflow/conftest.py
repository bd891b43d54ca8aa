"""A folder in which the real command runs the real Snakemake."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
BASE = {
    "name": "e",
    "trials": 2,
    "grid": {"n": 5, "theta": [0.2, 0.9], "p": 200},
    "methods": ["all-pairs"],
    "figures": [],
}


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results"

    def configure(self, **settings):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "e.yaml").write_text(yaml.safe_dump(BASE | settings))

    def start(self, *arguments, program=(BIN / "erspud",), **options):
        return subprocess.Popen(
            [*program, *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            **options,
        )

    def command(self, *arguments, succeeds=True, traceback=False, **options):
        """What the command printed."""
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=900)[0]
        assert (process.returncode == 0) == succeeds, output
        assert ("Traceback" in output) == traceback, output
        return output

    def run(self, *flags, **options):
        return self.run_with("run", "e.yaml", "--cores", "1", *flags, **options)

    def run_with(self, *arguments, **options):
        """Run a command, and count by name the NetCDF files that it wrote."""
        before = self.identities()
        self.output = self.command(*arguments, **options)
        self.written = [path for path, identity in self.identities().items() if before.get(path) != identity]
        return dict(Counter(path.stem for path in self.written))

    def identities(self):
        """A second link to each file stops its inode from being reused, so a new inode means a new file."""
        links = self.folder.parent / "links"
        links.mkdir(exist_ok=True)
        inodes = {path: path.stat().st_ino for path in self.results.rglob("*.nc")}
        for path, inode in inodes.items():
            if not (links / str(inode)).exists():
                (links / str(inode)).hardlink_to(path)
        return inodes

    def file(self, name, containing="theta=0.2"):
        (path,) = (path for path in self.results.rglob(name) if containing in str(path))
        return path

    def summary(self):
        return pd.read_csv(self.results / "e" / "summary.csv")

    def numbers(self):
        return self.summary().drop(columns="seconds")


@pytest.fixture
def project(tmp_path):
    empty = Project(tmp_path / "my sweeps")
    empty.configure()
    return empty


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    first = Project(tmp_path_factory.mktemp("undisturbed") / "first")
    first.configure()
    first.counts = first.run()
    return first


@pytest.fixture
def finished(undisturbed, project):
    """A finished experiment in a path with spaces, and without Snakemake's own records."""
    shutil.copytree(undisturbed.results, project.results)
    return project


@pytest.fixture
def clone(tmp_path, undisturbed):
    """A copy of the source to edit, with the kernels that the first run compiled, and its command."""
    folder = tmp_path / "clone"
    for name in ("src", "workflow"):
        shutil.copytree(ROOT / name, folder / name)
    program = ("env", f"PYTHONPATH={folder / 'src'}", BIN / "erspud")
    return SimpleNamespace(folder=folder, package=folder / "src" / "erspud", program=program)
