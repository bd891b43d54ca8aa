"""Warm worker processes. Importing xarray takes far longer than most jobs, so a worker serves many.

Snakemake alone queues and retries: each running job borrows one worker, and a worker's death fails one job.
"""

import os
import shlex
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from pathlib import Path
from signal import SIGKILL, strsignal
from tempfile import TemporaryDirectory
from unittest.mock import patch

from erspud.experiment.running import client
from erspud.experiment.running.jobs import parse
from erspud.threads import library_variables

# How a rule starts its job. The flags skip all that Python can do without, which halves its start.
COMMAND = shlex.join([sys.executable, "-IS", client.__file__])


class Worker:
    def __init__(self, threads: str) -> None:
        self.threads = threads
        self.connection, theirs = Pipe()
        self.process = subprocess.Popen(
            # -P keeps the user's own numpy.py or random.py in the working folder from being imported.
            [sys.executable, "-P", "-m", "erspud.experiment.running.serving", str(theirs.fileno())],
            stdin=subprocess.PIPE,  # closes when this process dies, however it dies
            pass_fds=[theirs.fileno()],
            env=os.environ | library_variables(threads),
        )
        theirs.close()

    def call(self, folder: str, given: dict[str, list[str]]) -> tuple[bool, str]:
        try:
            self.connection.send((folder, given))
            return self.connection.recv()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
        status = self.process.returncode or 0
        cause = strsignal(-status) if status < 0 else f"status {status}"
        advice = "perhaps for lack of memory; run again" if status == -SIGKILL else "see the log beside it"
        return False, f"the job for {given['output'][0]} died ({cause}), {advice}"

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Workers:
    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._all: list[Worker] = []
        self._lock = threading.Lock()

    def call(self, folder: str, given: dict[str, list[str]]) -> tuple[bool, str]:
        """Run a rule's command in `folder`. Returns whether it succeeded, and what to tell the user."""
        worker = self._borrow(given["threads"][0])
        succeeded, message = worker.call(folder, given)
        with self._lock:
            if succeeded:
                self._idle.append(worker)
            else:
                worker.stop()  # a failed write can leave HDF5 in a bad state
                self._all.remove(worker)
        return succeeded, message

    @contextmanager
    def serving(self, failed: Callable[[str], str]) -> Iterator[None]:
        """Take the jobs of `client.py`. `failed` hears why one failed, and says what its client prints."""
        # Only this user can enter the folder. TMPDIR may be too long for a socket's address.
        with (
            TemporaryDirectory(prefix="erspud-", dir="/tmp") as self.folder,
            socket.socket(socket.AF_UNIX) as ear,
        ):
            ear.bind(address := str(Path(self.folder, "socket")))
            ear.listen(socket.SOMAXCONN)
            threading.Thread(target=self._accept, args=(ear, failed), daemon=True).start()
            try:
                with patch.dict(os.environ, {client.SOCKET_VARIABLE: address}):
                    yield
            finally:
                for worker in list(self._all):
                    worker.stop()

    def _accept(self, ear: socket.socket, failed: Callable[[str], str]) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=(ear.accept()[0], failed), daemon=True).start()

    def _answer(self, caller: socket.socket, failed: Callable[[str], str]) -> None:
        with caller, caller.makefile("rb") as request, suppress(ConnectionError):
            folder, *arguments = os.fsdecode(request.read()).split("\0")
            if arguments:
                succeeded, message = self.call(folder, parse(arguments))
                shown = message if succeeded else failed(message)
                caller.sendall(bytes([not succeeded]) + (shown and f"{shown}\n").encode(errors="replace"))

    def _borrow(self, threads: str) -> Worker:
        with self._lock:
            for worker in reversed(self._idle):
                if worker.threads == threads and worker.process.poll() is None:
                    self._idle.remove(worker)
                    return worker
            self._all.append(Worker(threads))
            return self._all[-1]
