"""Make nearly sparse rows exact: each minimises its energy on its small entries, as the threshold shrinks."""

from typing import NamedTuple

import numpy as np
from numba import njit

from erspud.l1.whitening import EPSILON
from erspud.methods.evidence.zero_sets import ZeroSets
from erspud.methods.volume.frame import Frame

MAX_ROUNDS = 20
# Entries within this many times the root mean square of a row's zeros are its zeros.
ZERO_WIDTH = 3.3
WIDEST_THRESHOLD = 0.5  # relative to the row's root mean square
# A row whose zeros do not shrink by this factor in a round has met the noise, or is stuck.
PROGRESS = 0.9
ONE = np.float32(1).view(np.int32)


class Snapped(NamedTuple):
    W: np.ndarray  # (m, m) float64, acting on Y
    levels: np.ndarray  # (m,) root mean square of each row's zeros, relative to the row's
    zeros: np.ndarray  # (m,) how many there are
    thresholds: np.ndarray  # (m,) on W Y
    floors: np.ndarray  # (m,) the level that rounding to double precision leaves


def snap(frame: Frame, start: np.ndarray, thresholds: np.ndarray | float, threads: int) -> Snapped:
    """Refine the rows of `start`, which act on the frame's Z, from `thresholds` relative to the rows' sizes.

    Residuals come from Y itself in double precision, so single-precision corrections reach full accuracy.
    """
    m, p = frame.Y.shape
    system = ZeroSets(frame.Z, threads)
    start = start / np.linalg.norm(start, axis=1, keepdims=True).astype(float)
    R, W = np.linalg.inv(start).T, np.sqrt(p) * start @ frame.forward
    floors = EPSILON * np.sqrt(W**2 @ np.einsum("ij,ij->i", frame.Y, frame.Y) / p)
    thresholds, levels, zeros = (
        np.full(m, np.minimum(thresholds, WIDEST_THRESHOLD)),
        np.full(m, np.inf),
        np.zeros(m, int),
    )
    S, blur, supports = np.empty((m, p)), np.empty((m, p), np.float32), np.empty((m, p), bool)
    rows, lowest = np.arange(m), 0.2 * thresholds
    for _ in range(MAX_ROUNDS):
        count, previous = len(rows), levels[rows]
        np.matmul(W[rows], frame.Y, out=S[:count])
        _split(S, rows, lowest, thresholds, levels, zeros, blur, supports)
        moving = (levels[rows] < PROGRESS * previous) & (levels[rows] > 2 * floors[rows])
        if not moving.any():
            break
        rows, chosen = rows[moving], slice(count) if moving.all() else np.flatnonzero(moving)
        tolerance = float(np.clip(levels[rows].min(), 3e-6, 0.03))
        V = system.solve(supports[chosen], blur[chosen], R[rows], tolerance)
        W[rows] -= V * thresholds[rows, None] @ frame.forward
        # What the solve leaves undone may all fall on one atom's samples, which must stay among the zeros.
        lowest[rows] = np.maximum(8 * floors[rows], 3 * np.sqrt(m) * tolerance * levels[rows])
    return Snapped(W, levels, zeros, thresholds, floors)


def measure_zeros(S: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level and the number of the zeros of each row of S, whose root mean square is 1."""
    m = len(S)
    thresholds, levels, zeros = np.full(m, WIDEST_THRESHOLD), np.empty(m), np.empty(m, int)
    blur, supports = np.empty(S.shape, np.float32), np.empty(S.shape, bool)
    for _ in range(3):
        _split(S, np.arange(m), np.full(m, EPSILON), thresholds, levels, zeros, blur, supports)
    return levels, zeros


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _split(
    S: np.ndarray,
    rows: np.ndarray,
    lowest: np.ndarray,
    thresholds: np.ndarray,
    levels: np.ndarray,
    zeros: np.ndarray,
    blur: np.ndarray,
    supports: np.ndarray,
) -> None:
    """Lower each row's threshold towards its zeros, and write those to `blur`, in units of the threshold."""
    p = S.shape[1]
    for at, i in enumerate(rows):
        scaled, unit = blur[at], 1 / thresholds[i]
        for j in range(p):
            scaled[j] = S[at, j] * unit
        peak, nonzeros = np.int32(0), np.int32(0)
        bits = scaled.view(np.int32)  # sizes compare as integers do, and that maximum vectorises
        for j in range(p):
            size = np.int32(bits[j] & np.int32(0x7FFFFFFF))
            peak = max(peak, size if size < ONE else np.int32(0))
            nonzeros += np.int32(size >= ONE)
        # A small nonzero taken for a zero displaces the true zeros by about this much.
        least = max(lowest[i] * unit, np.int32(peak).view(np.float32) * min(0.2, 3 / (nonzeros + 1)))
        cut = np.float32(1)
        for _ in range(8):
            energy = count = np.float32(0)
            for j in range(p):
                small = abs(scaled[j]) < cut
                energy += scaled[j] ** 2 if small else np.float32(0)
                count += np.float32(small)
            level = np.sqrt(energy / max(count, np.float32(1)))
            previous, cut = cut, np.float32(min(max(ZERO_WIDTH * level, least), 1))
            if cut > 0.9 * previous:
                break
        stretch = np.float32(1) / cut
        for j in range(p):
            large = abs(scaled[j]) >= cut
            supports[at, j] = large
            scaled[j] = np.float32(0) if large else scaled[j] * stretch
        thresholds[i], levels[i], zeros[i] = cut / unit, level / unit, count
