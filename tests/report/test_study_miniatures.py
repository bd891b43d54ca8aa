"""Each shipped study, shrunk, through the real stages to its report."""

import html
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml

from erspud.experiment.freshness import Inventory
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.summary import draw_report, write_summary
from erspud.report.studies import STUDIES

CONFIG = Path(__file__).parents[2] / "config"
ROUGH = {False: {"steps": 3}, True: {"within": 0.5}}


def shrunk(name, sizes):
    """The study's grid at its two smallest sizes, with three steps in a range and a rough search."""
    grid = yaml.safe_load((CONFIG / f"{name}.yaml").read_text(encoding="utf-8"))["grid"]
    grid = grid if isinstance(grid, list) else [grid]
    smallest = min(np.min(part["n"]) for part in grid)
    return [
        {
            key: value | ROUGH["find" in value] if isinstance(value, dict) else value
            for key, value in part.items()
        }
        | {"n": sizes or part["n"][:2]}
        for part in grid
        if sizes or np.min(part["n"]) <= 1.5 * smallest
    ]


def miniature(name, results, trials=3, sizes=None, grid=None, **overrides):
    """Run the study on a small grid. Returns its summary and its text."""
    overrides |= {
        "grid": grid or shrunk(name, sizes),
        "trials": trials,
        "figures": [],
        "max_trials": 3 * trials,
    }
    experiment = read_experiment(CONFIG / f"{name}.yaml", overrides=overrides)
    while pending := Inventory(results, experiment.chains_of_files(results)).pending:
        for file in pending:
            run_stage(str(results / file))
        experiment = experiment.advanced(results)
    summary = write_summary(experiment, results)
    draw_report(results / name)
    page = (results / name / "report.html").read_text(encoding="utf-8")
    assert list((results / name / "figures").glob("*.pdf"))
    text = html.unescape(re.sub(r"<[^>]*>", " ", page))
    assert not re.search(r"\bnan\b", text)
    return summary, re.sub(r"\s+", " ", text)


def ends(summary, axis):
    """The success rates at the first and the last value of an axis, over all sizes."""
    values = summary.groupby(["n", "method", "values"])[axis]
    return tuple(summary["success"][summary[axis] == values.transform(end)].mean() for end in ("min", "max"))


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_ships_a_valid_file(name):
    settings = read_experiment(CONFIG / f"{name}.yaml").settings
    assert settings.name == settings.study == name


@pytest.mark.parametrize("name", ["sample-complexity", "pairing", "sparsity", "fewest-samples"])
def test_a_study_that_searches_ships_a_larger_file(name):
    small, large = (read_experiment(CONFIG / f"{file}.yaml") for file in (name, f"{name}-cluster"))
    assert large.settings.study == name != large.name
    assert max(entry.cell.n for entry in large.entries) > max(entry.cell.n for entry in small.entries)


def test_spielman(tmp_path):
    summary, text = miniature("spielman", tmp_path, methods=["single-column"])
    assert ends(summary, "k") == (1, 0)
    assert "our boundary less the published one" in text


@pytest.mark.skipif(not (find_spec("spams") and find_spec("picard")), reason="needs the peers extra")
def test_peers(tmp_path):
    summary, text = miniature("peers", tmp_path, trials=1, sizes=[8])
    errors = summary.query("noise == 0 and theta == 0.1").set_index("method")["error"]
    assert errors["all-pairs"] < 1e-9 < errors["fastica"]
    assert "Least squares on the true X has error" in text


@pytest.mark.parametrize(
    ("name", "claim"), [("sample-complexity", "Conjecture 3"), ("very-sparse", "Theorem 5")]
)
def test_more_samples_bring_success(tmp_path, name, claim):
    summary, text = miniature(name, tmp_path, trials=5)
    few, many = ends(summary, "p")
    assert few < 0.5 < many
    assert f"{claim} says that C n ln n samples suffice" in text


def test_pairing(tmp_path):
    summary, text = miniature("pairing", tmp_path, sizes=[10])
    few, many = ends(summary, "p")
    assert few < 0.5 < many
    assert "fewer samples than random-pairs does with rademacher values. At n = 10" in text


def test_sparsity(tmp_path):
    summary, text = miniature("sparsity", tmp_path, sizes=[8, 10], trials=3)
    sparse, dense = ends(summary, "theta")
    assert dense < 0.5 < sparse
    assert "times 1/√n" in text
    assert "outside the theorems" in text


def test_fewest_samples(tmp_path):
    search = {"find": 0.5, "from": "n", "to": "40*n"}
    grid = {"n": [6, 9], "theta": [0.2, 0.3], "p": search}
    summary, text = miniature("fewest-samples", tmp_path, grid=grid, methods=["volume"], tolerance=1e-6)
    few, many = ends(summary, "p")
    assert few < 0.5 < many
    assert re.search(r"For n = 6 to 9, volume needs \d\S* to \d\S* times the floor", text)


def test_rectangular(tmp_path):
    summary, text = miniature("rectangular", tmp_path, sizes=[10, 12])
    few, many = ends(summary, "p")
    assert few < 0.5 < many
    assert "Theorem 6 says" in text
    singular = summary.query("dictionary == 'identity' and n == 10")["singular"]
    assert singular.mean() == pytest.approx(1 / 2, abs=0.05)  # the share among 2 × 2 sign matrices


def test_uniqueness(tmp_path):
    summary, text = miniature("uniqueness", tmp_path)
    measured = summary.query("method == 'uniqueness'")
    assert (measured["sparsest"] <= measured["unique"]).all()
    assert 0 < measured["unique"].mean() < 1
    assert "all-pairs recovered A in" in text


def test_concentration(tmp_path):
    summary, text = miniature("concentration", tmp_path)
    by_p = summary.query("n == 8").groupby("p")["deviation"].median()
    assert by_p.iloc[-1] < 0.1 < by_p.iloc[0]
    assert "μ_max is 1 times p θ" in text


def test_overcomplete(tmp_path):
    summary, text = miniature(
        "overcomplete",
        tmp_path,
        trials=1,
        grid={"n": 12, "m": ["n", "2*n"], "k": [2, 12], "p": "50*m"},
        methods=["auto", {"name": "ksvd", "k": 2}],
    )
    assert list(summary.query("method == 'auto'")["success"]) == [1, 0, 1, 0]
    assert "auto succeeds in 2 of 4 trials, and in most trials of 2 of 4 cells" in text
    assert "auto returned more than m atoms in 0 of its" in text


def test_robustness(tmp_path):
    cell = {"n": 12, "theta": [0.12, 1], "p": 600}
    grid = [
        cell | {"outliers": [0, 0.02]},
        cell | {"noise": 0.01},
        cell | {"masked": 0.2, "methods": ["auto"]},
    ]
    summary, text = miniature("robustness", tmp_path, trials=1, grid=grid, methods=["auto", "fastica"])
    exact = summary.query("noise == 0")
    assert list(exact["success"]) == list((exact["method"] == "auto") & (exact["theta"] < 1))
    assert text.count("auto succeeds in 2 of 4 trials") == 2
    assert text.count("fastica succeeds in 0 of 4 trials") == 1
    assert re.search(r"auto: under noise[^:]* within 2 times in 1 of 2 trials", text)
