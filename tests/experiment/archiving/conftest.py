"""A small finished experiment with every kind of input, and its archives."""

import shutil
import zipfile
from pathlib import Path

import bagit
import numpy as np
import pytest
import yaml

import erspud
from erspud.experiment.archiving.packing import write_archive
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store

PLUGIN = """
import numpy as np
from helper import first_columns

def fit(Y, rng):
    return first_columns(Y) + rng.normal(size=(len(Y), len(Y)))

def draw(rng, size):
    return rng.uniform(-1, 1, size)
"""

# Whoever imports the plug-in leaves this file in their working folder.
HELPER = """
import pathlib
pathlib.Path("imported").touch()

def first_columns(Y):
    return Y[:, :len(Y)]
"""


def compute(config):
    experiment, results = read_experiment(config), config.parent / "results"
    for *_, task in experiment.tasks(results):
        for path in task.files.values():
            if not (results / path).exists():
                run_stage(str(results / path), 1, experiment.files)
    for path in experiment.application_files:
        run_stage(str(results / path))
    return experiment, results


@pytest.fixture(name="compute")
def compute_fixture():
    return compute


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The folder of e.yaml, with its results and full.zip and slim.zip."""
    folder = tmp_path_factory.mktemp("archives") / "alice" / "my study"
    (folder / "data").mkdir(parents=True)
    A, _, Y = erspud.sample(4, 0.3, 60)
    np.savetxt(folder / "data" / "my Y.csv", Y, delimiter=",")
    np.save(folder.parent / "truth.npy", A)
    np.save(folder.parent / "D.npy", A + 1)
    (folder / "mine.py").write_text(PLUGIN)
    (folder / "helper.py").write_text(HELPER)
    (folder / "unrelated.py").write_text("private = True")
    settings = {
        "trials": 2,
        "grid": [
            {"n": 4, "theta": [0.3, 0.9], "p": 40, "measures": ["uniqueness"]},
            {"n": 4, "k": 1, "p": 30, "values": "mine:draw", "dictionary": "../../alice/D.npy"},
        ],
        "data": [{"path": "data/my Y.csv", "truth": str(folder.parent / "truth.npy")}],
        "methods": ["all-pairs", {"name": "mine:fit", "label": "ours"}],
        "figures": [],
        "authors": [{"family-names": "Müller", "given-names": "A.", "orcid": "0000-0000-0000-0000"}, "A lab"],
        "license": "cc-by-4.0",
    }
    (folder / "e.yaml").write_text(yaml.safe_dump(settings))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        experiment, results = compute(folder / "e.yaml")
        for form in ("full", "slim"):
            write_archive(experiment, results, folder / f"{form}.zip", slim=form == "slim")
    return folder


class Unpacked:
    """An archive as a folder, to alter and zip again."""

    def __init__(self, file, folder):
        with zipfile.ZipFile(file) as archive:
            archive.extractall(folder)
        self.bag = folder / file.stem
        self.data = self.bag / "data"

    def file(self, name, *containing):
        (path,) = (path for path in self.data.rglob(name) if all(word in str(path) for word in containing))
        return path

    def alter(self, path, name, change):
        """Change a variable as a wrong computation would have, with digests to match."""
        record = store.read(path)
        dimensions, array = record.variables[name]
        store.write(path, record.variables | {name: (dimensions, change(array))}, record.attributes)

    def zipped(self, new_checksums=True):
        if new_checksums:
            bagit.Bag(str(self.bag)).save(manifests=True)
        return Path(shutil.make_archive(self.bag.parent / "again", "zip", self.bag.parent, self.bag.name))


@pytest.fixture
def unpack(study, tmp_path):
    return lambda form="full", folder=study: Unpacked(folder / f"{form}.zip", tmp_path / "else where")
