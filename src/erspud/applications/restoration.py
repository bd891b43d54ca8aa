"""Denoise, inpaint and compress a picture with a dictionary. Every dictionary gets the same sparse coder."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from erspud.applications.dictionaries import SIDE
from erspud.methods.synthesis.coding import sparse_codes

# Overlapping patches start this many pixels apart.
STRIDE = 2
# Denoising stops at this multiple of the noise, as in Elad and Aharon (2006).
NOISE_GAIN = 1.15
# Inpainting fits the known pixels to this root mean square.
INPAINTING_RESIDUAL = 5 / 255

# From the atoms, a clean picture, a level and a generator, to the task's input and its result.
Task = Callable[[np.ndarray, np.ndarray, float, np.random.Generator], tuple[np.ndarray, np.ndarray]]


def denoise(
    D: np.ndarray, picture: np.ndarray, level: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`level` is the deviation of the added noise, in grey levels of 255."""
    deviation = level / 255
    noisy = picture + deviation * rng.standard_normal(picture.shape)
    return noisy, _rebuild(D, noisy, STRIDE, SIDE**2 // 2, NOISE_GAIN * deviation)


def inpaint(
    D: np.ndarray, picture: np.ndarray, level: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`level` is the percentage of pixels that are lost."""
    known = rng.random(picture.shape) >= level / 100
    damaged = picture * known
    most = max(1, round(SIDE**2 * (1 - level / 100) / 3))
    return damaged, np.where(known, damaged, _rebuild(D, damaged, STRIDE, most, INPAINTING_RESIDUAL, known))


def compress(
    D: np.ndarray, picture: np.ndarray, level: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`level` is the number of atoms that each block keeps beside its mean."""
    return picture, _rebuild(D, picture, SIDE, int(level), 0.0)


TASKS: dict[str, Task] = {"denoising": denoise, "inpainting": inpaint, "compression": compress}


def psnr(estimate: np.ndarray, picture: np.ndarray) -> float:
    """The peak signal-to-noise ratio in decibels."""
    return float(-10 * np.log10(max(np.mean((estimate.clip(0, 1) - picture) ** 2), 1e-30)))


def _rebuild(
    D: np.ndarray,
    picture: np.ndarray,
    stride: int,
    most: int,
    residual: float,
    known: np.ndarray | None = None,
) -> np.ndarray:
    """Code each patch less its mean, and average the patches where they overlap."""
    pixels = sliding_window_view(np.arange(picture.size).reshape(picture.shape), (SIDE, SIDE))
    pixels = pixels[::stride, ::stride].reshape(-1, SIDE**2).T
    Y = picture.ravel()[pixels]
    observed = np.ones(Y.shape, bool) if known is None else known.ravel()[pixels]
    means = (Y * observed).sum(axis=0) / observed.sum(axis=0).clip(min=1)
    if known is not None:  # the mean of the known pixels is not quite the patch's
        D = np.column_stack([np.full(SIDE**2, 1 / SIDE), D])
    patches = means + D @ sparse_codes(D, Y - means, most, residual, observed)
    return (np.bincount(pixels.ravel(), patches.ravel()) / np.bincount(pixels.ravel())).reshape(picture.shape)
