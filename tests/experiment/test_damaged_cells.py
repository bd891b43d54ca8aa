"""Cells with missing entries, gross errors or more atoms than features, from the file to the report."""

import numpy as np
import pandas as pd
import pytest

import erspud
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.graph.tasks import stage_at
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.summary import draw_report, write_summary
from erspud.experiment.thresholds import thresholds

# It knows the true A of trial 0, and adds `extra` atoms.
PLUGIN = """
import numpy as np
import erspud

def fit(Y, rng, m, extra=0):
    return np.hstack([erspud.sample(len(Y), 0.2, 1, m=m)[0], rng.normal(size=(len(Y), extra))])
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "mine.py").write_text(PLUGIN)
        (tmp_path / "e.yaml").write_text(text)
        return read_experiment(tmp_path / "e.yaml")

    return read


@pytest.fixture
def run(read, tmp_path):
    def run(text):
        experiment, results = read(f"trials: 1\n{text}"), tmp_path / "results"
        experiment.check_runnable()
        for *_, task in experiment.tasks(results):
            for path in task.files.values():
                if not (results / path).exists():
                    run_stage(str(results / path), 1, experiment.files)
        return write_summary(experiment, results)

    return run


def test_damage_enters_a_path_only_above_zero_and_is_read_back(read, tmp_path):
    experiment = read("grid: {n: 5, k: 1, p: 9, masked: [0, 0.3], outliers: [0, 2e-2]}\nmethods: auto")
    tasks = [task for *_, task in experiment.tasks(tmp_path)]
    folders = ["noise=0", "noise=0,outliers=0.02", "noise=0,masked=0.3", "noise=0,masked=0.3,outliers=0.02"]
    assert [task.files["Y"].split("/")[-2] for task in tasks] == folders
    assert len({task.files["X"] for task in tasks}) == 1
    assert [stage_at(task.result).task for task in tasks] == tasks
    (entry,) = experiment.select("masked=0.3,outliers=0").entries
    assert experiment.describe(entry.cell) == "n=5,k=1,p=9,masked=0.3"


def test_peers_are_told_m_only_above_n_and_auto_only_on_request(read):
    methods = "[auto, ksvd, {name: auto, label: told, rank: m}, {name: ksvd, label: own, rank: 7}]"
    experiment = read(f"grid: {{n: 5, m: [4, 2*n], k: 1, p: 90}}\nmethods: {methods}")
    assert [[method.token for method in entry.methods] for entry in experiment.entries] == [
        ["auto", "ksvd", "auto+rank=4", "ksvd+rank=7"],
        ["auto", "ksvd+rank=10", "auto+rank=10", "ksvd+rank=7"],
    ]


def test_what_a_method_cannot_take_is_refused_by_name(read, tmp_path):
    A, _, Y = erspud.sample(4, 0.3, 50, masked=0.1)
    np.save(tmp_path / "Y.npy", Y)
    np.save(tmp_path / "A.npy", np.where(A > 1, np.nan, A))
    assert read("data: Y.npy\nmethods: [auto, {name: 'mine:fit', options: {m: 4}}]").entries
    refusals = {
        "data: Y.npy\nmethods: [auto, volume]": "data=Y.npy: method volume cannot take missing entries",
        "data: Y.npy\nmethods: [{name: auto, rank: m}]": "`rank: m` needs a cell of the grid",
        "data: {path: Y.npy, truth: A.npy}": "A.npy has missing entries",
        "grid: {n: 4, k: 1, p: 9}\nmethods: [{name: l4, rank: 5}]": "p=9 with rank 5: method l4 cannot learn",
    }
    for text, message in refusals.items():
        with pytest.raises(erspud.InputError, match=message):
            read(text).check_runnable()


def test_a_users_dictionary_may_be_overcomplete(read, tmp_path):
    np.save(tmp_path / "A.npy", erspud.sample(4, 0.3, 1, m=7)[0])
    (entry,) = read("grid: {n: 4, k: 1, p: 50, dictionary: A.npy}\nmethods: auto").entries
    assert entry.cell.m == 7


def test_the_oracle_fits_each_feature_to_its_sound_entries(run, tmp_path):
    summary = run("grid: {n: 5, theta: 0.3, p: 200, noise: [0, 0.05], outliers: 0.1}\nmethods: l4")
    A, X, Y = erspud.sample(5, 0.3, 200, noise=0.05, outliers=0.1)
    sound = erspud.sample(5, 0.3, 200, noise=0.05)[2] == Y
    oracle = [np.linalg.lstsq(X[:, kept].T, y[kept])[0] for y, kept in zip(Y, sound, strict=True)]
    expected = [0, erspud.relative_error(oracle, A)]
    np.testing.assert_allclose(summary["oracle_error"], expected, atol=1e-13)
    loaded = erspud.load(tmp_path / "e.yaml", "Y", tmp_path / "results", noise=0.05, outliers=0.1)
    np.testing.assert_array_equal(loaded["Y"][0], Y)
    assert loaded.attrs["outliers"] == 0.1


def test_a_plugin_takes_any_cell_and_its_surplus_atoms_are_reported(run, tmp_path):
    summary = run(
        "grid: {n: 5, m: 8, theta: 0.2, p: 200, masked: [0, 0.2], outliers: [0, 0.01]}\n"
        "methods: [{name: 'mine:fit', options: {m: 8, extra: 3}}]"
    )
    assert list(summary["masked"]) == [0, 0, 0.2, 0.2]
    assert summary[["error", "oracle_error"]].max(axis=None) < 1e-12
    assert list(summary["atoms"]) == [11] * 4
    draw_report(tmp_path / "results/e")
    assert "4 trials returned more than m atoms" in (tmp_path / "results/e/report.html").read_text()
    assert (tmp_path / "results/e/figures/phase-success-masked-outliers.png").exists()


def test_a_damaged_part_with_its_own_method_gets_its_own_default_figures(run, tmp_path):
    run(
        "grid:\n"
        "  - {n: 4, theta: [0.2, 0.3], p: 60, methods: [siv]}\n"
        "  - {n: 5, theta: 0.2, p: 60, outliers: [0, 0.1], methods: [l4]}"
    )
    draw_report(tmp_path / "results/e")
    drawn = {path.stem for path in (tmp_path / "results/e/figures").glob("*.png")}
    assert drawn == {f"curve-{value}-{x}" for value in ("success", "error") for x in ("theta", "outliers")}


def test_thresholds_follow_damage():
    masked = np.repeat([0, 0.2, 0.4, 0.6], 5)
    rows = pd.DataFrame({"n": 5, "masked": masked, "trial": list(range(5)) * 4, "success": masked < 0.3})
    (row,) = thresholds(rows.assign(method="auto")).itertuples()
    assert (row.axis, row.direction, row.halfway) == ("masked", "falling", pytest.approx(0.3))


def test_auto_is_exact_off_the_clean_model(run):
    summary = run(
        "grid:\n"
        "  - {n: 20, m: 40, k: 3, p: 1500}\n"
        "  - {n: 20, theta: 0.1, p: 1000, masked: 0.2, outliers: 0.01}\n"
        "methods: [auto, {name: auto, label: told, rank: m}]"
    )
    assert list(summary["success"]) == [1] * 4
    assert list(summary["atoms"]) == [40, 40, 20, 20]
