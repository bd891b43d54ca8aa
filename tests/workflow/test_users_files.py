"""The user's own methods, laws and matrices, through real runs."""

import numpy as np
import pytest

import erspud

METHODS = """
import numpy as np
from helper import SCALE

def fit(Y, rng, step):
    Y[:] = 0  # must not reach the other methods
    return step * SCALE * np.eye(len(Y))

def crash(Y, rng):
    raise ValueError("no luck")

def nan(Y, rng):
    return np.eye(len(Y)), np.full(Y.shape, np.nan)

def misshapen(Y, rng):
    return np.ones(3)
"""


def test_plugins_are_scored_and_an_edit_reruns_them_alone(project):
    (project.folder / "mine.py").write_text(METHODS)
    (project.folder / "helper.py").write_text("SCALE = 1")
    (project.folder / "laws.py").write_text("def draw(rng, size):\n    return 3 + rng.random(size)")
    ours = {"name": "mine:fit", "label": "=ours", "options": {"step": 0.1}}
    project.configure(
        trials=1,
        grid={"n": 5, "theta": 0.2, "p": 100, "dictionary": "identity", "values": "laws:draw"},
        methods=[ours, "mine:crash", "mine:nan", "mine:misshapen", "all-pairs"],
    )
    project.run(succeeds=False, traceback=True)
    summary = project.summary().set_index("method")
    assert summary["success"].to_dict() == {
        "'=ours": 1,
        "mine:crash": 0,
        "mine:nan": 0,
        "mine:misshapen": 0,
        "all-pairs": 1,
    }
    assert summary["failure"]["mine:crash"] == "ValueError: no luck"
    assert "NaN" in summary["failure"]["mine:nan"]
    assert "shape (3,)" in summary["failure"]["mine:misshapen"]
    assert set(summary["values"]) == {"laws:draw"}
    X = erspud.load(project.folder / "e.yaml", "X", project.results)["X"].to_numpy()
    assert X[X != 0].min() >= 3

    (project.folder / "helper.py").write_text("SCALE = 2")
    assert "because mine.py has changed" in project.command("status", "e.yaml")
    assert project.run(succeeds=False, traceback=True) == {
        "candidates": 1,
        "recovery": 1,
        "score": 1,
        "summary": 1,
    }


def test_import_error_stops_the_run_before_any_job(project):
    (project.folder / "mine.py").write_text("import no_such_package")
    project.configure(methods=["all-pairs", "mine:fit"])
    assert project.run(succeeds=False) == {}
    assert "erspud: mine.py cannot be imported: ModuleNotFoundError" in project.output


def test_data_and_a_dictionary_from_files(project):
    A, _, Y = erspud.sample(6, 0.25, 60, m=4, seed=3)
    np.savetxt(project.folder / "my data.csv", Y.T, delimiter=",")
    np.save(project.folder / "Y.npy", Y)
    np.save(project.folder / "A.npy", A)
    data = ["my data.csv", {"path": str(project.folder / "Y.npy"), "truth": "A.npy"}]
    grid = {"n": 6, "theta": 0.25, "p": 60, "dictionary": "A.npy"}
    project.configure(trials=1, grid=grid, data=data)
    project.run()
    summary = project.summary()
    assert summary["data"].fillna("").tolist() == ["", "my data.csv", "Y.npy"]
    assert summary["m"][0] == 4
    assert summary["success"].fillna(-1).tolist() == [1, -1, 1]
    assert summary["error"].isna().tolist() == [False, True, False]
    recovery = erspud.load(project.folder / "e.yaml", "recovery", project.results, data="my data.csv")
    assert erspud.relative_error(recovery["A"][0].to_numpy(), A) < 1e-9
    for path in filter(lambda path: path.is_file(), project.results.rglob("*")):
        assert str(project.folder).encode() not in path.read_bytes()

    np.save(project.folder / "wrong.npy", np.eye(6, 4))
    project.configure(trials=1, grid=grid, data=[data[0], data[1] | {"truth": "wrong.npy"}])
    assert project.run() == {"score": 1, "summary": 1}
    assert project.summary()["success"][2] == 0


def test_measures_noise_augment_and_hopeless_cells(project):
    project.configure(
        trials=1,
        grid=[
            {"n": 5, "theta": 0.2, "p": 100, "noise": [0, 1e-3], "measures": ["uniqueness"]},
            {"n": 7, "m": 4, "k": 1, "p": 80, "methods": [{"name": "all-pairs", "rectangular": "augment"}]},
            {"n": 5, "theta": [1e-9, 0.5], "p": [1, 3], "methods": [{"name": "all-pairs", "rank": 2}]},
        ],
    )
    assert project.run() == {
        **{"X": 6, "A": 6, "measure": 1, "summary": 1},
        **dict.fromkeys(("Y", "candidates", "recovery", "score"), 7),
    }
    summary = project.summary()
    assert summary.query("method == 'uniqueness'")["unique"].tolist() == [1, 1]
    assert summary.query("k == 1")["success"].tolist() == [1]
    assert summary.query("p <= 3")["success"].tolist() == [0] * 4
    assert summary.query("noise > 0 and method == 'all-pairs'")["oracle_error"].item() == pytest.approx(
        0, abs=0.01
    )
