"""The examples in the manual run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from erspud.experiment.planning.plan import read_experiment

ROOT = Path(__file__).parents[1]
PATTERNS = ["*.md", "docs/*.md", "config/*.md", "data/*.md", "examples/*.md", "examples/*/*.md"]
PAGES = sorted(page for pattern in PATTERNS for page in ROOT.glob(pattern))
# One cell of the demo that succeeds and one that fails, so that its commands take seconds.
SMALL = {"trials": 2, "grid": {"n": 10, "theta": [0.2, 0.9], "p": 60}, "figures": []}


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [code for language, code in found if language in languages]


def commands(page):
    """The page's `erspud` commands on the demo and the example matrix."""
    lines = "".join(blocks(page, "sh", "console")).splitlines()
    words = (shlex.split(line.removeprefix("$ "), comments=True) for line in lines if "erspud " in line[:9])
    return [each for each in words if each[2:] and re.match(r"demo\.|data/example", each[2])]


def with_examples(find):
    pages = [page for page in PAGES if find(page)]
    return pytest.mark.parametrize("page", pages, ids=[str(page.relative_to(ROOT)) for page in pages])


def execute(folder, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def finished_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shutil.copytree(ROOT / "data", folder / "data")
    execute(folder, "erspud", "init")
    demo = folder / "demo.yaml"
    demo.write_text(yaml.safe_dump(yaml.safe_load(demo.read_text()) | SMALL))
    execute(folder, "erspud", "run", "demo.yaml")
    return folder


@with_examples(lambda page: commands(page) or blocks(page, "python"))
def test_the_commands_and_the_python_run(page, finished_demo, tmp_path):
    folder = shutil.copytree(finished_demo, tmp_path / "demo")
    for command in commands(page):
        execute(folder, *command)
    execute(folder, sys.executable, "-c", "\n".join(["import erspud", *blocks(page, "python")]))


@with_examples(lambda page: blocks(page, "yaml"))
def test_the_experiment_files_are_valid(page, tmp_path):
    (tmp_path / "mine.py").write_text("".join(code for code in blocks(page, "python") if "# mine.py" in code))
    # An example with `data` names files that only its reader has.
    examples = [example for example in map(yaml.safe_load, blocks(page, "yaml")) if "data" not in example]
    for example in examples:
        (tmp_path / "e.yaml").write_text(yaml.safe_dump(SMALL | example))
        assert read_experiment(tmp_path / "e.yaml").entries


@with_examples(lambda page: "](" in page.read_text(encoding="utf-8"))
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
