"""Whether the package's own code is as recorded. Edited code stores its results under its own fingerprint.

`make record` rewrites recorded.json, once the golden tests show that the numbers still fit the revisions.
"""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from erspud.errors import InputError
from erspud.experiment.fingerprints.reach import Reach
from erspud.experiment.fingerprints.syntax import Statement, read_statements
from erspud.experiment.fingerprints.watching import Stamp, stamp
from erspud.methods.table import METHODS
from erspud.theory.table import MEASURES

PACKAGE = Path(__file__).resolve().parents[2]
RECORD = Path(__file__).with_name("recorded.json")

# Each unit of code: where it starts, and the parts of it that belong to other units. Besides these,
# every method and measure is a unit.
_STAGES = "experiment/stages/"
_OF_METHODS = (
    "methods/augment",
    "methods/all_pairs",
    "methods/volume",
    "methods/independence",
    "methods/cone",
)
_UNITS: dict[str, tuple[list[str], tuple[str, ...]]] = {
    "model": ([f"{_STAGES}{rule}" for rule in ("sample_x", "choose_a", "form_y")], ()),
    "import": (
        [f"{_STAGES}import_y", "matrices/reading:read_matrix", "factoring/transforms:prepare"],
        ("factoring/offset",),
    ),
    "offset": (["factoring/offset"], ()),
    "solve": ([f"{_STAGES}solve", f"{_STAGES}solve_shard"], _OF_METHODS),
    "augment": (["methods/augment"], ()),
    "greedy": ([f"{_STAGES}greedy"], ()),
    "score": ([f"{_STAGES}score", f"{_STAGES}grade"], ()),
    "applications": (
        [f"{_STAGES}{rule}" for rule in ("separate", "learn_patches", "restore")],
        ("methods/running", "methods/greedy"),
    ),
}
# These decide where and when a number is computed, and never what it is.
_PLUMBING = ("__init__", "errors", "threads", "options", "report/", "experiment/stages/__init__")
_PLUMBING_DEFINITIONS = {"METHODS", "MEASURES", "warm", "warm_up"}
_STAGE_PLUMBING = {
    "folder",
    "tokens",
    "cost",
    "merge_cost",
    "shard_count",
    "shards",
    "threads",
    "_method_cost",
}

edited: set[str] = set()  # among the units that this process has asked about
_stamps: dict[Path, Stamp] = {}


@cache
def edits(*units: str) -> str:
    """What follows a revision in a path: nothing for recorded code, and otherwise `~` and a fingerprint."""
    own = [unit for unit in units if fingerprint(unit) != recorded().get(unit)]
    edited.update(own)
    return f"~{hashlib.sha256(''.join(map(fingerprint, own)).encode()).hexdigest()[:10]}" if own else ""


@cache
def recorded() -> dict[str, str]:
    return json.loads(RECORD.read_bytes())


def fingerprints() -> dict[str, str]:
    return {unit: fingerprint(unit) for unit in sorted([*_UNITS, *METHODS, *MEASURES])}


@cache
def fingerprint(unit: str) -> str:
    method = METHODS.get(unit)
    entry = f"{method.overcomplete} {method.adaptive}" if method else ""
    return hashlib.sha256((reach(unit).digest() + entry).encode()).hexdigest()[:16]


def reach(unit: str) -> Reach:
    starts, left_out = _UNITS.get(unit) or (_starts(unit), ())
    starts = list(starts)
    found = Reach(PACKAGE.parent, lambda file: None if _name(file).startswith(left_out) else _read(file))
    for start in starts:  # grows as it is walked
        module, _, name = start.partition(":")
        file = PACKAGE / module
        found.add(file / "__init__.py" if file.is_dir() else file.with_suffix(".py"), name)
        # One method may call another by its name.
        for statements in found.files.values():
            if any("run_method" in each.names for each in statements):
                texts = {text for each in statements if each in found.reached for text in each.texts}
                called = (each for method in sorted(texts & METHODS.keys()) for each in _starts(method))
                starts += [each for each in called if each not in starts]
    return found


def check_unchanged(executed: Mapping[Path, Stamp]) -> None:
    """Refuse a job that loaded a module which was edited after this process took its fingerprint."""
    for file, when_run in executed.items():
        if _stamps.get(file, when_run) != when_run:
            raise InputError(f"{file} has changed since this run began; run again")


def _starts(name: str) -> list[str]:
    if name in MEASURES:
        options = MEASURES[name].options.__name__
        return [f"theory/{MEASURES[name].module}", f"theory/table:{options}", f"{_STAGES}measure"]
    method = METHODS[name]
    own = [f"methods/{method.module.replace('.', '/')}", f"methods/table:{method.options.__name__}"]
    return own + ["methods/opening"] * method.adaptive


@cache
def _name(file: Path) -> str:
    return file.relative_to(PACKAGE.parent).as_posix().removeprefix("erspud/")


@cache
def _read(file: Path) -> list[Statement] | None:
    name = _name(file)
    is_stage = name.startswith(_STAGES)
    if not file.is_relative_to(PACKAGE) or name.startswith(_PLUMBING):
        return None
    if name.startswith("experiment/") and not is_stage:
        return None
    _stamps[file] = stamp(file)
    return read_statements(file, _PLUMBING_DEFINITIONS | (_STAGE_PLUMBING if is_stage else set()))
