"""How many directions of Y hold signal.

The model is Y = A X + E, where the entries of E are independent and each has the deviation of its feature
times that of its sample. With both divided out, E adds a level floor to the spectrum, as wide as the
Marchenko–Pastur law. Y is cut at a gap that chance seldom leaves, if such a floor lies below it and the
samples show no source in that floor. Cutting a true direction ruins a recovery and keeping one of noise
does not, so doubt is settled by keeping.
"""

from typing import NamedTuple

import numpy as np

from erspud.l1.whitening import Spectrum

# The k weakest directions of a random square A lie below a gap g with a chance of about (g / 1.4)^(−k²).
# One direction must also pass a test of its own, so no gap has to be wider than the last of these.
FALSE_ALARMS, GAP_UNIT, AMPLE_GAP = 1e-3, 1.4, 50
SIGNIFICANT = 4.0  # standard deviations of a statistic of the samples
SLACK = 1.4  # on the width of the floor, whose scales are only estimates
MOST_NOISE = 0.25  # as a share of the features' variance
TESTED_SAMPLES, SCALING_ROUNDS = 1500, 8
# Up to this many directions cost little to keep, even if the weakest are of no use.
FEW_DIRECTIONS = 100
# A floor of so few directions is searched for a sparse source, whose zeros have this share of its energy.
FEW_SOURCES, REWEIGHTINGS, ZERO = 30, 20, 1e-4


class Estimate(NamedTuple):
    how: str
    basis: np.ndarray  # (n, rank), which spans the signal
    residuals: np.ndarray | None = None  # (n,) of each feature on the others, if there is a floor


def estimate_rank(Y: np.ndarray, unit: np.ndarray, T: np.ndarray) -> Estimate:
    """The signal in a finite Y with no zero feature. T is the `gram_factor` of Y / unit."""
    (n, p), most = Y.shape, T.shape[1]
    mean, squares = Y.mean(axis=1) / unit, np.einsum("ij,ij->i", T, T) / p
    size = np.sqrt(np.where(mean**2 < (1 - 1e-12) * squares, squares - mean**2, squares))
    residuals = _residuals(T / size[:, None], p) * size
    # Residuals level a floor whose noise differs by feature, but narrow the gap above a short one.
    # Only Y's own units show the features that hold nothing but noise.
    own, spectra = unit.max() / unit, []
    for scale in [residuals, size, own][: 3 if 3 < (size / own).max() / (size / own).min() < 1e12 else 2]:
        spectra.append(spectrum := Spectrum(T / scale[:, None]))
        values = spectrum.values
        for m in _gaps(values)[-3:]:
            U = spectrum.directions(m)
            left = squares - np.sum((U * values[:m] * scale[:, None]) ** 2, axis=1) / p
            if np.average(left / size**2, weights=(size / own) ** 2 if scale is own else None) > MOST_NOISE:
                continue
            doubtful = scale is residuals and most - m < 3  # which can level any two directions
            if rest := _rest(Y, scale * unit, U, values, doubtful, scale is own):
                return Estimate(f"the rest is {rest}", U * (scale * unit)[:, None], residuals * unit)
    if most > FEW_DIRECTIONS and (m := _above_median(spectra[0].values, n, p)):
        basis = spectra[0].directions(m) * (residuals * unit)[:, None]
        return Estimate("no clear cut; these stand above the bulk of the spectrum", basis)
    return Estimate("every direction holds signal" if most == n else "the rest is zero", T * unit[:, None])


