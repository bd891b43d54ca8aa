"""What the first release stored still opens once its methods and stages have been revised.

first.zip is that release's archive, without its source code and its report. Never make it again. Its `data/`
is an experiment file with a finished results folder.
"""

import json
import shutil
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path

import bagit
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import erspud
from erspud.commands.report import report
from erspud.experiment.archiving.verifying import verify_archive
from erspud.experiment.freshness import Inventory, summary_is_current
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.graph.tasks import parse_folder
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store
from erspud.experiment.storage.revisions import REVISIONS
from erspud.experiment.summary import write_summary
from erspud.experiment.survey import describe
from erspud.methods.table import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def revise(monkeypatch):
    """Set the revisions that are named, and every other one to 1, as in the first release."""

    def revise(**revisions):
        for name in REVISIONS:
            monkeypatch.setitem(REVISIONS, name, revisions.get(name, 1))
        for name, method in METHODS.items():
            monkeypatch.setitem(METHODS, name, replace(method, revision=revisions.get(name, 1)))
        parse_folder.cache_clear()

    yield revise
    parse_folder.cache_clear()


@pytest.fixture
def config(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("first.zip")) as archive:
        archive.extractall(tmp_path / "bag")
    return tmp_path / "bag/first/data/experiment.yaml"


def stored(config, method, name):
    (path,) = (config.parent / "results").glob(f"cells/**/method={method},rev=1*/{name}.nc")
    return path


def load(config, stage, method):
    return erspud.load(config, stage, config.parent / "results", method=method)


def compute(config, method, until="score"):
    results = config.parent / "results"
    for *_, task in read_experiment(config).select({"method": method}).tasks(results):
        for stage, path in task.files.items():
            if not (results / path).exists():
                run_stage(str(results / path))
            if stage == until:
                break


@pytest.mark.parametrize("stage", ["candidates", "recovery", "score"])
@pytest.mark.parametrize("method", ["volume", "auto"])
def test_load_reads_an_older_revision_and_says_so(config, revise, method, stage):
    revise(volume=2, auto=2)
    with pytest.warns(UserWarning, match=rf"older revision: {method} 1 \(now 2\)"):
        loaded = load(config, stage, method)
    assert loaded.attrs["older_revision"] == f"{method} 1 (now 2)"
    with xr.open_dataset(stored(config, method, stage)) as plain:
        xr.testing.assert_equal(loaded, plain)


def test_load_is_silent_on_stages_that_no_revision_touched(config, revise):
    revise(volume=2, greedy=2)
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert "older_revision" not in load(config, "candidates", "all-pairs").attrs
        assert "older_revision" not in load(config, "Y", "volume").attrs


def test_the_newest_earlier_revision_is_used_and_never_a_later_one(config, revise):
    for revision in (2, 10, 12):
        revise(greedy=revision)
        compute(config, "all-pairs")
    revise(greedy=11)
    with pytest.warns(UserWarning, match=r"greedy 10 \(now 11\)"):
        assert "rev=1.1.10/" in load(config, "score", "all-pairs").attrs["location"]


def test_one_method_on_one_cell_never_pools_two_revisions(config, revise):
    revise()
    config.write_text(config.read_text().replace("trials: 2", "trials: 3"))
    compute(config, "all-pairs")
    revise(greedy=2)
    compute(config, "all-pairs")
    results = config.parent / "results"

    def revisions():
        summary = write_summary(read_experiment(config), results).query("method == 'all-pairs'")
        return list(summary["older_revision"])

    assert revisions() == [""] * 3
    next(results.glob("cells/n=*/*trials=2-2*/*/*rev=1.1.2/score.nc")).unlink()
    assert revisions() == ["greedy 1 (now 2)"] * 3


def test_older_blocks_of_another_length_are_found_after_the_model_is_revised(config, revise):
    revise(model=2)
    config.write_text(config.read_text().replace("trials: 2", "trials: 1"))
    with pytest.warns(UserWarning, match="model 1"):
        error = load(config, "score", "volume")["error"]
    np.testing.assert_array_equal(error, store.read(stored(config, "volume", "score"))["error"][:1])


