import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path

import bagit
import pandas as pd
import pytest
import yaml

import erspud
from erspud.commands.archive import archive
from erspud.errors import InputError
from erspud.experiment.planning.settings import check_settings

TINY = {"trials": 1, "grid": {"n": 3, "theta": 0.4, "p": 20}, "figures": []}


@pytest.fixture
def tiny(tmp_path, monkeypatch, compute):
    """Finishes e.yaml in the working folder."""
    monkeypatch.chdir(tmp_path)

    def finish(**settings):
        Path("e.yaml").write_text(json.dumps(TINY | settings))
        compute(tmp_path / "e.yaml")
        return Path("e.yaml")

    return finish


def stage_files(results):
    return {path.relative_to(results): path.read_bytes() for path in (results / "cells").rglob("*.nc")}


def modules(package):
    return {path.relative_to(package) for path in package.rglob("*.py")}


def run(folder, *flags, **options):
    command = [Path(sys.executable).with_name("erspud"), "run", *flags, "--cores", "1"]
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stderr
    return process.stderr


def test_the_full_form_is_a_valid_bag_of_results_inputs_and_code(study, unpack):
    full = unpack()
    assert bagit.Bag(str(full.bag)).is_valid()
    assert stage_files(full.data / "results") == stage_files(study / "results")
    for name in ("mine.py", "helper.py", "data/my Y.csv"):
        assert (full.data / name).read_bytes() == (study / name).read_bytes()
    assert not (full.data / "unrelated.py").exists()
    assert len(pd.read_csv(full.data / "results/e/summary.csv")) == 2 * (2 * 3 + 2 + 2)
    assert (full.data / "results/e/report.html").exists()
    assert modules(full.data / "source-code/erspud") == modules(Path(erspud.__file__).parent)
    assert tomllib.loads((full.data / "source-code/pyproject.toml").read_text())["project"][
        "version"
    ] == version("erspud")
    pins = (full.data / "requirements.txt").read_text().split()
    assert {f"{name}=={version(name)}" for name in ("numpy", "llvmlite", "snakemake")} <= set(pins)
    assert not any(pin.startswith(("erspud", "ruff")) for pin in pins)


def test_the_slim_form_drops_only_what_the_seed_gives_back(study, unpack):
    dropped = stage_files(study / "results").keys() - stage_files(unpack("slim").data / "results").keys()
    # The plug-in law's X, the user's dictionary and the user's Y stay.
    assert sorted(path.stem for path in dropped) == ["A", "A", "X", "X", "Y", "Y", "Y"]
    assert not any("data=" in str(path) for path in dropped)


@pytest.mark.parametrize("form", ["full", "slim"])
def test_no_path_user_or_host_is_left(study, form):
    private = ["alice", "my study", str(study.parents[1]), f"{Path.home()}/", sys.prefix]
    private += [socket.gethostname()] * (len(socket.gethostname()) > 8)
    with zipfile.ZipFile(study / f"{form}.zip") as file:
        for name in file.namelist():
            assert not [text for text in private if text.encode() in name.encode() + file.read(name)], name


def test_the_citation_has_the_authors_and_licence(unpack):
    data = unpack().data
    citation = yaml.safe_load((data / "CITATION.cff").read_bytes())
    assert citation.keys() >= {"cff-version", "message", "title"}
    assert citation["license"] == "CC-BY-4.0"
    assert citation["authors"] == [
        {"family-names": "Müller", "given-names": "A.", "orcid": "https://orcid.org/0000-0000-0000-0000"},
        {"name": "A lab"},
    ]
    assert "> A. Müller, A lab (" in (data / "README.md").read_text(encoding="utf-8")


