"""One run at a time in a results folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from erspud.errors import InputError


@contextmanager
def locked(results: Path, required: bool = True) -> Iterator[bool]:
    """Whether the lock is held. The system frees it when its process dies, so a dead run blocks nothing."""
    lock = FileLock(results / ".lock", thread_local=False)
    try:
        if required or results.is_dir():
            lock.acquire(timeout=1 if required else 0)
    except Timeout:
        if required:
            raise InputError(f"another run is using {results}; wait for it to end, or stop it") from None
    try:
        yield lock.is_locked
    finally:
        lock.release()
