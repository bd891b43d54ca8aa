"""Searches beside a dense grid, on real trials: how often their intervals cover, and what they cost.

The grid has points as far apart as `within`, which is the widest spacing that can give so narrow an interval.
All of its trials give the threshold that the searches should cover. Its cost at equal precision is that of
the fewest of its trials whose interval is, in the median, as narrow as a search's must be.
"""

import argparse
from time import process_time

import numpy as np
from harness import print_table

import erspud
from erspud.methods.greedy import greedy
from erspud.methods.running import run_method
from erspud.report.crossings import crossings
from erspud.scoring import relative_error
from erspud.searching import Search, Tally, locate, next_round

WITHIN, FIRST_ROUND, MAX_TRIALS = 0.1, 10, 400
CASES = {
    "all-pairs along p, n = 10": (
        "all-pairs",
        {"n": 10, "theta": 0.2},
        Search("p", 0.5, 10, 100, WITHIN, 1, True),
    ),
    "single-column along θ, n = 10": (
        "single-column",
        {"n": 10, "p": 120},
        Search("theta", 0.5, 0.1, 0.9, WITHIN, 0.1, False, window=True),
    ),
}


def solve(method: str, cell: dict, seed: int, trial: int) -> tuple[bool, float]:
    """Whether the trial succeeds, and its CPU seconds."""
    start = process_time()
    A, _, Y = erspud.sample(**cell, seed=seed, trial=trial)
    found = greedy(Y, run_method(method, Y, np.random.default_rng(trial), 1))
    return not found.failure and relative_error(found.A, A) <= 1e-6, process_time() - start


def compare(method: str, held: dict, search: Search, trials: int, repeats: int) -> dict:
    def at(value: float) -> dict:
        return held | {search.axis: int(value) if search.whole else value}

    points = 1 + int(np.ceil(np.log(search.stop / search.start) / np.log(1 + WITHIN)))
    grid = np.geomspace(search.start, search.stop, points)
    grid = np.unique(grid.round()) if search.whole else grid
    outcomes = np.array([[solve(method, at(value), 0, trial) for value in grid] for trial in range(trials)])

    def crossing(rows: np.ndarray) -> dict:
        trial, position = np.meshgrid(np.arange(len(rows)), grid, indexing="ij")
        return crossings(position.ravel(), trial.ravel(), rows[..., 0].ravel())[-1]

    def half_width(size: int) -> float:
        parts = map(crossing, outcomes[: trials // size * size].reshape(-1, size, *outcomes.shape[1:]))
        return np.median(
            [np.nan_to_num((each["high"] - each["low"]) / 2 / each["halfway"], nan=1) for each in parts]
        )

    truth = crossing(outcomes)["halfway"]
    enough = next(size for size in range(10, trials + 1, 5) if half_width(size) <= WITHIN)
    runs = []
    for seed in range(1, repeats + 1):
        tallies, done, seconds = [], 0, 0.0
        while not tallies or (locate(search, tallies).capped and done < MAX_TRIALS):
            for value, count in next_round(search, tallies, FIRST_ROUND).items():
                wins, spent = np.sum([solve(method, at(value), seed, done + i) for i in range(count)], axis=0)
                tallies.append(Tally(value, int(wins), count))
                done, seconds = done + count, seconds + spent
        found = locate(search, tallies)
        runs.append((found.low <= truth <= found.high, done, seconds))
    covered, solves, seconds = np.mean(runs, axis=0)
    return {
        "grid's threshold": truth,
        "covered": f"{covered * repeats:.0f} of {repeats}",
        "solves": solves,
        "grid's solves": enough * len(grid),
        "share of the grid's time": seconds / (enough * outcomes[..., 1].sum(axis=1).mean()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="of the grid")
    parser.add_argument("--repeats", type=int, default=100, help="of each search, with other seeds")
    arguments = parser.parse_args()
    rows = (
        {"case": name} | compare(*case, arguments.trials, arguments.repeats) for name, case in CASES.items()
    )
    print_table(f"Searches to within {WITHIN:.0%}", rows)


if __name__ == "__main__":
    main()