def _residuals(T: np.ndarray, p: int) -> np.ndarray:
    """Each feature's residual on the others, or on as many of them as half of the samples."""
    residuals, groups = np.empty(len(T)), -(-2 * len(T) // max(p, 2))
    for first in range(groups):
        rows = T[first::groups]
        if len(rows) > rows.shape[1]:  # an exact dependence says nothing of the noise
            residuals[first::groups] = 1 / np.linalg.norm(np.linalg.pinv(rows), axis=0)
            continue
        gram = rows @ rows.T
        gram[np.diag_indices(len(gram))] *= 1 + 1e-12
        residuals[first::groups] = np.abs(np.linalg.inv(gram).diagonal()) ** -0.5
    return residuals


def _gaps(values: np.ndarray) -> list[int]:
    """The ranks after which the spectrum falls by more than chance, against its fall just below."""
    below, k = values[1:], np.arange(len(values) - 1, 0, -1)
    onward = below / np.append(values, [values[-1]] * 2)[3:]
    chance = np.minimum(GAP_UNIT * FALSE_ALARMS ** (-1 / k**2), AMPLE_GAP)
    return (np.flatnonzero(values[:-1] / below > chance * onward) + 1).tolist()


def _above_median(values: np.ndarray, n: int, p: int) -> int:
    """The values above the edge that noise at their median would have; 0 if a square A could give them."""
    ratio = np.sqrt(min(n, p) / max(n, p))
    top, median, low, lowest = np.quantile(values, [0.98, 0.5, 0.25, 0.1])
    # Measurements fall steeply and then level off. A square A falls evenly, or ever faster towards zero.
    levels_off = top / median > 2 * (median / low * (1 - 0.4 * ratio)) ** 2
    # A gap that stayed uncut has sources below it, unless it only sets the mean apart.
    square = p > n and (median > 3 * lowest or (values[1:-2] > AMPLE_GAP * values[2:-1]).any())
    return int(np.sum(values > (1 + ratio) * median)) if levels_off and not square else 0


def _rest(
    Y: np.ndarray, scale: np.ndarray, U: np.ndarray, values: np.ndarray, doubtful: bool, own_units: bool
) -> str:
    """What Y / scale holds outside the span of U: "rounding", "noise", or "" if it may be signal."""
    (n, p), m, active = Y.shape, U.shape[1], np.flatnonzero(Y.any(axis=0))
    Y = Y[:, active[:: 1 + (len(active) - 1) // max(TESTED_SAMPLES, 4 * m)]]
    strong = U.T @ (Y / scale[:, None])
    weak = Y / scale[:, None] - U @ strong
    strong /= values[:m, None]
    weak /= np.sqrt(np.maximum(1 - np.sum(strong**2, axis=0), 1e-6))  # U has fitted a part of the noise
    # A repeated sample repeats its rounding, and is no further evidence.
    energies = np.sum(strong**2, axis=0) * np.sum(weak**2, axis=0) / values[m] ** 2
    keys, distinct = np.unique(energies.astype(np.float32), return_index=True)
    distinct = np.sort(distinct[keys > 0])
    strong, weak = strong[:, distinct], weak[:, distinct]
    if len(distinct) <= m + 1 or _predictability(strong, weak) > SIGNIFICANT:
        return ""
    if np.sum(values[m:] ** 2) / len(active) < (1 - np.sum(U**2, axis=1)) @ (_rounding(Y) / scale) ** 2:
        return "rounding"
    k = (len(values) if len(values) < len(active) else n) - m
    if 2 * k < n - m:  # noise would fill the directions that are empty
        return ""
    # A short floor can be levelled whatever it holds, and added noise leaves no two samples alike.
    doubtful |= k == 1 or (k < 4 and values[m] > 2 * values[-1])
    doubtful |= len(distinct) < 0.9 * Y.shape[1] * p / len(active)
    if k <= FEW_SOURCES and _holds_a_source(strong, weak, k):
        return ""
    far = values[m - 1] > AMPLE_GAP * values[m] and not own_units
    return "noise" if _is_noise(strong, _evened(weak, U, k), k, doubtful, own_units, far) else ""


def _holds_a_source(strong: np.ndarray, weak: np.ndarray, k: int) -> bool:
    """Whether some direction of the floor vanishes in many samples, once a robust regression has found it."""
    if 3 * (len(strong) + k) > strong.shape[1]:
        return False
    floor = np.linalg.eigh(weak @ weak.T)[1][:, -k:].T @ weak
    rows = np.linalg.qr(np.vstack([strong, floor]).T)[0].T
    fitted = len(rows) + (rows.shape[1] - len(rows)) // 5
    # From the loudest sample, which leans towards one source.
    start = rows[:, np.sum(rows[-k:] ** 2, axis=0).argmax()] * (np.arange(len(rows)) >= len(strong))
    squares, width = np.square(start @ rows), 2.0
    for _ in range(REWEIGHTINGS):
        squares /= squares.mean()
        width = max(width / 2, np.partition(squares, fitted)[fitted])
        squares = np.square(np.linalg.solve(rows / (squares + width) @ rows.T, start) @ rows)
    return bool(np.partition(squares, fitted)[fitted] < ZERO * squares.mean())


def _evened(weak: np.ndarray, U: np.ndarray, k: int) -> np.ndarray:
    """The residual off U once the features have equal noise, by the fixed point of factor analysis."""
    for _ in range(SCALING_ROUNDS):
        variances = k * np.mean(weak**2 / np.sum(weak**2, axis=0), axis=1)
        scale = np.sqrt((variances + 1e-6) / (1 - np.sum(U**2, axis=1) + 1e-6))[:, None]
        U, weak = np.linalg.qr(U / scale)[0], weak / scale
        weak -= U @ (U.T @ weak)
    return weak


def _is_noise(
    strong: np.ndarray, weak: np.ndarray, k: int, doubtful: bool, own_units: bool, far: bool
) -> bool:
    """Whether `weak`, of rank k, is level and isotropic; if in doubt, the samples must speak for noise."""
    (m, q), s, w = strong.shape, np.sum(strong**2, axis=0), np.sum(weak**2, axis=0)
    # Where there is hardly any noise, what is left is the error of the subspace.
    weak = (weak / np.sqrt(w))[:, w > 0.01 * np.median(w)]
    s, w = s * m / s.mean(), w * k / w.mean()
    floor = np.abs(np.linalg.eigvalsh(weak @ weak.T if len(weak) < q else weak.T @ weak)[::-1]) ** 0.5
    short, long = sorted([k, max(weak.shape[1] - m, 1)])
    ratio = np.sqrt(short / long)
    # The law's upper edge against its lower quartile.
    if floor[0] / floor[3 * short // 4] > SLACK * (1 + ratio) / (1 - 0.6 * ratio):
        return False

    # Sources that lie far below the others are clear of any noise, and would have shown their zeros.
    heavy = not far and np.var(w) > 2 * k * (1 + SIGNIFICANT * np.sqrt((2 + 12 / k) / q))  # against χ²
    growth = _correlation(s, w)
    grows = growth > SIGNIFICANT
    # Sparse sources within the floor favour some directions, which shows in the kurtosis of the cosines
    # between samples. So does noise in proportion to each entry, but that favours the features' own axes.
    cosines, sphere = (weak[:, ::2].T @ weak[:, 1::2]) ** 2, 3 * k / (k + 2)
    anisotropic = np.mean(cosines**2) / np.mean(cosines) ** 2 > sphere * (1.05 + 5 * SIGNIFICANT / q)
    by_entry = np.mean(weak**4) / np.mean(np.mean(weak**2, axis=1) ** 2) > 1.3 * sphere
    anisotropic &= q > 2 * k  # with fewer samples, the cosines show mostly how U was fitted
    # In few directions or samples, heavy tails are all that such sources show.
    if (anisotropic and not (grows and by_entry)) or (heavy and not grows and (k < 3 or q < 300)):
        return False
    # Added noise takes a larger share of the quiet samples. In a mixture of sources that share follows a
    # beta law, whatever the sample's length.
    share = w / (s + w)
    excess = (share.mean() * (m + k) - k) * np.sqrt(q * (m + k + 2) / (2 * m * k))
    added = max(excess, -_correlation(s + w, share)) > SIGNIFICANT
    if own_units:  # where small features look like noise that grows with the signal
        return bool(added and not heavy)
    return bool(
        not (doubtful or abs(growth) > SIGNIFICANT)
        or (added and (k > 3 or not heavy))
        or (k > 1 and growth > max(0.5 * np.sqrt(q), 1.5 * SIGNIFICANT))
        # The test that failed to predict the floor has power if it predicts the signal's weakest direction.
        or (m + k > 4 and m > 1 and _predictability(strong[:-1], strong[-1:]) > 2.5 * SIGNIFICANT)
    )


def _predictability(strong: np.ndarray, weak: np.ndarray) -> float:
    """How well a cubic in `strong`, fitted to half of the samples, predicts `weak` in the others.

    It is in standard deviations. Noise is as likely to be negated, and scores 0 whatever its size depends on.
    A mixture of sparse sources scores more, since samples with the same atoms are alike in all directions.
    """
    s, w = np.sum(strong**2, axis=0), np.sum(weak**2, axis=0)
    loud = s > 0.1 * np.mean(s)  # in the others, `strong` is itself partly noise
    if loud.sum() < 2 * len(strong) + 4:
        return 0.0
    lengths = np.sqrt(s + w * s.mean() / w.mean() / len(strong))[loud]
    (x1, x2), (y1, y2) = (np.array_split((each[:, loud] / lengths).T, 2) for each in (strong, weak))
    # Linear terms tell only of the error in the subspace.
    Q1, Q2 = np.linalg.qr(x1)[0], np.linalg.qr(x2)[0]
    kernel = x1 @ x2.T
    kernel *= kernel * kernel
    kernel -= Q1 @ (Q1.T @ kernel)
    kernel -= kernel @ Q2 @ Q2.T
    terms = kernel * ((y1 - Q1 @ (Q1.T @ y1)) @ (y2 - Q2 @ (Q2.T @ y2)).T)
    return float(terms.sum() / (np.linalg.norm(terms) or 1))


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Spearman's, in its standard deviations under independence."""
    return float(np.corrcoef(x.argsort().argsort(), y.argsort().argsort())[0, 1] * np.sqrt(len(x)))


def _rounding(Y: np.ndarray) -> np.ndarray:
    """A bound on each feature's root mean square error, if Y was kept in float32 or to a number of digits."""
    values = np.abs(Y[Y != 0])
    values = values[:: 1 + len(values) // 500].clip(1e-280, 1e280)

    def whole(values: np.ndarray) -> bool:
        return np.allclose(values, np.round(values), rtol=1e-15, atol=0)

    mantissas = values / 10 ** np.floor(np.log10(values))
    # A reader may have changed the prefix of the unit, as from microvolts to volts.
    single = any(whole(np.frexp(values * 1000.0**prefix)[0] * 2**24) for prefix in range(6))
    # Arithmetic in float32 gathers the rounding of many steps, and of larger numbers than it leaves.
    relative = [1e-5 * single]
    relative += [3 * 10.0**-digits for digits in range(4, 14) if whole(mantissas * 10.0 ** (digits - 1))]
    steps = [step for step in 10.0 ** -np.arange(13) if step > 1e-13 * values.max() and whole(values / step)]
    sizes = np.hypot.reduce(Y, axis=1) / np.sqrt(Y.shape[1])
    return np.maximum(max(relative) * sizes, 0.35 * max(steps, default=0))  # a little over step / √12
