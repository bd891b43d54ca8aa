"""`erspud clean`: free the disk of stage files that no experiment needs."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from erspud.commands.options import Results
from erspud.errors import InputError

_CELLS_SHOWN = 10


def clean(
    results: Results = Path("results"),
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove without asking.")] = False,
    intermediates: Annotated[
        bool, typer.Option("--intermediates", help="Also remove the X, A and Y that the seed gives back.")
    ] = False,
    unrecorded: Annotated[
        bool, typer.Option("--unrecorded", help="Also remove unused files that no run has recorded making.")
    ] = False,
    every: Annotated[bool, typer.Option("--list", help="Name every file, not only the cells.")] = False,
) -> None:
    """List the stage files that no experiment in the results folder uses, and remove them once confirmed."""
    from erspud.experiment.cleaning import examine, remove
    from erspud.experiment.storage.locking import locked
    from erspud.experiment.storage.paths import STORE

    if not (results / STORE).is_dir():
        raise InputError(f"{results} holds no stage files; name the results folder with --results")
    with locked(results):
        found = examine(results, intermediates)
        for record, usage in found.records.items():
            file = Path(os.path.relpath(results.resolve() / usage.file))
            note = "" if file.exists() else f", which is gone; delete {record} to give up its files"
            print(f"In use by {usage.name} ({file}{note}): {len(usage.uses):,} files")
        for name in found.without_record:
            print(f"{name} has no record. Its files count as unrecorded until it is run again.")
        groups = [
            ("Unused", found.unused, True),
            ("Given back by the seed", found.intermediates, True),
            (
                "Unrecorded" if unrecorded else "Unrecorded, kept without --unrecorded",
                found.unrecorded,
                unrecorded,
            ),
            ("Older, kept until a run replaces them", found.irreplaceable, False),
        ]
        for title, paths, _ in groups:
            _show(title, results, paths, every)
        doomed = [path for _, paths, goes in groups if goes for path in paths]
        amount = _amount(results, doomed)
        if not doomed:
            print("Nothing to remove.")
        elif yes or (sys.stdin.isatty() and typer.confirm(f"Remove {amount}?")):
            remove(results, doomed)
            print(f"Removed {amount}.")
        else:
            print(f"Nothing was removed. With --yes, {amount} would be.")


def _show(title: str, results: Path, paths: list[str], every: bool) -> None:
    if paths:
        print(f"{title}: {_amount(results, paths)}")
        cells = Counter(path.split("/")[1] for path in paths)
        lines = (
            paths if every else [f"{count:,} in {cell}" for cell, count in cells.most_common(_CELLS_SHOWN)]
        )
        if not every and len(cells) > _CELLS_SHOWN:
            lines.append(f"and those of {len(cells) - _CELLS_SHOWN:,} more cells; --list names them")
        print("".join(f"  {line}\n" for line in lines), end="")


def _amount(results: Path, paths: list[str]) -> str:
    from rich.filesize import decimal

    return f"{len(paths):,} files ({decimal(sum((results / path).stat().st_size for path in paths))})"
