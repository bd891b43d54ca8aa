"""The project examples/faces."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray
from scipy.stats import sem, t

NAME = "faces"
SMALL = {
    "data": [{"path": "data/blocks-4.npy", "samples": "rows"}],
    "methods": [{"name": "synthesis", "rank": 32, "k": 2}],
    "extra": {
        "faces": {"train": 2, "validation": 2, "test": 4},
        "sides": [4],
        "pca_sides": [4],
        "tradeoffs": [0.1],
        "budgets": {"coefficients": [60], "bits": [400]},
    },
}


def unit_atoms(n, m):
    A = np.random.default_rng(0).normal(size=(n, m))
    return A / np.linalg.norm(A, axis=0)


def test_the_project_runs_and_its_pca_is_that_of_a_direct_computation(example):
    example.snakemake()
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
    row = pd.read_csv("table.csv", index_col="unit").loc["coefficients"]

    faces = example.prepare.split(example.settings)
    mean, _ = example.prepare.augment(faces["train"])
    axes = np.linalg.svd(np.load("data/blocks-4.npy"), full_matrices=False)[2]
    expected = []
    for face in faces["test"] - mean:
        blocks = [face[y : y + 4, x : x + 4].ravel() for y in range(0, 24, 4) for x in range(0, 24, 4)]
        expected.append(-10 * np.log10(np.sort((blocks @ axes.T).ravel() ** 2)[:-60].sum() / 24**2))
    assert row["PCA"] == pytest.approx(np.mean(expected), abs=0.1)  # it interpolates and clips

    scores = xarray.load_dataset("results/test.nc").set_index(case=["unit", "method"])["psnr"]
    lead = (
        scores.sel(case=("coefficients", "erspud")).values - scores.sel(case=("coefficients", "PCA")).values
    )
    interval = t.interval(0.95, 3, lead.mean(), sem(lead))
    assert [row["low"], row["high"]] == pytest.approx(interval, abs=0.006)
    assert row["difference"] > 0


def test_the_test_faces_change_neither_the_training_nor_the_choices(example, monkeypatch):
    monkeypatch.setattr(example.evaluate, "MODEL_FACES", 2)

    def outcome():
        example.prepare.write(example.settings)
        return np.load("data/blocks-4.npy"), *example.evaluate.evaluate(
            example.settings, [unit_atoms(16, 32)]
        )

    Y, validation, test = outcome()
    faces = example.prepare.lfw_subset()
    held = (faces[:, None, :24, :24] == test["original"].values).all(axis=(2, 3)).any(axis=1)
    assert held.sum() == 4
    faces[held] = faces[held, ::-1]
    monkeypatch.setattr(example.prepare, "lfw_subset", lambda: faces)
    other_Y, other_validation, other_test = outcome()
    assert np.array_equal(Y, other_Y)
    assert validation.equals(other_validation)
    assert (test["psnr"] != other_test["psnr"]).all()


def test_the_bits_are_those_of_a_complete_code_and_pay_for_the_indices(example):
    rng, coder = np.random.default_rng(0), example.coder
    levels = np.zeros((20_000, 64))
    levels[np.arange(20_000), rng.integers(64, size=20_000)] = rng.choice([-1, 1], 20_000)
    model = coder.fit_model(levels)
    assert (2 ** -coder.bits(np.arange(-200, 201)[:, None], model)).sum(axis=0) == pytest.approx(1)
    # Six bits name the atom and one is its sign; independent flags add at most log2(e).
    assert 7 < coder.bits(levels, model).sum(axis=1).mean() < 7 + np.log2(np.e) + 0.01


def test_the_coder_finds_planted_codes(example):
    rng, A = np.random.default_rng(1), unit_atoms(64, 128)
    X = rng.permuted(np.tile(np.r_[3.0, -2, 1, np.zeros(125)], (20, 1)), axis=1)
    fine, coarse = example.coder.sparse_codes(A, X @ A.T, [1e-6, 2])
    assert fine == pytest.approx(X, abs=1e-9)
    assert np.array_equal(coarse != 0, np.abs(X) > 1)


def test_the_quantiser_matches_brute_force_on_an_orthonormal_basis(example):
    rng, coder = np.random.default_rng(2), example.coder
    A, X = np.linalg.qr(unit_atoms(8, 8))[0], rng.laplace(size=(50, 8))
    model, options = coder.fit_model(np.rint(X)), np.arange(-20, 21)[:, None, None]
    best = ((options - X) ** 2 + 0.2 * coder.bits(options, model)).argmin(axis=0) - 20
    assert (best != np.rint(X)).any()
    assert np.array_equal(coder.quantise(A, X @ A.T, X, model, 0.2), best)


def test_a_budget_out_of_reach_is_refused(example):
    with pytest.raises(ValueError, match="budget of 30 is beyond"):
        example.evaluate.psnr_at(30, np.array([[10], [20]]), np.array([[21.0], [23.0]]))
