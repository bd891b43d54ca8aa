"""`erspud archive`: one zip for a paper."""

from pathlib import Path
from typing import Annotated

import typer

from erspud.commands.options import Config, Results
from erspud.errors import InputError


def archive(
    config: Config,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.zip", help="By default NAME.zip.")
    ] = None,
    slim: Annotated[bool, typer.Option("--slim", help="Leave out the sampled X, A and Y.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")] = False,
    allow_private: Annotated[
        bool, typer.Option("--allow-private", help="Pack your files even if they name your folders or host.")
    ] = False,
    snakefile: Annotated[
        bool, typer.Option(help="Pack the Snakefile that ran the experiment, with its scripts and figures.")
    ] = True,
    results: Results = Path("results"),
) -> None:
    """Pack a finished experiment, its inputs and the code into one zip that can be cited and verified."""
    from erspud.experiment.planning.plan import read_experiment

    experiment = read_experiment(config, results=results)
    output = output or Path(f"{experiment.name}{'-slim' if slim else ''}.zip")
    if output.is_dir() or output.suffix.lower() != ".zip":
        raise InputError(f"the output must be a file whose name ends in .zip, not {output}")
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists already; choose another output or add --overwrite")

    from erspud.experiment.archiving.packing import write_archive

    print(write_archive(experiment, results, output, slim, allow_private, snakefile))
