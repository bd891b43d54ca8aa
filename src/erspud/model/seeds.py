"""Independent random streams, each named by what it draws."""

from hashlib import sha256

import numpy as np


def stream(seed: int, trial: int, *labels: object) -> np.random.Generator:
    """A generator that depends on its arguments alone, so no draw can disturb another."""
    # Twelve digits make 0.1 and 2/20 the same label however they were computed.
    words = [f"{label:.12g}" if isinstance(label, float) else str(label) for label in (seed, trial, *labels)]
    return np.random.default_rng(int.from_bytes(sha256("|".join(words).encode()).digest()))


def method_stream(seed: int, trial: int) -> np.random.Generator:
    """The randomness that a method may use on one trial."""
    return stream(seed, trial, "method")
