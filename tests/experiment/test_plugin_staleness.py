"""No result of the user's code outlives an edit to it, and none is redone for a comment."""

import shutil
import zipfile
from pathlib import Path

import pytest

from erspud.errors import InputError
from erspud.experiment.archiving.packing import write_archive
from erspud.experiment.archiving.verifying import verify_archive
from erspud.experiment.userfiles.plugins import Plugin

SOLVED = {"candidates": 1, "recovery": 1, "score": 1}
FIT = "import numpy as np\ndef fit(Y, rng):\n    {}\n    return np.eye(len(Y))\n"

SOURCES = {
    "mine.py": """
import lab.tools
from lab.util import go
from settings import SCALE
OFFSET = 'offset'
UNUSED = 'unused constant'
TABLE = {}
TABLE['key'] = 'filled'

def register(function):
    TABLE[function.__name__] = function

@register
def registered(): return 'registered'

class Model:
    def step(self): return 'method of a class'

def other(): return 'other function', SCALE

def fit(Y, rng):
    '''a docstring'''  # a comment
    from lazy import late
    return go(), lab.tools.tool(), Model(), OFFSET, late(), TABLE
""",
    "lab/__init__.py": "print('package')",
    "lab/util.py": "from .deep import inner\ndef go(): return inner()\ndef idle(): return 'idle helper'",
    "lab/deep.py": "def inner(): return 'relative import'",
    "lab/tools.py": "def tool(): return 'dotted import'",
    "lab/private.py": "SECRET = 'never imported'",
    "lazy.py": "def late(): return 'late import'",
    "settings.py": "import random\nrandom.seed('effect of an import')\nSCALE = 'constant of another'",
}
COUNTS = [
    "offset",
    "filled",
    "'registered",
    "method of a class",
    "package",
    "relative import",
    "dotted import",
]
COUNTS += ["late import", "effect of an import"]
DOES_NOT = ["a docstring", "a comment", "unused constant", "other function", "idle helper", "never imported"]
DOES_NOT += ["constant of another"]


@pytest.mark.parametrize("edited", COUNTS + DOES_NOT)
def test_an_edit_counts_exactly_if_the_function_can_run_it(lab, edited):
    digests = set()
    for replacement in (edited, f"{edited} edited"):
        for name, text in SOURCES.items():
            lab.write(name, text.replace(edited, replacement))
        digests.add(Plugin(lab.folder / "mine.py", "fit").digest)
    assert len(digests) == 1 + (edited in COUNTS)


def test_a_function_that_is_found_by_its_name_counts(lab):
    digests = set()
    for value in (1, 22):
        lab.write("mine.py", f"def a(): return {value}\ndef fit(Y, rng): return globals()['a']()")
        digests.add(Plugin(lab.folder / "mine.py", "fit").digest)
    assert len(digests) == 2


@pytest.mark.parametrize(
    "fault",
    [
        "import absent",
        "raise MemoryError",
        "import subprocess; subprocess.run(['absent-program'])",
        "import subprocess; subprocess.run('absent-program', shell=True, check=True)",
        "raise RuntimeError('wrapped') from ImportError()",
    ],
)
def test_a_fault_of_the_environment_is_never_stored(lab, fault):
    lab.write("mine.py", FIT.format(fault))
    with pytest.raises(InputError, match="mine:fit met a fault of its environment"):
        lab.run("methods: 'mine:fit'")
    assert not list(lab.results.rglob("candidates.nc"))


@pytest.mark.parametrize(
    "loading",
    [
        "import importlib; importlib.import_module('lib.' + 'helper')",
        "import sys; sys.path.insert(0, 'lib'); import helper",
        "import runpy; runpy.run_path('lib/helper.py')",
    ],
)
def test_a_helper_that_no_import_names_is_refused_until_it_is_declared(lab, loading):
    lab.write("lib/helper.py", "SCALE = 1")
    lab.write("mine.py", FIT.format(loading))
    declared = "figures: []\nmethods: {name: 'mine:fit', files: [lib/helper.py]}"
    lab.run(declared)
    with pytest.raises(InputError, match=r"runs .*helper\.py.* under the plug-in's `files`"):
        lab.run("methods: 'mine:fit'")
    lab.write("lib/helper.py", "SCALE = 1  # a comment")
    lab.run(declared)
    assert lab.made == {}
    lab.write("lib/helper.py", "SCALE = 2")
    lab.run(declared)
    assert lab.made == SOLVED
    write_archive(lab.read(declared), lab.results, Path("e.zip"))
    assert "e/data/lib/helper.py" in zipfile.ZipFile("e.zip").namelist()


def test_a_declared_file_outside_the_folder_is_watched_and_archived(lab, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "solver.R"
    lab.write("mine.py", FIT.format("pass"))
    text = f"figures: []\nmethods: {{name: 'mine:fit', files: {outside}}}"
    for content in ("one", "three"):
        outside.write_text(content)
        lab.run(text)
    assert lab.made == SOLVED
    assert str(outside.parent) not in (lab.results / "e/manifest.json").read_text()
    write_archive(lab.read(text), lab.results, Path("e.zip"))
    assert verify_archive(Path("e.zip"), 1e-8) == []


@pytest.mark.parametrize(("name", "use"), [("helper.py", "import helper"), ("solver.R", "pass")])
def test_an_edit_during_a_job_is_not_stored_even_if_it_is_undone(lab, name, use):
    lab.write(name, "SCALE = 1")
    edit = f"open({name!r}, 'w').write('SCALE = {{}}')".format
    lab.write("mine.py", FIT.format(f"{edit(22)}; {use}; {edit(1)}"))
    with pytest.raises(InputError, match=f"{name} has changed since this run began"):
        lab.run(f"methods: {{name: 'mine:fit', files: [{name}]}}")
    assert not list(lab.results.rglob("candidates.nc"))


def test_an_edit_to_code_that_is_loaded_already_costs_no_job(lab):
    lab.write("mine.py", FIT.format("print('# more', file=open('mine.py', 'a'))"))
    assert lab.run("methods: 'mine:fit'")["failure"].tolist() == ["", ""]


def test_results_under_a_content_hash_are_found_and_then_survive_a_comment(lab):
    """These are the names that the first release gave to these bytes."""
    source = FIT.format("pass") + "def draw(rng, size):\n    return rng.random(size)\n"
    lab.write("mine.py", source)
    text = "grid: {n: 5, theta: 0.2, p: 100, values: 'mine:draw'}\nmethods: 'mine:fit'\nfigures: []"
    names = lab.read(text).files.stored
    for function, digest in {"fit": "a2222f2481f72f35", "draw": "33a5ce43a30af3e7"}.items():
        lab.write(f"results/cells/plugins/{names.name(Plugin(Path('mine.py'), function))}", digest)
    lab.run(text)
    shutil.rmtree(lab.results / "cells/plugins")
    for comment in ("", "# a comment\n"):
        lab.write("mine.py", comment + source)
        lab.run(text)
        assert lab.made == {}
    write_archive(lab.read(text), lab.results, Path("e.zip"))
    assert verify_archive(Path("e.zip"), 1e-8) == []
    lab.write("mine.py", source.replace("pass", "Y = 2 * Y"))
    lab.run(text)
    assert lab.made == SOLVED
