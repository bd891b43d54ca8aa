"""Share work among threads, and hold the numerical libraries to their part of them."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from numbers import Integral
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from erspud.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """`threads`, checked; for None, every core that this process may use."""
    if threads is None:
        return _cores()
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads = {threads!r} must be a whole number, 1 or above")
    return int(threads)


@lru_cache(1)
def _cores() -> int:
    from loky import cpu_count

    return cpu_count()


@lru_cache(1)
def _controller(modules_imported: int) -> ThreadpoolController:
    """The search for libraries takes milliseconds, and only an import can bring a new one."""
    return ThreadpoolController()


def library_threads(threads: int) -> AbstractContextManager[object]:
    """Hold BLAS and OpenMP to `threads`. With one, their rounding does not depend on the machine's cores."""
    return _controller(len(sys.modules)).limit(limits=threads)


def library_variables(threads: int | str) -> dict[str, str]:
    """The same as environment variables, for a process that has not loaded those libraries yet."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    return dict.fromkeys(names, str(threads))


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map` on threads. It runs only a little ahead, so memory stays bounded and Ctrl-C is prompt."""
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
