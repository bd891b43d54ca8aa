"""The `erspud` command. Each subcommand imports what it needs only when it runs, to keep `--help` quick."""

import sys

import typer

from erspud.commands import archive, clean, init, recover, report, run, status, verify
from erspud.errors import InputError

app = typer.Typer(
    help="Recover a dictionary A and sparse coefficients X from Y = A X, and run experiments on that.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(init.init)
app.command(context_settings={"ignore_unknown_options": True})(run.run)
app.command()(status.status)
app.command()(report.report)
app.command()(clean.clean)
app.command()(recover.recover)
app.command()(archive.archive)
app.command()(verify.verify)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"erspud: {error}")
