"""Time a program of `solve_l1` and of `all-pairs` beside the general solvers, on one thread, then on two."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # R inherits these

from functools import partial

import l1_peers
import numpy as np
from harness import parser, print_table, timed

import erspud
from erspud.methods.running import run_method, warm_up

# (n, θ, p) and the target ratio to the baseline, for Gaussian and for ±1 values.
RECOVERABLE = {(30, 0.1, 511): (400, 150), (50, 0.06, 979): (1000, 300), (100, 0.04, 2303): (1500, None)}
FAILING = {(30, 0.5, 511): (50, 50), (50, 0.4, 979): (50, 50)}
SAMPLED_PAIRS = 4000


def peer_seconds(Y: np.ndarray, R: np.ndarray, names: list[str]) -> dict[str, float]:
    """Each peer's seconds a program. It must have found the same optima."""
    ours, seconds = erspud.solve_l1(Y, R).objective, {}
    for name in names:
        seconds[name], objectives = getattr(l1_peers, name)(Y, R)
        np.testing.assert_allclose(objectives, ours, rtol=1e-4, err_msg=name)
    return seconds


def few_programs(seed: int) -> None:
    rows = []
    for cell in [(30, 0.1, 511), (30, 0.5, 511), (50, 0.06, 979)]:
        Y = erspud.sample(*cell, seed=seed)[2]
        R = l1_peers.random_pairs(Y, 2000, seed)
        baseline = peer_seconds(Y, R[:30], ["baseline"])["baseline"]
        row = {"n, θ, p": ", ".join(map(str, cell)), "baseline, ms": 1e3 * baseline}
        for count in (1, 20, 200, 2000):
            seconds = timed(partial(erspud.solve_l1, Y, R[:count], threads=1), repeats=3)[0]
            row[f"T = {count}"] = f"{baseline * len(R[:count]) / seconds:.0f}x"
        rows.append(row | {"target": "20x"})
    print_table("One call of solve_l1 on T random pairs, set-up included, against the baseline", rows, seed)


def all_pairs(seed: int, largest: int) -> None:
    peers = l1_peers.installed()
    rows = []
    for cell, targets in (RECOVERABLE | FAILING).items():
        for values, target in zip(("gaussian", "rademacher"), targets, strict=True):
            if cell[0] > largest:
                continue
            Y = erspud.sample(*cell, values=values, seed=seed)[2]
            R = l1_peers.random_pairs(Y, SAMPLED_PAIRS, seed)
            if cell in FAILING:
                ours = timed(partial(erspud.solve_l1, Y, R, threads=1))[0] / len(R)
            else:
                seconds, found = timed(partial(run_method, "all-pairs", Y, np.random.default_rng(seed)))
                ours = seconds / found.solved
            theirs = peer_seconds(Y, R[: 900 // cell[0]], peers)
            row = {
                "n, θ, p": ", ".join(map(str, cell)),
                "values": values,
                "µs a program": round(1e6 * ours, 1),
            }
            row["target"] = f"{target}x" if target else ""
            rows.append(row | {name: f"{each / ours:,.0f}x" for name, each in theirs.items()})
    print_table(
        "All pairs on one thread, against the baseline and each peer (target: 5x the fastest)", rows, seed
    )


def two_threads(seed: int) -> None:
    rows = []
    for cell in [(30, 0.1, 511), (50, 0.06, 979), (20, 0.6, 300)]:
        Y = erspud.sample(*cell, seed=seed)[2]
        one, two = (
            timed(partial(run_method, "all-pairs", Y, np.random.default_rng(seed), threads), 2)[0]
            for threads in (1, 2)
        )
        rows.append({"n, θ, p": ", ".join(map(str, cell)), "one, s": one, "two, s": two, "gain": one / two})
    print_table("All pairs on two threads (target: 1.8x)", rows, seed)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--largest", type=int, default=100, help="leave out cells with a larger n")
    arguments.add_argument("--only", choices=["few", "pairs", "threads"])
    options = arguments.parse_args()
    warm_up("all-pairs")
    tables = {
        "few": few_programs,
        "pairs": partial(all_pairs, largest=options.largest),
        "threads": two_threads,
    }
    for name, table in tables.items():
        if options.only in (None, name):
            table(options.seed)
