"""How often `recover` finds an offset, in data with one and without, and what that does to the atoms.

python benchmarks/offset.py [--trials 100] [--seed 0] [--recover] [KIND ...]
"""

import argparse
import time

import numpy as np
from scipy import signal

from erspud import recover, relative_error
from erspud.factoring.transforms import find_offset


def sparse(rng, m=None, n=None, theta=None, values="gaussian", samples=60):
    m = m or int(rng.integers(5, 25))
    shape = (m, samples * m)
    X = rng.standard_normal(shape)
    X = {"gaussian": X, "one-signed": np.abs(X), "signs": np.sign(X)}[values]
    A = rng.standard_normal((n or m * rng.choice([1, 2]), m))
    return A, A @ (X * (rng.random(shape) < (theta or rng.uniform(0.08, 0.3))))


def noisy(rng, A, Y, levels=(0.003, 0.01, 0.03, 0.1)):
    return A, Y + rng.choice(levels) * Y.std() * rng.standard_normal(Y.shape)


def damaged(rng, A, Y):
    return A, Y + 5 * Y.std() * rng.standard_normal(Y.shape) * (rng.random(Y.shape) < 0.01)


def missing(rng, A, Y):
    return A, np.where(rng.random(Y.shape) < rng.choice([0.005, 0.2]), np.nan, Y)


def overcomplete(rng, values="gaussian"):
    return sparse(rng, 30, rng.choice([16, 20]), rng.uniform(0.05, 0.1), values)


def counts(rng):
    A = np.abs(rng.standard_normal((8, 8)))
    X = np.abs(rng.standard_normal((8, 1000))) * (rng.random((8, 1000)) < 0.2)
    return A, rng.poisson(rng.choice([0.5, 2]) * A @ X).astype(float)


def recording(rng):
    """Slow sources with heavy tails, some of them skewed, behind a high-pass filter."""
    A, X = rng.standard_normal((12, 12)), rng.laplace(size=(12, 5000))
    X[:3] = X[:3] ** 2
    X = signal.lfilter([1], [1, -rng.uniform(0, 0.95)], X - X.mean(axis=1, keepdims=True))
    return A, A @ signal.sosfiltfilt(signal.butter(2, 0.005, "high", output="sos"), X)


def scene(rng, shading=0.0):
    m = rng.integers(3, 8)
    A = np.abs(rng.standard_normal((60, m)).cumsum(axis=0))
    X = rng.dirichlet(rng.choice([0.1, 0.3, 1]) * rng.uniform(0.4, 2, m), 3000).T
    return noisy(rng, A, A @ (X * rng.uniform(1 - shading, 1 + shading, 3000)), (0, 0.003, 0.03))


def shifted(rng, A, Y, sizes=(0.1, 1, 30, 1e4)):
    b = rng.choice(sizes) * np.nanstd(Y) * rng.standard_normal(len(Y))
    return A, Y + b[:, None], b


def background(rng):
    """Nothing is negative, as in spectra, but the sources are independent."""
    A, Y = sparse(rng, values="one-signed")
    Y = np.abs(A) @ np.linalg.lstsq(A, Y)[0]
    b = rng.choice([0.3, 1, 5, 100]) * Y.std() * rng.uniform(0.5, 1.5, len(Y))
    return np.abs(A), Y + b[:, None], b


def centred(rng, A, Y):
    return A, Y - Y.mean(axis=1, keepdims=True), -Y.mean(axis=1)


# Each gives A and Y, and then b if there is one.
KINDS = {
    "clean": sparse,
    "few-samples": lambda rng: sparse(rng, 30, theta=0.1, samples=4),
    "dense": lambda rng: sparse(rng, theta=0.6),
    "noisy": lambda rng: noisy(rng, *sparse(rng)),
    "damaged": lambda rng: damaged(rng, *sparse(rng)),
    "missing": lambda rng: missing(rng, *sparse(rng)),
    "overcomplete": overcomplete,
    "one-signed": lambda rng: noisy(rng, *sparse(rng, values="one-signed"), (0, 0.01, 0.03, 0.1)),
    "one-signed-damaged": lambda rng: damaged(rng, *sparse(rng, values="one-signed")),
    "one-signed-missing": lambda rng: missing(rng, *sparse(rng, values="one-signed")),
    "one-signed-overcomplete": lambda rng: overcomplete(rng, "one-signed"),
    "signs": lambda rng: noisy(
        rng, *sparse(rng, theta=rng.uniform(0.1, 0.6), values="signs"), (0, 0.01, 0.1)
    ),
    "counts": counts,
    "recording": recording,
    "scene": scene,
    "shaded-scene": lambda rng: scene(rng, rng.choice([0.2, 0.7])),
    "baseline": lambda rng: shifted(rng, *sparse(rng), (1e-6, 1e-3, 0.1, 1, 30, 1e4)),
    "baseline-one-signed": lambda rng: shifted(rng, *sparse(rng, values="one-signed"), (1e-3, 0.1, 1, 1e4)),
    "baseline-positive": background,
    "baseline-noisy": lambda rng: shifted(rng, *noisy(rng, *sparse(rng))),
    "baseline-missing": lambda rng: shifted(rng, *missing(rng, *sparse(rng)), (1, 30)),
    "baseline-overcomplete": lambda rng: shifted(rng, *overcomplete(rng), (1, 30)),
    "baseline-recording": lambda rng: shifted(rng, *recording(rng), (1, 30)),
    "centred": lambda rng: centred(rng, *sparse(rng, values="one-signed")),
    "centred-noisy": lambda rng: centred(rng, *noisy(rng, *sparse(rng, values="one-signed"))),
}


def problem(kind, seed, trial):
    """A, Y, b or None, and the rank, which every other trial is given."""
    A, Y, *b = KINDS[kind](np.random.default_rng([seed, trial, *kind.encode()]))
    return A, Y, b[0] if b else None, A.shape[1] if trial % 2 else None


def measure(kind, seed, trials, whole):
    found, exact, pairs, start = [], 0, [], time.process_time()
    for trial in range(trials):
        A, Y, b, rank = problem(kind, seed, trial)
        if b is None or not whole:
            found.append(find_offset(Y, rank=rank, unasked=True) is not None)
            continue
        result = recover(Y, threads=1, rank=rank)
        told = recover(Y - b[:, None], threads=1, rank=rank, offset=False)
        found.append(result.offset is not None)
        exact += np.array([result.status == "exact", told.status == "exact"])
        pairs.append([relative_error(each.A, A) if each.A.shape == A.shape else 1 for each in (result, told)])
    line = f"{kind:24} found {sum(found):3} of {trials}"
    if pairs:
        worse = [trial for trial, (ours, told) in enumerate(pairs) if ours > 2 * told + 1e-9]
        line += f", exact {exact[0]} (told b: {exact[1]}), over twice the error in trials {worse}"
    wrong = np.flatnonzero(np.array(found) == (b is None)).tolist()
    return f"{line}, {time.process_time() - start:.1f} s; wrong in trials {wrong[:8]}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--recover", action="store_true", help="also recover the data that has an offset")
    arguments = parser.parse_args()
    for kind in arguments.kinds:
        print(measure(kind, arguments.seed, arguments.trials, arguments.recover), flush=True)
