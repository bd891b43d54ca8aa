"""How often the estimated rank is right, for each kind of input, and how long it takes."""

import time
from math import log

import numpy as np
from harness import parser, run_tables

import erspud
from erspud.methods.subspace import find_subspace
from erspud.model.dictionaries import ill_conditioned, orthogonal

# The weakest direction of the signal must be this many times the noise for the rank to count as
# identifiable: with one direction of noise, with two, and with more.
IDENTIFIABLE = (100, 10, 3)
SHAPES = [(30, 1000), (100, 3000), (400, 12_000), (64, 66_560), (625, 200), (20_000, 300), (2000, 2500)]


def between(rng, low, high, size=None):
    return np.exp(rng.uniform(log(low), log(high), size))


def sources(rng, m, p, theta):
    return rng.standard_normal((m, p)) * (rng.random((m, p)) < theta)


def samples(rng, n):
    return int(max(5 * n * log(n), 100) * between(rng, 1, 8))


def tall(rng):
    """A Gaussian dictionary times sparse sources, of root mean square 1. One in five has m = n − 1."""
    n = rng.choice([6, 10, 20, 32, 64])
    m = n - 1 if rng.random() < 0.2 else rng.integers(2, n - 1)
    Y = rng.standard_normal((n, m)) @ sources(rng, m, samples(rng, n), rng.uniform(0.1, 0.35))
    return Y / Y.std(), m


def with_noise(rng, Y, scale=1.0):
    return Y + between(rng, 1e-5, 0.1) * scale * rng.standard_normal(Y.shape)


def in_units(rng, Y):
    """Each feature in its own unit, or three groups that share one."""
    units = between(rng, 1e-12, 1e3, rng.choice([3, len(Y)]))
    return np.resize(units, len(Y))[:, None] * Y


def by_sample(rng, Y):
    loudness = (Y - np.median(Y, axis=1, keepdims=True)).std(axis=0)
    return with_noise(rng, Y, loudness ** rng.choice([0.5, 1]) + rng.choice([0, 0.3]))


# Each takes the clean Y and returns what is measured.
KINDS = {
    "float32": lambda rng, Y: Y.astype("f4") * np.float32(3.7) / np.float32(3.7),
    "2 to 8 decimals": lambda rng, Y: (3 * Y).round(rng.integers(2, 9)),
    "integers of 10 to 16 bits": lambda rng, Y: np.round(Y / abs(Y).max() * 2.0 ** rng.integers(9, 16)),
    "six digits": lambda rng, Y: np.round(Y / (unit := 10 ** np.floor(np.log10(abs(Y) + 1e-99))), 5) * unit,
    "clean": lambda rng, Y: Y,
    "white noise": with_noise,
    "noise by feature": lambda rng, Y: with_noise(rng, Y, between(rng, 0.05, 1, (len(Y), 1))),
    "noise that grows with the signal": by_sample,
    "noise by sample, at random": lambda rng, Y: with_noise(rng, Y, between(rng, 0.1, 1, Y.shape[1])),
}


def measured(rng, kind, baseline):
    """A problem of that kind, its rank, and whether that is identifiable."""
    clean, m = tall(rng)
    n = len(clean)
    if baseline:
        clean, m = clean + between(rng, 0.5, 20) * rng.standard_normal((n, 1)), m + 1
    Y = KINDS[kind](rng, clean).astype(float)
    factor = np.vdot(Y, clean) / np.vdot(clean, clean)
    weakest = factor * np.linalg.svd(clean, compute_uv=False)[m - 1]
    noise = np.linalg.norm(Y - factor * clean, axis=1).max()
    return Y, m, m == n or weakest > IDENTIFIABLE[min(n - m, 3) - 1] * noise


def less_mean_channel(rng):
    n = rng.choice([6, 10, 20, 32, 64])
    A = rng.standard_normal((n, n)) + 2 * rng.standard_normal(n)
    Y = (A @ rng.laplace(size=(n, samples(rng, n))) + rng.choice([0, 50]) * rng.random((n, 1))).astype("f4")
    return Y - Y.mean(axis=0), n - 1, True


def square(rng, dictionary=None, change=lambda rng, Y: Y, dense=False):
    n = rng.choice([2, 3, 5, 8, 12, 20, 30, 64, 128])
    p = int(max(5 * n * log(n), 40) * between(rng, 0.7, 4))
    if dense:
        X = rng.choice([rng.standard_normal, rng.random, lambda size: rng.laplace(size=size)])((n, p))
    else:
        X = sources(rng, n, p, rng.uniform(0.1, 0.5))
        X = np.sign(X) if rng.random() < 0.25 else X
    Y = (dictionary(rng, n) if dictionary else rng.standard_normal((n, n))) @ X
    if np.linalg.matrix_rank(X) < n:
        return square(rng, dictionary, change, dense)
    return change(rng, Y / Y.std()), n, True


