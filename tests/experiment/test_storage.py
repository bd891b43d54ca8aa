import re
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st

import erspud
from erspud.errors import InputError
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.graph.tasks import Task, stage_at
from erspud.experiment.storage import store
from erspud.experiment.storage.cells import Cell, block_size, blocks
from erspud.experiment.storage.packing import pack, unpack
from erspud.experiment.storage.revisions import REVISIONS
from erspud.experiment.storage.tokens import decode, encode
from erspud.methods.outputs import Factors
from erspud.methods.running import run_method

CELL = Cell(n=5, p=40, m=4, theta=0.25, values="student-t+df=3", dictionary="gaussian", noise=1e-5)
TASK = Task(CELL, 7, range(2, 4), method="all-pairs+solver=cvxpy")
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.just("1"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(min_size=1), st.dictionaries(st.text(), PLAIN, max_size=3))
def test_any_options_survive_a_path(name, options):
    token = encode(name, options)
    assert re.fullmatch(r"[\w.~%@+=-]+", token, re.ASCII)
    assert decode(token) == (name, options)
    assert all(type(decode(token)[1][key]) is type(value) for key, value in options.items())


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 4000), st.lists(st.integers(1, 120), min_size=1, max_size=5))
def test_no_trial_is_stored_twice_however_trials_change(p, requests):
    cell, stored = CELL._replace(n=50, p=p), set()
    for trials in requests:
        chosen = list(blocks(cell, range(trials), stored))
        assert [trial for block in chosen for trial in block][:trials] == list(range(trials))
        stored |= {*chosen}
    assert sorted(trial for block in stored for trial in block) == list(range(max(requests)))
    assert max(map(len, stored)) <= block_size(cell)


def test_path_gives_back_its_task():
    assert stage_at(f"my cells/cells/{TASK.files['score']}").task == TASK


@pytest.mark.parametrize(
    ("revision", "moved"),
    [
        ("model", ["X", "A", "Y", "candidates", "recovery", "score"]),
        ("solve", ["candidates", "recovery", "score"]),
        ("greedy", ["recovery", "score"]),
        ("score", ["score"]),
    ],
)
def test_revision_moves_its_stage_and_later_ones(monkeypatch, revision, moved):
    before = TASK.files
    monkeypatch.setitem(REVISIONS, revision, REVISIONS[revision] + 1)
    after = Task(CELL, 7, range(2, 4), TASK.method).files
    assert {stage for stage in before if before[stage] != after[stage]} == set(moved)


def test_path_of_another_revision_is_refused():
    with pytest.raises(InputError, match="not a current stage file"):
        stage_at(re.sub(r"rev=\d+", "rev=99", TASK.files["X"]))


def test_outputs_of_mixed_kinds_and_sizes_round_trip(tmp_path):
    A, _, Y = erspud.sample(4, 0.3, 30)
    found = [run_method("single-column", Y[:, :p], np.random.default_rng(0)) for p in (30, 8)]
    outputs = [found[0], Factors.failed(Y, "né"), Factors.from_dictionary(Y, A), found[1]]
    store.write(tmp_path / "f.nc", pack(outputs), {})
    for original, restored in zip(outputs, unpack(store.read(tmp_path / "f.nc")), strict=True):
        np.testing.assert_equal(asdict(restored), asdict(original))
    assert xarray.load_dataset(tmp_path / "f.nc")["atoms"].to_numpy().tolist() == [0, 0, 4, 0]


@pytest.fixture
def stored(tmp_path):
    path = tmp_path / TASK.files["A"]
    run_stage(str(path))
    return path


@pytest.mark.parametrize("kept", [0, 0.1, 0.99])
def test_truncated_file_is_refused(stored, kept):
    stored.write_bytes(stored.read_bytes()[: int(kept * stored.stat().st_size)])
    with pytest.raises(InputError, match="is damaged; delete"):
        store.read(stored)


def test_damage_anywhere_is_noticed(stored):
    content = stored.read_bytes()
    for index in range(0, len(content) - 16, 101):
        stored.write_bytes(content[:index] + bytes([content[index] ^ 8]) + content[index + 1 :])
        with pytest.raises(InputError, match="is damaged"):
            store.read(stored)


def test_file_saved_again_by_xarray_is_read_only_if_its_numbers_are_unchanged(stored):
    dataset = xarray.load_dataset(stored)
    dataset.to_netcdf(stored)
    np.testing.assert_array_equal(store.read(stored)["A"], dataset["A"])
    dataset["A"][1, 2, 3] *= 2
    dataset.to_netcdf(stored)
    with pytest.raises(InputError, match="is damaged"):
        store.read(stored)


def test_file_of_another_cell_is_refused(stored):
    other = shutil.copytree(stored.parent, str(stored.parent).replace("seed=7", "seed=8"))
    with pytest.raises(InputError, match="is damaged"):
        store.read(f"{other}/A.nc")


def test_digest_leaves_out_timings(tmp_path):
    for name, (error, seconds) in {"a": (1.0, 1.0), "slower": (1.0, 2.0), "other": (2.0, 1.0)}.items():
        store.write(tmp_path / name, {"error": ((), np.array(error)), "seconds": ((), np.array(seconds))}, {})
    a, slower, other = (store.read(tmp_path / name).attributes["digest"] for name in ("a", "slower", "other"))
    assert a == slower != other
