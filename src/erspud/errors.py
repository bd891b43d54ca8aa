"""A user's mistake, as opposed to a fault of the package."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; commands print it with no traceback."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    choices = list(valid)
    if not choices:
        return InputError(f"unknown {kind} {name!r}; it takes none")
    nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0)[0]
    return InputError(f"unknown {kind} {name!r}; did you mean {nearest!r}? (valid: {', '.join(choices)})")
