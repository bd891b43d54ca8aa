"""Searches in experiments. The plug-in succeeds by a known rule, so every threshold is known."""

import numpy as np
import pandas as pd
import pytest

import erspud
from erspud.errors import InputError
from erspud.experiment.storage import revisions
from erspud.experiment.summary import draw_report, write_summary

PLUGIN = """
import numpy as np

def fit(Y, rng, limit=1.0, steps=0):
    assert isinstance(steps, int)
    n, p = Y.shape
    return np.eye(n) if p > 10 * n and n < 9 and limit < 2.5 and steps < 30 else rng.normal(size=(n, n))
"""
CELL = "n: 4, theta: 0.5, dictionary: identity"
OF_P = (
    f"grid: {{{CELL}, p: {{find: 0.5, from: n, to: 50*n, within: 0.1}}}}\ntrials: 3\nmethods: ['mine:fit']\n"
)


@pytest.fixture
def search(lab):
    lab.write("mine.py", PLUGIN)

    def thresholds(text):
        lab.summary = lab.run(text)
        return pd.read_csv(lab.results / "e" / "thresholds.csv")

    return thresholds


def test_a_searched_axis_has_its_row_and_every_trial_is_a_fresh_draw(search, lab):
    (row,) = search(OF_P).itertuples()
    assert (row.axis, row.direction, row.searched, row.capped) == ("p", "rising", True, False)
    assert 0.9 * row.halfway <= row.low < 40.5 < row.high <= 1.1 * row.halfway
    assert (row.n, row.theta, row.grid_from, row.grid_to) == (4, 0.5, 4, 200)
    assert sorted(lab.summary["trial"]) == list(range(row.trials))
    for p, own in lab.summary.groupby("p"):
        stored = erspud.load("e.yaml", "score", p=p)
        assert list(stored["trial"]) == sorted(own["trial"])
        np.testing.assert_array_equal(stored["error"], own.sort_values("trial")["error"])


def test_a_tighter_interval_or_a_higher_cap_goes_on_from_the_stored_trials(search, lab):
    seen, widths = set(), []
    for text in (OF_P + "max_trials: 4", OF_P, OF_P.replace("0.1}", "0.03}")):
        (row,) = search(text).itertuples()
        trials = set(zip(lab.summary["p"], lab.summary["trial"], strict=True))
        assert seen < trials
        assert row.capped == (row.trials == 4) == (not seen)
        seen, widths = trials, [*widths, row.high - row.low]
    assert widths[2] < widths[1]
    assert sum(len(erspud.load("e.yaml", "Y", p=p)["trial"]) for p in {*lab.summary["p"]}) == len(seen)
    search(OF_P)
    assert lab.made == {}


def test_axes_that_follow_the_searched_one_move_with_it(search, lab):
    grid = "{n: {find: 0.5, from: 4, to: 16}, theta: [2/n, 0.5], p: 20*n, dictionary: identity}"
    found = search(f"grid: {grid}\ntrials: 3\nmethods: ['mine:fit']")
    assert list(found["theta_formula"].fillna("")) == ["2/n", ""]  # though they agree at n = 4
    assert list(found["p_formula"]) == ["20*n"] * 2
    assert ((found["low"] > 7.5) & (found["high"] < 9.5) & (found["direction"] == "falling")).all()
    assert (lab.summary["p"] == 20 * lab.summary["n"]).all()


def test_an_option_is_searched_beside_a_method_that_is_not(search, lab):
    found = search(f"""
grid: {{{CELL}, p: 100}}
trials: 4
methods:
  - {{name: "mine:fit", label: a, vary: {{limit: {{find: 0.5, from: 0.1, to: p/10, within: 0.1}}}}}}
  - {{name: "mine:fit", label: b, vary: {{steps: {{find: 0.5, from: 1, to: 99, whole: true, within: 0.1}}}}}}
  - all-pairs
""").set_index("axis")
    assert found.loc["limit", "low"] < 2.5 < found.loc["limit", "high"]
    assert found.loc["steps", "low"] < 29.5 < found.loc["steps", "high"]
    assert list(lab.summary.query("method == 'all-pairs'")["trial"]) == [0, 1, 2, 3]
    draw_report(lab.results / "e")
    assert "Not drawn" not in (lab.results / "e" / "report.html").read_text()


def test_a_range_with_no_crossing_says_so(search):
    found = search(OF_P.replace("n: 4", "n: [4, 10]").replace("from: n", "from: 12*n"))
    assert list(found["direction"]) == ["always", "never"]
    assert not found["bracketed"].any()
    assert found["halfway"].isna().all()


def test_a_search_of_an_older_revision_is_still_read_whole(search, lab, monkeypatch):
    before = search(OF_P)
    monkeypatch.setitem(revisions.REVISIONS, "model", 2)
    summary = write_summary(lab.read(OF_P), lab.results)
    assert (summary["older_revision"] == "model 1 (now 2)").all()
    pd.testing.assert_frame_equal(pd.read_csv(lab.results / "e" / "thresholds.csv"), before)


def test_a_part_of_the_grid_has_its_own_trials(lab):
    text = """
grid:
  - {n: 5, theta: 0.2, p: [50, 100], methods: [siv]}
  - {n: 5, theta: 0.2, p: 100, trials: 5, methods: [single-column]}
  - {n: 5, theta: 0.2, p: 50, trials: 3, methods: [siv]}
trials: 2
"""
    counts = lab.run(text).groupby(["p", "method"]).size()
    assert dict(counts) == {(50, "siv"): 3, (100, "siv"): 2, (100, "single-column"): 5}
    lab.run(text)
    assert lab.made == {}


FIND = "{find: 0.5, from: 10, to: 99}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {n: 5, theta: 0.2, p: {find: 50, from: 9, to: 99}}", "less than 1"),
        ("grid: {n: 5, theta: 0.2, p: {find: 0.5, from: 99, to: n}}", "`from` below `to`, not 99 and 5"),
        ("grid: {n: 5, theta: 0.2, p: {find: 0.5, from: 9, to: 99, witin: 1}}", "within"),
        ("grid: {n: 5, theta: {find: 0.5, from: 0.1, to: 2}, p: 50}", "theta"),
        (f"grid: {{n: {FIND}, theta: 0.2, p: {FIND}}}", "one axis, but n and p"),
        ("grid: {n: 5, theta: 0.2, p: {find: 0.5, from: 9, to: 1e6}}", "too many samples"),
        (f"grid: {{n: 5, theta: 0.2, p: {FIND}}}\nmeasures: [suprema]", "put `measures` in another part"),
        (f"grid: {{n: 5, theta: 0.2, p: {FIND}}}\ntrials: 500", "raise `max_trials`"),
        ("grid: {n: 5, theta: 0.2, p: 50, masked: {find: 0.5, from: 0, to: 0.5}}", "missing"),
        (f"grid: {{n: 5, theta: {{from: 0.1, to: 1, steps: 5000}}, p: {FIND}}}", "too many searches"),
        ("methods: [{name: adaptive-pairs, vary: {budget: {find: 0.5, from: 9}}}]", "to: field required"),
    ],
)
def test_a_bad_search_is_refused_by_its_cause(lab, text, message):
    with pytest.raises(InputError, match=message):
        lab.read(text)


def test_stage_files_does_not_promise_the_cells_of_a_search(lab):
    lab.read(f"grid: {{n: 5, theta: 0.2, p: {FIND}}}")
    with pytest.raises(InputError, match="not known in advance"):
        erspud.stage_files("e.yaml", "score")
