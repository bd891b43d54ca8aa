"""How the solver's kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

from numba import njit

# numba renews a cached kernel when its own file changes, but not when a kernel that it calls does.
# The cache file is named after the function, so a name that covers the whole folder closes that gap.
_SOURCES = crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, keep the result on disk, and run without the interpreter lock."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that allocates nothing and that only kernels call, which makes it quicker to compile."""
    return njit(**_INNER_OPTIONS)(function)
