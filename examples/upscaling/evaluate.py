"""Fit a filter to each atom, choose the settings on the validation photographs, and enlarge the test ones."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import xarray
from prepare import bicubic, halve, patches_of, photograph, samples, training_pairs, whitening
from skimage.metrics import peak_signal_noise_ratio

DETAIL = 64  # the side of the piece of each test photograph that is kept for the figure


def nearest(patches, probes):
    """The atom that codes each patch best. `probes` are the unit atoms, with the whitening applied."""
    chunks = np.array_split(patches.astype("float32"), 1 + len(patches) // 2000)
    return np.concatenate([np.abs(chunk @ probes.astype("float32")).argmax(axis=1) for chunk in chunks])


def fit_filters(patches, details, probes, penalties):
    """For each penalty and atom, a ridge regression on that atom's patches, shrunk to the common filter."""
    identity = np.eye(patches.shape[1])
    common = np.linalg.solve(patches.T @ patches + 1e-6 * identity, patches.T @ details)
    filters = np.tile(common, (len(penalties), probes.shape[1], 1, 1))
    for atom, rows in pd.Series(range(len(patches))).groupby(nearest(patches, probes)).indices.items():
        own, left = patches[rows], details[rows] - patches[rows] @ common
        filters[:, atom] += np.linalg.solve(
            own.T @ own + np.multiply.outer(penalties, identity), own.T @ left
        )
    return filters


def filtered(small, probes, filters):
    patches = patches_of(small)
    details = np.einsum("pi,pij->pj", patches, filters[nearest(patches, probes)])
    return bicubic(small, 2) + details.reshape(*small.shape, 2, 2).swapaxes(1, 2).reshape(2 * len(small), -1)


def back_project(large, small, rounds):
    """Correct the enlargement, so that halving it gives the small picture back."""
    for _ in range(rounds):
        large = large + bicubic(small - bicubic(large, 0.5), 2)
    return large.clip(0, 1)


def enlargers(settings, dictionaries):
    """Each candidate's method, its setting, and its function of a small picture."""
    yield "back-projection", "bicubic", partial(bicubic, factor=2)
    patches, details = training_pairs(settings)
    white, drawn = whitening(patches), samples(patches, settings).T
    drawn = drawn / np.linalg.norm(drawn, axis=0)
    anchors = [("one filter", drawn[:, :1])]
    anchors += [("random atoms", drawn[:, : A.shape[1]]) for A in dictionaries]
    anchors += [("erspud", A) for A in dictionaries]
    for method, A in anchors:
        fitted = fit_filters(patches, details, white @ A, settings["penalties"])
        for penalty, filters in zip(settings["penalties"], fitted, strict=True):
            setting = f"atoms {A.shape[1]}, penalty {penalty}"
            yield method, setting, partial(filtered, probes=white @ A, filters=filters)


def evaluate(settings, dictionaries):
    names, psnr = settings["photographs"], partial(peak_signal_noise_ratio, data_range=1)
    if len(set(every := names["train"] + names["validation"] + names["test"])) < len(every):
        raise ValueError("a photograph is named twice under `photographs`")

    rows, pictures = [], [photograph(name, settings["size"]) for name in names["validation"]]
    for (method, setting, enlarge), picture in product(enlargers(settings, dictionaries), pictures):
        large = enlarge(small := halve(picture))
        for rounds in settings["back_projections"]:
            rows.append((method, setting, rounds, enlarge, psnr(picture, back_project(large, small, rounds))))
    keys = ["method", "setting", "rounds", "enlarge"]
    validation = pd.DataFrame(rows, columns=[*keys, "psnr"]).groupby(keys, sort=False, as_index=False).mean()

    best = validation.loc[validation.groupby("method", sort=False)["psnr"].idxmax(), keys]
    chosen = pd.DataFrame([("bicubic", "", 0, partial(bicubic, factor=2)), *best.to_numpy()], columns=keys)
    scores, pieces = [], []
    for name in names["test"]:
        small = halve(picture := photograph(name, settings["size"]))
        larges = [back_project(row.enlarge(small), small, row.rounds) for row in chosen.itertuples()]
        scores.append([psnr(picture, large) for large in larges])
        top, left = (np.array(picture.shape) - DETAIL) // 2
        pieces.append(np.array([picture, *larges])[:, top : top + DETAIL, left : left + DETAIL])
    test = xarray.Dataset(
        {
            "psnr": (("photograph", "method"), scores),
            "original": (("photograph", "y", "x"), np.array(pieces)[:, 0]),
            "enlarged": (("photograph", "method", "y", "x"), np.array(pieces)[:, 1:]),
        },
        {"photograph": names["test"]} | {key: ("method", chosen[key].tolist()) for key in keys[:3]},
    )
    return validation.drop(columns="enlarge"), test


if __name__ == "__main__":
    job = snakemake  # noqa: F821
    dictionaries = [xarray.load_dataset(path)["A"][0].to_numpy() for path in job.input.recoveries]
    validation, test = evaluate(job.params.settings, dictionaries)
    validation.to_csv(job.output.validation, index=False)
    test.to_netcdf(job.output.test)
