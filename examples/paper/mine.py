"""The paper's own model, method, baseline and score."""

import subprocess
from pathlib import Path

import numpy as np


def bursts(rng, m, p, theta, length=3):
    """X whose sources are active for `length` samples at a time, with sizes from 0.5 to 1.5."""
    active = np.repeat(rng.random((m, -(-p // length))) < theta, length, axis=1)[:, :p]
    return active * rng.uniform(0.5, 1.5, (m, p)) * rng.choice([-1, 1], (m, p))


def fit(Y, rng, cutoff, steps=100):
    """Whiten Y. Then, by turns, drop the coefficients below `cutoff` times their row's size, and refit."""
    Z = np.linalg.svd(Y, full_matrices=False)[2]
    X = np.linalg.qr(rng.standard_normal((len(Y), len(Y))))[0] @ Z
    for step in range(2 * steps):
        X = X * (np.abs(X) > cutoff * X.std(axis=1, keepdims=True))
        W = X @ Z.T
        if step < steps:  # an orthogonal W keeps the rows apart until each has found a source
            left, _, right = np.linalg.svd(W)
            W = left @ right
        X = W @ Z
    return Y @ np.linalg.pinv(X), X


def repeats(Y, rng):
    """A baseline in another language: the samples whose direction occurs most often are taken as atoms."""
    program = ["awk", "-f", Path(__file__).with_name("repeats.awk")]
    samples = "\n".join(" ".join(map(repr, sample)) for sample in Y.T.tolist())
    printed = subprocess.run(program, input=samples, capture_output=True, text=True, check=True).stdout
    counts, columns = np.array(printed.split(), dtype=int).reshape(-1, 2).T
    return Y[:, columns[np.lexsort((columns, -counts))[: len(Y)]]]


def angles(A, X, A_found, X_found):
    """The mean angle, in degrees, from each true atom to the nearest one that was found."""
    true, found = (each / np.linalg.norm(each, axis=0) for each in (A, A_found))
    cosines = np.abs(found.T @ true).max(axis=0).clip(max=1)
    return {"angle": np.degrees(np.arccos(cosines)).mean()}