def two_levels(rng, n):
    spectrum = np.where(np.arange(n) < rng.integers(1, n), 1, between(rng, 1e-8, 0.1))
    return orthogonal(rng, n, n) * spectrum @ orthogonal(rng, n, n)


def squares():
    def conditioned(rng, n):
        return ill_conditioned(rng, n, n, condition=between(rng, 1, 1e8))

    def unequal(rng, n):
        return rng.standard_normal((n, n)) * rng.choice([1, 1, 1, 100], n)

    def faint(rng, n):
        return rng.standard_normal((n, n)) * np.where(
            np.arange(n) < rng.integers(1, 6), between(rng, 1e-5, 0.01), 1
        )

    def noisy(rng, Y):
        return Y + between(rng, 1e-3, 0.3) * rng.standard_normal(Y.shape)

    def counts(rng, Y):
        return rng.poisson(between(rng, 0.3, 300) * abs(Y))

    def raised(rng, Y):
        return Y + 30 * rng.random((len(Y), 1))

    def turned(rng, n):
        return orthogonal(rng, n, n)

    return {
        "Gaussian A": {},
        "dense X": {"dense": True},
        "condition up to 1e8": {"dictionary": conditioned},
        "condition up to 1e8, dense X": {"dictionary": conditioned, "dense": True},
        "two levels of singular values": {"dictionary": two_levels},
        "some sources a hundred times the rest": {"dictionary": unequal},
        "up to five faint sources": {"dictionary": faint},
        "mixed units": {"change": in_units},
        "mixed units, orthogonal A, dense X": {"change": in_units, "dictionary": turned, "dense": True},
        "a baseline, orthogonal A": {"change": raised, "dictionary": turned},
        "noise 0.001 to 0.3": {"change": noisy},
        "noise 0.001 to 0.3, dense X": {"change": noisy, "dense": True},
        "two decimals": {"change": lambda rng, Y: Y.round(2)},
        "counts": {"change": counts, "dictionary": lambda rng, n: abs(rng.standard_normal((n, n)))},
    }


def tally(name, problems):
    excess, clear = np.array([(find_subspace(Y).rank - m, clear) for Y, m, clear in problems]).T
    return {
        "data": name,
        "trials": len(excess),
        "right": sum(excess == 0),
        "too low": sum(excess < 0),
        "too high": sum(excess > 0),
        "identifiable": sum(clear),
        "right of those": sum(excess[clear > 0] == 0),
    }


def kinds(rng, trials):
    def problems(kind, baseline=False, change=lambda rng, Y: Y):
        for _ in range(trials):
            Y, m, clear = measured(rng, kind, baseline)
            yield change(rng, Y), m, clear

    yield tally("float32, less the mean channel", (less_mean_channel(rng) for _ in range(trials)))
    for baseline, suffix in ((False, ""), (True, ", baseline")):
        for kind in KINDS:
            if kind != "clean":
                yield tally(kind + suffix, problems(kind, baseline))
        yield tally("mixed units" + suffix, problems("clean", baseline, in_units))
        yield tally("mixed units, noise" + suffix, problems("white noise", baseline, in_units))


def full_rank(rng, trials):
    for name, model in squares().items():
        row = tally(name, (square(rng, **model) for _ in range(trials)))
        yield {"data": name, "trials": trials, "lost rank": row["too low"]}


def speed(rng, trials):
    for n, p in SHAPES:
        for m, noise in ((n, 0), (20, 0), (20, 0.05))[n > p / 2 :]:
            Y = rng.standard_normal((n, m)) @ sources(rng, m, p, 0.15)
            Y += noise * Y.std() * rng.standard_normal(Y.shape)
            seconds = []
            for _ in range(3):
                start = time.process_time()
                rank = find_subspace(Y).rank
                seconds.append(time.process_time() - start)
            yield {"n": n, "p": p, "m": m, "noise": noise, "rank": rank, "seconds": min(seconds)}


def end_to_end(rng, trials):
    """The fit of sparse codes counts the atoms again, where the spectrum leaves doubt."""
    for kind in [name for name in KINDS if "noise" in name or "integers" in name]:
        problems = [measured(rng, kind, False) for _ in range(trials // 4)]
        right = sum(erspud.recover(Y, threads=1).rank == m for Y, m, _ in problems)
        yield {"data": kind, "trials": len(problems), "right": right}


def titled(title, rows):
    return lambda rng, trials: [(title, rows(rng, trials))]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=500, help="for each row; `recover` takes a quarter")
    parts = {
        "kinds": titled("The rank of tall data", kinds),
        "square": titled("Square data of full rank", full_rank),
        "recover": titled("The number of atoms that `recover` returns", end_to_end),
        "speed": titled("The rank and the reduction, in process time", speed),
    }
    run_tables(parts, options)
