import subprocess
import sys

import pytest

from erspud.cli import main
from erspud.experiment.planning.plan import read_experiment


@pytest.fixture
def erspud(tmp_path, monkeypatch, capsys):
    """Run the command here, and give its exit status or message, and its output."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["erspud", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return call


def test_help_imports_no_heavy_package():
    code = "import sys, erspud.cli; print(*{'numpy', 'pydantic', 'snakemake', 'xarray'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_init_writes_the_demo_and_never_overwrites(erspud, tmp_path):
    assert erspud("init")[0] == 0
    assert read_experiment("demo.yaml").name == "demo"
    (tmp_path / "demo.yaml").write_text("mine")
    assert "demo.yaml exists already" in erspud("init", "demo")[0]
    assert (tmp_path / "demo.yaml").read_text() == "mine"
    assert "did you mean 'demo'" in erspud("init", "demmo")[0]


def test_status_of_a_new_experiment_writes_nothing(erspud, tmp_path):
    (tmp_path / "e.yaml").write_text("grid: {n: [10, 20], theta: 0.1, p: 300}")
    status, output = erspud("status", "e.yaml")
    assert status == 0
    assert "missing  2\n    n=10,theta=0.1,p=300: all-pairs" in output
    assert all(word in output for word in ("CPU time", "memory", "disk"))
    assert [path.name for path in tmp_path.iterdir()] == ["e.yaml"]


def test_run_explains_a_missing_or_misplaced_file(erspud):
    assert erspud("run", "nothing.yaml")[0].startswith("erspud: nothing.yaml: no such experiment file")
    assert "put the experiment file first" in erspud("run", "--cores", "2", "e.yaml")[0]
