"""`erspud recover`: factor the matrix in one file."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from erspud.commands.recover_progress import showing_progress
from erspud.errors import InputError

# Distinct from 1, a mistake in the input, and 2, a mistake in the command.
FAILED = 3


def recover(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The matrix Y: .npy, .npz, .mat, .nc, .csv, .tsv or .txt.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.nc", help="Where A, X and W go.")],
    method: Annotated[str, typer.Option(metavar="NAME", help="Such as volume or all-pairs.")] = "auto",
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option of the method; may be repeated.")
    ] = None,
    rank: Annotated[
        str | None,
        typer.Option(
            metavar="COUNT|SHARE",
            help="The number of atoms, which may exceed the features, or a share of the variance such as "
            "0.99; estimated unless given.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes the method's random choices.")] = 0,
    variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which matrix of a .npz, .mat or .nc file.")
    ] = None,
    samples: Annotated[
        Literal["rows", "columns"] | None,
        typer.Option(case_sensitive=False, help="Where the samples are; by default the longer axis."),
    ] = None,
    offset: Annotated[
        bool | None,
        typer.Option(
            "--offset/--no-offset",
            help="Whether each feature has a constant added to it; by default the data decides.",
        ),
    ] = None,
    transform: Annotated[
        Literal["diff", "dct"] | None,
        typer.Option(case_sensitive=False, help="The sources are sparse only after this transform."),
    ] = None,
    plot: Annotated[bool, typer.Option("--plot", help="Draw the atoms and coefficients in OUT.png.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")] = False,
    threads: Annotated[int | None, typer.Option(help="How many to use; by default every core.")] = None,
) -> None:
    """Find A and a sparse X with Y = A X, for your own matrix Y.

    The status is exact, approximate, partial (only some atoms are trusted) or failed (none is). On failed,
    the diagnostics are still written and the exit status is 3.
    """
    from erspud.methods.table import resolve_method

    picture = output.with_suffix(".png") if plot and output.name else None
    _check_outputs(file, output, picture, overwrite)
    options = _options(option or []) | ({} if rank is None else {"rank": rank})
    _, checked = resolve_method(method, options)

    from erspud.commands.recover_lines import describe_input, describe_result
    from erspud.matrices.arrays import check_samples
    from erspud.matrices.reading import read_matrix

    Y = read_matrix(file, variable, samples)
    print(describe_input(file, Y), flush=True)
    data = Y.to_numpy()
    check_samples(data, checked.rank, str(file))

    from erspud.experiment.storage.store import replacing
    from erspud.factoring import recovery

    with showing_progress("finding the rank") as progress:
        result = recovery.recover(
            Y,
            method,
            seed,
            threads,
            offset="auto" if offset is None else offset,
            transform=transform,
            **options,
        )
    print(describe_result(result, data, progress.headlines), flush=True)
    dataset = result.to_xarray().assign_attrs(Y.attrs, source=file.name)
    _check_outputs(file, output, picture, overwrite)  # again, since the recovery may have taken hours
    with replacing(output) as temporary:
        dataset.to_netcdf(temporary, engine="netcdf4")
    print(f"Wrote     {output}", flush=True)
    if picture and result.rank:
        from erspud.report.atoms import draw_atoms

        with replacing(picture) as temporary:
            draw_atoms(dataset, temporary)
        print(f"Wrote     {picture}", flush=True)
    if result.status in ("partial", "failed"):
        from erspud.commands.recover_hint import hint

        # After the writing, so that nothing is lost by interrupting it.
        with showing_progress("trying whether a transform would help", follows_log=False):
            advice = hint(data.astype(float, copy=False), result, threads)
        if advice:
            print(f"Hint      {advice}")
    if result.status == "failed":
        raise typer.Exit(FAILED)


def _check_outputs(file: Path, output: Path, picture: Path | None, overwrite: bool) -> None:
    if output.suffix.lower() not in (".nc", ".nc4"):
        raise InputError(f"the output is NetCDF, so give it a name that ends in .nc, not {output}")
    for path in filter(None, (output, picture)):
        if path.is_dir():
            raise InputError(f"{path} is a folder; choose another output")
        if path.exists() and file.exists() and path.samefile(file):
            raise InputError(f"{path} is the input; choose another output")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists already; choose another output or add --overwrite")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot write in {folder}; choose another output")


def _options(pairs: list[str]) -> dict[str, Any]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--option takes KEY=VALUE, such as restarts=8, not {pair!r}")
    return dict(pair.split("=", 1) for pair in pairs)
