"""The worker's side: run the jobs that arrive, one at a time, and die with the parent."""

import errno
import fcntl
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from erspud.errors import InputError


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    _die_with_parent()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_run(*connection.recv()))


def _run(function: str, arguments: tuple[Any, ...], log: str) -> str:
    """Why the job failed, or nothing."""
    try:
        with Path(log).open("wb") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        resolve_name(function)(*arguments)
        sys.stdout.flush()
    except Exception as error:
        with suppress(OSError):
            traceback.print_exc()
        if isinstance(error, InputError):
            return str(error)
        for cause in (error, error.__context__):  # matplotlib fails again while it cleans up
            if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                return f"{cause.strerror} in {Path(log).parent}; free some disk space and run again"
        return f"a job failed with {type(error).__name__}: {error}; see {log}"
    return ""


def _die_with_parent() -> None:
    """Standard input is a pipe that closes when the parent dies."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # On Linux the kernel then sends a fatal SIGIO, which works even while compiled code holds the GIL.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def wait() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
