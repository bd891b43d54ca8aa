"""`erspud.recover` with its defaults off the clean model: noise, damage and more atoms than features.

It is never told the noise, the sparsity or which entries are bad. The oracle is least squares on the true X
and the sound entries.
"""

import resource
from statistics import median

import numpy as np
from harness import parser, print_table, run_parts, timed

import erspud
from erspud.model.seeds import stream
from erspud.scoring import oracle

OVERCOMPLETE = [(20, 50, 3, 1500), (20, 50, 7, 3000), (64, 128, 12, 3100), (64, 256, 8, 7100)]
PENALTIES = (0.02, 0.03, 0.05, 0.1, 0.2)


def white(level):
    return lambda Y, rng: (Y + level * Y.std() * rng.standard_normal(Y.shape), False)


def by_feature(level):
    def add(Y, rng):
        levels = level * rng.permutation(np.geomspace(1 / 50, 1, len(Y)))[:, None]
        return white(levels)(Y, rng)

    return add


def eight_bits(Y, rng):
    step = np.abs(Y).max() / 127
    return step * np.round(Y / step), False


def missing(Y, rng):
    damaged = rng.random(Y.shape) < 0.3
    return np.where(damaged, np.nan, Y), damaged


def gross(Y, rng):
    damaged = rng.random(Y.shape) < 0.03
    return Y + 5 * Y.std() * damaged * rng.standard_normal(Y.shape), damaged


def replaced(Y, rng):
    damaged = rng.random(Y.shape[1]) < 0.2
    return np.where(damaged, Y.std() * rng.standard_normal(Y.shape), Y), damaged


def clipped(Y, rng):
    return Y.clip(-3 * Y.std(), 3 * Y.std()), np.abs(Y) > 3 * Y.std()


def trials(arguments, change=lambda Y, rng: (Y, False), rank=None, peer=None, **model):
    """A record array with each trial's errors, times and whether it was `exact` with the right rank."""
    rows = []
    for trial in range(arguments.trials):
        A, X, Y = erspud.sample(**model, seed=arguments.seed, trial=trial)
        Y, damaged = change(Y, stream(arguments.seed, trial, "change"))
        seconds, result = timed(lambda Y=Y: erspud.recover(Y, threads=arguments.threads, rank=rank))
        error = erspud.relative_error(result.A, A) if result.rank == len(X) else 1.0
        ratio = error / erspud.relative_error(oracle(X, np.where(damaged, np.nan, Y))[0], A)
        theirs = peer(Y, A, trial) if peer and not np.isnan(Y).any() else (np.nan, np.nan)
        rows.append((seconds, error, ratio, result.status == "exact" and error <= 1e-9, *theirs))
    return np.rec.fromrecords(rows, names="seconds,error,ratio,exact,peer_seconds,peer_error")


def picard(Y, A, trial):
    from picard import picard

    seconds, (K, W, _) = timed(
        lambda: picard(Y, ortho=False, centering=False, fastica_it=20, random_state=trial)
    )
    return seconds, erspud.relative_error(np.linalg.inv(W @ K), A)


def summary(found, limit=None):
    passed = found.exact if limit is None else found.ratio <= limit
    row = {"passed": f"{passed.sum()}/{len(found)}", "median error": median(found.error)}
    row |= {"median / oracle": median(found.ratio)} if limit else {}
    return row | {"seconds": median(found.seconds)}


def beside_peer(found):
    return {"peer's seconds": np.median(found.peer_seconds), "peer's error": np.median(found.peer_error)}


def noise(arguments):
    kinds = {f"white {level}": (white(level), 1.5) for level in (0.001, 0.01, 0.1)}
    kinds |= {"8 bits": (eight_bits, 1.5)}
    kinds |= {f"by feature, to {level}": (by_feature(level), 2) for level in (0.003, 0.1)}
    rows = []
    for n in (10, 30, 100):
        for name, (change, limit) in kinds.items():
            found = trials(arguments, change, peer=picard, n=n, theta=0.1, p=40 * n)
            rows.append({"n": n, "noise": name, "limit": limit} | summary(found, limit) | beside_peer(found))
    print_table(
        "Noise on a square Gaussian A, beside Picard (19 of 20 within the limit)", rows, arguments.seed
    )