def test_report_shows_older_results_which_a_run_does_not_take_for_current(config, revise, capsys):
    revise(volume=2, applications=2)
    results = config.parent / "results"
    before = pd.read_csv(results / "first/summary.csv")
    report(config, results)
    after = pd.read_csv(results / "first/summary.csv")
    pd.testing.assert_frame_equal(after[before.columns], before)
    assert list(after["older_revision"].fillna("")) == [""] * 2 + ["volume 1 (now 2)"] * 2 + [""] * 2
    for text in (capsys.readouterr().out, (results / "first/report.html").read_text(encoding="utf-8")):
        assert "2 trials are of an older revision: volume 1 (now 2)" in text
        assert "8 files of the applications are of an older revision: applications 1 (now 2)" in text
    assert any((results / "first/figures").glob("*separation*.png"))
    assert not json.loads((results / "first/manifest.json").read_text())["complete"]

    experiment = read_experiment(config)
    assert "0 of 8 files are done, and 8 are stale" in describe(experiment, results)
    compute(config, "volume")
    assert not summary_is_current(experiment, Inventory(results, experiment.chains_of_files(results)))


def test_the_installed_revisions_open_all_of_it(config):
    summary = write_summary(read_experiment(config), config.parent / "results")
    assert not summary["missing"].any()
    assert verify_archive(Path(__file__).with_name("first.zip"), 1e-8, sample=100) == []


def tamper(path, name):
    record = store.read(path)
    dimensions, array = record.variables[name]
    store.write(path, record.variables | {name: (dimensions, np.array(array * 1.5 + 3))}, record.attributes)


def verify(config, **options):
    bag = config.parents[1]
    bagit.Bag(str(bag)).save(manifests=True)
    file = shutil.make_archive(bag.parents[1] / "again", "zip", bag.parent, bag.name)
    return verify_archive(Path(file), 1e-8, **{"sample": 100} | options)


def make_worse(config, method):
    """Store another answer for the method, with the score and the tables that follow from it."""
    tamper(stored(config, method, "recovery"), "A")
    run_stage(str(stored(config, method, "score")))
    write_summary(read_experiment(config), config.parent / "results")


@pytest.mark.parametrize(("revised", "explains"), [("volume", True), ("greedy", True), ("auto", False)])
def test_another_answer_is_explained_only_by_a_revision_that_it_depends_on(
    config, revise, capsys, revised, explains
):
    revise()
    make_worse(config, "volume")
    revise(**{revised: 2})
    found, said = verify(config, selection="method=volume"), capsys.readouterr().out
    assert "Tables: they agree" in said
    line = "method=volume, recomputed, trial 0: error is"
    assert (f"Revised: n=5,theta=0.25,p=80,noise=0.01,{line}" in said) == explains
    assert any(line in each for each in found) != explains
    assert bool(found) != explains


@pytest.mark.parametrize(
    ("pattern", "variable", "expected"),
    [
        ("X.nc", "X", "trial 0: X[0, 0] is"),
        ("*/method=all-pairs*/score.nc", "error", "method=all-pairs, rescored, trial 0: error is"),
        ("*/method=volume*/score.nc", "error", "method=volume, rescored, trial 0: error is"),
        ("*/method=volume*/score.nc", "error", "summary.csv, row 3: error is"),
    ],
)
def test_tampering_that_no_revision_explains_is_a_finding(config, revise, pattern, variable, expected):
    revise(volume=2, greedy=2)
    tamper(next((config.parent / "results").glob(f"cells/n=*/*/{pattern}")), variable)
    assert any(expected in line for line in verify(config, selection="n=5"))


def test_a_revised_method_explains_a_separation_but_not_a_restoration(config, revise, capsys):
    revise(volume=2, auto=2, greedy=2)
    applications = config.parent / "results/cells/applications"
    tamper(next(applications.glob("**/separation.nc")), "error")
    tamper(next(applications.glob("**/method=volume*/*/restoration.nc")), "psnr")
    found = verify(config)
    assert "separation.nc: error is" in capsys.readouterr().out
    assert not any("separation.nc" in line for line in found)
    assert any("method=volume" in line and "restoration.nc: psnr is" in line for line in found)
