"""Say how stored numbers differ from recomputed ones."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from erspud.experiment.storage.store import TIMINGS

_MATRICES = ("X", "A", "Y")


def differences(
    stored: Mapping[str, np.ndarray], fresh: Mapping[str, np.ndarray], rows: Sequence[str], tolerance: float
) -> Iterator[str]:
    """A line for each variable that differs. `rows` names the entries of the first axis.

    A variable that only one side has is passed over, since releases add and drop diagnostics.
    """
    for name in (name for name in stored if name in fresh and name not in TIMINGS):
        old, new = stored[name], fresh[name]
        if old.shape != new.shape:
            yield f"{name} has shape {old.shape} in the archive, and {new.shape} here"
            continue
        unequal = np.argwhere(~_agree(name, old, new, tolerance))
        if len(unequal):
            first, more = tuple(unequal[0]), len(set(unequal[:, 0])) - 1
            entry = f"{name}{[int(index) for index in first[1:]] or ''}"
            yield (
                f"{rows[first[0]]}: {entry} is {old.item(first)!r} in the archive, "
                f"and {new.item(first)!r} here" + (f" ({more:,} more differ)" if more else "")
            )


def _agree(name: str, old: np.ndarray, new: np.ndarray, tolerance: float) -> np.ndarray:
    if name in ("failure", "traceback"):  # their wording may quote numbers, or change
        return (old == "") == (new == "")
    if not (old.dtype.kind in "fiub" and new.dtype.kind in "fiub"):
        return old.astype(str) == new.astype(str)
    # Matrices come in the user's units. Scores are relative already.
    scale = np.abs(new).max(initial=0) if name in _MATRICES else 1
    return np.isclose(old, new, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