def damage(arguments):
    rows = []
    for level in (0, 0.03):
        for change in (missing, gross, replaced, clipped):
            found = trials(arguments, change, peer=picard, n=30, theta=0.12, p=1200, noise=level)
            row = {"damage": change.__name__, "noise": level} | summary(found, 2 if level else None)
            rows.append(row | beside_peer(found))
    print_table("Damage, beside Picard (9 of 10 exact, or within twice the oracle)", rows, arguments.seed)


def spams(arguments, penalty, m):
    import spams

    def run(Y, A, trial):
        scaled = np.asfortranarray(Y / np.sqrt(np.sum(Y**2) / Y.shape[1]))
        options = {"iter": 600, "batchsize": 256, "numThreads": arguments.threads, "verbose": False}
        seconds, D = timed(lambda: spams.trainDL(scaled, K=m, lambda1=penalty, **options))
        return seconds, erspud.relative_error(D, A)

    return run


def overcomplete(arguments):
    """SPAMS runs on the first trial at every penalty. The quickest within 1.5 of its best error counts."""
    rows = []
    for n, m, k, p in OVERCOMPLETE:
        model = {"n": n, "m": m, "theta": None, "k": k, "p": p}
        A, _, Y = erspud.sample(**model, seed=arguments.seed)
        tried = [(*spams(arguments, penalty, m)(Y, A, 0), penalty) for penalty in PENALTIES]
        seconds, error, penalty = min(each for each in tried if each[1] < 1.5 * min(e for _, e, _ in tried))
        given, found = (trials(arguments, rank=rank, **model) for rank in (m, None))
        noisy = trials(arguments, rank=m, noise=0.05, **model)
        row = {"n, m, k, p": (n, m, k, p)} | summary(given)
        row |= {"SPAMS: penalty": penalty, "its error": error, "times slower (≥ 2)": seconds / row["seconds"]}
        row |= {f"m not given: {key}": summary(found)[key] for key in ("passed", "seconds")}
        rows.append(
            row | {f"noise 0.05: {key}": summary(noisy, 2)[key] for key in ("passed", "median / oracle")}
        )
    print_table(f"More atoms than features, {arguments.threads} thread(s)", rows, arguments.seed)


def dense(arguments):
    kinds = {
        "Gaussian": lambda A, X, rng: A @ rng.standard_normal(X.shape),
        "Laplace": lambda A, X, rng: A @ rng.laplace(size=X.shape),
        "Student t, 3": lambda A, X, rng: A @ rng.standard_t(3, X.shape),
        "loud and quiet": lambda A, X, rng: A @ rng.standard_normal(X.shape) * rng.lognormal(size=X.shape[1]),
        "sparse, noise 0.3": lambda A, X, rng: white(0.3)(A @ X, rng)[0],
        "sparse, noise by sample": lambda A, X, rng: A @ X * (1 + 0.05 * rng.standard_normal(X.shape)),
    }
    rows = []
    for name, make in kinds.items():
        surplus = 0
        for trial in range(arguments.trials):
            rng, n = stream(arguments.seed, trial, "dense"), (5, 10, 20, 30)[trial % 4]
            Y = make(*erspud.sample(n, 0.15, 60 * n, seed=arguments.seed, trial=trial)[:2], rng)
            Y[rng.random(Y.shape) < 0.1 * (trial // 4 % 2)] = np.nan
            surplus += erspud.recover(Y, threads=arguments.threads).rank > n
        rows.append({"data": name, "trials": arguments.trials, "more atoms than features (0)": surplus})
    print_table("Dense or merely noisy data, with and without missing entries", rows, arguments.seed)


def large(arguments):
    """The peak memory is the whole process's, so run this part alone."""
    A, Y = erspud.sample(256, None, 40_000, m=1024, k=12, seed=arguments.seed)[::2]
    seconds, result = timed(lambda: erspud.recover(Y, threads=arguments.threads, rank=1024))
    row = {
        "seconds (≤ 300)": seconds,
        "peak GiB (≤ 2)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "error": erspud.relative_error(result.A, A),
        "status": result.status,
    }
    print_table(f"256 features and 1,024 atoms, {arguments.threads} thread(s)", [row], arguments.seed)


PARTS = {part.__name__: part for part in (noise, damage, overcomplete, dense, large)}


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=20)
    run_parts(PARTS, options)
