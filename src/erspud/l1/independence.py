"""Choose linearly independent rows in a given order."""

import numpy as np

from erspud.l1.compiling import kernel


@kernel
def independent_rows(V: np.ndarray, tolerances: np.ndarray, most: int) -> np.ndarray:
    """The indices of the first `most` rows of V that raise the rank.

    A row raises it when the sine of its angle to the span of those already chosen exceeds its tolerance.
    """
    size = V.shape[1]
    frame, chosen, rank = np.empty((most, size)), np.empty(most, np.int64), 0
    for index in range(len(V)):
        if rank == most:
            break
        rest = frame[rank]
        for i in range(size):
            rest[i] = V[index, i]
        length = np.sqrt(np.dot(rest, rest))
        # A second pass removes what rounding left of the first.
        for _ in range(2):
            for earlier in range(rank):
                overlap = np.dot(frame[earlier], rest)
                for i in range(size):
                    rest[i] -= overlap * frame[earlier, i]
        left = np.sqrt(np.dot(rest, rest))
        if left > tolerances[index] * length:
            for i in range(size):
                rest[i] /= left
            chosen[rank] = index
            rank += 1
    return chosen[:rank]
