"""The user's own model, method, Greedy and score, and options as axes."""

import re
from pathlib import Path

import numpy as np
import pytest

import erspud
from erspud.errors import InputError
from erspud.experiment.archiving.packing import write_archive
from erspud.experiment.archiving.verifying import verify_archive
from erspud.experiment.summary import draw_report, plugin_warnings
from erspud.experiment.thresholds import thresholds

MINE = """
import os
import numpy as np

def x(rng, m, p, theta):
    return (rng.random((m, p)) < theta) * (2 + rng.random((m, p)))

def a(rng, n, m, lean=0.5):
    return np.eye(n, m) + lean * np.eye(n, m, 1)

def y(rng, Y, gain=2):
    return gain * Y

def eye(Y, rng, step=0.0):
    return np.eye(len(Y)) + step * np.eye(len(Y), k=1)

def everything(Y, rng):
    return Y

def wander(Y, rng):
    assert os.path.exists("mine.py")
    os.chdir("/")
    return np.eye(len(Y))

def first(Y, W):
    ranks = [np.linalg.matrix_rank(W[: end + 1], 1e-8) for end in range(len(W))]
    return [ranks.index(rank + 1) for rank in range(len(Y))]

def last(Y, W):
    return np.arange(len(W))[-len(Y):]

def grade(A, X, A_found, X_found, power=1):
    return {"size": np.abs(A).sum() ** power, "rows": len(X_found)}
"""
IDENTITY = "grid: {n: 5, theta: 0.2, p: 100, dictionary: identity}\n"


@pytest.fixture(autouse=True)
def mine(lab):
    lab.write("mine.py", MINE)


def test_the_whole_model_can_be_the_users_and_its_archive_verifies(lab, capsys):
    model = "coefficients: 'mine:x', dictionary: 'mine:a', corruption: [none, 'mine:y']"
    text = f"grid: {{n: 4, k: 1, p: 80, {model}}}\nscores: 'mine:grade'\nfigures: []\nfiles: [notes.txt]\n"
    text += "methods: [{name: all-pairs, greedy: 'mine:first'}]"
    summary = lab.run(text)
    assert lab.made == {"X": 1, "A": 1, "Y": 2, "candidates": 2, "recovery": 2, "score": 2, "grade": 2}
    assert summary["corruption"].tolist() == ["", "", "mine:y", "mine:y"]
    assert (summary["success"] == 1).all()
    assert set(summary["size"]) == {5.5}
    A, X = (erspud.load("e.yaml", name)[name].to_numpy() for name in "AX")
    assert X[X != 0].min() >= 2
    assert not np.array_equal(*X)
    np.testing.assert_allclose(erspud.load("e.yaml", "Y", corruption="mine:y")["Y"], 2 * A @ X)
    assert erspud.load("e.yaml", "grade", corruption="none")["rows"].to_numpy().tolist() == [4, 4]

    lab.write("notes.txt", "only archived")
    write_archive(lab.read(text), lab.results, Path("e.zip"), slim=True)
    assert b"data/notes.txt" in Path("e.zip").read_bytes()
    assert verify_archive(Path("e.zip"), 1e-8) == []
    said = capsys.readouterr().out
    assert all(name in said for name in ("X of mine:x", "A of mine:a", "Y of mine:y", "the score mine:grade"))


def test_a_new_greedy_or_score_in_the_same_file_solves_nothing(lab):
    lab.run("methods: [all-pairs, 'mine:eye']")
    added = (
        "import math\nLIMIT = 3\ndef more(A, X, A_found, X_found):\n    return {'more': math.sqrt(LIMIT)}\n"
    )
    lab.write("mine.py", f"# A comment.\n{added}{MINE}")
    summary = lab.run("methods: [{name: all-pairs, greedy: 'mine:first'}, 'mine:eye']\nscores: 'mine:grade'")
    assert lab.made == {"recovery": 1, "score": 1, "grade": 2}
    assert summary["method"][0] == "all-pairs + mine:first"
    summary = lab.run("methods: ['mine:eye']\nscores: ['mine:grade', 'mine:more']")
    assert lab.made == {"grade": 1}
    assert summary["more"].tolist() == [np.sqrt(3)] * 2


