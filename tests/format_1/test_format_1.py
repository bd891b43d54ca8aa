"""A results folder and an archive in format 1, which every release must open. Never make them again.

They need not be current, so nothing here compares them with what today's code computes.
The archive is as `erspud archive` made it, but for its copy of the source code.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from erspud import relative_error
from erspud.experiment.archiving.bags import damage, unzip_bag
from erspud.experiment.archiving.stored import Stored
from erspud.experiment.archiving.verifying import verify_archive
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store
from erspud.experiment.storage.packing import unpack
from erspud.experiment.summary import read_summary

HERE = Path(__file__).parent
FILES = {path.stem: path for path in (HERE / "results").rglob("*.nc")}


@pytest.mark.parametrize("name", ["X", "A", "Y", "candidates", "recovery", "score", "measure", "summary"])
def test_each_file_opens_whole_with_erspud_and_with_plain_xarray(name):
    with xr.open_dataset(FILES[name]) as plain:
        xr.testing.assert_equal(plain, store.read(FILES[name]).to_xarray())
        assert plain.attrs["format_version"] == 1


def test_the_stored_stages_still_fit_together():
    A, X, Y = (store.read(FILES[name])[name] for name in "AXY")
    np.testing.assert_allclose(A @ X, Y, atol=1e-12)
    candidates, recoveries = (unpack(store.read(FILES[name])) for name in ("candidates", "recovery"))
    assert len(candidates) == len(recoveries) == 2
    for trial, (found, factors) in enumerate(zip(candidates, recoveries, strict=True)):
        assert list((abs(found.W @ Y[trial]) > 1e-9).sum(axis=1)) == list(found.nonzeros)
        assert relative_error(factors.A, A[trial]) < 1e-9
        np.testing.assert_allclose(factors.A @ factors.X, Y[trial], atol=1e-9)


def test_the_summary_and_its_experiment_are_read():
    summary, settings = read_summary(HERE / "results" / "tiny")
    assert list(summary["method"]) == ["all-pairs"] * 2 + ["uniqueness"] * 2
    np.testing.assert_array_equal(summary["error"][:2], store.read(FILES["score"])["error"])
    np.testing.assert_allclose(pd.read_csv(HERE / "results/tiny/summary.csv")["error"], summary["error"])
    assert settings["trials"] == read_experiment(HERE / "tiny.yaml").settings.trials == 2


def test_the_archive_is_intact_and_every_result_in_it_is_found(tmp_path):
    bag = unzip_bag(HERE / "own.zip", tmp_path)
    assert damage(bag) == []
    stored = Stored(Path(bag.path, "data"), slim=False)
    assert list(stored.faults()) == []
    errors = {
        label: stored.read(task, "score")["error"][0]
        for label, task in stored.tasks(*stored.experiment.entries)
    }
    assert errors["all-pairs"] < 1e-9 < errors["mine:fit"]


def test_verify_gets_through_the_archive(capsys):
    found = verify_archive(HERE / "own.zip", 1e-8)
    assert not [line for line in found if ": error is" in line]
    said = capsys.readouterr().out
    assert "Recomputing 1 of 1 cells" in said
    assert "Not recomputed: the method mine:fit" in said
