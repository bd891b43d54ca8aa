import numpy as np
import pytest
import xarray

import erspud
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.graph.tasks import Task
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.stages.solve import Solve
from erspud.experiment.storage.cells import Cell
from erspud.experiment.summary import read_summary, write_summary

TEXT = "trials: {}\ngrid: {{n: 5, theta: [0.2, 0.6], p: [40, 50]}}\nmethods: [single-column, volume]"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Three trials in two blocks, with only p = 40 computed."""
    path = tmp_path_factory.mktemp("loading") / "e.yaml"
    for trials in (1, 3):
        path.write_text(TEXT.format(trials))
        for *_, task in read_experiment(path).select("p=40").tasks(path.parent / "results"):
            for file in task.files.values():
                if not (path.parent / "results" / file).exists():
                    run_stage(str(path.parent / "results" / file))
    return path


def load(config, stage, **cell):
    return erspud.load(config, stage, config.parent / "results", **cell)


def test_blocks_are_joined(config):
    recovery = load(config, "recovery", theta="1/n", p=40, method="single-column")
    assert recovery["trial"].to_numpy().tolist() == [0, 1, 2]
    Y = load(config, "Y", theta=0.2, p=40)["Y"]
    np.testing.assert_allclose(xarray.dot(recovery["A"], recovery["X"], dim="atom"), Y, atol=1e-9)


def test_candidates_are_padded_to_the_most_of_any_trial(config):
    found = load(config, "solve", theta=0.6, p=40, method="single-column")
    assert found["w"].notnull().all("feature").sum("candidate").equals(found["candidates"])
    assert (found["solved"] + found["skipped"] == 40).all()


@pytest.mark.parametrize(
    ("stage", "cell", "message"),
    [
        ("score", {"p": 40}, "4 results match; also give theta, method"),
        ("X", {"p": 50, "theta": 0.2}, "not computed yet"),
        ("scores", {}, "did you mean 'score'"),
        ("measure", {}, "no stage measure"),
    ],
)
def test_load_says_what_is_wrong(config, stage, cell, message):
    with pytest.raises(erspud.InputError, match=message):
        load(config, stage, **cell)


def test_unfinished_summary_marks_what_is_missing(config):
    summary = write_summary(read_experiment(config), config.parent / "results")
    assert len(summary) == 24
    assert summary["missing"].equals(summary["p"] == 50)
    assert summary["success"].isna().equals(summary["missing"])
    row = summary.query("theta == 0.6 and p == 40 and method == 'volume'")
    np.testing.assert_array_equal(
        row["error"], load(config, "score", theta=0.6, p=40, method="volume")["error"]
    )
    assert read_summary(config.parent / "results" / "e")[0].equals(summary)


def test_summary_of_nothing_has_every_column(config, tmp_path):
    summary = write_summary(read_experiment(config), tmp_path)
    assert summary["missing"].all()
    assert summary[["error", "oracle_error", "success", "seconds"]].isna().all(axis=None)


def test_augment_takes_its_model_from_the_cell():
    cell = Cell(n=6, p=30, m=4, k=1, values="student-t+df=5", dictionary="gaussian", noise=0)
    _, options = Solve(Task(cell, 0, range(1), "all-pairs+rectangular=augment")).warm_method()
    assert (options["theta"], options["values"]) == (0.25, {"name": "student-t", "df": 5})
