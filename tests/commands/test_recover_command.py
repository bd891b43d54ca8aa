import logging
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.image import imread
from scipy.fft import idct

from erspud import relative_error, sample
from erspud.cli import main
from erspud.commands import recover_progress
from erspud.report.atoms import draw_atoms

DATA = Path(__file__).parents[2] / "data"
EXAMPLE = DATA / "example.csv"


@pytest.fixture
def recover(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Gives its exit status or error message, and what it printed."""
    monkeypatch.chdir(tmp_path)

    def recover(*arguments):
        monkeypatch.setattr(sys, "argv", ["erspud", "recover", *map(str, arguments), "--threads", "1"])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().out

    return recover


def test_the_example_is_recovered_under_its_labels(recover):
    code, printed = recover(EXAMPLE, "-o", "new folder/out.nc", "--plot")
    assert code == 0
    for expected in ("6 features, 400 samples in rows", "Rank      4", "Sparsity  ", "Status    exact"):
        assert printed.count(expected) == 1
    assert "Explained 100.0% of the variance\nTrusted   4 of 4 atoms, with uncertainty up to" in printed
    assert "Offset" not in printed
    result, Y = xr.load_dataset("new folder/out.nc"), pd.read_csv(EXAMPLE, index_col=0)
    assert result.attrs["status"] == "exact"
    assert list(result["feature"]) == list(Y.columns)
    np.testing.assert_array_equal(result["sample"], Y.index)
    assert (
        relative_error(result["A"].to_numpy(), pd.read_csv(DATA / "example_A.csv", index_col=0).to_numpy())
        < 1e-9
    )
    np.testing.assert_allclose(result["W"].to_numpy() @ Y.to_numpy().T, result["X"], atol=1e-9)
    assert imread("new folder/out.png").std() > 0.05
    assert sorted(path.name for path in Path("new folder").iterdir()) == ["out.nc", "out.png"]


def test_every_option_reaches_the_recovery(recover):
    A, X, _ = sample(5, 0.15, 300, m=4)
    np.savez("Y.npz", mixed=(A @ X.cumsum(axis=1) + 9).T, other=np.eye(3))
    options = "--variable mixed --samples ROWS --offset --transform diff --rank 4 --seed 5"
    code, _ = recover(
        "Y.npz", "-o", "out.nc", *options.split(), "--method", "volume", "--option", "restarts=1"
    )
    result = xr.load_dataset("out.nc")
    assert code == 0
    assert relative_error(result["A"].to_numpy(), A) < 1e-9
    assert "offset" in result
    for setting in ('"method": "volume"', '"seed": 5', '"rank": 4', '"restarts": 1'):
        assert setting in result.attrs["settings"]


@pytest.mark.parametrize("Y", [np.random.default_rng(0).normal(size=(4, 200)), np.zeros((4, 200))])
def test_a_failure_is_written_and_exits_nonzero(recover, Y):
    np.save("Y.npy", Y)
    code, printed = recover("Y.npy", "-o", "out.nc", "--plot")
    result = xr.load_dataset("out.nc")
    assert code == 3
    assert result.attrs["status"] == "failed"
    assert result.attrs["reason"] in printed
    assert "Hint" not in printed


def test_a_partial_result_exits_with_zero_and_is_drawn(recover):
    rng = np.random.default_rng(0)
    X = np.r_[5 * sample(3, 0.05, 2500)[1], rng.standard_normal((5, 2500))]
    np.save("Y.npy", rng.standard_normal((8, 8)) @ X)
    code, printed = recover("Y.npy", "-o", "out.nc", "--plot")
    assert code == 0
    assert "Trusted   3 of 8 atoms" in printed
    assert "Status    partial" in printed
    assert "Hint" not in printed
    assert imread("out.png").std() > 0.05


def test_a_result_without_the_later_diagnostics_is_drawn(recover):
    recover(EXAMPLE, "-o", "out.nc")
    draw_atoms(xr.load_dataset("out.nc").drop_vars(["uncertainty", "explained"]), Path("old.png"))
    assert imread("old.png").std() > 0.05


@pytest.mark.parametrize(("flags", "removed"), [([], True), (["--offset"], True), (["--no-offset"], False)])
def test_an_offset_is_removed_unless_that_is_refused(recover, flags, removed):
    np.save("Y.npy", sample(5, 0.2, 300)[2] + 4)
    _, printed = recover("Y.npy", "-o", "out.nc", *flags)
    assert ("offset" in xr.load_dataset("out.nc")) == removed
    assert printed.count("Offset    ") == removed


def test_the_rank_may_be_a_share_of_the_variance(recover):
    _, printed = recover(EXAMPLE, "-o", "out.nc", "--rank", "0.999")
    assert "Rank      4 (holds 99.9% of the variance)" in printed


@pytest.mark.parametrize("transform", ["diff", "dct"])
def test_a_transform_is_suggested_where_it_helps(recover, transform):
    Y = sample(6, 0.1, 600)[2]
    np.save("Y.npy", Y.cumsum(axis=1) if transform == "diff" else idct(Y, axis=1))
    assert f"Hint      Add --transform {transform}" in recover("Y.npy", "-o", "out.nc")[1]
    _, printed = recover("Y.npy", "-o", "better.nc", "--transform", transform)
    assert "Status    exact" in printed
    assert "Hint" not in printed


def test_nothing_is_suggested_for_random_walks(recover):
    np.save("Y.npy", np.random.default_rng(0).standard_normal((5, 1000)).cumsum(axis=1))
    assert "Hint" not in recover("Y.npy", "-o", "out.nc")[1]


def test_a_short_run_prints_its_headlines_at_once_and_no_steps(capsys):
    log = logging.getLogger("erspud")
    with recover_progress.showing_progress("starting"):
        log.info("Rank      %d (as given)", 3, extra={"headline": True})
        assert capsys.readouterr().out == "Rank      3 (as given)\n"
        log.info("fitting")
    assert capsys.readouterr() == ("", "")
    assert not log.handlers
    assert log.level == logging.NOTSET


@pytest.mark.parametrize("terminal", [False, True])
def test_a_long_run_shows_its_step_and_the_time(capsys, monkeypatch, terminal):
    monkeypatch.setattr(recover_progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(recover_progress, "INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    shown, deadline = "", time.monotonic() + 10
    with recover_progress.showing_progress("starting"):
        logging.getLogger("erspud").info("fitting")
        while "fitting" not in shown and time.monotonic() < deadline:
            time.sleep(0.01)
            shown += capsys.readouterr().err
    shown += capsys.readouterr().err
    assert "0:0" in shown
    assert "      fitting" in shown
    # A terminal's line is erased, and a log has whole lines.
    assert shown.endswith(" \r" if terminal else "fitting\n")
    assert ("\n" if terminal else "\r") not in shown


@pytest.mark.parametrize("existing", ["out.nc", "out.png"])
def test_existing_output_is_replaced_only_on_request(recover, existing):
    Path(existing).write_text("precious")
    assert "exists already" in recover(EXAMPLE, "-o", "out.nc", "--plot")[0]
    assert Path(existing).read_text() == "precious"
    assert recover(EXAMPLE, "-o", "out.nc", "--plot", "--overwrite")[0] == 0
    assert Path(existing).read_bytes() != b"precious"


def test_the_input_is_never_replaced(recover):
    xr.DataArray(sample(3, 0.2, 100)[2], name="Y").to_netcdf("Y.nc")
    Path("link.nc").symlink_to("Y.nc")
    assert "is the input" in recover("link.nc", "-o", "Y.nc", "--overwrite")[0]


def test_a_failed_write_keeps_the_old_output(recover, monkeypatch):
    def disk_fills(self, path, **options):
        Path(path).write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(xr.Dataset, "to_netcdf", disk_fills)
    Path("out.nc").write_text("precious")
    assert "No space left" in recover(EXAMPLE, "-o", "out.nc", "--overwrite")[0]
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out.nc", "precious")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.csv", "ends in .nc"),
        ("-o out.nc --method volumes", "did you mean 'volume'"),
        ("-o out.nc --option restarts", "KEY=VALUE"),
        ("-o out.nc --rank 0", "a whole number of atoms"),
        ("-o out.nc --rank 1.5", "a share of the variance"),
        ("-o out.nc --rank 7 --method siv", "siv cannot learn more atoms"),
        ("-o out.nc --samples columns --rank 6", "too few samples"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(recover, arguments, message):
    error, _ = recover(EXAMPLE, *arguments.split())
    assert message in error
    assert "\n" not in error
    assert not list(Path().iterdir())


def test_a_table_with_empty_cells_gross_errors_and_more_atoms_than_features(recover):
    A, _, Y = sample(16, None, 1500, m=24, k=2, masked=0.1, outliers=0.01)
    pd.DataFrame(Y.T, columns=[f"sensor {letter}" for letter in "abcdefghijklmnop"]).to_csv(
        "Y.csv", index=False
    )
    code, printed = recover("Y.csv", "-o", "out.nc", "--plot")
    assert code == 0
    for expected in (f"{np.isnan(Y).sum():,} of the entries", "Rank      24", "Status    exact", "set aside"):
        assert expected in printed
    result = xr.load_dataset("out.nc")
    assert relative_error(result["A"].to_numpy(), A) < 1e-9
    assert result["outliers"].mean() == pytest.approx(0.009, rel=0.3)
