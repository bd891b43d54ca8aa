"""How often the exactness test errs, measured against the truth on both sides of the phase boundary."""

import time
from math import ceil, log

import numpy as np
import pandas as pd
from harness import parser, run_tables
from scipy.linalg import null_space

import erspud
from erspud.methods.evidence.exactness import is_exact
from erspud.methods.greedy import greedy
from erspud.methods.running import run_method
from erspud.model.dictionaries import DICTIONARIES
from erspud.model.values import LAWS

SIZES = [2, 3, 5, 8, 8, 12, 12, 20, 32, 50]
TWO_VALUED = ["rademacher", "skewed"]
# The weaker methods are here for their near misses, which are what could fool the test.
METHODS = [
    ("single-column", {}),
    ("random-pairs", {}),
    ("adaptive-pairs", {"budget": 200}),
    ("volume", {"restarts": 0}),
    ("siv", {}),
]
PEERS = [
    ("fastica", {"iterations": 50}),
    ("picard", {"iterations": 50}),
    ("l4", {}),
    ("ksvd", {"iterations": 5}),
]
ROUNDINGS = {
    "double": lambda Y: Y,
    "float32": lambda Y: Y.astype(np.float32).astype(float),
    "six digits": lambda Y: np.char.mod("%.6g", Y).astype(float),
}


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(log(low), log(high))))


def draw(rng, sizes=SIZES, dictionary=None):
    """A problem whose X has full rank: its labels, A, X and Y. Half have the default dictionary."""
    while True:
        m, values = int(rng.choice(sizes)), str(rng.choice(list(LAWS)))
        kind = dictionary or str(rng.choice(list(DICTIONARIES)) if rng.random() < 0.6 else "gaussian")
        theta, p = log_uniform(rng, 0.8 / m, 0.8), ceil(log_uniform(rng, 1.7 * m, 10 * m * log(m)))
        if kind == "hadamard" and m > 2 and m % 4:
            continue
        A, X, Y = erspud.sample(m, theta, p, values=values, dictionary=kind, seed=int(rng.integers(2**31)))
        if np.linalg.matrix_rank(X) == m:
            law = values if values in TWO_VALUED else "continuous"
            return {"m": m, "values": law, "dictionary": kind, "theta": theta, "p": p}, A, X, Y


def nonzeros(X):
    return int(np.sum(np.abs(X) > 1e-7 * np.abs(X).max(axis=1, keepdims=True)))


def has_rival(X):
    """Whether another X is plainly as sparse or sparser, or an atom is used once, by brute force."""
    for i, row in enumerate(X):
        for other in np.delete(X, i, axis=0):
            both = (row != 0) & (other != 0)
            ties = np.unique((row[both] / other[both]).round(9), return_counts=True)[1]
            if ties.max(initial=0) >= np.count_nonzero(other[row == 0]):
                return True
        # A zero that takes part in no dependency among the zeros can be traded for another.
        zeros = np.delete(X, i, axis=0)[:, (row == 0) & X.any(axis=0)]
        if zeros.shape[1] < len(X):
            return True
        if zeros.shape[1] < 8 * len(X):
            dependencies = null_space(zeros)
            rank = len(zeros.T) - len(dependencies.T)
            if rank < len(zeros) or np.linalg.norm(dependencies, axis=1).min() < 1e-9:
                return True
    return bool(np.count_nonzero(X, axis=1).min() < 2)


def enough_zeros(X):
    return bool(np.sum(X == 0, axis=1).min() >= 1.5 * len(X))