def test_a_greedy_that_fails_on_a_pruned_list_is_told_so(lab):
    methods = "methods: [{{name: all-pairs, keep: {}, greedy: 'mine:{}'}}]"
    ((warning, _),) = plugin_warnings(lab.run(methods.format(8, "last")))
    assert "in 2 trials" in warning
    assert "keep: all" in warning
    assert not list(plugin_warnings(lab.run(methods.format("all", "last"))))
    assert not list(plugin_warnings(lab.run(methods.format(8, "first"))))


@pytest.mark.parametrize("answer", ["[0, 0, 1, 2, 3]", "[10**6]", "[-1]", "W", "None", "[]"])
def test_a_greedys_bad_answer_fails_the_trial(lab, answer):
    lab.write("bad.py", f"def choose(Y, W): return {answer}")
    summary = lab.run("methods: [{name: siv, greedy: 'bad:choose'}]")
    assert summary["failure"].str.contains("distinct indices").all()


def test_a_varied_option_is_an_axis_of_the_summary_the_thresholds_and_the_figures(lab):
    text = "grid: {n: 5, theta: [0.2, 0.4], p: 50, dictionary: identity}\ntolerance: 0.3\n"
    text += "methods: [siv, {name: 'mine:eye', vary: {step: [0, 0.1, 2*theta]}}]\nscores: 'mine:grade'\n"
    summary = lab.run(
        text + "figures: [{kind: curve, x: theta, y: step, value: size}, {kind: phase, x: step, y: theta}]"
    )
    ours = summary.query("method == 'mine:eye' and trial == 0")
    assert ours["step"].tolist() == [0, 0.1, 0.4, 0, 0.1, 0.8]
    assert ours["success"].tolist() == [1, 1, 0] * 2
    assert summary.query("method == 'siv'")["step"].isna().all()
    found = thresholds(summary).query("method == 'mine:eye'")
    assert found.query("axis == 'step'")["halfway"].between(0.1, 0.8).tolist() == [True, True]
    assert sorted(found.query("axis == 'theta'")["step_formula"]) == ["", "", "2*theta"]
    draw_report(lab.results / "e")
    drawn = {path.name for path in (lab.results / "e/figures").glob("*.png")}
    assert drawn == {"curve-size-theta.png", "phase-success-step-theta.png"}
    loaded = erspud.load("e.yaml", "recovery", theta=0.4, step="2*theta")
    assert loaded.attrs["method"].endswith("(step=0.8)")
    with pytest.raises(InputError, match="also give step"):
        erspud.load("e.yaml", "recovery", theta=0.4, method="mine:eye")
    lab.run(IDENTITY.replace("100", "50") + "methods: {name: 'mine:eye', options: {step: 0.1}}")
    assert lab.made == {}


def test_every_kind_of_option_can_be_varied(lab):
    summary = lab.run("""
trials: 1
grid:
  n: 4
  theta: 0.3
  p: 40
  values: {name: student-t, vary: {df: [3, n]}}
  dictionary: {name: "mine:a", vary: {lean: {from: 0, to: 1, steps: 2}}}
methods:
  - {name: ksvd, iterations: 1, vary: {k: [1, m/3], whiten: [true, false]}}
scores: {name: "mine:grade", vary: {power: [1, 2]}}
""")
    assert len(summary.drop_duplicates(["df", "lean", "method_k", "whiten", "power"])) == len(summary) == 32
    assert (lab.made["X"], lab.made["candidates"], lab.made["grade"]) == (4, 16, 32)
    assert set(summary["method_k"]) == {1, 2}
    assert (set(summary["values"]), set(summary["dictionary"])) == ({"student-t"}, {"mine:a"})
    np.testing.assert_allclose(summary["size"], (4 + 3 * summary["lean"]) ** summary["power"])


