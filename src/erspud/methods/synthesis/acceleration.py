"""Anderson acceleration of a fixed-point iteration.

Alternating least squares is slow where the codes absorb most of an atom's error: with coherent atoms, dense
supports or many missing entries. Mixing the last few steps does what conjugate gradients would.
"""

from collections import deque

import numpy as np

MEMORY = 6
# An accelerated step is at most this many times as long as the plain one.
LONGEST = 30.0


class Anderson:
    def __init__(self) -> None:
        self._history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)

    def restart(self) -> None:
        self._history.clear()

    def step(self, point: np.ndarray, plain: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The step to take from `point` in place of the `plain` one. `weights` define a step's length."""
        length = np.linalg.norm(plain * weights)
        if self._history and length > 1.5 * np.linalg.norm(self._history[-1][1] * weights):
            self.restart()
        moves = np.array([point - earlier for earlier, _ in self._history])
        changes = np.array([plain - earlier for _, earlier in self._history])
        self._history.append((point, plain))
        if not len(moves):
            return plain
        flat = (changes * weights).reshape(len(changes), -1)
        gram = flat @ flat.T
        ridge = np.diag(1e-6 * np.diag(gram) + 1e-300)
        shares = np.linalg.solve(gram + ridge, flat @ (plain * weights).ravel())
        step = plain - np.tensordot(shares, moves + changes, 1)
        return step * min(1, LONGEST * length / (np.linalg.norm(step * weights) + 1e-300))