def test_unpacked_it_has_nothing_to_redo_and_takes_a_new_cell(unpack):
    data = unpack().data
    before = stage_files(data / "results")
    for age, path in enumerate(sorted(data.rglob("*"), key=lambda path: len(path.parts))):
        os.utime(path, (1e9 - age, 1e9 - age))  # every input newer than what was made from it
    with_its_own_code = os.environ | {"PYTHONPATH": str(data / "source-code")}
    assert "Nothing to be done" in run(data, "experiment.yaml", env=with_its_own_code)
    settings = yaml.safe_load((data / "experiment.yaml").read_bytes())
    settings["grid"][0]["theta"].append(0.5)
    (data / "experiment.yaml").write_text(yaml.safe_dump(settings))
    run(data, "experiment.yaml", "archive_slim")
    after = stage_files(data / "results")
    assert before.items() < after.items()
    assert all("theta=0.5" in str(path) for path in after.keys() - before.keys())
    with zipfile.ZipFile(data / "results/e/e-slim.zip") as file:
        assert any("theta=0.5" in name for name in file.namelist())


def test_without_authors_it_is_made_with_a_reminder_and_never_replaced_unasked(tiny, capsys):
    config = tiny(description="1e3")
    archive(config)
    assert "has no `authors` or `license`" in capsys.readouterr().out
    first = Path("e.zip").read_bytes()
    with pytest.raises(InputError, match="exists already"):
        archive(config, slim=True, output=Path("e.zip"))
    assert Path("e.zip").read_bytes() == first
    archive(tiny(description="1e3", authors="A lab", license="MIT"), overwrite=True)
    assert "Reminder" not in capsys.readouterr().out
    with zipfile.ZipFile("e.zip") as file:
        assert "1e3" in file.read("e/data/README.md").decode()
    assert sorted(os.listdir()) == ["e.yaml", "e.zip", "results"]  # noqa: PTH208


def test_an_unfinished_or_damaged_experiment_is_refused(tiny):
    config = tiny()
    config.write_text(yaml.safe_dump(TINY | {"trials": 2}))
    with pytest.raises(InputError, match=r"unfinished.*n=3,theta=0\.4,p=20"):
        archive(config)
    config = tiny()
    next(Path("results").rglob("recovery.nc")).write_bytes(b"CDF")
    with pytest.raises(InputError, match=r"recovery\.nc is damaged"):
        archive(config)
    assert not list(Path().glob("*e.zip*"))


@pytest.mark.parametrize(
    ("source", "options", "culprit"),
    [("# reads {}/weights.npy", {}, "leaky.py"), ("", {"table": "/scratch/alice/table"}, "experiment.yaml")],
)
def test_a_path_in_the_users_own_files_is_refused_unless_allowed(tiny, tmp_path, source, options, culprit):
    Path("leaky.py").write_text(f"def fit(Y, rng, table=None): return Y[:, :3]\n{source.format(tmp_path)}")
    config = tiny(methods=[{"name": "leaky:fit", "options": options}])
    with pytest.raises(InputError, match=f"{culprit} would publish '/"):
        archive(config)
    assert not Path("e.zip").exists()
    archive(config, allow_private=True)
    assert zipfile.is_zipfile("e.zip")


def test_inputs_of_one_name_stay_apart(tiny, tmp_path):
    for seed, folder in enumerate(("a", "results")):
        Path(folder).mkdir()
        pd.DataFrame(erspud.sample(3, 0.4, 20, seed=seed)[2]).to_csv(
            f"{folder}/Y.csv", header=False, index=False
        )
    archive(tiny(data=[str(tmp_path / "a/Y.csv"), "results/Y.csv"]))
    shutil.unpack_archive("e.zip")
    copies = {path.read_bytes() for path in Path("e/data/inputs").glob("*/Y.csv")}
    assert copies == {Path("a/Y.csv").read_bytes(), Path("results/Y.csv").read_bytes()}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"license": "Creative Commons"}, "SPDX"),
        ({"license": "MIT OR CC0-1.0"}, "SPDX"),
        ({"licence": "MIT"}, "did you mean 'license'"),
        ({"authors": [{"family_names": "A"}]}, "did you mean 'family-names'"),
        ({"authors": [{"given-names": "A"}]}, "family-names"),
        ({"authors": [{"name": "A", "orcid": "12"}]}, "orcid"),
        ({"authors": [None]}, "must be text"),
        ({"doi": "zenodo"}, "not a DOI"),
    ],
)
def test_bad_credit_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        check_settings(TINY | given, "e")