def answers(rng, trials):
    """For each problem the true W and one method's: the labels, X, Y, W and the error."""
    for trial in range(trials):
        labels, A, X, Y = draw(rng)
        yield labels | {"answer": "the true W"}, X, Y, np.linalg.inv(A), 0.0
        peer = trial % 20 == 0
        name, options = (PEERS if peer else METHODS)[rng.integers(len(PEERS if peer else METHODS))]
        factors = greedy(Y, run_method(name, Y, rng, rank=len(X), **options))
        if len(factors.W) == len(X):
            # In the coordinates of X, where an ill-conditioned A cannot hide a wrong row.
            mixing = np.sort(np.abs(factors.W @ A), axis=1)
            error = max(erspud.relative_error(factors.A, A), 1e-3 * np.max(mixing[:, -2] / mixing[:, -1]))
            yield labels | {"answer": "peers" if peer else "methods"}, X, Y, factors.W, error


def tally(X, found, claimed, error):
    """One trial's row of the tables."""
    target, wrong = error <= 1e-9 and enough_zeros(X), error > 1e-6
    excess = nonzeros(found) - nonzeros(X) if wrong and claimed else np.nan
    determined = target and (claimed or not has_rival(X))
    return {
        "trials": 1,
        "right, 1.5 m zeros": target,
        "of those, no rival": determined,
        "of those, exact": target and claimed,
        "wrong": wrong,
        "exact, true X sparser": excess > 0,
        "exact, true X as sparse": excess == 0,
        "exact, true X denser": excess < 0,
    }


def totals(table, key):
    sums = table.groupby(key)[list(table.loc[:, "trials":])].sum()
    sums.loc["all"] = sums.sum()
    return sums.reset_index().to_dict("records")


def errors(rng, trials):
    table = pd.DataFrame(
        labels | tally(X, W @ Y, is_exact(Y, W), error) for labels, X, Y, W, error in answers(rng, trials)
    )
    found, large = table[table["answer"] != "the true W"], table[table["m"] >= 8]
    yield "The answers of methods and peers", totals(found, "m")
    yield "From m = 8 up", totals(large, "answer")
    for key in ("values", "dictionary"):
        yield "From m = 8 up, without the true W", totals(found[found["m"] >= 8], key)


def end_to_end(rng, trials):
    """`recover` with its defaults, on the default dictionary. Right is to 1e-9, or 1e-4 on rounded data."""
    records = []
    for _ in range(trials // 50):
        _, A, X, Y = draw(rng, [8, 12, 20], "gaussian")
        for name, rounded in ROUNDINGS.items():
            result = erspud.recover(rounded(Y), threads=1)
            error = erspud.relative_error(result.A, A) if result.rank == len(X) else 1.0
            found = result.W @ Y
            if name != "double":
                # An answer fitted to rounded data has its zeros and its atoms only to that precision.
                found *= np.abs(found) > 1e-4 * np.abs(found).max(axis=1, keepdims=True)
                error *= error > 1e-4
            records.append({"input": name} | tally(X, found, result.status == "exact", error))
    yield "`recover` from m = 8 to 20", totals(pd.DataFrame(records), "input")


def rounding(rng, trials):
    """The true W on rounded data, with the default dictionary."""
    records = []
    for _ in range(trials // 4):
        _, A, X, Y = draw(rng, SIZES[3:], "gaussian")
        for name, rounded in ROUNDINGS.items():
            records.append({"input": name} | tally(X, X, is_exact(rounded(Y), np.linalg.inv(A)), 0.0))
    yield "The true W on rounded data", totals(pd.DataFrame(records).iloc[:, :5], "input")


def speed(rng, trials):
    rows = []
    for n in (30, 100, 400):
        for theta in (2 / n, 0.1, 0.3):
            A, _, Y = erspud.sample(n, theta, ceil(5 * n * log(n)), seed=int(rng.integers(2**31)))
            W, times = np.linalg.inv(A), []
            for _ in range(max(2, 1000 // n)):
                start = time.process_time()
                assert is_exact(Y, W)
                times.append(time.process_time() - start)
            rows.append({"n": n, "theta": theta, "p": Y.shape[1], "milliseconds": 1e3 * min(times)})
    yield "The time of the test on the true W", rows


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=6000, help="for `errors`; the others take a share")
    run_tables({"errors": errors, "rounding": rounding, "recover": end_to_end, "speed": speed}, options)
