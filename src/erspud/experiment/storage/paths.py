"""The parts of a stage file's path, which alone defines its content.

cells/n=20,m=20,theta=0.1,p=300,values=gaussian,dictionary=gaussian/seed=0,trials=0-9,rev=1/
    X.nc  A.nc  noise=0/Y.nc  noise=0/method=all-pairs,rev=1/{candidates,recovery,score}.nc
    noise=0,masked=0.3,outliers=0.02/Y.nc
"""

import os
import re
from collections.abc import Callable

from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.revisions import revision, source_revision

STORE = "cells"
APPLICATIONS = f"{STORE}/applications"

# The revisions that follow the method's own in `rev=`.
CHAIN = ("solve", "greedy", "score")

_BLOCK = re.compile(r"seed=(\d+),trials=(\d+)-(\d+),rev=(.+)")


def chain(last: str, revision: Callable[[str], str] = revision) -> str:
    """The revisions up to `last`. Trailing ones are left out, so most stages share a folder."""
    return re.sub(r"(\.1)*$", "", "".join(f".{revision(name)}" for name in CHAIN[: CHAIN.index(last) + 1]))


def cell_folder(cell: Cell) -> str:
    """Noise and damage are left to a subfolder, so cells that differ only in them share X and A."""
    if cell.data:
        return f"{STORE}/data={cell.data},n={cell.n},p={cell.p}"
    sparsity = f"k={cell.k}" if cell.theta is None else f"theta={_number(cell.theta)}"
    law = f"coefficients={cell.coefficients}" if cell.coefficients else f"values={cell.values}"
    return f"{STORE}/n={cell.n},m={cell.m},{sparsity},p={cell.p},{law},dictionary={cell.dictionary}"


def noise_folder(cell: Cell) -> str:
    added = {"noise": cell.noise or 0} | cell.damage()
    folder = ",".join(f"{axis}={_number(value)}" for axis, value in added.items())
    return folder + (cell.corruption and f",corruption={cell.corruption}")


def stored_blocks(results: str | os.PathLike[str], cell: Cell, seed: int, made_by: str = "") -> list[range]:
    """The blocks of trials that have been started for this cell, by default under the current revision."""
    try:
        names = os.listdir(f"{results}/{cell_folder(cell)}")  # noqa: PTH208 (thrice as fast as pathlib)
    except FileNotFoundError:
        return []
    wanted = (str(seed), made_by or source_revision(cell))
    found = (match for name in names if (match := _BLOCK.fullmatch(name)) and match.group(1, 4) == wanted)
    return [range(int(match[2]), int(match[3]) + 1) for match in found]


def split(path: str) -> tuple[str, str]:
    """The results folder with its trailing slash, and the path within it."""
    start = f"/{path}".rindex(f"/{STORE}/")
    return path[:start], path[start:]


def words(folder: str) -> dict[str, str]:
    """The `key=value` pairs of a folder's path, without its revisions."""
    return {key: value for key, value in re.findall(r"([^/,=]+)=([^/,]*)", folder) if key != "rev"}


def _number(value: float) -> str:
    return f"{value:.12g}".replace("+", "")
