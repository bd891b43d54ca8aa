"""Speed and accuracy of `erspud.recover`, status included, against its targets and its peers."""

import io
import resource
import time
import tracemalloc
from math import ceil, log
from statistics import median

import numpy as np
from harness import parser, print_table, run_parts, timed

import erspud
from erspud.methods.running import run_method, warm_up
from erspud.model.seeds import method_stream

PEERS = {"fastica": 1, "spams": 1, "picard": 5}  # how many times as fast we mean to be
WELL_CONDITIONED = {"name": "ill-conditioned", "condition": 3}


def usual_p(n):
    return ceil(5 * n * log(n))


def speed(arguments):
    """Medians over trials. A peer is timed without a status, on the same data and threads."""
    for name in ("auto", *PEERS):
        warm_up(name)
    rows = []
    for n, theta in [(50, 0.1), (100, 0.05), (100, 0.3), (200, 0.1)]:
        seconds, errors = ({name: [] for name in ("erspud", *PEERS)} for _ in range(2))
        for trial in range(arguments.trials):
            A, _, Y = erspud.sample(n, theta, usual_p(n), seed=arguments.seed, trial=trial)
            for name in seconds:
                elapsed, result = timed(lambda name=name, Y=Y: _factor(name, Y, arguments))
                seconds[name].append(elapsed)
                errors[name].append(erspud.relative_error(result.A, A))
        ours = median(seconds["erspud"])
        row = {"n": n, "θ": theta, "seconds": ours, "worst error (≤ 1e-9)": max(errors["erspud"])}
        for name, target in PEERS.items():
            row[f"{name}: times slower (≥ {target})"] = median(seconds[name]) / ours
            row[f"{name}: error"] = median(errors[name])
        rows.append(row)
    print_table(f"Exact recovery against the peers, {arguments.threads} thread(s)", rows, arguments.seed)


def _factor(name, Y, arguments):
    if name == "erspud":
        return erspud.recover(Y, threads=arguments.threads)
    return run_method(name, Y, method_stream(arguments.seed, 0), arguments.threads)


def spielman(arguments):
    """The grid of Spielman et al., Figure 1."""
    rows, cells = [], 0
    for n in range(10, 61, 10):
        row = {"n": n}
        for k in range(1, 11):
            row[f"k = {k}"] = sum(
                _recovered(*erspud.sample(n, None, usual_p(n), seed=arguments.seed, k=k, trial=trial))
                for trial in range(10)
            )
            cells += row[f"k = {k}"] == 10
        rows.append(row)
    title = f"Trials of ten with status exact and error ≤ 1e-9: all ten in {cells} of 60 cells (≥ 55)"
    print_table(title, rows, arguments.seed)


def _recovered(A, X, Y):
    result = erspud.recover(Y, threads=1)
    return result.status == "exact" and erspud.relative_error(result.A, A) <= 1e-9


def _against_oracle(arguments, n, theta, distort=lambda Y: Y, **model):
    errors, ratios, statuses = [], [], set()
    for trial in range(10):
        A, X, Y = erspud.sample(n, theta, usual_p(n), seed=arguments.seed, trial=trial, **model)
        Y = distort(Y)
        result = erspud.recover(Y, threads=1)
        errors.append(erspud.relative_error(result.A, A))
        ratios.append(errors[-1] / erspud.relative_error(np.linalg.lstsq(X.T, Y.T)[0].T, A))
        statuses.add(result.status)
    return {
        "median error": median(errors),
        "median / oracle": median(ratios),
        "worst / oracle": max(ratios),
        "status": ", ".join(sorted(statuses)),
    }


def noise(arguments):
    """The oracle is least squares on the true X. synthesis.py has the harder dictionaries."""
    rows = [
        {"n": n, "m": m, "θ": theta, "noise": level}
        | _against_oracle(arguments, n, theta, m=m, noise=level, dictionary=WELL_CONDITIONED)
        for n, m, theta in [(30, 30, 0.15), (50, 50, 0.3), (30, 15, 0.2)]
        for level in (1e-7, 1e-4, 1e-2, 0.05)
    ]
    print_table("Error under noise, ten trials; A of condition 3 (≤ 2)", rows, arguments.seed)


def _six_digits(Y):
    text = io.StringIO()
    np.savetxt(text, Y, fmt="%.6g")
    return np.loadtxt(io.StringIO(text.getvalue()))


def precision(arguments):
    stores = {"float32": lambda Y: Y.astype(np.float32), "six digits": _six_digits}
    rows = [
        {"stored as": name, "n": n} | _against_oracle(arguments, n, 0.1, store)
        for name, store in stores.items()
        for n in (20, 60)
    ]
    print_table("Rounded data, Gaussian A, θ = 0.1, ten trials", rows, arguments.seed)


def linear(arguments):
    """Both figures should stay level."""
    rows = []
    for p in (10_000, 100_000, 1_000_000):
        A, _, Y = erspud.sample(20, 0.1, p, seed=arguments.seed)
        tracemalloc.start()
        seconds, result = timed(lambda Y=Y: erspud.recover(Y, threads=arguments.threads))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        figures = {"seconds": seconds, "µs a sample": 1e6 * seconds / p, "memory / Y's": peak / Y.nbytes}
        rows.append({"p": p, **figures, "error": erspud.relative_error(result.A, A), "status": result.status})
    print_table("Growth with p at n = 20, θ = 0.1", rows, arguments.seed)


def large(arguments):
    """The peak memory is the whole process's, with the true X and Y, so run this part alone."""
    n = arguments.large_n
    A, _, Y = erspud.sample(n, 0.05, usual_p(n), seed=arguments.seed)
    start = time.process_time()
    seconds, result = timed(lambda: erspud.recover(Y, threads=arguments.threads))
    row = {
        "n": n,
        "seconds (≤ 600)": seconds,
        "processor seconds": time.process_time() - start,
        "peak GiB (≤ 4)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "error": erspud.relative_error(result.A, A),
        "status": result.status,
    }
    print_table(f"A large dictionary at θ = 0.05, {arguments.threads} thread(s)", [row], arguments.seed)


PARTS = {part.__name__: part for part in (speed, spielman, noise, precision, linear, large)}


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=3, help="for each cell of the speed table")
    options.add_argument("--large-n", type=int, default=1000)
    run_parts(PARTS, options)
