"""`erspud run`: Snakemake on the shipped workflow, in this process."""

import json
import re
import sys
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Annotated

import typer

from erspud.commands.options import Config, Results, Selection
from erspud.errors import InputError
from erspud.experiment.shipped import SHIPPED

# With any of these, the user or their profile says how many jobs run.
_PARALLELISM = ("-c", "--cores", "-j", "--jobs", "--profile", "--executor")


def run(
    config: Config,
    flags: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SNAKEMAKE FLAGS]", help="Such as --cores 4, --dry-run or --until solve."),
    ] = None,
    cell: Selection = None,
    results: Results = Path("results"),
    profile: Annotated[str | None, typer.Option(help="A Snakemake profile, such as slurm.")] = None,
) -> None:
    """Run an experiment, computing only what is not stored yet."""
    from erspud.experiment.planning.yaml_file import read_yaml

    if str(config).startswith("-"):
        raise InputError(f"put the experiment file first: erspud run CONFIG {config} ...")
    if any(re.match(r"-s|--sn", flag) for flag in flags or ()):
        raise InputError("`erspud run` runs the shipped workflow; run your own Snakefile with `snakemake`")
    read_yaml(config)  # Snakemake reads it too, and explains a broken file less well.

    sys.exit(0 if _snakemake(_arguments(config, flags or [], cell, results, profile)) else 1)


def _snakemake(arguments: list[str]) -> bool:
    """Snakemake's own `main`, without its note on profiles or, after a bad flag, its pages of usage."""
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import CliException, print_exception

    try:
        with redirect_stderr(StringIO()) as printed:
            parser, parsed = parse_args(arguments)
    except SystemExit as stop:
        if not stop.code:
            raise
        raise InputError(re.split(r"(?i)\berror: ", printed.getvalue())[-1].strip()) from None
    except CliException as error:
        raise InputError(str(error)) from None
    try:
        return args_to_api(parsed, parser)
    except Exception as error:
        print_exception(error)
        return False


def _arguments(
    config: Path, flags: list[str], cell: str | None, results: Path, profile: str | None
) -> list[str]:
    arguments = [*flags, "--profile", _find_profile(profile)] if profile else [*flags]
    if not any(argument.startswith(_PARALLELISM) for argument in arguments):
        arguments += ["--cores", "all"]
    # Snakemake heeds only the last --config, so these join the user's.
    if not {"--config", "-C"} & {*arguments}:
        arguments.append("--config")
    after = 1 + max(index for index, argument in enumerate(arguments) if argument in ("--config", "-C"))
    given = {"results": str(results)} | ({} if cell is None else {"cell": cell})
    arguments[after:after] = [f"{key}={json.dumps(text, ensure_ascii=False)}" for key, text in given.items()]
    return [
        *arguments,
        *("--snakefile", str(SHIPPED / "workflow" / "Snakefile")),
        *("--workflow-profile", "none"),
        *("--configfile", str(config)),
    ]


def _find_profile(name: str) -> str:
    """The user's own copy before the shipped one. Snakemake looks for any other name itself."""
    folders = (Path(name), Path("profiles", name), SHIPPED / "profiles" / name)
    return str(next((folder for folder in folders if folder.is_dir()), name))
