"""Halve the photographs, and write the low-resolution training patches that erspud learns from."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from skimage import color, data, util

SIDE = 5  # of a patch, in low-resolution pixels


def photograph(name, size):
    """The central crop, with even sides and in grey levels from 0 to 1."""
    picture = getattr(data, name)()
    grey = color.rgb2gray(picture) if picture.ndim == 3 else util.img_as_float(picture)
    height, width = np.minimum(grey.shape, size) // 2 * 2
    top, left = (len(grey) - height) // 2, (grey.shape[1] - width) // 2
    return grey[top : top + height, left : left + width]


def bicubic(picture, factor):
    size = [round(factor * side) for side in picture.shape[::-1]]
    return np.asarray(
        Image.fromarray(picture.astype("float32")).resize(size, Image.Resampling.BICUBIC), float
    )


def halve(picture):
    """As it would be stored, in 8 bits."""
    return np.rint(255 * bicubic(picture, 0.5).clip(0, 1)) / 255


def patches_of(small):
    """The patch around each pixel, less its mean, as a row."""
    rows = sliding_window_view(np.pad(small, SIDE // 2, "reflect"), (SIDE, SIDE)).reshape(-1, SIDE**2)
    return rows - rows.mean(axis=1, keepdims=True)


def training_pairs(settings):
    """Low-resolution patches, and what bicubic interpolation misses in the four pixels at their centres."""
    patches, details = [], []
    for name in settings["photographs"]["train"]:
        picture = photograph(name, settings["size"])
        for turns in range(4):
            small = halve(large := np.rot90(picture, turns))
            patches.append(patches_of(small))
            details.append(
                (large - bicubic(small, 2)).reshape(len(small), 2, -1, 2).swapaxes(1, 2).reshape(-1, 4)
            )
    return np.concatenate(patches), np.concatenate(details)


def whitening(patches):
    """Without it, the atoms would be spent on the smooth slopes that need no help."""
    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    return axes[:, 1:] / np.sqrt(variances[1:])  # the first axis is the mean, which was removed


def samples(patches, settings):
    """Whitened patches in a random order. A flat patch has no direction, and is left out."""
    rng = np.random.default_rng(settings["seed"])
    rows = rng.choice(np.flatnonzero(np.ptp(patches, axis=1)), settings["patches"], replace=False)
    return patches[rows] @ whitening(patches)


def write(settings):
    Y, path = samples(training_pairs(settings)[0], settings), Path("data/patches.npy")
    if not (path.exists() and np.array_equal(np.load(path), Y)):
        path.parent.mkdir(exist_ok=True)
        np.save(path, Y)
