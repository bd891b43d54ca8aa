"""The project examples/ratings, on a made-up table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

NAME = "ratings"
SMALL = {
    "data": [{"path": "data/residuals.npy", "samples": axis, "rank": 6} for axis in ["columns", "rows"]],
    "methods": [{"name": "synthesis", "k": 2}],
    "extra": {
        "table": "made-up.csv",
        "movies": 36,
        "bias_penalties": [3],
        "code_penalties": [0.1, 1],
        "low_rank": {"ranks": [2], "penalties": [1, 30], "rounds": 10},
    },
}
NOISE = 0.2


@pytest.fixture(autouse=True)
def table(example):
    """Biases, two tastes and noise, for 60% of 40 movies and 120 users."""
    rng = np.random.default_rng(0)
    full = rng.normal(3, 0.4, (40, 1)) + rng.normal(0, 0.4, 120) + rng.normal(0, NOISE, (40, 120))
    full += 0.5 * rng.normal(size=(40, 2)) @ rng.normal(size=(2, 120))
    movies, users = np.nonzero(rng.random(full.shape) < 0.6)
    table = pd.DataFrame({"userId": 7 * users, "movieId": 100 - movies, "rating": full[movies, users]})
    table.to_csv("made-up.csv", index=False)
    return pd.read_csv("made-up.csv")


def test_the_project_runs_and_finds_the_planted_tastes(example):
    example.snakemake()
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
    found = pd.read_csv("table.csv", index_col="method")
    assert 0.9 * NOISE < found["rmse"]["low rank"] < 1.4 * NOISE
    assert found["rmse"]["erspud, ridge codes"] < 0.7 * found["rmse"]["biases"]
    assert found["less biases, high"]["erspud, sparse codes"] < 0

    parts, _ = example.prepare.split(example.settings)
    train, test = parts["train"]["rating"], parts["test"]["rating"]
    design = pd.get_dummies(pd.concat(parts.values())[["userId", "movieId"]].astype(str))
    ridge = Ridge(3, fit_intercept=False).fit(design.loc[train.index], train - train.mean())
    errors = train.mean() + ridge.predict(design.loc[test.index]) - test
    assert found["rmse"]["biases"] == pytest.approx(np.sqrt(np.mean(errors**2)), abs=2e-4)
    assert "Nothing to be done" in example.snakemake("--dry-run")


def test_the_test_ratings_change_neither_the_training_nor_the_predictions(example, table):
    rng = np.random.default_rng(1)
    recoveries = {"users": [(rng.normal(size=(36, 3)), rng.normal(size=(3, 120)))], "movies": []}

    def outcome():
        example.prepare.write(example.settings)
        return np.load("data/residuals.npy"), *example.evaluate.evaluate(example.settings, recoveries)

    parts, _ = example.prepare.split(example.settings)
    assert sorted(pd.concat(parts.values()).index) == list(table.index)
    Y, validation, test = outcome()
    assert np.count_nonzero(Y) == parts["train"]["movie"].value_counts()[:36].sum()
    table.loc[parts["test"].index, "rating"] += 10
    table.to_csv("made-up.csv", index=False)
    other_Y, other_validation, other_test = outcome()
    assert other_Y == pytest.approx(Y, abs=1e-12)
    pd.testing.assert_frame_equal(validation, other_validation)
    assert other_test["error"].values == pytest.approx(test["error"].values - 10)


def test_ridge_codes_match_scikit_learn(example):
    rng = np.random.default_rng(2)
    A, Y = rng.normal(size=(30, 8)), np.where(rng.random((30, 4)) < 0.5, np.nan, rng.normal(size=(30, 4)))
    A /= np.linalg.norm(A, axis=1, keepdims=True)
    for filled, y in zip(example.evaluate.ridge_fill(A, Y, 2).T, Y.T, strict=True):
        known = ~np.isnan(y)
        assert filled == pytest.approx(Ridge(2, fit_intercept=False).fit(A[known], y[known]).predict(A))


def test_a_repeated_rating_is_refused_since_it_could_be_in_two_parts(example, table):
    pd.concat([table, table[:1]]).to_csv("made-up.csv")
    with pytest.raises(ValueError, match="two ratings of one movie"):
        example.prepare.split(example.settings)