def test_surplus_atoms_count_against_a_method(lab):
    summary = lab.run("grid: {n: 10, theta: 0.1, p: 300}\nmethods: 'mine:everything'")
    assert (summary["error"] < 1e-9).all()
    assert summary["success"].tolist() == [0, 0]
    assert summary["atoms_recovered"].tolist() == [10 / 300] * 2


def test_tolerance_differs_by_method_and_sets_the_share_of_atoms_recovered(lab):
    text = IDENTITY + "methods: [{name: 'mine:eye', label: a, options: &o {step: 0.01}}, "
    text += "{name: 'mine:eye', label: b, options: *o}]\n"
    lab.run(text)
    summary = lab.run(text + "tolerance: {b: 0.1}").query("trial == 0")
    assert lab.made == {}
    assert summary[["success", "atoms_recovered"]].to_numpy().tolist() == [[0, 0.2], [1, 1]]


def test_a_change_of_folder_has_no_effect(lab):
    assert lab.run(IDENTITY + "methods: 'mine:wander'")["success"].tolist() == [1, 1]
    assert Path.cwd() == lab.folder


@pytest.mark.parametrize(
    ("use", "answer", "message"),
    [
        ("values", "np.ones(a[1]) * 1j", "none complex"),
        ("coefficients", "np.ones((5, 100)) * 1j", "bad:f must return real numbers of shape (5, 100)"),
        ("coefficients", "np.full((5, 100), np.nan)", "not finite"),
        ("dictionary", "np.ones((5, 5))", "of rank m = 5"),
        ("corruption", "a[1].T", "of shape (5, 100), not float64 of shape (100, 5)"),
        ("corruption", "1 / 0", "bad:f raised ZeroDivisionError"),
        ("scores", "0.5", "bad:f must return a mapping"),
        ("scores", "{'gap': 'wide'}", "bad:f must return a mapping"),
        ("scores", "{'error': 0}", "the name 'error' is taken"),
        ("scores", "{'=cmd': 0}", "cannot name a column"),
        ("scores", "{'size': 0}", "'size' names two columns"),
    ],
)
def test_a_bad_answer_of_the_model_or_a_score_is_refused(lab, use, answer, message):
    lab.write("bad.py", f"import numpy as np\ndef f(*a): return {answer}")
    text = f"grid: {{n: 5, theta: 0.2, p: 100, {use}: 'bad:f'}}"
    with pytest.raises(InputError, match=re.escape(message)):
        lab.run(("scores: ['mine:grade', 'bad:f']" if use == "scores" else text) + "\nmethods: 'mine:eye'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods: {name: 'mine:eye', vary: {n: [1]}}", "the name 'n' is taken"),
        ("methods: {name: 'mine:eye', vary: {stepp: [1]}}", "unexpected keyword argument 'stepp'"),
        ("methods: {name: 'mine:eye', vary: {step: 2*thta}}", "did you mean 'theta'"),
        ("methods: {name: 'mine:eye', vary: {step: []}}", "step has no values"),
        ("methods: {name: 'mine:eye', vary: {step: [[1]]}}", "is not a number, a word"),
        ("methods: {name: 'mine:eye', vary: [step]}", "give each option its values"),
        ("methods: {name: siv, keep: 3, vary: {keep: [4]}}", "both set and under `vary`"),
        ("methods: {name: siv, vary: {solver: [native, other]}}", "solver = 'other'"),
        ("methods: {name: auto, greedy: 'mine:first'}", "gives no candidates"),
        ("methods: {name: 'mine:eye', files: [absent.R]}", "absent.R: no such file"),
        ("scores: 'mine:first'", "cannot call first with 4 arguments"),
        ("scores: grade", "must read module:function"),
        ("tolerance: {all-pair: 0.1}", "did you mean 'all-pairs'"),
        ("tolerance: {default: 0}", "must be a number above 0"),
        ("figures: {kind: curve, x: step}", "unknown axis of a figure"),
        ("grid: {n: 5, k: 1, p: 9, values: uniform, coefficients: 'mine:x'}", "leave out `values`"),
    ],
)
def test_mistakes_are_refused_before_any_job(lab, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        lab.read(text).check_runnable()
