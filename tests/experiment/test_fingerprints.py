"""The fingerprints of the package's own code."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import erspud
from erspud.experiment.fingerprints import package
from erspud.experiment.fingerprints.syntax import read_statements
from erspud.methods.running import run_method

# Each of these has another tree, or another text, on some supported Python.
AWKWARD = r'''
def f(a, /, *b, c=None, **d) -> "é":
    """Doc."""
    return f"{a!r:>{c}} {b[0]:.{a}f}" "x" f"{{}}{d}", u"\U0001FAE8", {**d, None: 1e3}, lambda: ...
class C(Base, flag=False): x: int = 0
'''


def test_a_digest_is_the_same_on_every_python(tmp_path):
    """These were computed on Python 3.11, 3.12 and 3.13."""
    (tmp_path / "f.py").write_text(AWKWARD, encoding="utf-8")
    assert [each.digest[:12] for each in read_statements(tmp_path / "f.py")] == [
        "237a0a4c28e1",
        "e039ba832a9b",
    ]


@pytest.fixture
def changed(tmp_path):
    """The units whose fingerprints some edits to a copy of the package change."""
    copy = shutil.copytree(package.PACKAGE, tmp_path / "erspud", ignore=shutil.ignore_patterns("__pycache__"))

    def changed(*edits):
        for name, old, new in edits:
            text = (copy / name).read_text() if old else ""
            assert old in text
            (copy / name).write_text(text.replace(old, new, 1))
        code = f"import json, {package.__name__} as p; print(json.dumps(p.fingerprints()))"
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        found = json.loads(subprocess.check_output([sys.executable, "-c", code], env=environment))
        return {unit for unit, digest in found.items() if digest != package.fingerprints().get(unit)}

    return changed


def test_a_new_method_changes_no_other(changed):
    entry = "class NewOptions(Options):\n    size: int = Field(3)\n"
    entry += 'METHODS = {"new": Method("new", NewOptions),'
    assert changed(
        ("methods/new.py", "", "def run(Y, rng, threads, size): ..."),
        ("methods/table.py", "METHODS = {", entry),
        ("methods/cost.py", "_PRODUCT_SECONDS = {", '_PRODUCT_SECONDS = {"new": 1e-8,'),
    ) == {"new"}


def test_comments_docstrings_and_estimates_change_nothing(changed):
    assert not changed(
        ("methods/greedy.py", '"""Greedy:', '# A comment.\n\n"""Reworded:'),
        ("experiment/stages/greedy.py", "2e-9", "3e-9"),
    )


def test_an_edit_changes_only_the_units_that_can_run_it(changed):
    assert changed(("methods/peers/l4.py", "def run(", "def run(extra, ")) == {"l4"}
    units = changed(("methods/greedy.py", "no program gave", "nothing gave"))
    assert {"greedy", "auto"} <= units
    assert not units & {"model", "import", "solve", "all-pairs", "fastica", "score"}


@pytest.mark.parametrize("method", ["all-pairs", "adaptive-pairs", "volume", "auto", "synthesis", "ksvd"])
def test_all_code_that_a_method_runs_is_in_its_fingerprint(method):
    problems = [erspud.sample(6, theta, 60, noise=noise)[2] for theta, noise in ((0.7, 0), (0.2, 0.01))]
    called = set()
    for Y in problems:
        run_method(method, Y, np.random.default_rng(0))  # imports and compiles
        sys.setprofile(lambda frame, *_: called.add((frame.f_code.co_filename, frame.f_code.co_qualname)))
        try:
            run_method(method, Y, np.random.default_rng(0))
        finally:
            sys.setprofile(None)
    reaches = [package.reach(unit) for unit in (method, "solve")]
    checked = 0
    for file, name in ((Path(file), name.partition(".")[0]) for file, name in called):
        if file.is_relative_to(package.PACKAGE) and (statements := package._read(file)):
            is_plain = any(
                getattr(node, "name", "") == name and not node.decorator_list
                for node in ast.parse(file.read_bytes()).body
            )
            own = [each for each in statements if each.defines == (name if is_plain else "")]
            assert any(each in reach.reached for each in own for reach in reaches), (file, name)
            checked += 1
    assert checked > 10
