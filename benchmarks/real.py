"""`recover` with its defaults beside FastICA, Picard and AMICA, on public recordings."""

import importlib.util
import os
import sys
import time
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import parser, print_table
from picard import picard
from real_sets import SETS
from sklearn.decomposition import FastICA
from threadpoolctl import threadpool_limits

import erspud

ITERATIONS = 2000


def fastica(Y, rank, seed):
    model = FastICA(rank, whiten_solver="eigh", max_iter=ITERATIONS, random_state=seed)
    return model.fit(Y.T).components_


def picard_ica(Y, rank, seed, ortho):
    K, W, _ = picard(Y, n_components=rank, ortho=ortho, fastica_it=20, max_iter=ITERATIONS, random_state=seed)
    return W @ K


def amica(Y, rank, seed):
    import jamica

    K, W, _ = jamica.amica(Y, n_components=rank, whiten=True, max_iter=ITERATIONS, random_state=seed)
    return np.asarray(W @ K)


# Each gives the unmixing matrix of the centred data.
PEERS = {
    "FastICA": fastica,
    "Picard": partial(picard_ica, ortho=False),
    "Picard-O": partial(picard_ica, ortho=True),
    "AMICA": amica,
}


def peer_trial(name, data, seed):
    complete = data.Y[:, ~np.isnan(data.Y).any(axis=0)]
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):  # an unconverged answer is scored like any other
        W = PEERS[name](complete, data.rank, seed)
    seconds = time.process_time() - start
    return {"score": data.score(np.linalg.pinv(W), W, complete.mean(axis=1))[0], "seconds": seconds}


def own_trial(data, seed):
    start = time.process_time()
    result = erspud.recover(data.Y, seed=seed, threads=1, rank=data.rank)
    seconds = time.process_time() - start
    offset = np.zeros(len(data.Y)) if result.offset is None else result.offset
    score, matching = data.score(result.A, result.W, offset) if result.rank else (np.nan, None)
    return {
        "score": score,
        "seconds": seconds,
        "status": result.status,
        "offset": result.offset is not None,
        "trusted": result.diagnostics["trusted"].astype(bool),
        "matching": matching,
    }


def by_method(trials, column, summary, form):
    """One row for each set, with a column for each method."""
    for (name, measure), rows in trials.groupby(["set", "measure"], sort=False):
        figures = rows.groupby("method", sort=False)[column].agg(summary)
        yield {"set": name} | ({"score": measure} if column == "score" else {}) | dict(figures.map(form))


def share(flags):
    return f"{flags.mean():.0%} of {len(flags)}" if len(flags) else ""


def verdicts(trials):
    """Atoms are pooled over the trials."""
    for name, rows in trials[trials["method"] == "erspud"].groupby("set", sort=False):
        row = {
            "set": name,
            "status": ", ".join(f"{status} ({count})" for status, count in Counter(rows["status"]).items()),
            "offset found": f"{rows['offset'].sum():d} of {len(rows)}",
            "trusted atoms": f"{rows['trusted'].map(np.sum).mean():.3g} of {rows['trusted'].map(len).max()}",
        }
        if len(known := rows.dropna(subset="matching")):
            trusted, matching = (np.concatenate(list(known[column])) for column in ("trusted", "matching"))
            row["trusted among matching"] = share(trusted[matching])
            row["trusted among others"] = share(trusted[~matching])
        yield row


def main():
    options = parser(__doc__)
    options.add_argument("--data", type=Path, required=True, metavar="FOLDER", help="see docs/real-data.md")
    options.add_argument("--trials", type=int, default=5)
    options.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options.add_argument("--methods", nargs="+", choices=["erspud", *PEERS], default=["erspud", *PEERS][:-1])
    arguments = options.parse_args()
    if "AMICA" in arguments.methods and not importlib.util.find_spec("jamica"):
        options.error("AMICA needs the package jamica[jax]")
    if hasattr(os, "sched_setaffinity"):  # JAX heeds no other limit on its threads
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if "erspud" in arguments.methods:
        for level in (0, 0.01, 0.3):  # loads the kernels
            erspud.recover(erspud.sample(10, 0.2, 200, noise=level, masked=level / 3)[2], threads=1)

    rows = []
    for name in arguments.sets:
        try:
            data = SETS[name](arguments.data)
        except FileNotFoundError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
            continue
        for method in arguments.methods:
            trial = own_trial if method == "erspud" else partial(peer_trial, method)
            for seed in range(arguments.seed, arguments.seed + arguments.trials):
                with threadpool_limits(1):
                    row = trial(data, seed)
                print(f"{name}, {method}: {row['score']:.5g} in {row['seconds']:.3g} s", file=sys.stderr)
                rows.append({"set": name, "measure": data.measure, "method": method} | row)
    if not rows:
        sys.exit(f"{arguments.data} holds none of these sets")

    trials, seed = pd.DataFrame(rows), arguments.seed
    scores = by_method(trials, "score", lambda scores: scores.mean(skipna=False), "{:.4g}".format)
    print_table(f"Mean score of {arguments.trials} trials; higher is better", scores, seed)
    print_table(
        "Median processor time, seconds", by_method(trials, "seconds", "median", "{:.3g}".format), seed
    )
    if "erspud" in arguments.methods:
        print_table("What the status says", verdicts(trials), seed)


if __name__ == "__main__":
    main()
