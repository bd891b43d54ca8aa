"""The worker's side: run the jobs that arrive, one at a time, and die with the parent."""

import faulthandler
import fcntl
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from erspud.experiment.running.jobs import attempt


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    faulthandler.enable()  # a crash leaves its traceback in the job's log
    _die_with_parent()
    with suppress(EOFError, ConnectionError):
        while True:
            folder, given = connection.recv()
            os.chdir(folder)
            connection.send(attempt(given))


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
