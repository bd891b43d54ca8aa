import re
from dataclasses import replace

import numpy as np
import pytest

from erspud.errors import InputError
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.shipped import SHIPPED
from erspud.methods.table import METHODS

GRID = "grid: {n: 20, theta: 0.1, p: 300}\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "e.yaml").write_text(text)
        return read_experiment(tmp_path / "e.yaml")

    return read


def axis(experiment, name):
    return [getattr(entry.cell, name) for entry in experiment.entries]


@pytest.mark.parametrize("path", sorted((SHIPPED / "config").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_experiments_are_valid(path):
    assert read_experiment(path).name == path.stem


def test_spellings_of_one_value_are_one_cell(read):
    (entry,) = read(
        "grid: {n: [20, 20.0, '20'], theta: [0.1, 0.10, 1e-1, 2/n], p: [300, 5*n*log(n)]}"
    ).entries
    assert (entry.cell.theta, entry.cell.p) == (0.1, 300)
    assert entry.formulas == {"m": "", "theta": "2/n", "p": "5*n*log(n)"}


def test_sizes_round_up_but_not_for_rounding_error(read):
    experiment = read("grid: {n: 9, m: n/2, k: m/3, p: [k*1.1*50, 10.2]}")
    assert [(cell.m, cell.k, cell.p) for cell, *_ in experiment.entries] == [(5, 2, 110), (5, 2, 11)]


def test_ranges_reach_both_ends(read):
    log = read("grid: {n: 10, theta: 0.1, p: {from: n, to: n**3, steps: 5, spacing: log}}")
    assert axis(log, "p") == [10, 32, 100, 317, 1000]
    linear = read("grid: {n: 10, theta: [{from: 0.1, to: 0.4, steps: 4}, 1], p: 9}")
    assert axis(linear, "theta") == [0.1, 0.2, 0.3, 0.4, 1]


def test_union_merges_the_methods_of_a_shared_cell(read):
    experiment = read("grid: [{n: [4, 5], k: 1, p: 9}, {n: [5, 6], k: 1, p: 9, methods: siv}]")
    labels = [[method.label for method in entry.methods] for entry in experiment.entries]
    assert labels == [["all-pairs"], ["all-pairs", "siv"], ["siv"]]


def test_measures_bring_no_method_that_was_not_asked_for(read):
    text = "grid: [{n: 4, k: 1, p: 9, measures: uniqueness}, {n: 5, k: 1, p: 9}]\n"
    for more, expected in {"": [1, 1], "methods: siv": [2, 1]}.items():
        assert [len(entry.methods) for entry in read(text + more).entries] == expected


def test_labels_and_default_options_stay_out_of_paths(read, tmp_path):
    experiment = read(GRID + "methods: [all-pairs, {name: all-pairs, label: same, solver: native}]")
    assert len({task.result for *_, task in experiment.tasks(tmp_path)}) == 1


def test_file_saved_on_windows_reads_the_same(read, tmp_path):
    (tmp_path / "w.yaml").write_text(f"tolerance: 1e-3\n\n{GRID}", encoding="utf-8-sig", newline="\r\n")
    experiment = read_experiment(tmp_path / "w.yaml")
    assert experiment.entries == read(GRID).entries
    assert experiment.settings.tolerance == 0.001


BOMB = "a: &a0 [1, 1]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRID + "trails: 3", "unknown key 'trails'; did you mean 'trials'?"),
        ("grid: {n: 5, thetta: 0.1, p: 9}", "grid: unknown key 'thetta'; did you mean 'theta'?"),
        ("grid: {n: 5, k: 1, p: {from: 1, to: 9, step: 3}}", "did you mean 'steps'?"),
        ("grid: {n: 5, k: 1, p: {from: 1, to: 9}}", "steps is missing"),
        ("grid: {n: 5, k: 1, p: {from: 0, to: 9, steps: 3, spacing: log}}", "p: a range with log spacing"),
        ("grid: {n: 5, theta: 0.1}", "grid.p is missing"),
        ("grid: {n: 5, p: 9}", "exactly one of theta"),
        ("grid: {n: [], k: 1, p: 9}", "grid.n = []"),
        ("grid: {n: [true], k: 1, p: 9}", "grid.n: True is not a number"),
        ("grid: {n: 5.5, k: 1, p: 9}", "n = 5.5 must be a whole number"),
        ("grid: {n: 5, theta: 0, p: 9}", "theta = 0.0 is outside (0, 1]"),
        ("grid: {n: 5, theta: .nan, p: 9}", "theta: nan has no finite value"),
        ("grid: {n: 5, theta: 8/n, p: 9}", "(from 8/n at n = 5)"),
        ("grid: {n: 5, m: 6, k: 1, p: 9}", "n=5,m=6,k=1,p=9: method all-pairs cannot learn more atoms"),
        ("grid: {n: 5, m: 6, k: 1, p: 9, dictionary: identity}\nmethods: auto", "m = 6 exceeds n = 5"),
        ("grid: {n: 5, m: 6, k: 1, p: 9}\nmeasures: uniqueness", "measure uniqueness needs A to have rank m"),
        ("grid: {n: 5, m: 6, k: 1, p: 9}\nmeasures: singularity", "m = 6 exceeds n = 5"),
        ("grid: {n: 5, m: 1e5, k: 1, p: 9}", "too many atoms"),
        ("grid: {n: 5, m: 9000, k: 1, p: 1e5}", "too many entries in X"),
        (
            "grid: {n: 5, k: 1, p: 9, masked: [0, 0.2]}\nmethods: [auto, ksvd]",
            "n=5,k=1,p=9,masked=0.2: method ksvd cannot take missing entries",
        ),
        ("grid: {n: 5, k: 1, p: 9, masked: [0, 30]}", "masked = 30.0 is outside [0, 1)"),
        ("grid: {n: 5, k: 1, p: 9, outliers: [-0.1, 0.1]}", "outliers = -0.1 is outside [0, 1)"),
        ("grid: {n: 5, m: 3, k: 4, p: 9}", "k = 4 must be"),
        ("grid: {n: 5, k: 1, p: 0}", "p = 0 must be 1 or above"),
        ("grid: {n: 5, k: 1, p: 9, noise: -1}", "noise = -1"),
        ("grid: {n: 6, k: 1, p: 9, dictionary: hadamard}", "dictionary: a Hadamard matrix of size n = 6"),
        ("grid: {n: 6, k: 1, p: 9, dictionary: A.npy}", "A.npy: no such file"),
        ("grid: {n: 6, k: 1, p: 9, values: gausian}", "did you mean 'gaussian'?"),
        ("grid: {n: 5, k: 1, p: n^2}", "p: 'n^2' is not plain arithmetic"),
        ("grid: {n: 5, k: 1, p: n.real}", "not plain arithmetic"),
        ("grid: {n: 5, k: 1, p: open('x')}", "not plain arithmetic"),
        ("grid: {n: 5, k: 1, p: 5 n}", "not plain arithmetic"),
        ("grid: {n: 5, k: 1, p: 9**9**9}", "p: '9**9**9' has no finite value"),
        ("grid: {n: 5, k: 1, p: 1/(n-5)}", "no finite value at n = 5"),
        ("grid: {n: 5, theta: 1/p, p: 9}", "theta: in '1/p', unknown name 'p'"),
        (GRID + "methods: [allpairs]", "did you mean 'all-pairs'?"),
        (GRID + "methods: [{name: siv, solve: cvxpy}]", "did you mean 'solver'?"),
        (GRID + "methods: [siv, {name: siv, solver: cvxpy}]", "give each its own `label`"),
        (GRID + "methods: []", "at least one method"),
        (GRID + "methods: ['mine:fit']", "there is no mine.py"),
        (GRID + "measures: uniqueness", "takes m up to"),
        (GRID + "figures: [{kind: curve, x: k}]", "no cell has the axis k"),
        (GRID + "name: ../up", "cannot name a folder"),
        (GRID + "name: cells", "cannot name a folder"),
        (GRID + "trials: 0", "trials = 0"),
        (GRID + "trials: yes", "trials cannot be true"),
        (GRID + "seed: 1\nseed: 2", "line 3 is not valid YAML: the key seed is given twice"),
        ("grid: [", "is not valid YAML"),
        ("", "must hold `key: value` pairs"),
        ("seed: 1", "give a `grid`"),
        (BOMB, "too many values"),
        (GRID + "trials: 100000000", "trials: too many rows"),
        ("grid: {n: 100, k: 1, p: 9000}\ntrials: 400000", "too many blocks of trials"),
        ("grid: {n: 100000, k: 1, p: 9}", "too many features"),
        ("grid: {n: 100, k: 1, p: 1e9}", "too many entries in Y"),
        ("grid: {n: 5, k: 1, p: 1e6}", "too many samples (p) for all-pairs"),
        ("grid: {n: 5, k: 1, p: {from: 1, to: 9, steps: 100000000}}", "too many steps"),
        (
            "grid: {n: 5, theta: {from: 0.1, to: 1, steps: 9000}, p: {from: 9, to: 9e3, steps: 9000}}",
            "many cells",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_mistakes_are_refused_by_name(read, text, message):
    with pytest.raises(InputError, match=rf"e\.yaml.*{re.escape(message)}"):
        read(text)


def test_dictionary_file_must_fit_the_cell(read, tmp_path):
    np.save(tmp_path / "A.npy", np.eye(4))
    with pytest.raises(InputError, match=r"dictionary: its shape is \(4, 4\)"):
        read("grid: {n: 5, k: 1, p: 9, dictionary: A.npy}")


def test_missing_extra_is_reported(read, monkeypatch):
    monkeypatch.setitem(METHODS, "picard", replace(METHODS["picard"], needs="not_installed"))
    with pytest.raises(InputError, match="picard needs the package not_installed"):
        read(GRID + "methods: picard").check_runnable()


def test_plugin_is_run_only_when_checked_and_its_options_must_fit(read, tmp_path):
    (tmp_path / "picky.py").write_text("def fit(Y, rng, step=1): ...")
    experiment = read(GRID + "methods: {name: 'picky:fit', options: {stepp: 2}}")
    with pytest.raises(InputError, match="unexpected keyword argument 'stepp'"):
        experiment.check_runnable()


@pytest.mark.parametrize(
    ("edited", "resamples"), [("'fit'", False), ("'draw'", True), ("'used'", True), ("'constant'", True)]
)
def test_editing_a_method_keeps_the_law_in_the_same_file(read, tmp_path, edited, resamples):
    source = (
        "C = 'constant'\ndef used(): C, 'used'\ndef draw(rng, size): used('draw')\ndef fit(Y, rng): ['fit']\n"
    )
    entries = []
    for text in (source, source.replace(edited, "'edited text'")):
        (tmp_path / "both.py").write_text(text)
        entries += read("grid: {n: 5, k: 1, p: 9, values: 'both:draw'}\nmethods: 'both:fit'").entries
    assert (entries[0].methods != entries[1].methods) == (edited == "'fit'")
    assert (entries[0].cell != entries[1].cell) == resamples


SELECTABLE = """
grid: {n: [10, 30], theta: 2/n, p: [50, 5*n*log(n)], values: [gaussian, {name: student-t, df: 4}]}
methods: [siv, {name: siv, label: reference, solver: cvxpy}, {name: volume, label: v}]
"""


@pytest.mark.parametrize(
    ("wanted", "count"),
    [
        ("n=10", 12),
        ("theta=2e-1, p=50", 6),
        (f"theta={2 / 30},p=5*n*log(n)", 6),
        ("p=max(n,50),method=siv", 4),
        ("method=volume,values=student-t", 4),
        ({"values": {"name": "student-t", "df": 4}, "method": "reference", "n": 30}, 2),
    ],
)
def test_selection_matches_any_subset(read, wanted, count):
    assert sum(len(entry.methods) for entry in read(SELECTABLE).select(wanted).entries) == count


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("n=11", "no cell of e matches n=11"),
        ("k=2", "no cell"),
        ("tetha=1", "'theta'"),
        ("n", "each axis once"),
    ],
)
def test_selection_without_a_match_is_an_error(read, wanted, message):
    with pytest.raises(InputError, match=message):
        read(SELECTABLE).select(wanted)


def test_a_methods_own_rank_decides_whether_a_matrix_has_enough_samples(lab):
    np.save(lab.folder / "Y.npy", np.random.default_rng(0).normal(size=(30, 20)))
    text = "data: {path: Y.npy, samples: columns}\nmethods: [{name: volume, rank: %d}]"
    assert lab.read(text % 4).entries[0].cell.p == 20
    with pytest.raises(InputError, match="too few samples"):
        lab.read(text % 20)
