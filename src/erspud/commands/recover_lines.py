"""What `erspud recover` says of its input and its result."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import xarray

    from erspud.factoring.recovery import Recovery


def describe_input(file: Path, Y: "xarray.DataArray") -> str:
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


def describe_result(result: "Recovery", Y: np.ndarray, headlines: list[str]) -> str:
    """What is known at the end, less what the `headlines` have said already."""
    lines, diagnostics = [], result.diagnostics
    rank, ranks = f"Rank      {result.rank} (", [line for line in headlines if line.startswith("Rank ")]
    if not (ranks and ranks[-1].startswith(rank)):
        lines.append(f"{rank}{result.rank_reason})")
    if result.offset is not None and not any(line.startswith("Offset ") for line in headlines):
        lines.append(f"Offset    removed ({result.offset.min():.3g} to {result.offset.max():.3g} by feature)")
    if result.rank:
        after = f" after {result.settings['transform']}" if result.settings["transform"] else ""
        if (density := diagnostics["density"]).min() >= 0:
            lines.append(
                f"Sparsity  {density.mean():.1%} of X is nonzero{after} "
                f"({density.min():.1%} to {density.max():.1%} by atom)"
            )
        if (share := _explained(result, Y)) >= 0:
            lines.append(f"Explained {share:.1%} of the variance")
        bounds = diagnostics["uncertainty"][diagnostics["trusted"] > 0]
        lines.append(f"Trusted   {len(bounds)} of {result.rank} atoms")
        if len(bounds):
            lines[-1] += f", with uncertainty up to {bounds.max():.2g} (median {np.median(bounds):.2g})"
    lines.append(f"Status    {result.status}: {result.reason}")
    return "\n".join(lines)


def _explained(result: "Recovery", Y: np.ndarray) -> float:
    """From the residual, since the shares of correlated atoms do not add up. NaN if Y is constant."""
    scale = max(float(np.nanmax(Y)), -float(np.nanmin(Y))) or 1.0  # keeps the squares in range
    total = left = 0.0
    for start in range(0, len(Y), 16):  # a few features at a time, to spare a copy of Y
        rows = Y[start : start + 16].astype(float) / scale
        total += np.nanvar(rows, axis=1).sum()
        left += np.nanvar(rows - result.A[start : start + 16] @ result.X / scale, axis=1).sum()
    return 1 - left / total if total else np.nan
