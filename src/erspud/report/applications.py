"""Figures and findings of the applications on photographs, from their stored files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from erspud.applications.catalogue import CREDITS
from erspud.report import style
from erspud.report.sections import Finding, Section

LEVELS = {
    "denoising": "noise (grey levels of 255)",
    "inpainting": "pixels lost (%)",
    "compression": "atoms kept in a block",
}
# Differences of PSNR below this many decibels are called a tie.
TIE = 0.1


def sections(results: Iterable[xr.Dataset]) -> Iterator[Section]:
    """Sections for whatever is finished. Each result has its parameters and `label` as attributes."""
    records = [
        each.attrs | {name: each[name].item() for name in each if not each[name].ndim} | {"file": each}
        for each in results
    ]
    stages = dict(iter(pd.DataFrame(records).groupby("stage"))) if records else {}
    if "separation" in stages:
        yield _separation_errors(stages["separation"])
        yield from _separation_pictures(stages["separation"])
    if "restoration" in stages:
        yield _restoration_scores(stages["restoration"])
        yield _restoration_pictures(stages["restoration"])
    if "dictionary" in stages:
        yield _atoms(stages["dictionary"])


def _separation_errors(rows: pd.DataFrame) -> Section:
    labels, levels = list(rows["label"].unique()), sorted(rows["noise"].unique())
    figure, panels = style.panels(len(levels), height=0.25 * len(labels) + 0.5, sharey=True)
    for axes, (noise, trials) in zip(panels, rows.groupby("noise"), strict=True):
        place = trials["label"].map(labels.index)
        axes.plot(trials["error"], place, "|", color=style.COLOURS[5], markersize=7, label="a trial")
        medians = trials["error"].groupby(place).median()
        axes.plot(medians, medians.index, "o", color=style.COLOURS[0], markersize=4.5, label="median")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(title=f"noise {noise:g}", xlabel="error", ylim=(len(labels) - 0.5, -0.5))
        style.log_scale(axes, "x")
        if trials["error"].max() > 1e3 * trials["error"].min():
            axes.xaxis.set_major_locator(LogLocator(numticks=5))
    style.legend(figure)
    findings = list(_error_ratios(rows, labels))
    table = rows.groupby(["noise", "label"], sort=False)[["error", "seconds"]].median().add_prefix("median ")
    names = rows["mixed"].iloc[0].split("+")
    caption = (
        f"The error of the mixing matrix. Each trial mixes new crops of {len(names)} photographs by a new "
        "Gaussian matrix, and every method sees the same horizontal differences. " + _credits(names)
    )
    table = table.reset_index().rename(columns={"label": "method"})
    return Section("separation-error", "Blind separation", caption, figure, findings, table)


def _error_ratios(rows: pd.DataFrame, labels: list[str]) -> Iterator[Finding]:
    """The first method against each other one, on the trials that both have finished."""
    for noise, trials in rows.groupby("noise"):
        errors = trials.pivot(index="trial", columns="label", values="error").reindex(columns=labels)
        for other in labels[1:]:
            ratios = (errors[labels[0]] / errors[other]).dropna()
            if len(ratios):
                yield Finding(
                    f"At noise {noise:g}, the error of {labels[0]} is a median {ratios.median():.2g} times "
                    f"that of {other}, and the smaller in {(ratios < 1).sum()} of {len(ratios)} trials."
                )


def _separation_pictures(rows: pd.DataFrame) -> Iterator[Section]:
    first = rows[(rows["trial"] == 0) & (rows["noise"] == rows["noise"].min())]
    if len(first):
        pictures = {name: first["file"].iloc[0][name].to_numpy() for name in ("sources", "mixtures")}
        for row in first.itertuples():
            pictures[f"{row.label}\nerror {row.error:.2g}"] = row.file["separated"].to_numpy()
        caption = (
            "The first trial at the least noise. Results are matched to the sources in order and contrast."
        )
        yield Section("separation", "Separated photographs", caption, _gallery(pictures))


def _restoration_scores(rows: pd.DataFrame) -> Section:
    scores = rows.pivot_table("psnr", ["task", "level", "photograph"], "label", sort=False).dropna()
    means = scores.groupby(["task", "level"], sort=False).mean()
    tasks = list(means.index.unique("task")) if len(means) else list(rows["task"].unique())
    reference = scores.columns[0]
    findings: list[Finding] = []
    figure, panels = style.panels(len(tasks), height=2.1)
    for axes, (task, curves) in zip(panels, means.groupby("task", sort=False), strict=False):
        curves = curves.droplevel("task").sort_index()
        for label, pen in style.pens(curves.columns).items():
            axes.plot(curves[label] - curves[reference], label=label, **pen)
        axes.set(title=task, xlabel=LEVELS[task])
        style.grid_scale(axes, "x", curves.index)
        findings += _comparisons(task, curves)
    panels[0].set_ylabel(f"PSNR over that of {reference} (dB)")
    style.legend(figure)
    names = list(rows["photograph"].unique())
    caption = (
        f"Mean PSNR in decibels over {len(names)} photographs. Every dictionary codes the same patches by "
        "orthogonal least squares. Compression counts atoms, not bits. " + _credits(names)
    )
    title = "Denoising, inpainting and compression"
    return Section("patches-psnr", title, caption, figure, findings, means.round(2).reset_index().astype(str))


def _comparisons(task: str, curves: pd.DataFrame) -> Iterator[Finding]:
    """Each learned dictionary against each one before it."""
    for index, label in enumerate(curves):
        for other in curves.columns[:index]:
            gains = curves[label] - curves[other]
            wins, losses = (gains > TIE).sum(), (gains < -TIE).sum()
            yield Finding(
                f"In {task}, {label} beats {other} at {wins} of {len(gains)} levels and loses at {losses} "
                f"({gains.min():+.2f} to {gains.max():+.2f} dB)."
            )


def _restoration_pictures(rows: pd.DataFrame) -> Section:
    rows = rows[rows["photograph"] == rows["photograph"].iloc[0]]
    pictures, titles = {}, {}
    for task, cases in rows.groupby("task", sort=False):
        levels = np.unique(cases["level"])
        cases = cases[cases["level"] == levels[(len(levels) - 1) // 2]]
        name = style.wrap(f"{task}, {LEVELS[task]}: {cases['level'].iloc[0]:g}", 22)
        pictures[name] = [cases["file"].iloc[0]["damaged"], *(file["restored"] for file in cases["file"])]
        titles[name] = ["input", *(f"{case.label}, {case.psnr:.1f} dB" for case in cases.itertuples())]
    caption = f"The middle of {rows['photograph'].iloc[0]}. PSNR is of the whole crop."
    return Section("patches-restored", "Restored photographs", caption, _gallery(pictures, titles))


def _atoms(rows: pd.DataFrame) -> Section:
    mosaics = []
    for row in rows.itertuples():
        atoms = row.file["A"].to_numpy().T.reshape(-1, 8, 8)
        side = int(np.ceil(np.sqrt(len(atoms))))
        tiles = np.full((side**2, 9, 9), 255.0)
        tiles[-len(atoms) :, :8, :8] = 127.5 * (1 + atoms / np.abs(atoms).max(axis=(1, 2), keepdims=True))
        mosaics.append(tiles.reshape(side, side, 9, 9).swapaxes(1, 2).reshape(9 * side, 9 * side))
    caption = f"The atoms for {rows['patches'].iloc[0]:,.0f} patches less their means. "
    caption += _credits(rows["train"].iloc[0].split("+"))
    figure = _gallery({"": mosaics}, {"": list(rows["label"])})
    table = pd.DataFrame({"dictionary": rows["label"], "seconds to learn": rows["seconds"]})
    return Section("patches-atoms", "Patch dictionaries", caption, figure, table=table)


def _gallery(pictures: Mapping[str, Sequence], titles: Mapping[str, Sequence[str]] | None = None) -> Figure:
    """Named rows of square pictures in grey levels from 0 to 255."""
    columns = max(map(len, pictures.values()))
    side = min(6.9 / columns, 2.3)
    height = len(pictures) * (side + (0.2 if titles else 0))
    figure = Figure(figsize=(side * columns + 0.5, height), layout="constrained")
    grid = figure.subplots(len(pictures), columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for line, (name, row) in zip(grid, pictures.items(), strict=True):
        line[0].set_ylabel(name)
        for axes in line:
            axes.set_frame_on(False)
        for index, (axes, picture) in enumerate(zip(line, row, strict=False)):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
            if titles:
                axes.set_title(titles[name][index])
    return figure


def _credits(names: Iterable[str]) -> str:
    return f"Photographs, from scikit-image: {'; '.join(f'{name} ({CREDITS[name]})' for name in names)}."
