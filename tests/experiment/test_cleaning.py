"""`erspud clean` removes what no experiment needs, and nothing else."""

import shutil

import pytest
import xarray

from erspud.commands.clean import clean
from erspud.errors import InputError
from erspud.experiment.freshness import Inventory
from erspud.experiment.graph.tasks import parse_folder
from erspud.experiment.storage.locking import locked
from erspud.experiment.storage.revisions import REVISIONS
from erspud.experiment.usage import record_use


def cells(*thetas, more=""):
    return f"grid: {{n: 4, theta: {list(thetas)}, p: 30{more}}}\nmethods: siv\n"


def stored(lab, containing=""):
    return sorted(
        path for path in (lab.results / "cells").rglob("*") if path.is_file() and containing in str(path)
    )


def test_it_removes_only_what_no_experiment_uses_and_only_when_told(lab, capsys):
    lab.run(cells(0.2, 0.3, 0.4))
    lab.run(cells(0.3), name="other")
    lab.run(cells(0.2))
    (lab.folder / "other.yaml").unlink()
    before, unused = stored(lab), stored(lab, "theta=0.4")
    clean()
    assert stored(lab) == before
    assert "Unused: 6 files (" in capsys.readouterr().out
    clean(yes=True)
    assert stored(lab) == [path for path in before if path not in unused]
    assert not list(lab.results.glob("cells/*theta=0.4*"))


def test_two_files_with_one_name_both_count_and_so_does_an_edit_not_yet_run(lab):
    lab.run(cells(0.2, 0.4) + "name: same")
    lab.run(cells(0.2) + "name: same")
    lab.run(cells(0.3) + "name: same", name="other")
    lab.read(cells(0.4) + "name: same")
    before = stored(lab)
    clean(yes=True, unrecorded=True)
    assert stored(lab) == before


def test_it_never_removes_a_file_that_erspud_did_not_write(lab):
    lab.run(cells(0.2, 0.4))
    lab.run(cells(0.2))
    (X,), (A,) = stored(lab, "theta=0.4")[1:2], stored(lab, "theta=0.4")[:1]
    own = [
        A,
        X.with_name("copy.nc"),
        X.with_name("notes.txt"),
        X.with_name("link.nc"),
        X.with_name("empty.nc"),
    ]
    xarray.load_dataset(A).assign_attrs(note="mine").to_netcdf(A)
    shutil.copy(X, own[1])
    own[2].write_text("mine")
    own[3].symlink_to(own[1])
    own[4].touch()
    clean(yes=True, unrecorded=True)
    assert stored(lab, "theta=0.4") == sorted(own)


def test_files_from_before_any_record_need_their_own_flag(lab, capsys):
    lab.run(cells(0.3, 0.4), name="old")
    shutil.rmtree(lab.results / ".usage")
    lab.run(cells(0.2, 0.3))
    lab.run(cells(0.2))
    clean(yes=True)
    assert len(stored(lab)) == 18
    said = capsys.readouterr().out
    assert "Unrecorded, kept without --unrecorded: 12 files" in said
    assert "old has no record" in said
    clean(yes=True, unrecorded=True)
    assert stored(lab) == stored(lab, "theta=0.2")


def test_an_older_revision_is_kept_until_it_is_replaced(lab, monkeypatch, request):
    lab.run(cells(0.2))
    before = stored(lab)
    monkeypatch.setitem(REVISIONS, "greedy", REVISIONS["greedy"] + 1)
    parse_folder.cache_clear()
    request.addfinalizer(parse_folder.cache_clear)
    experiment = lab.read(cells(0.2))
    record_use(experiment, Inventory(lab.results, experiment.chains_of_files(lab.results)))
    clean(yes=True, unrecorded=True)
    assert stored(lab) == before
    lab.run(cells(0.2))
    clean(yes=True)
    assert sorted(path.stem for path in before if not path.exists()) == ["recovery", "score"]
    assert len(stored(lab)) == 6


def test_intermediates_are_those_that_the_seed_gives_back_and_no_job_awaits(lab):
    lab.write("mine.py", "def draw(rng, size): return rng.random(size)")
    lab.run(cells(0.2, 0.4, more=", values: [gaussian, 'mine:draw']"))
    next(lab.results.glob("cells/*theta=0.4*values=gaussian*/**/score.nc")).unlink()
    before = stored(lab)
    clean(yes=True, intermediates=True)
    gone = [path for path in before if not path.exists()]
    assert sorted(path.stem for path in gone if "values=gaussian" in str(path)) == ["A", "X", "Y"]
    assert sorted(path.stem for path in gone if "mine.draw" in str(path)) == ["A", "A", "Y", "Y"]


def test_it_refuses_a_folder_in_use_or_without_results(lab):
    with pytest.raises(InputError, match="holds no stage files"):
        clean(yes=True)
    lab.run(cells(0.2))
    with locked(lab.results), pytest.raises(InputError, match="another run"):
        clean(yes=True)
