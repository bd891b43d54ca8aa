"""Notice which files a job runs as code, to be sure that they are the ones that were fingerprinted."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

Stamp = tuple[int, int] | None

_watchers: list[dict[Path, Stamp]] = []


def stamp(path: Path) -> Stamp:
    """Changes with every edit, even one that is undone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


@contextmanager
def watching() -> Iterator[dict[Path, Stamp]]:
    """The files that are run meanwhile, each as it was then. This sees more than `sys.modules` does."""
    _listen()
    _watchers.append({})
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec" and _watchers:
        path = Path(getattr(arguments[0], "co_filename", "<none>"))
        if now := stamp(path):
            for watcher in _watchers:
                watcher.setdefault(path.resolve(), now)
