"""`erspud recover`: factor the matrix in one file."""

import os
from math import ceil, log
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from erspud.errors import InputError

if TYPE_CHECKING:
    import xarray

    from erspud.factoring.recovery import Recovery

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
        int | None,
        typer.Option(help="The number of atoms, which may exceed the features; estimated unless given."),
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
        bool, typer.Option("--offset", help="Each feature has a constant added to it.")
    ] = False,
    transform: Annotated[
        Literal["diff", "dct"] | None,
        typer.Option(case_sensitive=False, help="The sources are sparse only after this transform."),
    ] = None,
    plot: Annotated[bool, typer.Option("--plot", help="Draw the atoms and coefficients in OUT.png.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")] = False,
    threads: Annotated[int | None, typer.Option(help="How many to use; by default every core.")] = None,
) -> None:
    """Find A and a sparse X with Y = A X, for your own matrix Y.

    The status is exact, approximate or failed. On failed, the diagnostics are still written and the exit
    status is 3.
    """
    from erspud.methods.table import resolve_method

    picture = output.with_suffix(".png") if plot and output.name else None
    _check_outputs(file, output, picture, overwrite)
    options = _options(option or []) | ({} if rank is None else {"rank": rank})
    resolve_method(method, options)

    from erspud.matrices.arrays import check_samples
    from erspud.matrices.reading import read_matrix

    Y = read_matrix(file, variable, samples)
    print(_describe_input(file, Y), flush=True)
    check_samples(Y.to_numpy(), rank, str(file))

    from erspud.experiment.storage.store import replacing
    from erspud.factoring import recovery

    result = recovery.recover(Y, method, seed, threads, offset=offset, transform=transform, **options)
    print(_describe_result(result), flush=True)
    if advice := _advice(result, Y):
        print(f"          {advice}")
    dataset = result.to_xarray().assign_attrs(Y.attrs, source=file.name)
    _check_outputs(file, output, picture, overwrite)  # again, since the recovery may have taken hours
    with replacing(output) as temporary:
        dataset.to_netcdf(temporary, engine="netcdf4")
    print(f"Wrote     {output}")
    if picture and result.rank:
        from erspud.report.atoms import draw_atoms

        with replacing(picture) as temporary:
            draw_atoms(dataset, temporary)
        print(f"Wrote     {picture}")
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


def _describe_input(file: Path, Y: "xarray.DataArray") -> str:
    """Enough for the user to see that the table was understood: its size, orientation and labels."""
    variable = f", variable {Y.attrs['variable']}" if "variable" in Y.attrs else ""
    n, p = Y.shape
    lines = [f"Read      {file}{variable}: {n:,} features, {p:,} samples in {Y.attrs['samples']}"]
    if missing := int(Y.isnull().sum()):
        lines.append(f"          {missing:,} of the entries ({missing / Y.size:.1%}) are missing")
    for name, coord in Y.coords.items():
        labels = coord.to_numpy()
        shown = [*labels[:3], "...", labels[-1]] if len(labels) > 6 else labels
        title = coord.attrs.get("long_name", "" if name in Y.dims else name)
        text = ", ".join(f"{label:g}" if isinstance(label, float) else str(label) for label in shown)
        lines.append(f"          {coord.dims[0]} labels{f' from {title!r}' if title else ''}: {text}")
    return "\n".join(lines)


def _describe_result(result: "Recovery") -> str:
    lines = [f"Rank      {result.rank} ({'as given' if 'rank' in result.settings else 'estimated'})"]
    density = result.diagnostics["density"]
    if result.rank and density.min() >= 0:
        after = f" after {result.settings['transform']}" if result.settings["transform"] else ""
        lines.append(
            f"Sparsity  {density.mean():.1%} of X is nonzero{after} "
            f"({density.min():.1%} to {density.max():.1%} by atom)"
        )
    lines.append(f"Status    {result.status}: {result.reason}")
    return "\n".join(lines)


def _advice(result: "Recovery", Y: "xarray.DataArray") -> str:
    """The likeliest remedy for a result that is not exact, if there is one."""
    if result.status == "exact" or not result.rank:
        return ""
    usual = ceil(5 * result.rank * log(result.rank))
    if result.status == "failed" and Y.sizes["sample"] < usual:
        return f"There may be too few samples: {result.rank} atoms usually take about {usual:,}."
    if result.settings["transform"]:
        return ""
    if result.offset is None and (abs(Y.mean("sample")) > 0.5 * Y.std("sample")).any():
        return "The features' means are far from zero. If that is a baseline, add --offset."
    if result.status == "failed":
        return "A recording or a picture may be sparse only with --transform diff or --transform dct."
    return ""
