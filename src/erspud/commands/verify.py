"""`erspud verify`: check an archive's checksums, and recompute its cells."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from erspud.commands.options import Selection
from erspud.errors import InputError


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE.zip", help="Made by `erspud archive`.")],
    sample: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Recompute N random cells; by default up to 10 quick ones."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Recompute every cell.")] = False,
    cell: Selection = None,
    seed: Annotated[int | None, typer.Option(help="Of the sample; by default a fresh one.")] = None,
    tolerance: Annotated[float, typer.Option(help="Numbers agree within this × (1 + size).")] = 1e-8,
    run_plugins: Annotated[
        bool, typer.Option("--run-plugins", help="Run the archive's own code too. Only if you trust it.")
    ] = False,
) -> None:
    """Check an archive's checksums, recompute a sample of its cells, and name whatever differs."""
    if not file.is_file():
        raise InputError(f"{file}: no such file; give the zip that `erspud archive` made")
    if every and sample is not None:
        raise InputError("give --all or --sample, not both")
    if not 0 <= tolerance < 1:
        raise InputError(f"--tolerance must be at least 0 and below 1, not {tolerance}")
    sys.dont_write_bytecode = True  # from the first import on, write nothing beside the installed code

    from erspud.experiment.archiving.verifying import verify_archive

    if every or (cell and sample is None):
        sample = sys.maxsize
    found = verify_archive(file, tolerance, sample, seed, cell, partial(print, flush=True), run_plugins)
    for line in found:
        print(f"Differs: {line}")
    if found:
        sys.exit(f"erspud: {file} does not verify: {len(found):,} difference{'s' * (len(found) > 1)}")
    print(f"{file} verifies.")
