"""Starts for few samples, by message passing between a sparse prior and the row space of Y.

A row can put m − 1 samples at zero whatever the data, so with p near m every descent stops at rows that fit
their own samples. Vector approximate message passing takes each entry's own influence out of its estimate.
The false optima then cease to hold, and rows wander until they meet a source.
docs/few-samples.md has the equations, and how the constants were chosen.
"""

import numpy as np
from numba import njit
from scipy.linalg.lapack import spotrf, strtri

# A row is taken for a Bernoulli-Gaussian source of unit variance, plus noise of a variance in this range.
LEAST_NOISE, MOST_NOISE = 0.004, 1.3
# Its density is estimated too, and drawn to this one with this weight.
DENSITY, DENSITY_WEIGHT = 0.23, 0.25
# The theory has 1 for these. Less draws a row to a source that it only begins to resemble.
NOISE_SHARE, SLOPE_SHARE = 0.8, 0.92
DAMPING = 0.53  # the share of a new message that is taken
# The strength and the smoothing of the determinant's push, which keeps rows apart.
REPULSION, SMOOTHING = 0.7, 0.68
# The correction is raised or lowered so that messages change by this share a step, less as the noise falls.
MOTION, CALMING = 0.6, 0.4
# The gains of that control, and its limit, on the log odds of the correction.
INTEGRAL_GAIN, PROPORTIONAL_GAIN, MOST_HEAT = 0.08, 0.15, 0.42
# A row with less than this sine to the span of better rows has found nothing new.
DEPENDENT = 0.13
# The search ends once this many rounds have not added to the rows whose noise is below this.
PATIENCE, SETTLED = 5, 0.1
# From this many such rounds on, the limit is lower, so that the last rows can come to rest.
COOLED_FROM, COOL = 3, -0.1
STEPS, MOST_ROUNDS = 20, 60


def pass_messages(Z: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Unit rows near sparse sources of Z (float32, orthonormal rows, samples of equal length)."""
    m, p = Z.shape
    S, messages = start.astype(np.float32) @ Z, np.zeros_like(Z)
    noise, densities = np.full(m, MOST_NOISE), np.full(m, DENSITY)
    heat, correction, most, idle = 0.0, 0.0, 0, 0
    for _ in range(MOST_ROUNDS):
        for _ in range(STEPS):
            variances, motion = _denoise(S, messages, correction, noise, densities)
            W, response = _project(messages @ Z.T, variances, p)
            np.matmul(W, Z, out=S)
            # Too small a correction freezes the rows, and too large a one scatters those already found.
            lack = np.clip(np.log(MOTION * (noise.mean() / MOST_NOISE) ** CALMING / motion), -1, 1)
            heat = min(heat + INTEGRAL_GAIN * lack, MOST_HEAT if idle < COOLED_FROM else COOL)
            correction = response / (response + (1 - response) * np.exp(-heat - PROPORTIONAL_GAIN * lack))

        W /= np.linalg.norm(W, axis=1, keepdims=True)
        lost = _replace_dependent(W, np.lexsort((densities, noise)))
        S[lost], messages[lost], noise[lost], densities[lost] = W[lost] @ Z, 0, MOST_NOISE, DENSITY
        settled = int(np.count_nonzero(noise < SETTLED))
        most, idle = (settled, 0) if settled > most else (most, idle + 1)
        if idle == PATIENCE or noise.max() == LEAST_NOISE:
            break
    return W


def _project(B: np.ndarray, variances: np.ndarray, p: int) -> tuple[np.ndarray, float]:
    """About the mean of W, given |det W|^(p − m) and Gaussian rows around B; and the mean slope of W Z."""
    m = len(B)
    ridge = np.float32(SMOOTHING * m) * variances
    gram = B @ B.T
    gram.flat[:: m + 1] += ridge
    root = strtri(spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
    inverse = root @ root.T
    push = REPULSION * (p - m) / (SMOOTHING * m)
    shares = float(np.diag(inverse) @ ridge)
    return B + (push * ridge)[:, None] * (inverse @ B), min((m + push * shares**2 / m) / p, 0.99)


def _replace_dependent(W: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Turn the unit rows that those earlier in `order` nearly span to what the rest lack. Returns which."""
    dependent = np.abs(np.diag(np.linalg.qr(W[order].T, mode="r"))) < DEPENDENT
    lost, kept = order[dependent], order[~dependent]
    if len(lost):
        W[lost] = np.linalg.qr(W[kept].T, mode="complete")[0].T[len(kept) :]
    return lost


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _denoise(
    S: np.ndarray, messages: np.ndarray, correction: float, noise: np.ndarray, densities: np.ndarray
) -> tuple[np.ndarray, float]:
    """Update the messages, and each row's noise and density, from the sources S, which are overwritten.

    Returns the variance of each row's messages, and how far they moved, relative to their size.
    """
    m, p = S.shape
    f32, one = np.float32, np.float32(1)
    variances, means, motion = np.empty(m, f32), np.empty(p, f32), 1e-20
    for i in range(m):
        row, message, tau, theta = S[i], messages[i], noise[i], densities[i]
        energy = f32(1e-20)
        for j in range(p):
            row[j] -= f32(correction) * message[j]
            energy += row[j] ** 2

        scale, shrink = f32(np.sqrt((1 + tau) * p / energy)), f32(1 / (1 + theta * tau))
        odds, rate = f32((1 - theta) / theta * np.sqrt(1 + 1 / (theta * tau))), f32(shrink / (32 * tau))
        slope = residual = nonzeros = f32(0)
        for j in range(p):
            row[j] *= scale
            # (1 + t)⁻¹⁶ stands for exp(−16 t), which would not vectorise.
            t = min(rate * row[j] ** 2, f32(8))
            base = one / (one + t)
            chance = one / (one + odds * base**16)
            means[j] = shrink * chance * row[j]
            slope += shrink * chance * (one + f32(32) * t * base * (one - chance))
            residual += (row[j] - means[j]) ** 2
            nonzeros += chance
        mean_slope = min(slope / p, 0.9)

        own, gain = f32(SLOPE_SHARE * mean_slope), f32(1 / (1 - SLOPE_SHARE * mean_slope))
        change = size = f32(1e-20)
        for j in range(p):
            step = gain * (means[j] - own * row[j]) - message[j]
            message[j] += f32(DAMPING) * step
            change += step**2
            size += message[j] ** 2
        motion += float(change / size)
        variances[i] = tau * mean_slope / (1 - mean_slope)
        noise[i] = min(max(NOISE_SHARE * residual / p / (1 - mean_slope), LEAST_NOISE), MOST_NOISE)
        densities[i] = (nonzeros / p + DENSITY_WEIGHT * DENSITY) / (1 + DENSITY_WEIGHT)
    return variances, np.sqrt(motion / m)
