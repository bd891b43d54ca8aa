"""Load and crop the catalogue's photographs."""

from functools import cache

import numpy as np
from skimage import color, data, util


@cache
def photograph(name: str) -> np.ndarray:
    """In grey levels from 0 to 1, read-only."""
    picture = getattr(data, name)()
    grey = color.rgb2gray(picture) if picture.ndim == 3 else util.img_as_float(picture)
    grey.flags.writeable = False
    return grey


def crop(name: str, size: int, rng: np.random.Generator | None = None) -> np.ndarray:
    """A random square of the photograph, or without `rng` the middle one. Resizing would blur the edges."""
    picture = photograph(name)
    room = np.array(picture.shape) - size
    top, left = room // 2 if rng is None else rng.integers(room + 1)
    return picture[top : top + size, left : left + size]
