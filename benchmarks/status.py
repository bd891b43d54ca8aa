"""How often the trust in an atom errs, and how well its uncertainty covers its error, against the truth."""

from collections import Counter
from math import ceil, log

import numpy as np
import pandas as pd
from harness import parser, print_table, run_parts
from scipy import signal
from scipy.optimize import linear_sum_assignment

import erspud

SIZES = [3, 5, 8, 12, 20, 30]
LAWS = ["gaussian", "gaussian", "gaussian", "rademacher", "skewed", "uniform"]
DICTIONARIES = {
    "gaussian": "gaussian",
    "orthogonal": "orthogonal",
    "identity": "identity",
    "hadamard": "hadamard",
    "dct": "dct",
    "condition 100": {"name": "ill-conditioned", "condition": 100},
    "condition 1e6": "ill-conditioned",
}
OTHERS = ["fastica", "picard", "l4", "spams", "ksvd", "volume", "synthesis", "single-column"]


def sines(found, A):
    """Of the angle between each atom and the true one that it is assigned to; 1 for an atom too many."""
    A = A / np.linalg.norm(A, axis=0)
    cosines, errors = found.T @ A, np.ones(found.shape[1])
    atoms, partners = linear_sum_assignment(-np.square(cosines))
    errors[atoms] = np.linalg.norm(found[:, atoms] - A[:, partners] * cosines[atoms, partners], axis=0)
    return errors


def noisy_problem(rng, dictionary):
    """From easy to hopeless: p from half to eight times the usual, θ up to 0.6, noise from 0.001 to 0.5."""
    n = int(rng.choice([4, 8, 12, 20, 32] if dictionary == "hadamard" else SIZES))
    model = {
        "theta": float(np.exp(rng.uniform(log(0.05), log(0.6)))),
        "p": ceil(max(5 * n * log(n), 100) * 2 ** rng.uniform(-1, 3)),
        "noise": float(10 ** rng.uniform(-3, -0.3)),
        "values": str(rng.choice(LAWS)),
    }
    A, _, Y = erspud.sample(n, dictionary=dictionary, seed=int(rng.integers(2**31)), **model)
    return A, Y, model | {"n": n}


def atoms_of(A, Y, method="auto", **options):
    result = erspud.recover(Y, method, threads=1, **options)
    table = {name: result.diagnostics[name] for name in ("uncertainty", "trusted")}
    return pd.DataFrame(table | {"error": sines(result.A, A), "status": result.status})


def summary(trials):
    atoms = pd.concat(trials)
    trusted = atoms[atoms["trusted"] == 1]
    return {
        "trials": len(trials),
        "trusted": f"{len(trusted) / len(atoms):.0%}",
        "of those, off by over 0.3": f"{np.mean(trusted['error'] > 0.3):.2%}",
        "trusted, of those within 0.05": f"{atoms['trusted'][atoms['error'] <= 0.05].mean():.1%}",
        "covered": f"{np.mean(trusted['error'] <= trusted['uncertainty']):.1%}",
        "median uncertainty / error": f"{trusted['uncertainty'].median() / trusted['error'].median():.2f}",
    }


def dictionaries(arguments):
    rng, rows = np.random.default_rng(arguments.seed), []
    for name, kind in DICTIONARIES.items():
        count = arguments.trials if name == "gaussian" else arguments.trials // 4
        rows.append({"A": name} | summary([atoms_of(*noisy_problem(rng, kind)[:2]) for _ in range(count)]))
    print_table("`auto` under noise", rows, arguments.seed)


def methods(arguments):
    rng, rows = np.random.default_rng(arguments.seed + 1), []
    for method in OTHERS:
        problems = (noisy_problem(rng, "gaussian") for _ in range(arguments.trials // 8))
        rows.append({"method": method} | summary([atoms_of(A, Y, method) for A, Y, _ in problems]))
    print_table("Other methods under noise, with a Gaussian A", rows, arguments.seed)


def _sparse(rng, m, p, theta=0.15):
    return rng.standard_normal((m, p)) * (rng.random((m, p)) < theta)


def _waveforms(rng, m, p):
    shapes = [np.sin, signal.sawtooth, signal.square, lambda t: signal.square(t, 0.05)]
    cycles = np.exp(rng.uniform(log(2), log(p / 8), m))
    phases = 2 * np.pi * (np.outer(cycles, np.arange(p) / p) + rng.random((m, 1)))
    return np.array([shapes[rng.integers(4)](row) for row in phases])


SOURCES = {
    "Laplace": lambda rng, m, p: rng.laplace(size=(m, p)),
    "Laplace, of unequal strength": lambda rng, m, p: rng.laplace(size=(m, p)) * rng.lognormal(size=(m, 1)),
    "uniform": lambda rng, m, p: rng.uniform(-1, 1, (m, p)),
    "slow, with slow loudness": lambda rng, m, p: _slow(rng, m, p) * np.exp(_slow(rng, m, p, 0.98)),
    "waveforms": _waveforms,
    "half sparse, half Gaussian": lambda rng, m, p: np.r_[
        4 * _sparse(rng, m // 2, p, 0.05), rng.standard_normal((m - m // 2, p))
    ],
}


def _slow(rng, m, p, memory=0.9):
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal((m, p)))


def _burst(rng, m, p):
    loudness = np.ones(p)
    loudness[rng.integers(p - 100) :][: rng.integers(5, 100)] = 10 ** rng.uniform(1, 4)
    return rng.standard_normal((m, p)) * loudness


NOTHING = {
    "white noise": lambda rng, m, p: rng.standard_normal((m, p)),
    "slow noise": lambda rng, m, p: _slow(rng, m, p, rng.choice([0.9, 0.99])),
    "random walks": lambda rng, m, p: rng.standard_normal((m, p)).cumsum(axis=1),
    "noise with a burst": _burst,
    "samples of unequal loudness": lambda rng, m, p: rng.standard_normal((m, p)) * rng.lognormal(size=p),
    "every sample five times": lambda rng, m, p: np.tile(rng.standard_normal((m, p // 5)), 5),
}


def mixture(rng, draw):
    m, p = int(rng.choice([2, 3, 5, 8, 12, 20])), int(500 * 2 ** rng.uniform(0, 4))
    A = rng.standard_normal((m, m))
    return A, A @ draw(rng, m, p)


def sources(arguments):
    rng = np.random.default_rng(arguments.seed + 2)
    rows = [
        {"sources": name} | summary([atoms_of(*mixture(rng, draw)) for _ in range(arguments.trials // 10)])
        for name, draw in SOURCES.items()
    ]
    print_table("`auto` on sources that are not all sparse", rows, arguments.seed)


def nothing(arguments):
    rng, rows = np.random.default_rng(arguments.seed + 3), []
    for name, draw in NOTHING.items():
        problems = (mixture(rng, draw)[1] for _ in range(arguments.trials // 5))
        statuses = Counter(erspud.recover(Y, threads=1).status for Y in problems)
        rows.append({"data": name, "trials": statuses.total(), "failed": statuses["failed"]})
    print_table("Data with nothing to find", rows, arguments.seed)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=1000, help="on a Gaussian A; other rows take a share")
    parts = {"dictionaries": dictionaries, "methods": methods, "sources": sources, "nothing": nothing}
    run_parts(parts, options, by_default=list(parts))
