"""Other solvers of min ‖wᵀY‖₁ subject to rᵀw = 1. Each returns its seconds a program and its objectives."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cvxpy as cp
import highspy
import numpy as np
from scipy.optimize import linprog

Timing = tuple[float, np.ndarray]


def random_pairs(Y: np.ndarray, count: int, seed: int) -> np.ndarray:
    first, second = np.triu_indices(Y.shape[1], 1)
    chosen = np.random.default_rng(seed).choice(len(first), count, replace=False)
    R = (Y[:, first[chosen]] + Y[:, second[chosen]]).T
    return R[np.abs(R).max(axis=1) > 1e-12]


def _each(solve: Callable[[np.ndarray], float], R: np.ndarray) -> Timing:
    """The first program is solved once beforehand, so that no peer pays for its set-up."""
    solve(R[-1])
    start = time.perf_counter()
    objectives = np.array([solve(r) for r in R])
    return (time.perf_counter() - start) / len(R), objectives


def baseline(Y: np.ndarray, R: np.ndarray) -> Timing:
    """SciPy's HiGHS dual simplex, presolve off, on the dual: max λ subject to Y u = λ r, |u| ≤ 1."""
    n, p = Y.shape
    cost, bounds = np.r_[np.zeros(p), -1.0], np.array([(-1, 1)] * p + [(-np.inf, np.inf)])
    settings = {"b_eq": np.zeros(n), "bounds": bounds, "method": "highs-ds", "options": {"presolve": False}}
    return _each(lambda r: -linprog(cost, A_eq=np.c_[Y, -r], **settings).fun, R)


def cvxpy(Y: np.ndarray, R: np.ndarray) -> Timing:
    """Clarabel, with r as a parameter so that the problem is compiled once."""
    w, r = cp.Variable(len(Y)), cp.Parameter(len(Y))
    problem = cp.Problem(cp.Minimize(cp.norm1(Y.T @ w)), [r @ w == 1])

    def solve(value: np.ndarray) -> float:
        r.value = value
        return problem.solve(cp.CLARABEL)

    return _each(solve, R)


def warm_highs(Y: np.ndarray, R: np.ndarray) -> Timing:
    """One highspy model of the dual, with the column of λ replaced for each program."""
    n, p = Y.shape
    model, rows = highspy.Highs(), np.arange(n, dtype=np.int32)
    for option, value in {"output_flag": False, "presolve": "off", "solver": "simplex"}.items():
        model.setOptionValue(option, value)
    for _ in range(n):
        model.addRow(0.0, 0.0, 0, rows[:0], np.empty(0))
    for column in [*Y.T, np.zeros(n)]:
        model.addCol(0.0, -1.0, 1.0, n, rows, np.ascontiguousarray(column))

    def solve(r: np.ndarray) -> float:
        model.deleteCols(1, np.array([p], np.int32))
        model.addCol(-1.0, -highspy.kHighsInf, highspy.kHighsInf, n, rows, -r)
        model.run()
        return -model.getObjectiveValue()

    return _each(solve, R)


# With w's largest coordinate in r eliminated, the program is a median regression.
_QUANTREG = """
suppressMessages(library(quantreg))
Yt <- as.matrix(read.table("Yt.txt")); R <- as.matrix(read.table("R.txt"))
seconds <- 0
objectives <- sapply(c(1, seq_len(nrow(R))), function(t) {
  r <- R[t, ]; k <- which.max(abs(r))
  y <- Yt[, k] / r[k]; x <- outer(y, r[-k]) - Yt[, -k]
  start <- Sys.time()
  fit <- suppressWarnings(rq.fit.fnb(x, y, tau = 0.5))
  seconds <<- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
  sum(abs(fit$residuals))
})
cat(format(c(mean(seconds[-(1:2)]), objectives[-1]), digits = 15))
"""


@cache
def installed() -> list[str]:
    probe = ["Rscript", "-e", "library(quantreg)"]
    has_r = shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0
    return ["baseline", "cvxpy", "warm_highs", *(["quantreg"] if has_r else [])]


def quantreg(Y: np.ndarray, R: np.ndarray) -> Timing:
    """R's Frisch–Newton interior-point method, timed without the making of its regression."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "Yt.txt"), Y.T[Y.any(axis=0)])
        np.savetxt(Path(folder, "R.txt"), R)
        Path(folder, "peer.R").write_text(_QUANTREG)
        printed = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, check=True).stdout
    seconds, *objectives = map(float, printed.split())
    return seconds, np.array(objectives)
