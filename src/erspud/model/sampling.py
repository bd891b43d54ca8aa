"""Draw X, A and Y for one trial."""

from math import inf
from numbers import Integral, Real

import numpy as np

from erspud.errors import InputError
from erspud.model.choices import Choice, resolve
from erspud.model.dictionaries import DICTIONARIES, check_dictionary
from erspud.model.seeds import stream
from erspud.model.values import Draw, law

# X is drawn this many columns at a time, so a larger p extends a smaller one under any law.
CHUNK = 128
# The deviation of a gross error, relative to the root mean square of A X.
OUTLIER_SIZE = 5


def check_sparsity(m: int, theta: float | None, k: int | None) -> None:
    """Refuse anything but one valid `theta` or `k`."""
    if (theta is None) == (k is None):
        raise InputError("give exactly one of theta (a probability) and k (nonzeros in each column)")
    if theta is not None and not (isinstance(theta, Real) and 0 < theta <= 1):
        raise InputError(f"theta = {theta!r} is outside (0, 1]; it is the chance that an entry is nonzero")
    if k is not None and not (isinstance(k, Integral) and 1 <= k <= m):
        raise InputError(f"k = {k!r} must be a whole number from 1 to m = {m}")


def sample_x(
    m: int, p: int, theta: float | None, k: int | None, values: Choice | Draw, seed: int, trial: int
) -> np.ndarray:
    """X, m × p: Bernoulli(theta) supports, or exactly k nonzeros a column."""
    check_sparsity(m, theta, k)
    label, draw = law(values)
    rng = stream(seed, trial, "X", m, theta, k, label)
    X = np.zeros((m, p))
    for start in range(0, p, CHUNK):
        uniform = rng.random((CHUNK, m))
        support = uniform.argsort(axis=1).argsort(axis=1) < k if k else uniform < (theta or 0)
        size = int(support.sum())
        drawn = np.asarray(draw(rng, size))
        if drawn.shape != (size,) or np.iscomplexobj(drawn) or not np.isfinite(drawn.astype(float)).all():
            raise InputError(f"values: draw(rng, {size}) must return {size} finite numbers, none complex")
        columns = np.zeros((CHUNK, m))
        columns[support] = drawn
        X[:, start : start + CHUNK] = columns[: p - start].T
    return X


def choose_a(n: int, m: int, dictionary: Choice | np.ndarray, seed: int, trial: int) -> np.ndarray:
    """A, n × m: a kind from the table, or the given matrix."""
    check_dictionary(dictionary, n, m)
    if isinstance(dictionary, np.ndarray):
        return dictionary.astype(float)
    name, parameters = resolve("dictionary", dictionary, DICTIONARIES)
    return DICTIONARIES[name](stream(seed, trial, "A", n, m, name), n, m, **parameters)


def check_damage(noise: float, masked: float, outliers: float) -> None:
    """Refuse a negative noise, or a share of entries that is no share or leaves no sound entry."""
    if not (isinstance(noise, Real) and 0 <= noise < inf):
        raise InputError(f"noise = {noise!r} must be a number, 0 or above")
    for name, share in {"masked": masked, "outliers": outliers}.items():
        if not (isinstance(share, Real) and 0 <= share < 1):
            raise InputError(f"{name} = {share!r} is outside [0, 1); it is a share of the entries of Y")


def damaged_entries(kind: str, share: float, n: int, m: int, p: int, seed: int, trial: int) -> np.ndarray:
    """Which entries of Y are `masked`, or `outliers`. A larger p or share keeps those of a smaller one."""
    return (stream(seed, trial, kind, n, m).random((p, n)) < share).T


def form_y(
    A: np.ndarray,
    X: np.ndarray,
    noise: float,
    seed: int,
    trial: int,
    masked: float = 0.0,
    outliers: float = 0.0,
) -> np.ndarray:
    """A X, plus white noise and gross errors in proportion to its root mean square, with NaN where masked."""
    check_damage(noise, masked, outliers)
    Y = A @ X
    (n, m), p = A.shape, X.shape[1]
    rms = np.sqrt(np.mean(Y**2)) if noise or outliers else 0.0
    if noise:
        Y += noise * rms * stream(seed, trial, "noise", n, m).standard_normal((p, n)).T
    if outliers:
        errors = OUTLIER_SIZE * rms * stream(seed, trial, "gross errors", n, m).standard_normal((p, n)).T
        Y += errors * damaged_entries("outliers", outliers, n, m, p, seed, trial)
    if masked:
        Y[damaged_entries("masked", masked, n, m, p, seed, trial)] = np.nan
    return Y


def sample(
    n: int,
    theta: float | None,
    p: int,
    m: int | None = None,
    values: Choice | Draw = "gaussian",
    dictionary: Choice | np.ndarray = "gaussian",
    seed: int = 0,
    *,
    k: int | None = None,
    noise: float = 0.0,
    masked: float = 0.0,
    outliers: float = 0.0,
    trial: int = 0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw one problem: the same numbers as that trial of the workflow's cell.

    Parameters
    ----------
    n, p, m
        Features, samples and atoms; `m` defaults to `n`, and may exceed it.
    theta, k
        The chance that an entry of X is nonzero; or `theta=None` and exactly `k` nonzeros a column.
    values
        A law's name, a mapping such as `{"name": "student-t", "df": 3}`, or `draw(rng, size)`.
    dictionary
        A kind's name, a mapping such as `{"name": "ill-conditioned", "condition": 1e8}`, or a matrix.
    noise
        White noise added to Y, relative to the root mean square of A X.
    masked
        The chance that an entry of Y is missing, and so NaN.
    outliers
        The chance that an entry of Y has a gross error: Gaussian, at five times the root mean square of A X.

    Returns
    -------
    A : (n, m), X : (m, p), Y : (n, p)
    """
    m = n if m is None else m
    for name, size in {"n": n, "m": m, "p": p}.items():
        if not isinstance(size, Integral) or size < 1:
            raise InputError(f"{name} = {size!r} must be a whole number, 1 or above")
    A = choose_a(n, m, dictionary, seed, trial)
    X = sample_x(m, p, theta, k, values, seed, trial)
    return A, X, form_y(A, X, noise, seed, trial, masked, outliers)
