"""Warm worker processes. Importing xarray takes far longer than most jobs, so a worker serves many.

Snakemake alone queues and retries: each running job borrows one worker, and a worker's death fails one job.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from erspud.errors import InputError

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Worker:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.connection, theirs = Pipe()
        self.process = subprocess.Popen(
            # -P keeps the user's own numpy.py or random.py in the working folder from being imported.
            [sys.executable, "-P", "-m", "erspud.experiment.running.serving", str(theirs.fileno())],
            stdin=subprocess.PIPE,  # closes when this process dies, however it dies
            pass_fds=[theirs.fileno()],
            env=os.environ | dict.fromkeys(_THREAD_LIMITS, str(threads)),
        )
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.connection.close()


class Workers:
    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    def call(self, function: str, arguments: tuple[Any, ...], log: str, threads: int) -> None:
        """Run `module:function` in a worker, with its output in `log`. A failure raises `InputError`."""
        worker = self._borrow(threads)
        try:
            worker.connection.send((function, arguments, log))
            failure = worker.connection.recv()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(5)
            failure = (
                f"the worker for {Path(log).parent} died (status {worker.process.returncode}), "
                "perhaps for lack of memory; run again"
            )
        if failure:
            worker.stop()  # a failed write can leave HDF5 in a bad state
            raise InputError(failure)
        with self._lock:
            self._idle.append(worker)

    def stop(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().stop()

    def _borrow(self, threads: int) -> Worker:
        with self._lock:
            for worker in reversed(self._idle):
                if worker.threads == threads and worker.process.poll() is None:
                    self._idle.remove(worker)
                    return worker
        return Worker(threads)
