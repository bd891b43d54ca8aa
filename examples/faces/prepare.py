"""Split the faces, and write the training blocks that erspud learns from."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.data import lfw_subset

SIZE = 24  # the faces have 25 pixels a side, which few sizes of block divide
SHIFT = 2


def split(settings):
    """The faces of each part, in grey levels from 0 to 1."""
    faces = np.random.default_rng(settings["seed"]).permutation(lfw_subset()[:100, :SIZE, :SIZE])
    parts = ["train", "validation", "test"]
    ends = np.cumsum([settings["faces"][part] for part in parts])
    if ends[-1] > len(faces):
        raise ValueError(f"`faces` asks for {ends[-1]} faces, and there are {len(faces)}")
    return dict(zip(parts, np.split(faces, ends)[:-1], strict=True))


def augment(faces):
    """The mean face, and the faces' differences from it: mirrored, shifted, and in a random order."""
    mirrored = np.concatenate([faces, faces[..., ::-1]])
    mean = mirrored.mean(axis=0)
    padded = np.pad(mirrored - mean, [(0, 0), (SHIFT, SHIFT), (SHIFT, SHIFT)], "reflect")
    copies = sliding_window_view(padded, (SIZE, SIZE), axis=(1, 2)).reshape(-1, SIZE, SIZE)
    return mean, np.random.default_rng(0).permutation(copies)


def to_blocks(faces, side):
    """One block in each row, face after face."""
    return faces.reshape(-1, SIZE // side, side, SIZE // side, side).swapaxes(2, 3).reshape(-1, side**2)


def from_blocks(blocks):
    side = round(blocks.shape[1] ** 0.5)
    return blocks.reshape(-1, SIZE // side, SIZE // side, side, side).swapaxes(2, 3).reshape(-1, SIZE, SIZE)


def write(settings):
    _, copies = augment(split(settings)["train"])
    for side in settings["sides"]:
        blocks, path = to_blocks(copies, side), Path(f"data/blocks-{side}.npy")
        if not (path.exists() and np.array_equal(np.load(path), blocks)):
            path.parent.mkdir(exist_ok=True)
            np.save(path, blocks)
