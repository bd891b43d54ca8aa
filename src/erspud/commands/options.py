"""Parameters that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path, typer.Argument(metavar="CONFIG", help="The experiment file.")]
Results = Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")]
Selection = Annotated[
    str | None,
    typer.Option(metavar="n=20,theta=0.1", help="Only the cells that match these axes, or `method`."),
]
