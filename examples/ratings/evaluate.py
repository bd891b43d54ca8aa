"""Choose each method's settings on the validation ratings, and then predict the test ratings."""

from itertools import product

import numpy as np
import pandas as pd
import xarray
from prepare import best_biases, errors, residuals, split
from scipy import sparse


def ridge_fill(A, Y, penalty):
    """A x for each column of Y, with x the ridge regression of the column's known entries on the atoms."""
    kernel = A @ A.T / np.mean(np.sum(A**2, axis=1))  # so that a penalty means the same for every A
    weights = np.zeros(Y.shape)
    for column, known in enumerate(~np.isnan(Y.T)):
        system = kernel[np.ix_(known, known)] + penalty * np.eye(known.sum())
        weights[known, column] = np.linalg.solve(system, Y[known, column])
    return kernel @ weights


def low_rank(train, shape, rank, penalty, bias_penalties, rounds):
    """The mean, the biases and two factors, all fitted together by alternating ridge regression."""
    mean, places = train["rating"].mean(), (train["movie"], train["user"])
    centred = sparse.csr_array((train["rating"] - mean, places), shape)
    known = sparse.csr_array((np.ones(len(train)), places), shape)

    def refit(centred, known, other, bias_penalty):
        """A row of factors has its bias first."""
        design = np.c_[np.ones(len(other)), other[:, 1:]]
        grams = known @ (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        grams = grams.reshape(-1, rank + 1, rank + 1) + np.diag([bias_penalty, *[penalty] * rank])
        return np.linalg.solve(grams, (centred @ design - known @ (other[:, :1] * design))[..., None])[..., 0]

    users = np.random.default_rng(0).normal(0, 0.1, (shape[1], rank + 1))
    for _ in range(rounds):
        movies = refit(centred, known, users, bias_penalties[0])
        users = refit(centred.T, known.T, movies, bias_penalties[1])
    return mean + movies[:, :1] + users[:, 0] + movies[:, 1:] @ users[:, 1:].T


def predictions(parts, shape, settings, recoveries):
    """Each candidate's method, its setting, and its matrix of predictions."""
    train, grid = parts["train"], settings["low_rank"]
    bias_penalties, biases = best_biases(parts, shape, settings)
    yield "biases", f"penalties {bias_penalties}", biases
    for rank, penalty in product(grid["ranks"], grid["penalties"]):
        predicted = low_rank(train, shape, rank, penalty, bias_penalties, grid["rounds"])
        yield "low rank", f"rank {rank}, penalty {penalty}", predicted

    movies, residual = residuals(train, biases, settings["movies"])

    def with_biases(filled, samples):
        predicted = biases.copy()
        predicted[movies] += filled if samples == "users" else filled.T
        return predicted

    for samples, Y in {"users": residual, "movies": residual.T}.items():
        dictionaries = [("samples as atoms", np.nan_to_num(Y))]
        for A, X in recoveries[samples]:
            yield "erspud, sparse codes", f"{samples}, {len(X)} atoms", with_biases(A @ X, samples)
            dictionaries.append(("erspud, ridge codes", A))
        for (method, A), penalty in product(dictionaries, settings["code_penalties"]):
            setting = f"{samples}, {A.shape[1]} atoms, penalty {penalty}"
            yield method, setting, with_biases(ridge_fill(A, Y, penalty), samples)


def evaluate(settings, recoveries):
    parts, shape = split(settings)
    rows, best = [], {}
    for method, setting, predicted in predictions(parts, shape, settings, recoveries):
        rmse = np.sqrt(np.mean(errors(predicted, parts["validation"], parts["train"]) ** 2))
        rows.append((method, setting, rmse))
        if method not in best or rmse < best[method][0]:
            best[method] = rmse, setting, predicted
    _, chosen, matrices = zip(*best.values(), strict=True)
    test = xarray.Dataset(
        {"error": (("method", "rating"), [errors(each, parts["test"], parts["train"]) for each in matrices])},
        {"method": list(best), "setting": ("method", list(chosen))}
        | {name: ("rating", parts["test"][name].to_numpy()) for name in ["user", "movie"]},
    )
    return pd.DataFrame(rows, columns=["method", "setting", "rmse"]), test


if __name__ == "__main__":
    job = snakemake  # noqa: F821
    recoveries = {"users": [], "movies": []}
    for path in job.input.recoveries:
        recovery = xarray.load_dataset(path).isel(trial=0)
        samples = "movies" if "samples=rows" in recovery.attrs["data"] else "users"
        recoveries[samples].append((recovery["A"].to_numpy(), recovery["X"].to_numpy()))
    validation, test = evaluate(job.params.settings, recoveries)
    validation.to_csv(job.output.validation, index=False)
    test.to_netcdf(job.output.test)
