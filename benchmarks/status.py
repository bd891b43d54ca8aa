"""How often the status errs, measured against the truth on both sides of the phase boundary."""

from math import ceil, log

import numpy as np
import pandas as pd
from harness import parser, print_table
from scipy.optimize import linear_sum_assignment

import erspud
from erspud.methods.greedy import greedy
from erspud.methods.rank import estimate_rank
from erspud.methods.running import run_method
from erspud.methods.status import assess
from erspud.threads import library_threads

SIZES = [2, 3, 5, 8, 12, 20, 30]
LAWS = ["gaussian", "gaussian", "rademacher", "rademacher", "skewed", "uniform"]
# The weaker methods are here for their near misses, which are what could fool the test.
METHODS = [
    ("single-column", {}),
    ("random-pairs", {}),
    ("adaptive-pairs", {"budget": 200}),
    ("volume", {"restarts": 0}),
]
WELL_CONDITIONED = {"name": "ill-conditioned", "condition": 3}


def draw(rng, theta, sizes=SIZES, **model):
    """A problem of a random size and law, with p from half to twice the usual."""
    n = int(rng.choice(sizes))
    p = ceil(max(5 * n * log(n), 40) * 2 ** rng.uniform(-1, 1))
    model.setdefault("values", str(rng.choice(LAWS)))
    return model["values"], *erspud.sample(n, theta(n), p, seed=int(rng.integers(2**31)), **model)


def solve(rng, Y, name, options):
    factors = greedy(Y, run_method(name, Y, rng, **options))
    return factors, assess(Y, factors).status


def nonzeros(X):
    return int(np.sum(np.abs(X) > 1e-9 * np.abs(X).max(axis=1, keepdims=True)))


def exact(rng, trials):
    """Rows of the tables for `exact`: by size, and by law."""
    records = []
    for trial in range(trials):
        law, A, X, Y = draw(rng, lambda n: float(np.exp(rng.uniform(log(0.8 / n), log(0.8)))))
        name, options = METHODS[trial % len(METHODS)]
        factors, status = solve(rng, Y, name, options | {"rank": int(np.linalg.matrix_rank(X)) or None})
        right, claimed = erspud.relative_error(factors.A, A) <= 1e-6, status == "exact"
        # Where X lacks rank, Y has a smaller dictionary, and the true X is no rival.
        comparable = claimed and not right and len(factors.W) == len(X)
        records.append(
            {
                "n": len(A),
                "values": law,
                "trials": 1,
                "right": right,
                "exact": claimed,
                "exact, true X sparser (≤ 1 in 1,000)": comparable and nonzeros(X) < nonzeros(factors.W @ Y),
                "exact, another X at least as sparse": comparable and nonzeros(X) >= nonzeros(factors.W @ Y),
                "right, not exact": right and not claimed,
            }
        )
    table = pd.DataFrame(records)
    return [_totals(table.drop(columns=other), key) for key, other in [("n", "values"), ("values", "n")]]


def _totals(table, key):
    totals = table.groupby(key).sum()
    totals.loc["all"] = totals.sum()
    return totals.reset_index().to_dict("records")


def worst_atom_error(estimate, A):
    """The sine of the widest angle between an atom and its match."""
    cosines = np.abs(estimate.T @ (A / np.linalg.norm(A, axis=0)))
    matched = cosines[linear_sum_assignment(-cosines)]
    return np.sqrt(max(1 - matched.min() ** 2, 0)) if len(matched) == A.shape[1] else 1.0


def approximate(rng, trials):
    """Noisy data, from easy to hopeless, through `volume` and FastICA."""
    records = []
    for trial in range(trials):
        noise = float(10 ** rng.uniform(-3, -0.3))
        theta = float(rng.uniform(0.05, 0.7))
        _, A, X, Y = draw(rng, lambda n, theta=theta: theta, noise=noise, dictionary=WELL_CONDITIONED)
        if np.linalg.matrix_rank(X) == len(X):
            name, options = ("fastica", {}) if trial % 4 == 0 else ("volume", {"restarts": 1})
            factors, status = solve(rng, Y, name, options)
            records.append({"status": status, "error": worst_atom_error(factors.A, A)})
    return [
        {"status": status, "trials": len(errors), "median": errors.median()}
        | {f"share ≤ {bound}": np.mean(errors <= bound) for bound in (0.03, 0.1, 0.3, 0.5)}
        for status, errors in pd.DataFrame(records).groupby("status")["error"]
    ]


def dense(rng, trials):
    """Data with no sparse factorisation."""
    distortions = {
        "Gaussian": lambda Y: Y,
        "Gaussian, samples of unequal loudness": lambda Y: Y * rng.lognormal(size=Y.shape[1]),
        "Gaussian, every sample five times": lambda Y: np.repeat(Y, 5, axis=1),
        "Gaussian, half of the samples zero": lambda Y: np.hstack([Y, 0 * Y]),
    }
    rows = []
    for name, distort in distortions.items():
        problems = (distort(draw(rng, lambda n: 1.0, values="gaussian")[3]) for _ in range(trials))
        statuses = [erspud.recover(Y, "volume", threads=1, restarts=1).status for Y in problems]
        rows.append(
            {"data": name} | {each: statuses.count(each) for each in ("failed", "approximate", "exact")}
        )
    return rows


def rank(rng, trials):
    """Square data must keep its rank; a noisy tall Y should lose its noise."""
    cases = {
        "square, Gaussian A": lambda: draw(rng, lambda n: rng.uniform(0.1, 1)),
        "square, condition 1e8": lambda: draw(
            rng, lambda n: rng.uniform(0.1, 1), dictionary={"name": "ill-conditioned", "condition": 1e8}
        ),
    }
    for m in (10, 18, 19):
        for noise in (1e-4, 0.05):
            model = {"m": m, "noise": noise, "dictionary": WELL_CONDITIONED}
            cases[f"20 × {m}, condition 3, noise {noise}"] = lambda model=model: draw(
                rng, lambda n: 0.15, [20], **model
            )
    rows = []
    for name, problem in cases.items():
        excess = np.array(
            [estimate_rank(Y) - np.linalg.matrix_rank(X) for _, _, X, Y in (problem() for _ in range(trials))]
        )
        rows.append(
            {"data": name, "right": sum(excess == 0), "too low": sum(excess < 0), "too high": sum(excess > 0)}
        )
    return rows


def main():
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=4000, help="for `exact`; the others take a share")
    options.add_argument("--parts", nargs="+", default=["exact", "approximate", "dense", "rank"])
    arguments = options.parse_args()
    seed, trials = arguments.seed, arguments.trials
    parts = {
        "exact": lambda rng: [("The status `exact` on noiseless data", rows) for rows in exact(rng, trials)],
        "approximate": lambda rng: [("The worst atom's error under noise", approximate(rng, trials // 3))],
        "dense": lambda rng: [("The status of dense data", dense(rng, trials // 20))],
        "rank": lambda rng: [("The estimated rank", rank(rng, trials // 4))],
    }
    with library_threads(1):
        for name in arguments.parts:
            for title, rows in parts[name](np.random.default_rng(seed)):
                print_table(title, rows, seed)


if __name__ == "__main__":
    main()
